//! Works on many modules in parallel, and reports on them in order.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget};
use rayon::prelude::*;
use spirv_nest::Module;

use crate::failure::{Failure, Result, Status};
use crate::input::Input;
use crate::report::Report;

/// How many inputs are processed before their reports are printed.
const ROUND: usize = 256;

/// How long a run must last before a progress bar is shown at a terminal.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// An input that has been read.
pub(crate) struct Job<'j> {
    pub(crate) input: &'j Input,
    pub(crate) bytes: &'j [u8],
    pub(crate) module: &'j Module<'j>,
}

pub(crate) struct Outcome<T> {
    /// The result for each input that did not fail, in the order of the inputs.
    pub(crate) results: Vec<T>,
    /// The failure of each other input, by its index.
    pub(crate) failures: BTreeMap<usize, Failure>,
    pub(crate) status: Status,
}

/// Reads each input and calls `work` on it. An input that fails does not stop the others, and
/// neither does a closed pipe, so the status always covers all inputs.
pub(crate) fn run<T: Send>(
    inputs: &[Input],
    work: impl Fn(&Job<'_>, &mut Report) -> Result<T> + Sync,
) -> Result<Outcome<T>> {
    let progress = Progress::new(inputs.len());
    let attempt = |input: &Input| {
        let mut report = Report::new(input.name());
        let result = read_and(input, |job| work(job, &mut report));
        let result = result.inspect_err(|failure| report.fail(failure));
        progress.advance();
        (report, result)
    };
    let mut outcome = Outcome {
        results: Vec::new(),
        failures: BTreeMap::new(),
        status: Status::Done,
    };
    for round in inputs.chunks(ROUND) {
        let attempts: Vec<_> = match round {
            [only] => vec![attempt(only)],
            _ => round.par_iter().map(attempt).collect(),
        };
        progress
            .bar
            .suspend(|| attempts.iter().try_for_each(|(report, _)| report.print()))?;
        for (report, result) in attempts {
            outcome.status = outcome.status.max(report.status);
            let index = outcome.results.len() + outcome.failures.len();
            match result {
                Ok(result) => outcome.results.push(result),
                Err(failure) => drop(outcome.failures.insert(index, failure)),
            }
        }
    }
    Ok(outcome)
}

fn read_and<T>(input: &Input, work: impl FnOnce(&Job<'_>) -> Result<T>) -> Result<T> {
    let bytes = &input.read()?;
    let module = &Module::from_bytes(bytes).map_err(Failure::refused)?;
    work(&Job {
        input,
        bytes,
        module,
    })
}

/// A bar that clears itself when it is dropped.
struct Progress {
    bar: ProgressBar,
    start: Instant,
}

impl Progress {
    fn new(inputs: usize) -> Self {
        let bar = ProgressBar::with_draw_target(Some(inputs as u64), ProgressDrawTarget::hidden());
        Self {
            bar,
            start: Instant::now(),
        }
    }

    fn advance(&self) {
        let is_long = self.bar.length() > Some(1) && self.start.elapsed() > PROGRESS_DELAY;
        if is_long && self.bar.is_hidden() {
            // The bar stays hidden unless standard error is a terminal.
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(1);
    }
}
