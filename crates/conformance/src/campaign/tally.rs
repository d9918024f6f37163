//! The outcomes of a round, and the minimum counts that keep it from passing without having tested
//! anything.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};

/// How often each outcome was seen.
#[derive(Default)]
pub(crate) struct Tally {
    counts: BTreeMap<String, usize>,
    basis: Basis,
}

/// What the floors of a round are measured against.
#[derive(Clone, Copy)]
pub(super) enum Basis {
    /// This many generated modules, whose mix is known.
    Generated(usize),
    /// A corpus, whose mix only the caller knows. Each floor is this count.
    Corpus { at_least: usize },
}

impl Default for Basis {
    fn default() -> Self {
        Self::Corpus { at_least: 1 }
    }
}

impl Tally {
    pub(super) fn new(basis: Basis) -> Self {
        Self {
            counts: BTreeMap::new(),
            basis,
        }
    }

    pub(crate) fn count(&mut self, outcome: impl Into<String>) {
        self.add(outcome, 1);
    }

    pub(crate) fn get(&self, outcome: &str) -> usize {
        self.counts.get(outcome).copied().unwrap_or(0)
    }

    pub(crate) fn add(&mut self, outcome: impl Into<String>, count: usize) {
        *self.counts.entry(outcome.into()).or_default() += count;
    }

    /// Fails if a round has tested too little. Each floor is a prefix of the names of some
    /// outcomes, and how often those must be seen for every 100 generated modules. On a corpus,
    /// `--at-least` replaces that number.
    pub(crate) fn require(&self, floors: &[(&str, usize)]) -> Result<()> {
        for &(outcome, percent) in floors {
            let matching = self.counts.iter().filter(|it| it.0.starts_with(outcome));
            let seen: usize = matching.map(|it| it.1).sum();
            let floor = match self.basis {
                Basis::Generated(modules) => modules * percent / 100,
                Basis::Corpus { at_least } => at_least,
            };
            ensure!(
                seen >= floor,
                "too little was judged: \"{outcome}\" was seen {seen} times, and the floor is {floor}"
            );
        }
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.counts.iter()).try_for_each(|(outcome, count)| writeln!(f, "{count:>9}  {outcome}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_floor_fails_a_round_that_judged_too_little() {
        let tally_of = |basis| {
            let mut tally = Tally::new(basis);
            tally.add("run: vertex", 3);
            tally.add("run: fragment", 2);
            tally.add("not run", 5);
            tally
        };
        let generated = tally_of(Basis::Generated(10));
        assert!(generated.require(&[("run", 50)]).is_ok());
        assert!(generated.require(&[("run", 60)]).is_err());
        assert!(generated.require(&[("run", 50), ("misspelt", 10)]).is_err());
        let corpus = |at_least| tally_of(Basis::Corpus { at_least }).require(&[("run", 100)]);
        assert!(corpus(5).is_ok() && corpus(6).is_err());
    }
}
