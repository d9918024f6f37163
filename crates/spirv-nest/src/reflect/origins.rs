//! Which resources a pointer or a handle can come from.
//!
//! [`Module::pointer_root`] skips access chains and copies. The walk here goes on through what else can carry
//! a resource: loads, phis, selects, composites, calls, and Function or Private variables that hold a handle
//! or a pointer. It ignores the order of instructions, so it can find too many origins, but never too few.

use smallvec::SmallVec;

use super::Result;
use super::bindings::is_resource;
use super::budget::Budget;
use crate::binary::{Id, Instruction, Opcode, StorageClass};
use crate::collections::{Map, Relation, Set};
use crate::module::{Module, Type, callee};

/// Where a walk ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// The variable of a resource.
    Resource(Id),
    /// The parameter at this position, of the function that was asked about.
    Param(usize),
    /// An `OpSampledImage`.
    Pair { image: Id, sampler: Id },
}

pub(super) type Origins = SmallVec<[Origin; 2]>;

/// How pointers and handles pass between functions and through memory.
pub(super) struct Flow<'a> {
    module: &'a Module<'a>,
    budget: &'a Budget,
    /// The offset of each call, by its callee.
    calls: Relation<Id, u32>,
    /// The function and the position of each parameter that can carry a resource.
    params: Map<Id, (Id, usize)>,
    /// The values that each variable can hold, and that each function can return.
    contents: Map<Id, Vec<Id>>,
    /// The ids that the current walk has passed. It is a field only to reuse its memory.
    seen: Set<Id>,
}

/// What a scan of the code finds for a [`Flow`].
#[derive(Default)]
pub(super) struct Transfers {
    pub(super) params: Map<Id, (Id, usize)>,
    /// Each pointer with a value that is stored through it.
    pub(super) stores: Vec<(Id, Id)>,
    /// Each function with a value that it returns.
    pub(super) returns: Vec<(Id, Id)>,
}

impl<'a> Flow<'a> {
    pub(super) fn new(
        module: &'a Module<'a>,
        found: Transfers,
        budget: &'a Budget,
    ) -> Result<Self> {
        let calls = (module.calls()).filter_map(|it| Some((callee(it)?, it.offset() as u32)));
        let mut flow = Self {
            module,
            budget,
            calls: match found.params.is_empty() {
                true => Relation::default(),
                false => Relation::new(calls.collect()),
            },
            params: found.params,
            contents: Map::default(),
            seen: Set::default(),
        };
        for (function, value) in found.returns {
            flow.contents.entry(function).or_default().push(value);
        }
        for (pointer, value) in found.stores {
            let mut holders = Vec::new();
            flow.walk(pointer, |definition| {
                let is_variable = module.variable_in(definition).is_some();
                holders.extend(definition.result_id().filter(|_| is_variable));
                is_variable
            })?;
            for holder in holders {
                flow.contents.entry(holder).or_default().push(value);
            }
        }
        Ok(flow)
    }

