//! The lint findings that a rewrite has added.

use crate::analysis::Target;
use crate::binary::{Id, Opcode};
use crate::check::{Finding, Rule};
use crate::collections::Map;
use crate::lint_uniformity;
use crate::module::Module;

/// Identifies the instruction of a finding, in a way that survives a rewrite.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    rule: Rule,
    function: Option<Id>,
    opcode: Opcode,
    /// The instruction's result id, or else the label of its block.
    id: Option<Id>,
}

impl Key {
    fn new(module: &Module<'_>, finding: &Finding) -> Self {
        let instruction = module.instruction_at(finding.offset() as u32);
        let label = || Some(module.block_of(instruction)?.label());
        Self {
            rule: finding.rule(),
            function: finding.function(),
            opcode: instruction.opcode(),
            id: instruction.result_id().or_else(label),
        }
    }

    /// Removes the label from the key, since an instruction without a result may have moved to a
    /// new block.
    fn in_any_block(self, module: &Module<'_>) -> Self {
        let is_label = |&id: &Id| {
            module
                .definition(id)
                .is_some_and(|it| it.opcode() == Opcode::Label)
        };
        Self {
            id: self.id.filter(|id| !is_label(id)),
            ..self
        }
    }
}

pub(super) fn added_findings(
    input: &Module<'_>,
    output: &Module<'_>,
    target: Target,
) -> Vec<Finding> {
    let mut findings = lint_uniformity(output, target).into_findings();
    if findings.is_empty() {
        return findings;
    }
    let earlier = lint_uniformity(input, target).into_findings();
    let mut unmatched = count(earlier.iter().map(|it| (Key::new(input, it), 1)));
    findings.retain(|it| !take(&mut unmatched, Key::new(output, it)));
    let mut unmatched = count(
        unmatched
            .into_iter()
            .map(|(key, count)| (key.in_any_block(input), count)),
    );
    findings.retain(|it| !take(&mut unmatched, Key::new(output, it).in_any_block(output)));
    findings
}

fn count(keys: impl Iterator<Item = (Key, usize)>) -> Map<Key, usize> {
    let mut counts = Map::default();
    for (key, count) in keys {
        *counts.entry(key).or_default() += count;
    }
    counts
}

/// Decrements the count of `key`. Returns `false` if it was already 0.
fn take(counts: &mut Map<Key, usize>, key: Key) -> bool {
    counts
        .get_mut(&key)
        .filter(|count| **count > 0)
        .map(|count| *count -= 1)
        .is_some()
}
