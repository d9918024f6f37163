//! Splits an array of textures, samplers or buffers into a variable for each element that can be used.
//!
//! Element `i` gets the array's binding plus `i` times a stride, so stages that are translated apart agree on it. An
//! access whose index is only known at run time moves into a function, which switches over the elements.
//!
//! Standard WGSL has no such arrays. wgpu has those of textures and samplers, except in a group that holds a uniform
//! buffer, and its arrays of buffers could not be [reshaped](super::memory). It keeps the arrays that it can take.

use std::collections::BTreeSet;

use spirv_nest::op::{self, ImageAccess};
use spirv_nest::{Decoration, Editor, Id, Inst, LiveModule, Opcode, StorageClass, Type, Variable};

use super::barriers::ATOMICS;
use super::bindings::{MAX_BINDINGS, is_storage_buffer, slot_of};
use super::code::{Formula, Numbers, Result, ill_typed, variables_in};
use super::pointers::step;
use super::recipes::{Recipe, derives_reference};
use super::{Dialect, HostChange, Provenance, Session, Slot, initializers};
use crate::{Map, PassError, Set};

pub(super) fn split(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    let has_arrays =
        editor.has_opcode(Opcode::TypeArray) || editor.has_opcode(Opcode::TypeRuntimeArray);
    if session.dialect == Dialect::Naga || !has_arrays {
        return Ok(());
    }
    let resources = variables_in(
        editor,
        |it| any_of!(it, StorageClass: UniformConstant Uniform StorageBuffer),
    );
    let arrays: Vec<Array> = resources
        .iter()
        .filter_map(|&it| Array::of(editor, it))
        .collect();
    if arrays.is_empty() {
        return Ok(());
    }
    let uniform_buffers = (resources.iter()).filter(|it| {
        it.class == StorageClass::Uniform
            && !is_storage_buffer(editor, **it)
            && editor.is_used(it.id)
    });
    let mut uniform_sets: BTreeSet<u32> = uniform_buffers
        .filter_map(|it| Some(slot_of(editor, it.id)?.0))
        .collect();
    uniform_sets.extend(&session.uniform_sets);
    // On an array of images, naga applies every atomic to the first element, whatever the index.
    let texels = editor
        .find_all()
        .into_iter()
        .map(|it: (Inst, op::ImageTexelPointer)| it.1.image);
    let with_atomics: Set<Id> = texels.map(|it| editor.pointer_root(it)).collect();
    for array in arrays {
        if session.dialect == Dialect::WebGpu
            || array.variable.class != StorageClass::UniformConstant
            || uniform_sets.contains(&array.slot.0)
            || with_atomics.contains(&array.variable.id)
        {
            array.split(editor, session)?;
        }
    }
    Ok(())
}

struct Array {
    variable: Variable,
    slot: Slot,
    element: Id,
    /// The array's length, or `None` if it is unbounded.
    length: Option<u64>,
}

/// An access chain that selects an element, and its indexes.
type Chain = (Inst, op::List<Id>);

/// An access chain into an array whose index is only known at run time.
struct Dynamic {
    index: Id,
    /// The chain, and all that is derived from it.
    derived: Vec<Inst>,
    accesses: Vec<Inst>,
}

impl Array {
    fn of(module: &LiveModule, variable: Variable) -> Option<Self> {
        let ty = variable.pointee?;
        let (Type::Array { element, .. } | Type::RuntimeArray { element }) = module.ty(ty)? else {
            return None;
        };
        Some(Self {
            variable,
            slot: slot_of(module, variable.id)?,
            element,
            length: module.type_table().array_length(ty),
        })
    }

