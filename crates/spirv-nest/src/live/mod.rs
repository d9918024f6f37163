//! The module under edit, which the rewrites and the editor are built on.
//!
//! It is SPIR-V's own form: one doubly linked list of instructions, from the capabilities to the last
//! `OpFunctionEnd`, with labels, phis and terminators as ordinary members. Their words lie in one pool
//! that starts as a copy of the input, so whatever is not changed is written back as it was read.
//!
//! Only the list, the pool and the id bound are state. Every other table is derived from them: it is
//! built when it is first asked for, kept current by the primitives of [`list`], and dropped by a
//! rollback. A client therefore pays only for the tables that it uses.
//!
//! | Table | Answers |
//! |---|---|
//! | definitions | Which instruction defines an id |
//! | [`opcodes`] | Which instructions have an opcode |
//! | [`uses`] | Which words name an id |
//! | [`order`] | Which block and function an instruction is in, and which of two comes first |
//! | [`annotations`] | The names and decorations of an id or a member |
//! | [`intern`] | Whether an equal type or constant exists |
//! | [`markers`] | Which source line and debug scope are in force at an instruction |
//!
//! Nothing here checks that a change is valid. That is the job of the editor and of the rewrites.

mod annotations;
mod chains;
mod functions;
mod handle;
mod hoist;
mod intern;
mod list;
mod lookup;
mod markers;
mod opcodes;
mod order;
mod preamble;
mod sealed;
mod serialize;
mod types;
mod uses;

use std::cell::{OnceCell, RefCell};
use std::fmt;

pub(crate) use crate::module::IdMap;
pub use handle::Inst;
pub(crate) use list::Checkpoint;
pub use preamble::Entry;
pub(crate) use uses::Use;

use crate::analysis::Contents;
use crate::binary::{ByteOrder, ExtSet, HEADER_WORDS, Header, Id, Instruction, Opcode, Section};
use crate::collections::{Map, Set};
use crate::module::{Module, PointerRoots, Variable};
use handle::END;
use list::{Node, State, Undo};

/// The current state of the module that an [`Editor`](crate::Editor) is changing. Every editor
/// dereferences to one, so a pass can read its own work at any moment.
///
/// Its methods answer as those of [`Module`] with the same name do. Lookups take constant time, and a
/// search takes time in proportion to what it finds. Searches return vectors, so that the caller can edit
/// while going through them.
pub struct LiveModule {
    /// The input's words, and after them those of every new or rewritten instruction.
    pool: Vec<u32>,
    /// The nodes, indexed by handle. The input's instructions come first, in order.
    nodes: Vec<Node>,
    /// A number that tells this module's handles from those of other modules.
    serial: u32,
    bound: u32,
    /// How many changes have been made.
    revision: u64,
    /// How to undo each change since the checkpoint, while there is one.
    journal: Option<Vec<Undo>>,
    /// Each type, constant, variable and import that was added or rewritten, in order.
    declared: Vec<Inst>,
    /// The constants that [`Self::declare`] has returned, whose values someone therefore relies on.
    handed_out: Set<Id>,
    /// The placeholder at the end of each [`Section`], once something has been added to any.
    section_ends: Option<[Inst; Section::COUNT]>,
    /// The instruction that defines each id. Definitions that have been removed stay in it.
    definitions: IdMap<u32>,
    /// The replaced functions, if the bodies are [sealed].
    sealed: Option<sealed::Bodies>,
    tables: Tables,
    input: Input,
}

/// The derived tables that are built on demand.
#[derive(Default)]
struct Tables {
    opcodes: OnceCell<Box<opcodes::Opcodes>>,
    uses: OnceCell<Box<uses::Uses>>,
    order: OnceCell<Box<order::Order>>,
    annotations: OnceCell<Box<annotations::Annotations>>,
    interned: Option<intern::Interned>,
    markers: markers::Known,
    ext_sets: OnceCell<Vec<(Id, ExtSet)>>,
    contents: RefCell<Map<Id, Contents>>,
    /// The global variables, unless one of them or a type has changed since they were listed.
    variables: RefCell<Option<Vec<Variable>>>,
    roots: RefCell<PointerRoots>,
    /// For each instruction that has grown, the end of the room that the pool has for it.
    room: Map<Inst, usize>,
}

