//! Flattens a region tree into the steps of a function, in the order of its text.
//!
//! Block parameters become variables, and edges become assignments and jumps. Code that nothing reaches is left
//! out. For a language without `goto`, the tree must be in the form of [`Profile::Naga`](spirv_nest::Profile::Naga).
//! With it, fallthroughs, arms that join before their merge block, and exits from several constructs at once are
//! written as they are.

mod builder;
mod order;
mod short_circuit;

use spirv_nest::{Block, Edge, Id, Instruction, Opcode};

/// What the outline needs to know of the language that it will be written in.
pub(crate) trait Grammar {
    /// Whether the language has labels, `goto` and `fallthrough`, and a statement for every terminator.
    const HAS_GOTO: bool;

    /// Whether a straight-line instruction gets a step. Debug information gets none.
    fn is_printed(&self, instruction: Instruction<'_>) -> bool;

    /// Whether an instruction is a load that may become part of the right operand of `&&` or `||`.
    fn is_plain_load(&self, instruction: Instruction<'_>) -> bool;

    /// Is called with the header of each construct that is reached.
    fn check_header(&mut self, _header: Block<'_>) {}
}

/// A way to end a block that only a language with `goto` has.
#[derive(Clone, Copy)]
pub(crate) enum Jump {
    /// To the block with this label.
    Goto(Id),
    /// To the next case of the switch.
    Fallthrough,
    /// The block has no terminator that this release knows.
    Unknown,
}

/// A value that decides a branch.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub(crate) condition: Id,
    pub(crate) is_negated: bool,
}

/// One statement of a function, or one brace.
#[derive(Clone, Copy)]
pub(crate) enum Step<'m> {
    /// A step that has been removed.
    Nothing,
    /// A straight-line instruction, or a terminator that is written like one.
    Code(Instruction<'m>),
    /// The parameter of a block that has only one predecessor. It is simply another name for its argument.
    Copy {
        param: Id,
        value: Id,
    },
    /// The parameter of a merge block stands for `left && right` or `left || right`. The steps from `first` on
    /// compute the right operand, and each of them must end up inside it.
    ShortCircuit {
        param: Id,
        left: Id,
        right: Id,
        is_or: bool,
        first: usize,
    },
    /// A block parameter becomes a variable. It `is_carried` if a back edge can assign it.
    Declare {
        param: Id,
        value: Option<Id>,
        is_carried: bool,
    },
    /// The arguments of an edge go to the parameters of its target, all at once.
    Assign {
        edge: Edge<'m>,
        is_back_edge: bool,
    },
    /// A loop's back edge, which is taken unless `exit` holds. It ends a `continuing` block.
    Repeat {
        edge: Edge<'m>,
        exit: Test,
    },
    /// Opens an `if`. In a tree, an `Else` and an `End` always follow, even if they have nothing between them.
    If(Test),
    Else,
    Switch(Id),
    /// Opens a case. `literals` are the start and the end of a range of [`Outline::selectors`].
    Case {
        selector: Id,
        literals: [usize; 2],
    },
    /// Opens what stands for a switch on a constant that has only a default, in a language with `goto`. Compilers
    /// write such a switch so that a `break` can skip the rest of its code.
    Once,
    /// Opens a loop. The `params` steps before it declare the parameters of its header.
    Loop {
        params: usize,
    },
    /// The continuing region starts. Unless it `is_separate`, no `continue` leads to it, so it is simply the
    /// rest of the body.
    Continuing {
        is_separate: bool,
    },
    Break,
    Continue,
    Return(Option<Id>),
    Discard,
    /// The start of a block that a [`Jump::Goto`] leads to.
    Label(Id),
    Jump(Jump),
    /// Closes an `If`, a `Switch`, a `Case`, a `Once` or a `Loop`.
    End,
}

/// The steps of all functions, one after the other.
#[derive(Default)]
pub(crate) struct Outline<'m> {
    pub(crate) steps: Vec<Step<'m>>,
    /// The literals of cases. `None` is the default.
    pub(crate) selectors: Vec<Option<u64>>,
    /// The block that each `If`, `Switch` and `Loop` comes from, by the step's position. It is filled only for a
    /// language with `goto`.
    pub(crate) origins: Vec<(usize, Block<'m>)>,
}

impl<'m> Outline<'m> {
    /// Adds the steps of a block's straight-line code, and of its terminator if that has no edges.
    pub(crate) fn add_block<G: Grammar>(&mut self, block: Block<'m>, grammar: &G) {
        for instruction in block.instructions() {
            if grammar.is_printed(instruction) {
                self.steps.push(Step::Code(instruction));
            }
        }
        if block.edges().len() > 0 {
            return;
        }
        self.steps
            .extend(match block.terminator().map(|it| (it.opcode(), it)) {
                Some((Opcode::Return | Opcode::ReturnValue, it)) => Some(Step::Return(it.id(1))),
                Some((Opcode::Kill, _)) => Some(Step::Discard),
                _ if !G::HAS_GOTO => None,
                Some((_, other)) => Some(Step::Code(other)),
                None => Some(Step::Jump(Jump::Unknown)),
            });
    }
}
