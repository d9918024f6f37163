//! Collects the findings of one function.

use std::cmp::Reverse;
use std::fmt::{self, Arguments, Display};

use super::{Finding, Rule, Severity};
use crate::binary::Id;
use crate::collections::Set;
use crate::limits::{MAX_LISTED_BLOCKS, MAX_QUOTED_NAME};
use crate::module::{Block, BlockId, Function, Module};
use crate::text::Name;

pub(super) struct Report<'m> {
    function: Function<'m>,
    /// The findings, or `None` where only the verdict matters.
    findings: Option<Vec<Finding>>,
    has_errors: bool,
}

impl<'m> Report<'m> {
    pub(super) fn new(function: Function<'m>) -> Self {
        Self {
            findings: Some(Vec::new()),
            ..Self::silent(function)
        }
    }

    /// A report that only remembers whether there was an error.
    pub(super) fn silent(function: Function<'m>) -> Self {
        Self {
            function,
            findings: None,
            has_errors: false,
        }
    }

    pub(super) fn is_silent(&self) -> bool {
        self.findings.is_none()
    }

    pub(super) fn has_errors(&self) -> bool {
        self.has_errors
    }

    pub(super) fn has_broken(&self, rule: Rule) -> bool {
        self.findings.iter().flatten().any(|it| it.rule == rule)
    }

    /// The findings, in the order of the input. A warning is dropped if the same instruction has an
    /// error.
    pub(super) fn into_findings(self) -> Vec<Finding> {
        let mut findings = self.findings.unwrap_or_default();
        findings.sort_by_key(|it| (it.offset, Reverse(it.severity)));
        findings.dedup_by(|later, first| {
            later.offset == first.offset && later.severity < first.severity
        });
        findings
    }

    /// A function that formats a block's label for a message.
    pub(super) fn labels(&self) -> impl Fn(BlockId) -> Named<'m> + Copy + use<'m> {
        let function = self.function;
        move |block| Named::label(function.module(), function.block(block).label())
    }

    /// A function that formats a value for a message.
    pub(super) fn values(&self) -> impl Fn(Id) -> Named<'m> + Copy + use<'m> {
        let module = self.function.module();
        move |id| Named::value(module, id)
    }

    /// Adds an error at the terminator of the first of `blocks`.
    pub(super) fn at_branch(&mut self, rule: Rule, blocks: &[BlockId], message: Arguments<'_>) {
        let offset = self.branch_offset(blocks[0]);
        self.add(Severity::Error, rule, offset, blocks, message);
    }

    /// Adds an error at the merge instruction of the first of `blocks`.
    pub(super) fn at_merge(&mut self, rule: Rule, blocks: &[BlockId], message: Arguments<'_>) {
        let merge = self.block(blocks[0]).merge_info();
        let offset = merge.expect("the block is a header").instruction().offset();
        self.add(Severity::Error, rule, offset, blocks, message);
    }

    /// Adds an error at the instruction at `offset`. It involves only that instruction's block.
    pub(super) fn error(&mut self, rule: Rule, offset: usize, message: Arguments<'_>) {
        self.add(Severity::Error, rule, offset, &[], message);
    }

    /// Adds a warning at the instruction at `offset`. It involves only that instruction's block.
    pub(super) fn warning(&mut self, rule: Rule, offset: usize, message: Arguments<'_>) {
        self.add(Severity::Warning, rule, offset, &[], message);
    }

    /// Adds a finding at the instruction at `offset`. It involves that instruction's block, and
    /// then `blocks`.
    #[cold]
    pub(super) fn add(
        &mut self,
        severity: Severity,
        rule: Rule,
        offset: usize,
        blocks: &[BlockId],
        message: Arguments<'_>,
    ) {
        self.has_errors |= severity == Severity::Error;
        let (Some(findings), function) = (&mut self.findings, self.function) else {
            return;
        };
        let others = blocks.iter().map(|&block| function.block(block));
        let labels = function
            .block_at(offset)
            .into_iter()
            .chain(others)
            .map(Block::label);
        let mut seen = Set::default();
        findings.push(Finding {
            severity,
            blocks: labels.filter(|&label| seen.insert(label)).collect(),
            ..Finding::new(function.module(), rule, offset, message.to_string())
        });
    }

    /// Replaces the last finding's help, which is otherwise the usual one of its rule.
    pub(super) fn advise(&mut self, help: &'static str) {
        if let Some(finding) = self.findings.as_mut().and_then(|all| all.last_mut()) {
            finding.help = help;
        }
    }

    pub(super) fn branch_offset(&self, block: BlockId) -> usize {
        self.block(block).terminator_offset()
    }

    fn block(&self, block: BlockId) -> Block<'m> {
        self.function.block(block)
    }
}

/// Displays an id as the text form does.
#[derive(Clone, Copy)]
pub(super) struct Named<'m> {
    module: &'m Module<'m>,
    sigil: char,
    id: Id,
}

impl<'m> Named<'m> {
    pub(super) fn value(module: &'m Module<'m>, id: Id) -> Self {
        Self {
            module,
            sigil: '%',
            id,
        }
    }

    pub(super) fn label(module: &'m Module<'m>, id: Id) -> Self {
        Self {
            module,
            sigil: '^',
            id,
        }
    }
}

impl Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { module, sigil, id } = *self;
        match module.name(id) {
            Some(name) if name.len() <= MAX_QUOTED_NAME => write!(f, "{sigil}{}", Name(module, id)),
            _ => write!(f, "{sigil}{}", id.0),
        }
    }
}

/// Displays blocks as a list in a sentence: `^a, ^b and ^c`.
pub(super) struct List<'l, F>(pub(super) &'l [BlockId], pub(super) F);

impl<'m, F: Fn(BlockId) -> Named<'m>> Display for List<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(blocks, label) = self;
        for (index, &block) in blocks.iter().enumerate() {
            let separator = match blocks.len() - index {
                _ if index == 0 => "",
                1 => " and ",
                rest if index == MAX_LISTED_BLOCKS => return write!(f, " and {rest} more"),
                _ => ", ",
            };
            write!(f, "{separator}{}", label(block))?;
        }
        Ok(())
    }
}
