//! Gives each buffer a type whose natural layout in WGSL puts every byte where SPIR-V's decorations do, and
//! gives memory that atomics use a type of its own.
//!
//! Most buffers have such a type already. Any other gets the first of these that is exact:
//!
//! 1. A [twin](shape) of its type, with padding, and with row-major matrices transposed.
//! 2. The same with arrays in place of vectors, which need no alignment. This serves the scalar layout.
//! 3. An array of [words].
//!
//! Values keep their old types, so each load gathers its parts, and each store scatters them.

mod access;
mod shape;
mod words;

use spirv_nest::op;
use spirv_nest::{
    Decoration, Editor, ExecutionModel, Id, Inst, LiveModule, Opcode, StorageClass, Type, Variable,
};

use super::barriers::{ATOMICS, is_coherent_access};
use super::bindings::{is_read_only, is_storage_buffer};
use super::code::{Result, ill_typed, stages, variables_in};
use super::pointers::{Access, Derived};
use super::{Dialect, Session, initializers};
use crate::Set;
use shape::{Form, Marks, Planner, Rules, Shape};

pub(super) fn reshape(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    let pointer_of = |inst: Inst| editor.get(inst).operand_words().first().map(|&it| Id(it));
    let mut marked: Set<Id> = Set::default();
    for &opcode in ATOMICS {
        for pointer in editor.with_opcode(opcode).filter_map(pointer_of) {
            marked.insert(editor.pointer_root(pointer));
        }
    }
    // naga has decorations for coherent memory. In WGSL, only atomics are coherent between workgroups.
    // A vertex shader of WebGPU cannot use memory that anything writes meanwhile.
    let is_vertex = || stages(editor).all(|it| it == ExecutionModel::Vertex);
    let heeds_coherence = match session.dialect {
        Dialect::Naga => false,
        Dialect::Wgpu => true,
        Dialect::WebGpu => !is_vertex(),
    };
    let variables = variables_in(
        editor,
        |it| any_of!(it, StorageClass: Workgroup PushConstant StorageBuffer Uniform),
    );
    if heeds_coherence && variables.iter().any(|&it| is_storage_buffer(editor, it)) {
        let accesses = editor
            .with_opcode(Opcode::Load)
            .chain(editor.with_opcode(Opcode::Store));
        let coherent = accesses.filter(|&it| is_coherent(editor, it));
        marked.extend(
            coherent
                .filter_map(pointer_of)
                .map(|it| editor.pointer_root(it)),
        );
    }

    let mut planner = Planner::default();
    for &variable in &variables {
        let rules = match variable.class {
            StorageClass::Workgroup if marked.contains(&variable.id) => Rules::Shared,
            StorageClass::PushConstant | StorageClass::StorageBuffer => Rules::Storage,
            StorageClass::Uniform if is_storage_buffer(editor, variable) => Rules::Storage,
            StorageClass::Uniform => Rules::Uniform,
            _ => continue,
        };
        // An array of buffers is refused later.
        let is_block =
            |&ty: &Id| rules == Rules::Shared || matches!(editor.ty(ty), Some(Type::Struct { .. }));
        let Some(ty) = variable.pointee.filter(is_block) else {
            continue;
        };
        let may_change = heeds_coherence
            && is_storage_buffer(editor, variable)
            && !is_read_only(editor, variable);
        let mut marks = Marks::default();
        if marked.contains(&variable.id) {
            mark_accesses(editor, variable.id, ty, may_change, &mut marks);
        }
        if session.dialect == Dialect::Naga
            && suits_naga(editor, variable.id, ty, &marks)
            && planner
                .plan(editor, ty, rules, &Marks::default(), false)?
                .is_some_and(|it| it.form == Form::Plain)
        {
            continue;
        }
        marks.is_whole |= may_change
            && shape::COHERENCE
                .iter()
                .any(|&it| editor.is_decorated(variable.id, it));
        let shape = planner.plan(editor, ty, rules, &marks, may_change)?;
        if shape.is_none_or(|it| it.form != Form::Plain) {
            session.has_reshaped_memory = true;
            let is_read_only =
                is_storage_buffer(editor, variable) && is_read_only(editor, variable);
            let new = replace_variable(editor, session, &planner, variable, shape, rules)?;
            // WGSL has atomics only in memory that can be written.
            if !marks.is_empty() {
                editor.globals().undecorate(new, Decoration::NonWritable);
            } else if is_read_only {
                editor
                    .globals()
                    .decorate(new, Decoration::NonWritable, &[])?;
            }
        }
        if std::mem::take(&mut planner.has_lost_coherence) {
            let cause = "coherent or volatile memory that is not 32 bits wide, where WGSL has only atomics for that";
            session.refuse(cause, Some(variable.id));
        }
    }
    Ok(())
}