    /// Splits the array. It is left alone if some use of it cannot be followed, and the printer then reports
    /// the obstacle.
    fn split(&self, editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
        let id = self.variable.id;
        let Some(chains) = self.chains(editor)? else {
            return Ok(());
        };
        let dynamic = chains.iter().filter(|it| editor.scalar(it.1[0]).is_none());
        let Some(dynamic) = dynamic
            .map(|it| Dynamic::of(editor, it.0, it.1[0]))
            .collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        for Dynamic {
            index,
            derived,
            accesses,
        } in dynamic
        {
            let Some(length) = self.length.filter(|&it| it <= MAX_BINDINGS.into()) else {
                return Ok(());
            };
            for access in accesses {
                session.require_room(editor, "arrays of resources that are indexed at run time")?;
                session.has_new_branches = true;
                self.switch_over(editor, access, index, length)?;
            }
            derived.into_iter().try_for_each(|it| editor.remove(it))?;
        }

        let mut elements: Map<u32, Id> = Map::default();
        for (chain, indexes) in self.chains(editor)?.unwrap_or_default() {
            let index = editor
                .scalar(indexes[0])
                .ok_or_else(|| ill_typed(indexes[0]))?;
            // An index that is out of bounds may reach any element.
            let last = self.length.unwrap_or(u32::MAX.into()).saturating_sub(1);
            let index = index.bits().min(last) as u32;
            let element = match elements.get(&index) {
                Some(&known) => known,
                None => *elements
                    .entry(index)
                    .or_insert(self.declare(editor, session, index)?),
            };
            let ty = editor
                .get(chain)
                .result_type()
                .ok_or_else(|| ill_typed(id))?;
            editor
                .rewrite(chain)?
                .access_chain(ty, element, &indexes[1..])?;
        }
        let ((set, binding), stride) = (self.slot, session.array_stride);
        session.report(HostChange::SplitArray {
            set,
            binding,
            stride,
        });
        Ok(editor.globals().remove_variable(id)?)
    }

    /// The access chains that select an element. Copies of the array's pointer are removed first.
    /// `None` if anything else uses the array.
    fn chains(&self, editor: &mut Editor<'_>) -> Result<Option<Vec<Chain>>> {
        let id = self.variable.id;
        let (mut chains, mut pending) = (Vec::new(), editor.users(id));
        while let Some(user) = pending.pop() {
            match step(editor, user) {
                Some((_, _, indexes)) if !indexes.is_empty() => chains.push((user, indexes)),
                Some((copy, ..)) if editor.type_of(copy) == editor.type_of(id) => {
                    pending.extend(editor.users(copy));
                    editor.replace_all_uses(copy, id)?;
                    editor.remove(user)?;
                }
                _ if editor.facts(user).is_debug_info() => {}
                _ => return Ok(None),
            }
        }
        chains.reverse();
        Ok(Some(chains))
    }

    fn declare(&self, editor: &mut Editor<'_>, session: &mut Session, index: u32) -> Result {
        let Variable { id, class, .. } = self.variable;
        let element = editor.globals().add_variable(class, self.element, None)?;
        initializers::take_over(editor, session, id, element)?;
        let binding = (self.slot.1).saturating_add(index.saturating_mul(session.array_stride));
        editor
            .globals()
            .decorate(element, Decoration::Binding, &[binding])?;
        let is_sampler = editor.ty(self.element) == Some(Type::Sampler);
        let provenance = Provenance {
            element: Some(index),
            ..session.provenance(id, self.slot, is_sampler)
        };
        session.provenances.insert(element, provenance);
        Ok(element)
    }