    /// Each call of `function`.
    pub(super) fn calls_of(&self, function: Id) -> impl Iterator<Item = Instruction<'a>> {
        (self.calls.get(function).iter()).map(|&offset| self.module.instruction_at(offset))
    }

    /// The origins of `value` as `function` uses it. Unless `stops_at_pairs`, a sampled image stands for its
    /// image.
    pub(super) fn origins(
        &mut self,
        function: Id,
        value: Id,
        stops_at_pairs: bool,
    ) -> Result<Origins> {
        let (module, mut origins, mut params) = (self.module, Origins::new(), Vec::new());
        let own = module.function(function).map(|it| it.offset()..it.end());
        self.walk(value, |definition| {
            if let Some(variable) = module.variable_in(definition) {
                let ends = is_resource(variable.class);
                origins.extend(ends.then_some(Origin::Resource(variable.id)));
                return ends;
            }
            match (definition.opcode(), definition.operand_ids()) {
                (Opcode::SampledImage, Some([image, sampler])) if stops_at_pairs => {
                    origins.push(Origin::Pair { image, sampler });
                    true
                }
                (Opcode::FunctionParameter, _)
                    if (own.as_ref()).is_some_and(|it| it.contains(&definition.offset())) =>
                {
                    params.extend(definition.result_id());
                    true
                }
                _ => false,
            }
        })?;
        let positions = params.iter().filter_map(|it| self.params.get(it));
        origins.extend(positions.map(|&(_, position)| Origin::Param(position)));
        Ok(origins)
    }

    /// Visits the definition of each root that `value` can come from, and goes on behind it unless `ends`.
    fn walk(&mut self, value: Id, mut ends: impl FnMut(Instruction<'a>) -> bool) -> Result<()> {
        let module = self.module;
        let mut pending = SmallVec::<[Id; 8]>::from_slice(&[value]);
        // Clearing takes time in proportion to the capacity, which one long walk must not leave behind.
        self.seen.clear();
        self.seen.shrink_to(32);
        while let Some(id) = pending.pop() {
            self.budget.spend(1)?;
            let id = module.pointer_root(id);
            let Some(definition) = module.definition(id).filter(|_| self.seen.insert(id)) else {
                continue;
            };
            if ends(definition) {
                continue;
            }
            let operands = definition.operand_words().iter().copied().map(Id);
            let contents = |holder| self.contents.get(&holder).into_iter().flatten().copied();
            match definition.opcode() {
                Opcode::Variable | Opcode::UntypedVariableKHR => {
                    pending.extend(contents(id));
                    pending.extend(module.variable_in(definition).and_then(|it| it.initializer));
                }
                Opcode::FunctionCall => {
                    pending.extend(callee(definition).into_iter().flat_map(contents));
                }
                Opcode::FunctionParameter => {
                    if let Some(&(function, position)) = self.params.get(&id) {
                        pending
                            .extend(self.calls_of(function).filter_map(|it| it.id(4 + position)));
                    }
                }
                Opcode::Load
                | Opcode::Image
                | Opcode::SampledImage
                | Opcode::CompositeExtract
                | Opcode::CopyLogical => pending.extend(operands.take(1)),
                Opcode::CompositeInsert => pending.extend(operands.take(2)),
                Opcode::CompositeConstruct => pending.extend(operands),
                Opcode::Select => pending.extend(operands.skip(1)),
                Opcode::Phi => pending.extend(operands.step_by(2)),
                _ => {}
            }
        }
        Ok(())
    }
}

/// How the values of a type can lead to a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carrier {
    /// A pointer to the bytes of a buffer or to a texel.
    Memory,
    /// A pointer into a block of push constants.
    PushConstants,
    /// An image, an acceleration structure or a tensor.
    Handle,
    SampledImage,
    /// A sampler, a pointer to a carrier, or an aggregate that holds one. Using it accesses no resource.
    Indirect,
}

/// The types that can lead to a resource.
pub(super) fn carriers(module: &Module<'_>) -> Map<Id, Carrier> {
    let mut carriers = Map::default();
    carriers.reserve(16);
    for (id, ty) in module.types() {
        let holds = |part: Id| carriers.contains_key(&part);
        let carrier = match ty {
            Type::Pointer { class, pointee } => match class {
                StorageClass::PushConstant => Carrier::PushConstants,
                StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::Image => {
                    Carrier::Memory
                }
                _ if is_resource(class) || pointee.is_some_and(holds) => Carrier::Indirect,
                _ => continue,
            },
            Type::Image(_)
            | Type::Other(Opcode::TypeAccelerationStructureKHR | Opcode::TypeTensorARM) => {
                Carrier::Handle
            }
            Type::SampledImage { .. } => Carrier::SampledImage,
            Type::Sampler => Carrier::Indirect,
            _ if ty.parts().any(holds) => Carrier::Indirect,
            _ => continue,
        };
        carriers.insert(id, carrier);
    }
    carriers
}
