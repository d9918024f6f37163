//! Specialization constants and push constants that serve as enumerations.
//!
//! A shader that tests `mode == 0` and `mode == 1` and has no case for the rest relies on its host to choose one
//! of the two. Findings that need another value would be noise, so the search assumes that on each path that
//! tests a setting for two or more values, one of the tests succeeds.

use super::formulas::{Formula, Formulas};
use crate::collections::Map;

/// The tests of one setting that have decided anything so far.
struct Tests {
    first: Formula,
    /// Whether there are two different tests.
    is_enumeration: bool,
    /// Each path condition and its test, which are not yet part of `tested` and `matched`.
    pending: Vec<(Formula, Formula)>,
    /// The paths that make a test, and those on which one succeeds.
    tested: Formula,
    matched: Formula,
}

#[derive(Default)]
pub(super) struct Settings {
    /// For a formula that tests a setting, the name of the setting, and the formula that the test succeeds.
    known: Map<Formula, (u64, Formula)>,
    /// By the name of their setting.
    tests: Map<u64, Tests>,
}

impl Settings {
    /// Notes that `equal` tests a setting for one value.
    pub(super) fn note_test(&mut self, formulas: &mut Formulas, setting: u64, equal: Formula) {
        if !equal.is_constant() {
            self.known.insert(equal, (setting, equal));
            self.known
                .entry(formulas.not(equal))
                .or_insert((setting, equal));
        }
    }

    /// Notes that `both` is the `&&` or the `||` of two formulas. If those are tests, it is one too.
    pub(super) fn note_connection(
        &mut self,
        formulas: &mut Formulas,
        parts: [Formula; 2],
        both: Formula,
    ) {
        let setting = |part| Some(self.known.get(&part).filter(|it| it.1 == part)?.0);
        if let [Some(first), Some(_)] = parts.map(setting) {
            self.note_test(formulas, first, both);
        }
    }

    /// Notes that `condition` decides a branch or a selection on `path`.
    pub(super) fn note_decision(&mut self, path: Formula, condition: Formula) {
        if let Some(&(setting, equal)) = self.known.get(&condition) {
            let tests = self.tests.entry(setting).or_insert(Tests {
                first: equal,
                is_enumeration: false,
                pending: Vec::new(),
                tested: Formula::FALSE,
                matched: Formula::FALSE,
            });
            tests.is_enumeration |= tests.first != equal;
            tests.pending.push((path, equal));
        }
    }

    /// Keeps the `paths` on which each enumeration has a value that the shader tests for. All `paths` lead to an
    /// instruction with the path condition `context`.
    pub(super) fn expected(
        &mut self,
        formulas: &mut Formulas,
        mut paths: Formula,
        context: Formula,
    ) -> Formula {
        formulas.spend(self.tests.len());
        for tests in self.tests.values_mut().filter(|it| it.is_enumeration) {
            if paths == Formula::FALSE {
                break;
            }
            for (path, equal) in tests.pending.drain(..) {
                let matched = formulas.and(path, equal);
                tests.tested = formulas.or(path, tests.tested);
                tests.matched = formulas.or(matched, tests.matched);
            }
            let unexpected = formulas.and_not(tests.tested, tests.matched);
            // Code that runs only for other values shows that its author does expect them.
            if !formulas.implies(context, unexpected) {
                paths = formulas.and_not(paths, unexpected);
            }
        }
        paths
    }
}