    /// Replaces `access` with the call of a function that repeats it for each value of `index`.
    fn switch_over(
        &self,
        editor: &mut Editor<'_>,
        access: Inst,
        index: Id,
        length: u64,
    ) -> Result<()> {
        let recipe = Recipe::of(editor, access);
        // The result of an atomic is often unused. That matters for an image, where WGSL has only atomics
        // without a result.
        let is_used = (editor.get(access).result_id()).is_some_and(|it| editor.is_used(it));
        let result = editor.get(access).result_type().filter(|_| is_used);
        let return_type = result.map_or_else(|| editor.type_id(Type::Void), Ok)?;
        let types = recipe.inputs.iter().map(|&it| editor.type_id_of(it));
        let types = types.collect::<Result<Vec<Id>>>()?;
        let function = editor.add_function(return_type, &types, |function| {
            let params: Map<Id, Id> = recipe
                .inputs
                .iter()
                .copied()
                .zip(function.params().iter().copied())
                .collect();
            let mut cases = Vec::new();
            for number in 0..length {
                let (block, mut substitutes) = (function.add_block(), params.clone());
                let mut code = function.append_to(block)?;
                substitutes.insert(index, code.bits_like(index, number)?);
                let value = recipe.repeat(&mut code, substitutes)?;
                function.return_from(block, value.filter(|_| is_used))?;
                cases.push((number, (block, &[][..])));
            }
            // An index that is out of bounds may reach any element.
            let (entry, (_, last)) = (
                function.entry(),
                cases.pop().ok_or_else(|| ill_typed(self.variable.id))?,
            );
            let mut code = function.append_to(entry)?;
            let uint = code.uint_type()?;
            let selector = code.convert_integers(uint, *params.get(&index).unwrap_or(&index))?;
            Ok::<_, PassError>(function.switch(entry, selector, last, &cases)?)
        })?;
        let array = editor
            .name(self.variable.id)
            .map_or("element".into(), String::from);
        editor
            .globals()
            .set_name(function, &format!("access_{array}"))?;
        if result.is_some() {
            editor
                .rewrite(access)?
                .function_call(return_type, function, &recipe.inputs)?;
        } else {
            editor
                .before(access)?
                .ins()
                .function_call(return_type, function, &recipe.inputs)?;
            editor.remove(access)?;
        }
        Ok(())
    }
}

impl Dynamic {
    /// `None` if a pointer, an image or a sampler is stored, returned or selected.
    fn of(module: &LiveModule, chain: Inst, index: Id) -> Option<Self> {
        let (mut derived, mut accesses, mut seen) = (vec![chain], Vec::new(), Set::default());
        let mut next = 0;
        while let Some(&inst) = derived.get(next) {
            let id = module.get(inst).result_id()?;
            for user in module.users(id).into_iter().filter(|&it| seen.insert(it)) {
                let opcode = module.opcode(user);
                if derives_reference(module, user) {
                    derived.push(user);
                } else if any_of!(opcode, Opcode: Load ArrayLength ImageQuerySize ImageQuerySizeLod ImageQueryLevels ImageQuerySamples)
                    || ATOMICS.contains(&opcode)
                    || module.decode::<ImageAccess>(user).is_some()
                    || module
                        .decode(user)
                        .is_some_and(|it: op::Store| it.object != id)
                {
                    accesses.push(user);
                } else if !module.facts(user).is_debug_info() {
                    return None;
                }
            }
            next += 1;
        }
        Some(Self {
            index,
            derived,
            accesses,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn an_index_at_run_time_becomes_a_switch() {
        let source = "OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            OpDecorate %buffers DescriptorSet 0
            OpDecorate %buffers Binding 3
            %zero = OpConstant %uint 0
            %two = OpConstant %uint 2
            %block = OpTypeStruct %uint
            %blocks = OpTypeArray %block %two
            %to_blocks = OpTypePointer StorageBuffer %blocks
            %to_uint = OpTypePointer StorageBuffer %uint
            %buffers = OpVariable %to_blocks StorageBuffer
            %entry = OpLabel
            %first = OpAccessChain %to_uint %buffers %zero %zero
            %index = OpLoad %uint %first
            %chosen = OpAccessChain %to_uint %buffers %index %zero
            OpStore %chosen %n
            OpReturn";
        let mut session = Session {
            dialect: Dialect::WebGpu,
            ..Session::default()
        };
        assert_effect!(source, &mut session, PASSES);
        assert_eq!(
            session.changes,
            [HostChange::SplitArray {
                set: 0,
                binding: 3,
                stride: 20
            }]
        );
    }
}
