//! The part that an instruction plays in making something divergent.

use crate::binary::{BuiltIn, Id, Instruction};
use crate::module::Module;

/// Why a node of the dependence graph is divergent. Each [`Id`] is a variable or a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    // Steps that pass divergence on.
    Branch,
    Breaks,
    Continues,
    Returns,
    Kills,
    Iterations,
    UseAfterLoop,
    Join,
    Variable(Id),
    Assignment,
    Call(Id),
    Argument(Id),
    Result(Id),
    KillsInCall(Id),
    // Sources of divergence.
    Input(Id),
    FlatInput(Id),
    BuiltIn(BuiltIn),
    PerDraw,
    PerWorkgroup(Id),
    PerInvocation(Id),
    Volatile(Id),
    Atomics(Id),
    Group,
    Undefined,
    Instruction,
    Untracked,
    WgslInput(Id),
    WgslMemory(Id),
}

impl Reason {
    /// The text of a [`Cause`](super::Cause) at `instruction`.
    pub(super) fn describe(self, module: &Module<'_>, instruction: Instruction<'_>) -> String {
        let name = |id: Id| quote(module, id);
        let opcode = instruction.opcode();
        match self {
            Self::Branch => "invocations can take different sides of this branch".into(),
            Self::Breaks => "only some invocations break here".into(),
            Self::Continues => "only some invocations continue here".into(),
            Self::Returns => "only some invocations return here".into(),
            Self::Kills => "only some invocations end here, and no longer help the others".into(),
            Self::Iterations => "invocations can leave this loop at different times".into(),
            Self::UseAfterLoop => "this uses a value from a loop, after that loop".into(),
            Self::Join => "paths with different values reconverge here".into(),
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
            Self::PerInvocation(id) => format!("each invocation can have its own {}", name(id)),
            Self::Volatile(id) => {
                format!(
                    "{} is volatile, so each read can give another value",
                    name(id)
                )
            }
            Self::Atomics(id) => format!(
                "an atomic can change {} while invocations read it here",
                name(id)
            ),
            Self::Group => format!("{opcode} gives the same result only within its own group"),
            Self::Undefined => "this uses an undefined value".into(),
            Self::Instruction => format!("{opcode} can give each invocation another result"),
            Self::Untracked => "the analysis cannot track what happens here".into(),
            Self::WgslInput(id) => format!(
                "WebGPU takes every input to differ, {} too, since naga copies it to a variable",
                name(id)
            ),
            Self::WgslMemory(id) => format!(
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
