//! Why something is not uniform, in words.

use std::fmt;

use crate::binary::{BuiltIn, Id, Instruction};
use crate::module::{Module, OwnedSourceLine, SourceLine};

/// One step from something that is not uniform back to the input that differs.
///
/// `Display` says what happens there. Debug names in it are escaped, and its wording may change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    offset: usize,
    source_line: Option<OwnedSourceLine>,
    message: String,
    is_effect: bool,
}

impl Cause {
    pub(super) fn new(module: &Module<'_>, offset: u32, reason: Reason) -> Self {
        let instruction = module.instruction_at(offset);
        let offset = instruction.offset();
        let line = (module.function_at(offset)).and_then(|it| it.source_line_near(offset));
        Self {
            offset,
            source_line: line.map(OwnedSourceLine::from),
            message: reason.describe(module, instruction),
            is_effect: false,
        }
    }

    /// Its instruction, in words from the start of the module.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The source line of that instruction, or else the nearest in its function.
    pub fn source_line(&self) -> Option<SourceLine<'_>> {
        self.source_line.as_ref().map(OwnedSourceLine::borrow)
    }

    /// Whether it happens after its finding, and shows why that matters. All other causes come before.
    pub fn is_effect(&self) -> bool {
        self.is_effect
    }

    /// What `Display` prints.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// What makes a node differ. Each [`Id`] is a variable or a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    // Steps that pass a difference on.
    Branch,
    Leaves,
    Continues,
    Returns,
    Kills,
    Iterations,
    LeftLoop,
    Join,
    Variable(Id),
    Assignment,
    Call(Id),
    Argument(Id),
    Result(Id),
    KillsInCall(Id),
    // Sources of a difference.
    Input(Id),
    FlatInput(Id),
    BuiltIn(BuiltIn),
    PerDraw,
    PerWorkgroup(Id),
    Contended(Id),
    OwnMemory(Id),
    Group,
    Undefined,
    Instruction,
    Unfollowed,
    StrictInput(Id),
    StrictMemory(Id),
}

impl Reason {
    fn describe(self, module: &Module<'_>, instruction: Instruction<'_>) -> String {
        let name = |id: Id| quote(module, id);
        let opcode = instruction.opcode();
        match self {
            Self::Branch => "invocations can take different sides of this branch".into(),
            Self::Leaves => "only some invocations break here".into(),
            Self::Continues => "only some invocations continue here".into(),
            Self::Returns => "only some invocations return here".into(),
            Self::Kills => "only some invocations end here, and no longer help the others".into(),
            Self::Iterations => "invocations can leave this loop at different times".into(),
            Self::LeftLoop => "this uses a value from a loop, after that loop".into(),
            Self::Join => "paths that bring different values meet here".into(),
            Self::Variable(id) => format!("this reads {}, which can differ", name(id)),
            Self::Assignment => "only some invocations may make this assignment".into(),
            Self::Call(id) => format!("only some invocations may call {} here", name(id)),
            Self::Argument(id) => format!("{} is called with a value that can differ", name(id)),
            Self::Result(id) => format!("{} gives back a value that can differ", name(id)),
            Self::KillsInCall(id) => format!("only some invocations end inside {}", name(id)),
            Self::Input(id) => format!("the input {} differs between invocations", name(id)),
            Self::FlatInput(id) => format!("the input {} differs between primitives", name(id)),
            Self::BuiltIn(kind) => format!("the built-in {kind} can differ between invocations"),
            Self::PerDraw => "this can differ between draws, and a subgroup can span two".into(),
            Self::PerWorkgroup(id) => format!("each workgroup has its own {}", name(id)),
            Self::Contended(id) => format!(
                "{} is volatile or changed by atomics, so each read can give another value",
                name(id)
            ),
            Self::OwnMemory(id) => format!("each invocation can have its own {}", name(id)),
            Self::Group => format!("{opcode} gives the same result only within its own group"),
            Self::Undefined => "this uses an undefined value".into(),
            Self::Instruction => format!("{opcode} can give each invocation another result"),
            Self::Unfollowed => "what happens here cannot be followed".into(),
            Self::StrictInput(id) => format!(
                "WebGPU takes every input to differ, {} too, since naga copies it to a variable",
                name(id)
            ),
            Self::StrictMemory(id) => format!(
                "WebGPU takes {} to differ, like all global memory that a shader may write",
                name(id)
            ),
        }
    }
}

fn quote(module: &Module<'_>, id: Id) -> String {
    match module.plain_name(id) {
        Some(name) => format!("`{}`", name.escape_debug()),
        None => id.to_string(),
    }
}
