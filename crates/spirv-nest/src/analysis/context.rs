//! What a module's declarations mean for the control flow of its functions.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::{CallGraph, Contents, Declarations};
use crate::binary::{AddressingModel, Capability, Decoration, ExecutionMode, Id, Opcode};
use crate::collections::{Map, Set};
use crate::module::{Function, Module, Type};

/// A list of capabilities. Few modules have many.
pub(crate) type Capabilities = SmallVec<[Capability; 8]>;

/// The facts about a module that the control-flow rules depend on. Building it reads only the
/// module's first few instructions, and the calls of the functions that reconverge maximally.
pub(crate) struct Context<'m> {
    module: &'m Module<'m>,
    /// The capabilities that are declared or implied.
    capabilities: Capabilities,
    addressing: Option<AddressingModel>,
    maximally_reconverging: Set<Id>,
    /// The restricted contents of each type that has any. Computed on first use.
    contents: OnceCell<Map<Id, Contents>>,
}

impl<'m> Context<'m> {
    pub(crate) fn new(module: &'m Module<'m>) -> Self {
        const MAXIMAL: u32 = ExecutionMode::MaximallyReconvergesKHR.0;

        let (mut capabilities, mut entry_points, mut addressing) =
            (Capabilities::new(), Vec::new(), None);
        for instruction in module.preamble() {
            match (instruction.opcode(), instruction.words_from(1)) {
                (Opcode::Capability, &[number]) => {
                    declare_capability(Capability(number), &mut capabilities)
                }
                (Opcode::MemoryModel, &[model, _]) => addressing = Some(AddressingModel(model)),
                (Opcode::ExecutionMode, &[function, MAXIMAL]) => entry_points.push(Id(function)),
                _ => {}
            }
        }
        let mut maximally_reconverging = Set::default();
        if !entry_points.is_empty() {
            maximally_reconverging.extend(CallGraph::new(module).reachable_from(entry_points));
        }
        Self {
            module,
            capabilities,
            addressing,
            maximally_reconverging,
            contents: OnceCell::new(),
        }
    }

    /// Whether an entry point with the mode `MaximallyReconvergesKHR` is or calls `function`.
    pub(crate) fn reconverges_maximally(&self, function: Function<'_>) -> bool {
        self.maximally_reconverging.contains(&function.id())
    }

    /// Whether the two labels of an `OpBranchConditional` in `function` must differ.
    pub(crate) fn needs_distinct_targets(&self, function: Function<'_>) -> bool {
        self.module.version() >= (1, 6) || self.reconverges_maximally(function)
    }
}

impl Declarations for Context<'_> {
    fn ty(&self, id: Id) -> Option<Type<'_>> {
        self.module.ty(id)
    }

    fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    fn addressing(&self) -> Option<AddressingModel> {
        self.addressing
    }

    fn version(&self) -> (u8, u8) {
        self.module.version()
    }

    fn contents(&self, ty: Id) -> Contents {
        let all = self.contents.get_or_init(|| contents_of_types(self.module));
        all.get(&ty).copied().unwrap_or_default()
    }
}

/// Adds a known capability and those that it implies. The grammar bounds the list and the recursion.
pub(crate) fn declare_capability(capability: Capability, declared: &mut Capabilities) {
    if !declared.contains(&capability) && capability.name().is_some() {
        declared.push(capability);
        for &implied in capability.implies() {
            declare_capability(implied, declared);
        }
    }
}

/// The [`Contents`] of each type. A type is declared after its decorations and its parts, so one
/// pass is enough.
fn contents_of_types(module: &Module<'_>) -> Map<Id, Contents> {
    let mut all: Map<Id, Contents> = Map::default();
    for global in module.globals() {
        let Some(id) = global.id(1) else { continue };
        let mut contents = match (global.opcode(), global.words_from(2)) {
            (Opcode::Decorate, &[kind, ..]) | (Opcode::MemberDecorate, &[_, kind, ..]) => {
                Contents::of_decoration(Decoration(kind))
            }
            _ => Contents::empty(),
        };
        if let Some(ty) = Type::declared_by(global) {
            let parts = ty.parts().filter_map(|part| all.get(&part).copied());
            contents = parts.fold(Contents::of(ty), Contents::union);
        }
        if !contents.is_empty() {
            *all.entry(id).or_default() |= contents;
        }
    }
    all
}
