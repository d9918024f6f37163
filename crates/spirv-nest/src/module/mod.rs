//! The reader, and views of what it found: functions, blocks, edges and merge info. All else is
//! decoded on demand: operands, types, constants, variables, decorations, names and entry points.

mod annotations;
mod arenas;
mod block;
mod constants;
mod definitions;
mod excerpt;
mod fault;
mod function;
mod id_map;
mod linker;
mod merge;
mod names;
mod omissions;
mod operands;
mod pointers;
mod preamble;
mod predecessors;
mod reader;
mod scalar;
mod selectors;
mod short_names;
mod source;
mod type_table;
mod types;
mod variables;
mod workgroup;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use annotations::Annotation;
pub(crate) use annotations::Target;
pub use block::{Block, BlockId, Edge, Param};
pub use constants::{Constant, SpecConstant};
pub(crate) use excerpt::Excerpt;
pub(crate) use fault::{Fault, FaultKind};
pub use function::Function;
pub(crate) use function::callee;
pub(crate) use id_map::IdMap;
pub use merge::{LoopControl, MergeInfo, SelectionControl};
pub(crate) use pointers::PointerRoots;
pub use preamble::{EntryPoint, Mode};
pub use scalar::Scalar;
pub(crate) use source::OwnedSourceLine;
pub use source::{SourceFile, SourceLine};
pub(crate) use type_table::TypeSource;
pub use type_table::{Leaf, Member, TypeTable};
pub use types::{ImageType, Type};
pub use variables::Variable;
pub use workgroup::Extent;

use self::arenas::Arenas;
use crate::binary::{
    self, AddressingModel, ByteOrder, Capability, ExtSet, HEADER_WORDS, Header, Id, Instruction,
    Instructions, Opcode, ReadError, ReadWarning, Role, push_instruction,
};

/// Implements equality and hashing for a view. Two views are equal if they show the same part of
/// one module, or of clones of it.
macro_rules! compare_by {
    ($view:ident, |$it:ident| $key:expr) => {
        impl PartialEq for $view<'_> {
            fn eq(&self, other: &Self) -> bool {
                let key = |$it: &Self| $key;
                key(self) == key(other)
            }
        }

        impl Eq for $view<'_> {}

        impl std::hash::Hash for $view<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                let $it = self;
                std::hash::Hash::hash(&$key, state);
            }
        }
    };
}
pub(crate) use compare_by;

/// A SPIR-V module whose control flow has been read.
///
/// Straight-line instructions stay in the input, which is borrowed when it is aligned and in this
/// machine's byte order. Decorations, names and source lines are indexed when they are first
/// asked for.
#[derive(Clone)]
pub struct Module<'a> {
    words: Cow<'a, [u32]>,
    byte_order: ByteOrder,
    /// A number that is unique to this module and its clones, so that data that is stored
    /// separately can be matched with it.
    identity: usize,
    arenas: Arenas,
    indexes: Indexes,
}

/// The indexes that are built on demand. They are boxed, so that a module that never needs them is
/// small to move.
#[derive(Clone, Default)]
struct Indexes {
    /// Whether this library produced the words. If so, writing the module can just copy them.
    is_written: bool,
    has_unknown_opcodes: OnceLock<bool>,
    /// Set once the module is known to use no undefined id.
    defines_all_ids: OnceLock<()>,
    incoming: OnceLock<Box<predecessors::Incoming>>,
    names: OnceLock<Box<names::Names>>,
    short_names: OnceLock<Box<short_names::ShortNames>>,
    pointer_roots: OnceLock<Box<PointerRoots>>,
    statements: OnceLock<Vec<annotations::Statement>>,
    variables: OnceLock<Vec<Variable>>,
    /// The imported sets of extended instructions, sorted by id.
    ext_sets: OnceLock<Box<[(Id, ExtSet)]>>,
    warnings: OnceLock<Box<[ReadWarning]>>,
    lines: OnceLock<Box<source::Lines>>,
    /// The value of the built-in `WorkgroupSize`.
    workgroup_size: OnceLock<Box<Option<[Extent; 3]>>>,
}

