//! Which resources a pointer or a handle can come from.
//!
//! [`Module::pointer_root`] skips access chains and copies. The walk here goes on through what else can carry
//! a resource: loads, phis, selects, composites, calls, and Function or Private variables that hold a handle
//! or a pointer. It ignores the order of instructions, so it can find too many origins, but never too few.

use smallvec::{SmallVec, smallvec};

use super::Result;
use super::budget::Budget;
use super::declared::is_resource;
use super::fields::{Field, Fields, overlap};
use crate::binary::{Id, Instruction, Opcode, PointerStep, StorageClass};
use crate::collections::{Map, Relation, Set};
use crate::module::{IdMap, Module, Type, callee};

/// Where a walk ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// The variable of a resource.
    Resource(Id),
    /// The parameter at this position, of the function that was asked about. If the parameter is a struct
    /// of resources, only one field of it may be meant.
    Param(usize, Option<Field>),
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
    /// The values that each variable can hold, and that each function can return, each with the field
    /// that it is stored in.
    contents: Map<Id, Vec<(Id, Option<Field>)>>,
    fields: Fields<'a>,
    /// The ids that the current walk has passed. It is a field only to reuse its memory.
    seen: Set<(Id, Option<Field>)>,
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
        carriers: &Carriers,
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
            fields: Fields::new(module, carriers),
            seen: Set::default(),
        };
        for (function, value) in found.returns {
            flow.contents
                .entry(function)
                .or_default()
                .push((value, None));
        }
        for (pointer, value) in found.stores {
            let mut holders = Vec::new();
            flow.walk(pointer, None, |definition, field| {
                let is_variable = module.variable_in(definition).is_some();
                let holder = definition.result_id().filter(|_| is_variable);
                holders.extend(holder.map(|it| (it, field)));
                is_variable
            })?;
            for (holder, field) in holders {
                flow.contents
                    .entry(holder)
                    .or_default()
                    .push((value, field));
            }
        }
        Ok(flow)
    }

    /// Each call of `function`.
    pub(super) fn calls_of(&self, function: Id) -> impl Iterator<Item = Instruction<'a>> {
        (self.calls.get(function).iter()).map(|&offset| self.module.instruction_at(offset))
    }

    /// The origins of `value`, or of one `field` in it, as `function` uses it. Unless `stops_at_pairs`, a
    /// sampled image stands for its image.
    pub(super) fn origins(
        &mut self,
        function: Id,
        value: Id,
        field: Option<Field>,
        stops_at_pairs: bool,
    ) -> Result<Origins> {
        if let Some(variable) = self.plain_origin(value) {
            self.budget.spend(1)?;
            return Ok(smallvec![Origin::Resource(variable)]);
        }
        let (module, mut origins, mut params) = (self.module, Origins::new(), Vec::new());
        let own = module.function(function).map(|it| it.offset()..it.end());
        self.walk(value, field, |definition, field| {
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
                    params.extend(definition.result_id().map(|it| (it, field)));
                    true
                }
                _ => false,
            }
        })?;
        let param = |(id, field)| Some(Origin::Param(self.params.get(&id)?.1, field));
        origins.extend(params.into_iter().filter_map(param));
        Ok(origins)
    }

    /// The resource that `value` points into or is loaded from. Most values have one, and need no walk.
    fn plain_origin(&self, value: Id) -> Option<Id> {
        if self.fields.has_bundles() {
            return None;
        }
        let root = |id| self.module.definition(self.module.pointer_root(id));
        let mut definition = root(value)?;
        if let (Opcode::Load, Some([pointer])) = (definition.opcode(), definition.operand_ids()) {
            definition = root(pointer)?;
        }
        match (definition.opcode(), definition.words()) {
            (Opcode::Variable, &[_, _, id, class, ..]) => {
                is_resource(StorageClass(class)).then_some(Id(id))
            }
            _ => None,
        }
    }

    /// Visits the definition of each root that `value` can come from, and continues past it unless
    /// `ends` returns true. If a root is a struct of resources, `ends` also gets the field that
    /// leads to `value`.
    fn walk(
        &mut self,
        value: Id,
        field: Option<Field>,
        mut ends: impl FnMut(Instruction<'a>, Option<Field>) -> bool,
    ) -> Result<()> {
        let (module, fields) = (self.module, &self.fields);
        let mut pending = SmallVec::<[_; 8]>::from_slice(&[(value, field)]);
        // Clearing takes time in proportion to the capacity, which one long walk must not leave behind.
        self.seen.clear();
        self.seen.shrink_to(32);
        while let Some((id, field)) = pending.pop() {
            self.budget.spend(1)?;
            let root = module.pointer_root(id);
            // The indexes of a chain into a struct of resources matter, so it is followed link by link.
            let id = if fields.is_bundle(root) { id } else { root };
            let field = field.filter(|_| fields.is_bundle(id));
            let Some(definition) = module
                .definition(id)
                .filter(|_| self.seen.insert((id, field)))
            else {
                continue;
            };
            if ends(definition, field) {
                continue;
            }
            let words = definition.operand_words();
            let operands = words.iter().map(|&it| (Id(it), field));
            let literals = |first| words.iter().skip(first).copied().map(Some);
            let contents = |holder| {
                let all = self.contents.get(&holder).map_or(&[][..], Vec::as_slice);
                self.budget.spend(all.len())?;
                let wanted = all.iter().filter(move |it| overlap(it.1, field));
                Ok(wanted.map(move |it| (it.0, field)))
            };
            match definition.opcode() {
                Opcode::Variable | Opcode::UntypedVariableKHR => {
                    pending.extend(contents(id)?);
                    let initializer = module.variable_in(definition).and_then(|it| it.initializer);
                    pending.extend(initializer.map(|it| (it, field)));
                }
                Opcode::FunctionCall => {
                    if let Some(function) = callee(definition) {
                        pending.extend(contents(function)?);
                    }
                }
                Opcode::FunctionParameter => {
                    if let Some(&(function, position)) = self.params.get(&id) {
                        let arguments =
                            self.calls_of(function).filter_map(|it| it.id(4 + position));
                        pending.extend(arguments.map(|it| (it, field)));
                    }
                }
                Opcode::Load | Opcode::Image | Opcode::SampledImage | Opcode::CopyLogical => {
                    pending.extend(operands.take(1));
                }
                Opcode::CompositeExtract => {
                    self.budget.spend(words.len())?;
                    let narrow = |(whole, _)| (whole, field.or(fields.select(whole, literals(1))));
                    pending.extend(operands.take(1).map(narrow));
                }
                Opcode::CompositeInsert => {
                    self.budget.spend(words.len())?;
                    let misses = !overlap(fields.select(id, literals(2)), field);
                    pending.extend(operands.take(2).skip(misses.into()));
                }
                Opcode::CompositeConstruct => {
                    self.budget.spend(words.len())?;
                    let is_wanted = |index| overlap(fields.select(id, [Some(index)]), field);
                    pending.extend(
                        (0..)
                            .zip(operands)
                            .filter(|it| is_wanted(it.0))
                            .map(|it| it.1),
                    );
                }
                Opcode::Select => pending.extend(operands.skip(1)),
                Opcode::Phi => pending.extend(operands.step_by(2)),
                opcode if id != root => {
                    self.budget.spend(words.len())?;
                    let link = opcode.forwarding().zip(definition.forwarded_pointer());
                    let constant = |it: Option<u32>| module.scalar(Id(it?))?.bits().try_into().ok();
                    pending.push(match link {
                        Some((forwarding, base)) if forwarding.step == PointerStep::Index => (
                            base,
                            field.or(fields.select(base, literals(1).map(constant))),
                        ),
                        Some((_, base)) => (base, field),
                        None => (root, field),
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// How the values of a type can lead to a resource.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
pub(super) struct Carriers {
    by_type: IdMap<Option<Carrier>>,
    /// Whether any of them is a struct.
    pub(super) has_bundles: bool,
}

impl Carriers {
    pub(super) fn new(module: &Module<'_>) -> Self {
        let (mut by_type, mut has_bundles) = (IdMap::<Option<Carrier>>::for_module(module), false);
        for (id, ty) in module.types() {
            let holds = |part: Id| by_type.get(part).is_some();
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
            by_type.set(id, Some(carrier));
            has_bundles |= matches!(ty, Type::Struct { .. });
        }
        Self {
            by_type,
            has_bundles,
        }
    }

    #[inline]
    pub(super) fn get(&self, ty: Id) -> Option<Carrier> {
        self.by_type.get(ty)
    }
}
