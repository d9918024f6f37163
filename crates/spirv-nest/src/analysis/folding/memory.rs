//! The memory that one function's constants are followed through: its Function variables, and the
//! variables of its callers that its parameters point to. The id of either is called a *root*.

use super::value::Shapes;
use crate::analysis::{Cfg, Content, ReachingStores, Use, Uses};
use crate::binary::{Decoration, Id, Instruction, MemoryAccess, Opcode, StorageClass};
use crate::collections::Map;
use crate::module::{BlockId, Function, Module, Type};

/// The most parameters that a valid function has. A parameter that is written has a join in every block,
/// so this keeps the number of joins linear.
const MAX_PARAMS: usize = 255;

/// One definition of the content of a root, as in SSA form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Version {
    /// The content as the function starts.
    Initial,
    /// The content after the instruction at this offset.
    After(u32),
    /// The content as this block starts, which depends on the predecessor.
    Join(BlockId),
}

pub(super) struct Memory<'m> {
    function: Function<'m>,
    pub(super) cfg: &'m Cfg,
    variables: ReachingStores<'m>,
    /// For each parameter that is followed: the offsets of the instructions that may write through it,
    /// ascending.
    param_writes: Map<Id, Vec<u32>>,
    /// The parameter that each pointer is, or points into.
    param_of: Map<Id, Id>,
}

impl<'m> Memory<'m> {
    /// Finds the accesses to the roots of `function`. `None` if an instruction's operands are
    /// unknown, so that it might write anywhere.
    pub(super) fn new(function: Function<'m>, cfg: &'m Cfg, shapes: &Shapes) -> Option<Self> {
        let mut memory = Self {
            function,
            cfg,
            variables: ReachingStores::new(function, cfg).ok()?,
            param_writes: Map::default(),
            param_of: Map::default(),
        };
        let module = function.module();
        // An attribute such as `ByVal` changes which memory the callee sees.
        let is_plain = |id| {
            let mut kinds = module.decorations(id).map(|it| it.kind());
            !kinds.any(|it| it == Decoration::Volatile || it == Decoration::FuncParamAttr)
        };
        let params = function.params().take(MAX_PARAMS).map(|it| it.id());
        let mut params = params
            .filter(|&id| tracked_pointee(module, shapes, id).is_some() && is_plain(id))
            .peekable();
        if params.peek().is_some() {
            let uses = Uses::in_function(function).ok()?;
            for param in params {
                if let Some(writes) = memory.writes_through(param, &uses) {
                    memory.param_writes.insert(param, writes);
                }
            }
        }
        Some(memory)
    }

    /// Records the pointers into `param` and returns its writes. `None` if its address escapes.
    fn writes_through(&mut self, param: Id, uses: &Uses<'_>) -> Option<Vec<u32>> {
        let module = self.function.module();
        let (mut pending, mut writes) = (vec![param], Vec::new());
        while let Some(pointer) = pending.pop() {
            // Only a malformed function defines an id twice.
            if self.param_of.insert(pointer, param).is_some() {
                return None;
            }
            for Use { user, index } in uses.of(pointer) {
                let offset = user.offset() as u32;
                match (user.opcode(), index) {
                    (Opcode::Load, 3) | (Opcode::CopyMemory, 2) if is_plain_access(user) => {}
                    (Opcode::Store | Opcode::CopyMemory, 1) if is_plain_access(user) => {
                        writes.push(offset)
                    }
                    (opcode, 3) if derives_pointer(opcode) => pending.push(user.result_id()?),
                    _ if module.facts(user).is_debug_info() => {}
                    (Opcode::FunctionCall | Opcode::ExtInst, _)
                        if module.class_of(user.result_id()?).is_none() =>
                    {
                        writes.push(offset)
                    }
                    _ => return None,
                }
            }
        }
        writes.sort_unstable();
        Some(writes)
    }

    /// The root that `pointer` is or points into, if every access to it in this function is known.
    pub(super) fn root_of(&self, pointer: Id) -> Option<Id> {
        let param = self.param_of.get(&pointer).copied();
        (param.filter(|&it| self.is_param(it))).or_else(|| self.variables.variable_of(pointer))
    }

    /// Whether `id` is a parameter that is followed.
    pub(super) fn is_param(&self, id: Id) -> bool {
        self.param_writes.contains_key(&id)
    }

    /// Whether `id` is a parameter that is followed, and that nothing writes through.
    pub(super) fn is_read_only(&self, id: Id) -> bool {
        self.param_writes.get(&id).is_some_and(Vec::is_empty)
    }

    pub(super) fn written_params(&self) -> impl Iterator<Item = Id> {
        (self.param_writes.iter()).filter_map(|(&id, writes)| writes.first().and(Some(id)))
    }

    /// The version of `root` just before `instruction` runs. `None` if an instruction whose effect is not
    /// modelled has written it, such as `Modf` or `OpLifetimeStart`.
    pub(super) fn version(&self, root: Id, instruction: Instruction<'_>) -> Option<Version> {
        let content = match self.param_writes.get(&root) {
            Some(writes) => self.param_content(writes, instruction.offset())?,
            None => self.variables.before(root, instruction)?,
        };
        match content {
            Content::Initial => Some(Version::Initial),
            Content::Joined(block) => Some(Version::Join(block)),
            Content::Stored { store: writer, .. } | Content::Changed(writer) => matches!(
                writer.opcode(),
                Opcode::Store | Opcode::CopyMemory | Opcode::FunctionCall
            )
            .then_some(Version::After(writer.offset() as u32)),
        }
    }

    fn param_content(&self, writes: &[u32], offset: usize) -> Option<Content<'m>> {
        let block = self.function.block_at(offset)?;
        let earlier = &writes[..writes.partition_point(|&it| (it as usize) < offset)];
        Some(match earlier.last() {
            Some(&write) if write as usize > block.offset() => {
                Content::Changed(self.function.module().instruction_at(write))
            }
            _ if writes.is_empty() || block.id() == BlockId::ENTRY => Content::Initial,
            _ => Content::Joined(block.id()),
        })
    }
}

/// The type that `pointer` points to, if it is a typed pointer to Function memory of a tracked type.
pub(super) fn tracked_pointee(module: &Module<'_>, shapes: &Shapes, pointer: Id) -> Option<Id> {
    match module.value_type(pointer)? {
        Type::Pointer {
            class: StorageClass::Function,
            pointee,
            ..
        } => pointee.filter(|&it| shapes.count(it).is_some()),
        _ => None,
    }
}

/// Whether the result points into the memory of the first operand, at the indexes that follow it.
pub(super) fn derives_pointer(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::AccessChain | Opcode::InBoundsAccessChain | Opcode::CopyObject
    )
}

/// Whether a load, a store or a copy is certainly not volatile.
pub(super) fn is_plain_access(access: Instruction<'_>) -> bool {
    let is_plain = |mask| access.word(mask).unwrap_or(0) & MemoryAccess::Volatile.0 == 0;
    match access.opcode() {
        Opcode::Load => is_plain(4),
        Opcode::Store => is_plain(3),
        // A copy may have a second memory operand mask, whose position depends on the first.
        _ => access.words().len() == 3,
    }
}