fn new_identity() -> usize {
    static MODULES_READ: AtomicUsize = AtomicUsize::new(0);
    MODULES_READ.fetch_add(1, Ordering::Relaxed)
}

impl<'a> Module<'a> {
    /// Reads a module in either byte order, at any alignment.
    ///
    /// # Errors
    ///
    /// Only if the input is not SPIR-V, cannot be split into instructions and functions, or exceeds
    /// a [limit](crate::limits). A fault inside a function is reported when that function is
    /// structurized or checked.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, ReadError> {
        Self::read(binary::words_of_bytes(bytes)?)
    }

    /// Reads a module from words in either byte order.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`Module::from_bytes`].
    pub fn from_words(words: &'a [u32]) -> Result<Self, ReadError> {
        Self::read(Cow::Borrowed(words))
    }

    /// A module with the capability Shader, logical addressing and the GLSL memory model, for an
    /// [`Editor`](crate::Editor) to fill. `version` is the major and minor SPIR-V version.
    pub fn empty_shader(version: (u8, u8)) -> Self {
        const GLSL450: u32 = 1;
        let mut words = Header { version, bound: 1 }.words().to_vec();
        push_instruction(&mut words, Opcode::Capability, [Capability::Shader.0]);
        push_instruction(
            &mut words,
            Opcode::MemoryModel,
            [AddressingModel::Logical.0, GLSL450],
        );
        Self::read(Cow::Owned(words)).expect("it is well framed")
    }

    pub(crate) fn read(words: Cow<'a, [u32]>) -> Result<Self, ReadError> {
        let (words, byte_order) = binary::native_words(words)?;
        let mut module = Self {
            words,
            byte_order,
            identity: new_identity(),
            arenas: Arenas::default(),
            indexes: Indexes::default(),
        };
        reader::read(&module.words, &mut module.arenas)?;
        Ok(module)
    }

    /// Makes the module independent of its input, copying the input if it was borrowed.
    pub fn into_owned(self) -> Module<'static> {
        let Self {
            words,
            byte_order,
            identity,
            arenas,
            indexes,
        } = self;
        Module {
            words: Cow::Owned(words.into_owned()),
            byte_order,
            identity,
            arenas,
            indexes,
        }
    }

    /// Whether the module is known to use no undefined id. Every rewrite and editor checks this of
    /// its input.
    pub(crate) fn are_all_ids_defined(&self) -> bool {
        self.indexes.defines_all_ids.get().is_some()
    }

    pub(crate) fn note_all_ids_defined(&self) {
        _ = self.indexes.defines_all_ids.set(());
    }

    /// The major and minor SPIR-V version.
    pub fn version(&self) -> (u8, u8) {
        self.header().version
    }

    /// The tool that wrote the module, by its number in Khronos' registry of generators. Zero if it
    /// does not say.
    pub fn generator(&self) -> u16 {
        (self.words()[2] >> 16) as u16
    }

    /// The irregularities that the reader accepted, in the order of the input.
    pub fn warnings(&self) -> &[ReadWarning] {
        self.indexes.warnings.get_or_init(|| {
            let mut warnings = self.arenas.warnings.clone();
            if let Some(&(offset, omission)) = self.omissions().first() {
                let place = warnings.partition_point(|earlier| earlier.offset() <= offset);
                warnings.insert(place, ReadWarning::Incomplete { offset, omission });
            }
            warnings.into()
        })
    }

    /// The functions that have a body, in the order of the input.
    #[inline]
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> + Clone {
        self.arenas
            .functions
            .iter()
            .map(|data| Function::new(self, data))
    }

    /// The function with this id, if it has a body.
    pub fn function(&self, id: Id) -> Option<Function<'_>> {
        self.function_at(self.definition_offset(id)?)
            .filter(|function| function.id() == id)
    }

    /// The id of each function without a body, which another module must supply. Its type is the last
    /// operand of its [definition](Self::definition).
    pub fn declared_functions(&self) -> impl Iterator<Item = Id> {
        let declarations = (self.outside_bodies()).filter(|it| it.opcode() == Opcode::Function);
        declarations.filter_map(Instruction::result_id)
    }

    /// Whether `id` is a function, with a body or without.
    pub(crate) fn is_function(&self, id: Id) -> bool {
        (self.definition(id)).is_some_and(|it| it.opcode() == Opcode::Function)
    }

    /// The block that contains `instruction`, which must be of this module. A block runs from its
    /// label to its terminator.
    pub fn block_of(&self, instruction: Instruction<'_>) -> Option<Block<'_>> {
        let offset = instruction.offset();
        let block = self.function_at(offset)?.block_at(offset)?;
        (offset < block.end()).then_some(block)
    }

    /// Every instruction of the module as it was read, those of functions included.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> + Clone {
        Instructions::new(&self.words, HEADER_WORDS)
    }

    /// The instructions before the first function that has a body.
    pub(crate) fn globals(&self) -> Instructions<'_> {
        self.instructions_in(HEADER_WORDS..self.globals_end())
    }

    /// The [globals](Self::globals) that have `role`, which must be that of a type, a constant or a
    /// variable.
    #[inline]
    pub(crate) fn declarations(&self, role: Role) -> impl Iterator<Item = Instruction<'_>> + Clone {
        let start = HEADER_WORDS.max(self.arenas.declarations_start as usize);
        (self.instructions_in(start..self.globals_end()))
            .filter(move |it| it.opcode().role() == role)
    }

    pub(crate) fn globals_end(&self) -> usize {
        let first = self.functions().next();
        first.map_or(self.words.len(), Function::offset)
    }

    /// The instructions before, between and after the functions that have a body.
    pub(crate) fn outside_bodies(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.gaps().flatten()
    }

    /// The instructions outside function bodies, as one cursor for each gap between bodies.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = Instructions<'_>> {
        let starts = std::iter::once(HEADER_WORDS).chain(self.functions().map(Function::end));
        let ends = self
            .functions()
            .map(Function::offset)
            .chain([self.words.len()]);
        starts
            .zip(ends)
            .map(|(start, end)| self.instructions_in(start..end))
    }

    /// The instructions in a range of offsets, which must start at an instruction.
    pub(crate) fn instructions_in(&self, range: Range<usize>) -> Instructions<'_> {
        Instructions::new(&self.words[..range.end], range.start)
    }

    /// The function that holds the word at `offset`.
    pub fn function_at(&self, offset: usize) -> Option<Function<'_>> {
        let functions = &self.arenas.functions;
        let data = functions.get(functions.partition_point(|data| data.end as usize <= offset))?;
        (data.start as usize <= offset).then(|| Function::new(self, data))
    }

    /// The offset after the last function that ends at or before `offset`.
    pub(crate) fn end_of_function_before(&self, offset: usize) -> Option<usize> {
        let functions = &self.arenas.functions;
        let earlier = &functions[..functions.partition_point(|data| data.end as usize <= offset)];
        earlier.last().map(|data| data.end as usize)
    }

    /// The instruction at an offset that the reader recorded.
    #[inline]
    pub(crate) fn instruction_at(&self, offset: u32) -> Instruction<'_> {
        Instruction::at(&self.words, offset as usize).expect("the reader checked its framing")
    }

    #[inline]
    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    pub(crate) fn header(&self) -> Header {
        Header::of(&self.words)
    }

    pub(crate) fn byte_order(&self) -> ByteOrder {
        self.byte_order
    }

    /// Reads words that this library has just written. `byte_order` is that of the input they came from.
    pub(crate) fn of_written(
        words: Vec<u32>,
        byte_order: ByteOrder,
    ) -> Result<Module<'static>, ReadError> {
        let mut module = Module::read(Cow::Owned(words))?;
        (module.byte_order, module.indexes.is_written) = (byte_order, true);
        Ok(module)
    }

    pub(crate) fn is_written(&self) -> bool {
        self.indexes.is_written
    }

    pub(crate) fn identity(&self) -> usize {
        self.identity
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("words", &self.words.len())
            .field("functions", &self.functions().len())
            .finish_non_exhaustive()
    }
}
