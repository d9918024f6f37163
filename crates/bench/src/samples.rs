//! Real modules, and work on all of them.

use std::hint::black_box;
use std::panic;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::timing;
use crate::work::Work;

pub(crate) struct Samples(Vec<Vec<u32>>);

impl Samples {
    /// Every module below `folder`.
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let read = |path| Ok(testkit::to_words(&std::fs::read(path)?));
        let modules = testkit::spv_files(folder).into_iter().map(read);
        Ok(Self(modules.collect::<Result<_>>()?))
    }

    /// The samples that `work` accepts. A panic counts as a refusal.
    pub(crate) fn accepted_by(&self, work: Work) -> Self {
        let report_panic = panic::take_hook();
        panic::set_hook(Box::new(|_| {}));
        let accepts = |words: &&Vec<u32>| panic::catch_unwind(|| work(words)).unwrap_or(false);
        let accepted = self.0.iter().filter(accepts).cloned().collect();
        panic::set_hook(report_panic);
        Self(accepted)
    }

    /// Fails unless there are modules, and `work` accepts all of them. A refusal is fast, and would
    /// be mistaken for a speed-up.
    pub(crate) fn require_accepted(&self, name: &str, work: Work) -> Result<()> {
        ensure!(self.count() > 0, "no module fits {name}");
        let refused = self.iter().filter(|words| !work(words)).count();
        ensure!(refused == 0, "{name} refuses {refused} modules");
        Ok(())
    }

    pub(crate) fn map(&self, change: fn(&[u32]) -> Vec<u32>) -> Self {
        Self(self.0.iter().map(|words| change(words)).collect())
    }

    pub(crate) fn run(&self, work: Work) {
        for words in &self.0 {
            black_box(work(black_box(words)));
        }
    }

    /// The MB/s of each side as text, and how many times faster the first is.
    pub(crate) fn race(&self, [ours, peer]: [Work; 2]) -> ([String; 2], f64) {
        let seconds = timing::race([&|| self.run(ours), &|| self.run(peer)]);
        let speeds = seconds.map(|it| format!("{:.0}", self.bytes() as f64 / it / 1e6));
        (speeds, seconds[1] / seconds[0])
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.0.iter().map(Vec::as_slice)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(|words| size_of_val(&words[..])).sum()
    }
}
