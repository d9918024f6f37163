use std::fmt;

use super::{Fingerprint, Rule};
use crate::analysis::Cause;
use crate::binary::{Id, Opcode};
use crate::module::{Module, OwnedSourceLine, SourceLine};

/// How bad a [`Finding`] is. A worse one compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Only the specification forbids the fault, or `spirv-val --before-hlsl-legalization` excuses
    /// it, or an unknown instruction keeps the rule from being checked. The findings of
    /// [`lint`](crate::lint) are warnings too.
    Warning,
    /// `spirv-val` refuses the fault, or the [`Profile`](super::Profile) that was asked for rules
    /// it out.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One place where a module breaks a [`Rule`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub(super) rule: Rule,
    pub(super) severity: Severity,
    pub(super) function: Option<Id>,
    pub(super) blocks: Vec<Id>,
    pub(super) offset: usize,
    pub(super) source_line: Option<OwnedSourceLine>,
    pub(super) message: String,
    pub(super) help: &'static str,
    pub(super) causes: Box<[Cause]>,
    /// An index into `causes`.
    pub(super) shared_cause: Option<usize>,
    pub(super) fingerprint: Option<Fingerprint>,
}

impl Finding {
    /// An error at the instruction at `offset`, with the rule's usual help.
    pub(super) fn new(module: &Module<'_>, rule: Rule, offset: usize, message: String) -> Self {
        let function = module.function_at(offset);
        let source_line = module
            .source_line(offset)
            .or_else(|| function?.block_at(offset)?.source_line());
        Self {
            rule,
            severity: Severity::Error,
            function: function.map(|function| function.id()),
            blocks: Vec::new(),
            offset,
            source_line: source_line.map(OwnedSourceLine::from),
            message,
            help: rule.help(),
            causes: Box::default(),
            shared_cause: None,
            fingerprint: None,
        }
    }

    /// A warning of the lint, at the instruction at `offset`.
    pub(crate) fn lint(
        module: &Module<'_>,
        rule: Rule,
        offset: usize,
        message: String,
        help: &'static str,
        causes: Vec<Cause>,
    ) -> Self {
        let function = module.function_at(offset);
        let block = function.and_then(|it| it.block_at(offset));
        let is_branch = |cause: &Cause| {
            let opcode = module.instruction_at(cause.offset() as u32).opcode();
            matches!(opcode, Opcode::BranchConditional | Opcode::Switch)
        };
        Self {
            shared_cause: (causes.iter().position(is_branch)).or(causes.len().checked_sub(1)),
            severity: Severity::Warning,
            blocks: block.iter().map(|it| it.label()).collect(),
            source_line: function
                .and_then(|it| it.source_line_near(offset))
                .map(OwnedSourceLine::from),
            help,
            causes: causes.into(),
            ..Self::new(module, rule, offset, message)
        }
    }

    /// Makes the last cause the shared one.
    pub(crate) fn caused_by_last(self) -> Self {
        Self {
            shared_cause: self.causes.len().checked_sub(1),
            ..self
        }
    }

    pub(crate) fn set_fingerprint(&mut self, fingerprint: Fingerprint) {
        self.fingerprint = Some(fingerprint);
    }

    /// Turns the finding into an error. Use this for a rule that the user has denied.
    #[must_use]
    pub fn into_error(self) -> Self {
        Self {
            severity: Severity::Error,
            ..self
        }
    }

    /// The rule that is broken.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The function that contains the fault. `None` if the fault lies outside all functions.
    pub fn function(&self) -> Option<Id> {
        self.function
    }

    /// The labels involved, each once. First comes the block at fault, then the target if the fault
    /// is an edge, and then any others, such as the headers of enclosing constructs.
    pub fn blocks(&self) -> &[Id] {
        &self.blocks
    }

    /// The offset of the instruction at fault, in words from the start of the module.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The source line of the instruction at fault. If it has none, the first source line in its
    /// block.
    pub fn source_line(&self) -> Option<SourceLine<'_>> {
        self.source_line.as_ref().map(OwnedSourceLine::borrow)
    }

    /// What is wrong, with debug names escaped for a terminal. The wording may change.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// For a finding of [`lint`](crate::lint): the chain of causes, leading back to the input that
    /// differs between invocations, or to the declaration of the variable that is not set.
    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }

    /// The [cause](Self::causes) that other findings may share, so that one change there fixes them all. It
    /// is the declaration of an unset variable, the nearest divergent branch, or else the last cause.
    /// Findings of one rule belong together if their shared causes have the same offset.
    pub fn shared_cause(&self) -> Option<&Cause> {
        self.causes.get(self.shared_cause?)
    }

    /// For a finding of [`lint`](crate::lint), what identifies it in later builds of the shader.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.fingerprint
    }

    /// Advice on how to fix the fault. The wording may change.
    pub fn help(&self) -> &str {
        self.help
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            severity,
            rule,
            offset,
            message,
            ..
        } = self;
        write!(f, "{severity}[{rule}] at word {offset}: {message}")
    }
}
