//! Repeats an access to a resource with other operands.
//!
//! WGSL cannot keep a texture or a pointer in a variable, so a pass that changes where one comes from rebuilds every
//! step from the global variable to the access.

use spirv_nest::{Cursor, Id, Inst, LiveModule, Opcode, Type};

use super::code::Result;
use crate::{Map, Set};

/// Whether `inst` derives a pointer, an image or a sampler from others, and so may be repeated anywhere.
pub(super) fn derives_reference(module: &LiveModule, inst: Inst) -> bool {
    let ty = module.get(inst).result_type().and_then(|it| module.ty(it));
    let is_handle = matches!(
        ty,
        Some(Type::Image(_) | Type::Sampler | Type::SampledImage { .. })
    );
    match module.opcode(inst) {
        Opcode::Load => is_handle,
        Opcode::CopyObject => is_handle || matches!(ty, Some(Type::Pointer { .. })),
        opcode => {
            any_of!(opcode, Opcode: AccessChain InBoundsAccessChain SampledImage Image ImageTexelPointer)
        }
    }
}

/// An access, with the instructions that derive its pointers, images and samplers.
pub(super) struct Recipe {
    /// Each comes after those that it uses, so the access is last.
    steps: Vec<Inst>,
    /// The other values of the function that the steps use.
    pub(super) inputs: Vec<Id>,
    /// The global variables that the steps use.
    pub(super) variables: Vec<Id>,
}

impl Recipe {
    pub(super) fn of(module: &LiveModule, access: Inst) -> Self {
        let mut recipe = Self {
            steps: Vec::new(),
            inputs: Vec::new(),
            variables: Vec::new(),
        };
        let (mut pending, mut seen) = (vec![access], Set::default());
        while let Some(step) = pending.pop() {
            recipe.steps.push(step);
            for id in module.operands(step).flatten().filter_map(|it| it.id()) {
                match module.defining(id).filter(|_| seen.insert(id)) {
                    Some(inst) if module.is_global(inst) => {
                        recipe.variables.extend(module.variable(id).map(|it| it.id))
                    }
                    Some(inst) if derives_reference(module, inst) => pending.push(inst),
                    Some(_) => recipe.inputs.push(id),
                    None => {}
                }
            }
        }
        // A function lists each definition before its uses.
        recipe.steps.sort_by(|&one, &other| {
            module
                .is_before(other, one)
                .cmp(&module.is_before(one, other))
        });
        recipe
    }

    /// Repeats the steps with `substitutes` in place of some operands, and returns the result of the access.
    pub(super) fn repeat(
        &self,
        code: &mut Cursor<'_>,
        mut substitutes: Map<Id, Id>,
    ) -> Result<Option<Id>> {
        let mut result = None;
        for &step in &self.steps {
            let old = code.get(step);
            let (opcode, ty, id, mut words) = (
                old.opcode(),
                old.result_type(),
                old.result_id(),
                old.words().to_vec(),
            );
            let first = words.len() - old.operand_words().len();
            for operand in code.operands(step).flatten() {
                if let Some(new) = operand.id().and_then(|it| substitutes.get(&it)) {
                    words[operand.index()] = new.0;
                }
            }
            result = code.ins().raw(opcode, ty, &words[first..])?;
            substitutes.extend(id.zip(result));
        }
        Ok(result)
    }
}