/// What is remembered of the input.
struct Input {
    header: Header,
    highest_id: Id,
    byte_order: ByteOrder,
    /// The offset at which the input's instructions end. `len` is its length including any padding.
    end: usize,
    len: usize,
    /// The address of its words, which tells its [`Instruction`]s from those of other modules.
    address: usize,
    /// The offset of each of its instructions.
    offsets: OnceCell<Vec<u32>>,
}

impl LiveModule {
    /// Builds the list in one pass over the module, which looks at each instruction's opcode and
    /// result only.
    pub(crate) fn new(module: &Module<'_>) -> Self {
        Self::of_instructions(module, module.instructions(), None)
    }

    fn of_instructions<'m>(
        module: &Module<'_>,
        instructions: impl Iterator<Item = Instruction<'m>>,
        sealed: Option<sealed::Bodies>,
    ) -> Self {
        let words = module.words();
        let mut nodes = Vec::with_capacity(words.len() / 3 + 16);
        let mut definitions = IdMap::new(module.id_bound(), words.len());
        let mut state = State::Global;
        nodes.push(Node::placeholder());
        instructions.for_each(|instruction| {
            let index = nodes.len() as u32;
            if instruction.opcode() == Opcode::Function && sealed.is_none() {
                state = State::Local;
            }
            nodes.push(Node {
                start: instruction.offset() as u32,
                prev: index - 1,
                next: index + 1,
                state,
                opcode: instruction.opcode(),
            });
            if let Some(id) = instruction.result_id() {
                *definitions.slot(id, words.len()) = index;
            } else if instruction.opcode() == Opcode::FunctionEnd {
                state = State::Global;
            }
        });
        let last = nodes.len() - 1;
        (nodes[0].prev, nodes[0].next) = (last as u32, 1);
        nodes[last].next = END;

        let mut pool = Vec::with_capacity(2 * words.len());
        pool.extend_from_slice(words);
        Self {
            pool,
            nodes,
            serial: handle::next_serial(),
            bound: module.id_bound(),
            revision: 0,
            journal: None,
            declared: Vec::new(),
            handed_out: Set::default(),
            section_ends: None,
            definitions,
            sealed,
            tables: Tables::default(),
            input: Input {
                header: module.header(),
                highest_id: module.highest_id(),
                byte_order: module.byte_order(),
                end: module.padding_offset().unwrap_or(words.len()),
                len: words.len(),
                address: words.as_ptr().addr(),
                offsets: OnceCell::new(),
            },
        }
    }

    /// The handle of an instruction of the module that the editor was made from. `None` for an instruction
    /// of any other.
    pub fn handle_of(&self, instruction: Instruction<'_>) -> Option<Inst> {
        let address = self.input.address + size_of::<u32>() * instruction.offset();
        if instruction.words().as_ptr().addr() != address {
            return None;
        }
        // No edit in place changes the word count of one of the input's instructions, so they can
        // still be walked.
        let offsets = self.input.offsets.get_or_init(|| {
            let all = crate::binary::Instructions::new(&self.pool[..self.input.end], HEADER_WORDS);
            all.map(|it| it.offset() as u32).collect()
        });
        let index = offsets.binary_search(&(instruction.offset() as u32)).ok()?;
        Some(self.handle(index as u32 + 1))
    }

    /// The major and minor SPIR-V version.
    pub fn version(&self) -> (u8, u8) {
        self.input.header.version
    }

    /// A number above every id.
    pub fn id_bound(&self) -> u32 {
        self.bound
    }

    pub(crate) fn input_bound(&self) -> u32 {
        self.input.header.bound
    }

    pub(crate) fn highest_input_id(&self) -> Id {
        self.input.highest_id
    }

    pub(crate) fn fresh_id(&mut self) -> Id {
        self.bound = self.bound.saturating_add(1);
        Id(self.bound - 1)
    }

    /// Whether any edit has been made.
    pub fn is_modified(&self) -> bool {
        self.revision != 0
    }
}

impl fmt::Debug for LiveModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("LiveModule").field("id_bound", &self.bound)).finish_non_exhaustive()
    }
}