/// Whether a load or a store asks for coherence by its operands.
fn is_coherent(module: &LiveModule, inst: Inst) -> bool {
    // Only a longer instruction has such operands.
    let length = module.get(inst).words().len();
    match module.opcode(inst) {
        Opcode::Load if length > 4 => module
            .decode(inst)
            .is_some_and(|it: op::Load| is_coherent_access(&it.memory_access)),
        Opcode::Store if length > 3 => module
            .decode(inst)
            .is_some_and(|it: op::Store| is_coherent_access(&it.memory_access)),
        _ => false,
    }
}

/// Marks the parts of `variable`, which holds a `ty`, that atomics use.
fn mark_accesses(
    module: &LiveModule,
    variable: Id,
    ty: Id,
    heeds_coherence: bool,
    marks: &mut Marks,
) {
    for access in Derived::from(module, variable).accesses {
        let is_atomic = ATOMICS.contains(&module.opcode(access.user));
        if is_atomic || (heeds_coherence && is_coherent(module, access.user)) {
            let (mut part, mut ty) = (&mut *marks, module.ty(ty));
            for &index in &access.indexes {
                let Some(outer) = ty else { break };
                let member = part_number(module, outer, index);
                part = part.parts.entry(member).or_default();
                ty = outer.part(member as usize).and_then(|it| module.ty(it));
            }
            part.is_whole = true;
            part.is_operated_on |= is_atomic;
        }
    }
}

/// Whether naga can give the marked parts of a variable their atomic types by itself. It can if each is a scalar
/// outside vectors that only atomics use, in a variable that may be written.
fn suits_naga(module: &LiveModule, variable: Id, ty: Id, marks: &Marks) -> bool {
    let is_suitable = |access: &Access| {
        let (mut part, mut ty) = (marks, module.ty(ty));
        for &index in &access.indexes {
            let Some(outer) = ty else { return false };
            let member = part_number(module, outer, index);
            let Some(inner) = part.parts.get(&member) else {
                return true;
            };
            if matches!(outer, Type::Vector { .. }) {
                return false;
            }
            (part, ty) = (
                inner,
                outer.part(member as usize).and_then(|it| module.ty(it)),
            );
        }
        ATOMICS.contains(&module.opcode(access.user))
            || module.opcode(access.user) == Opcode::ArrayLength
    };
    !marks.is_empty()
        && module
            .variable(variable)
            .is_some_and(|it| !is_read_only(module, it))
        && Derived::from(module, variable)
            .accesses
            .iter()
            .all(is_suitable)
}

/// The key in [`Marks::parts`] of what `index` selects in `outer`.
fn part_number(module: &LiveModule, outer: Type<'_>, index: Id) -> u32 {
    match outer {
        Type::Struct { .. } => module.scalar(index).map_or(0, |it| it.bits() as u32),
        _ => 0,
    }
}

/// Moves every access of `old` to a new variable, and returns that. It has `shape`, or else holds words.
fn replace_variable(
    editor: &mut Editor<'_>,
    session: &mut Session,
    planner: &Planner,
    old: Variable,
    shape: Option<Shape>,
    rules: Rules,
) -> Result {
    let ty = old.pointee.ok_or_else(|| ill_typed(old.id))?;
    let held = match shape {
        Some(shape) => shape.ty,
        None => words::declare(editor, ty, rules)?,
    };
    let new = editor.globals().add_variable(old.class, held, None)?;
    initializers::take_over(editor, session, old.id, new)?;

    let derived = Derived::from(editor, old.id);
    for access in &derived.accesses {
        session.require_room(
            editor,
            "large structs or arrays that are loaded or stored part by part",
        )?;
        let outcome = match shape {
            Some(shape) => access::redirect(editor, planner, new, (ty, shape), access)?,
            None => words::redirect(editor, new, ty, rules, access)?,
        };
        if let Err(cause) = outcome {
            session.refuse(cause, subject_of(editor, access));
            // The module is refused, and only has to stay valid for the other passes.
            match editor.get(access.user).result_type() {
                _ if cause == UNFOLLOWED => return Ok(new),
                Some(ty) => super::code::replace(editor, access.user, |code| Ok(code.undef(ty)?))?,
                None => editor.remove(access.user)?,
            }
        }
    }
    derived.remove_pointers(editor)?;
    editor.globals().remove_variable(old.id)?;
    Ok(new)
}

fn subject_of(module: &LiveModule, access: &Access) -> Option<Id> {
    module.get(access.user).result_id().or(Some(access.pointer))
}

/// Whether an access has been redirected, or else the obstacle.
type Outcome = std::result::Result<(), &'static str>;

const TOO_LARGE: &str = "a load or a store of a whole struct or array that is too large to take apart, in memory whose layout or atomics require that";
const UNFOLLOWED: &str = "a pointer into a buffer that is stored, returned or selected at run time";

/// Whether a load or a store of the type `ty` may be taken apart.
fn is_small(module: &LiveModule, ty: Id) -> bool {
    module.type_table().leaves_by_column(ty).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn gaps_are_padded_and_rows_transposed() {
        let source = "OpDecorate %block Block
            OpDecorate %pair ArrayStride 8
            OpMemberDecorate %block 0 Offset 32
            OpMemberDecorate %block 0 MatrixStride 8
            OpMemberDecorate %block 0 RowMajor
            OpMemberDecorate %block 1 Offset 4
            %float = OpTypeFloat 32
            %zero = OpConstant %uint 0
            %one = OpConstant %uint 1
            %two = OpConstant %uint 2
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            %pair = OpTypeArray %uint %two
            %block = OpTypeStruct %mat2 %pair
            %to_block = OpTypePointer StorageBuffer %block
            %to_column = OpTypePointer StorageBuffer %vec2
            %buffer = OpVariable %to_block StorageBuffer
            %entry = OpLabel
            %whole = OpLoad %block %buffer
            %column = OpAccessChain %to_column %buffer %zero %one
            %vector = OpLoad %vec2 %column
            OpStore %column %vector
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }

    #[test]
    fn an_atomic_component_makes_its_vector_an_array() {
        let source = "%zero = OpConstant %uint 0
            %one = OpConstant %uint 1
            %uvec2 = OpTypeVector %uint 2
            %to_uvec2 = OpTypePointer Workgroup %uvec2
            %to_uint = OpTypePointer Workgroup %uint
            %shared = OpVariable %to_uvec2 Workgroup
            %entry = OpLabel
            %second = OpAccessChain %to_uint %shared %one
            %old = OpAtomicIIncrement %uint %second %one %zero
            %both = OpLoad %uvec2 %shared
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }

    #[test]
    fn a_tight_uniform_array_is_read_as_words() {
        let source = "OpDecorate %block Block
            OpDecorate %six ArrayStride 4
            OpMemberDecorate %block 0 Offset 4
            %float = OpTypeFloat 32
            %zero = OpConstant %uint 0
            %length = OpConstant %uint 6
            %six = OpTypeArray %float %length
            %block = OpTypeStruct %six
            %to_block = OpTypePointer Uniform %block
            %to_float = OpTypePointer Uniform %float
            %to_uint = OpTypePointer Function %uint
            %buffer = OpVariable %to_block Uniform
            %entry = OpLabel
            %cell = OpVariable %to_uint Function
            %index = OpLoad %uint %cell
            %element = OpAccessChain %to_float %buffer %zero %index
            %value = OpLoad %float %element
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
