//! Gives each buffer a type whose natural layout in WGSL puts every byte where SPIR-V's decorations do, and
//! gives memory that atomics use a type of its own.
//!
//! Most buffers have such a type already. Any other gets the first of these that is exact:
//!
//! 1. A [twin](shape) of its type, with padding, and with row-major matrices transposed.
//! 2. The same with arrays in place of vectors, which need no alignment. This serves the scalar layout.
//! 3. An array of [words]. It also serves 8- and 16-bit integers, and variables that are [aliases] of one another.
//!
//! Values keep their old types, so each load gathers its parts, and each store scatters them.

mod access;
mod addresses;
mod aliases;
mod shape;
mod words;

use spirv_nest::op;
use spirv_nest::{
    Capability, Decoration, Editor, ExecutionModel, Id, Inst, LiveModule, Opcode, StorageClass,
    Type, Variable,
};

use super::barriers::{ATOMICS, is_coherent_access};
use super::bindings::{is_read_only, is_storage_buffer, slot_of};
use super::code::{Numbers, Result, ill_typed, stages, variables_in};
use super::pointers::{Access, Derived};
use super::{Dialect, HostChange, Session, initializers};
use crate::Set;
use shape::{Form, Marks, Planner, Rules};
use words::Words;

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

    let aliases = aliases::groups(editor, session, &variables)?;
    let aliased: Set<Id> = aliases.iter().flatten().map(|it| it.id).collect();
    let (mut planner, mut in_words) = (Planner::default(), aliases);
    let may_change = |module: &LiveModule, variable: Variable| {
        heeds_coherence && is_storage_buffer(module, variable) && !is_read_only(module, variable)
    };
    for &variable in variables.iter().filter(|it| !aliased.contains(&it.id)) {
        let (rules, is_marked) = (rules_of(editor, variable), marked.contains(&variable.id));
        let Some(ty) = variable
            .pointee
            .filter(|_| rules != Rules::Shared || is_marked)
        else {
            continue;
        };
        let may_change = may_change(editor, variable);
        if rules != Rules::Shared && !matches!(editor.ty(ty), Some(Type::Struct { .. })) {
            let block = editor.innermost_element(ty);
            let shape = planner.plan(editor, block, rules, &Marks::default(), may_change)?;
            let is_coherent = may_change && is_declared_coherent(editor, variable);
            if session.dialect != Dialect::Naga
                && editor.is_used(variable.id)
                && (is_marked || is_coherent || shape.is_none_or(|it| it.form != Form::Plain))
            {
                session.refuse("an array of buffers that cannot be split, and that has atomics, is coherent, or has a layout that WGSL lacks", Some(variable.id));
            }
            continue;
        }
        // naga refuses 16-bit floats in immediates.
        if variable.class == StorageClass::PushConstant
            && editor.has_capability(Capability::StoragePushConstant16)
            && editor.holds(ty, &|_, it| matches!(it, Type::Float { width: 16, .. }))
        {
            in_words.push(vec![variable]);
            continue;
        }
        let mut marks = Marks::default();
        if is_marked {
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
        match planner.plan(editor, ty, rules, &marks, may_change)? {
            Some(shape) if shape.form == Form::Plain => {}
            Some(shape) => {
                let new =
                    add_replacement(editor, session, &[variable], shape.ty, !marks.is_empty())?;
                move_accesses(editor, session, variable, |editor, it| {
                    access::redirect(editor, &planner, new, (ty, shape), it)
                })?;
            }
            None => in_words.push(vec![variable]),
        }
        if std::mem::take(&mut planner.has_lost_coherence) {
            session.refuse(WIDE_AND_COHERENT, Some(variable.id));
        }
    }
    for group in in_words {
        let is_shared = |&it: &Variable| {
            marked.contains(&it.id) || (may_change(editor, it) && is_declared_coherent(editor, it))
        };
        let is_shared = group.iter().any(is_shared);
        view_as_words(editor, session, &group, is_shared)?;
    }
    Ok(())
}

fn rules_of(module: &LiveModule, variable: Variable) -> Rules {
    match variable.class {
        StorageClass::Workgroup => Rules::Shared,
        StorageClass::Uniform if !is_storage_buffer(module, variable) => Rules::Uniform,
        _ => Rules::Storage,
    }
}

/// Whether a variable, or any member inside it, is coherent or volatile.
fn is_declared_coherent(module: &LiveModule, variable: Variable) -> bool {
    shape::COHERENCE.iter().any(|&kind| {
        let has_member = |id: Id, ty: Type<'_>| match ty {
            Type::Struct { members } => {
                (0..members.len() as u32).any(|it| module.member_decoration(id, it, kind).is_some())
            }
            _ => false,
        };
        module.may_have_decoration(kind)
            && (module.is_decorated(variable.id, kind)
                || variable
                    .pointee
                    .is_some_and(|it| module.holds(it, &has_member)))
    })
}

/// Replaces variables that share their memory with one array of words. The words are atomics if they are `is_shared`
/// through atomics or coherent accesses, or if a store changes only a part of one.
fn view_as_words(
    editor: &mut Editor<'_>,
    session: &mut Session,
    olds: &[Variable],
    is_shared: bool,
) -> Result<()> {
    let blocks = olds
        .iter()
        .map(|it| it.pointee.ok_or_else(|| ill_typed(it.id)));
    let (blocks, rules) = (
        blocks.collect::<Result<Vec<Id>>>()?,
        rules_of(editor, olds[0]),
    );
    let mut has_narrow_store = false;
    for (old, &block) in olds.iter().zip(&blocks) {
        for access in Derived::from(editor, old.id).accesses {
            has_narrow_store =
                has_narrow_store || addresses::stores_part_of_a_word(editor, block, &access)?;
        }
    }
    if let Some((set, binding)) = slot_of(editor, olds[0].id).filter(|_| has_narrow_store) {
        session.report(HostChange::AtomicStores { set, binding });
    }
    let (held, is_atomic) = (
        words::declare(editor, &blocks, rules)?,
        is_shared || has_narrow_store,
    );
    let words = Words {
        variable: add_replacement(editor, session, olds, held, is_atomic)?,
        is_uniform: rules == Rules::Uniform,
        is_atomic,
    };
    for (&old, block) in olds.iter().zip(blocks) {
        move_accesses(editor, session, old, |editor, it| {
            words.redirect(editor, block, it)
        })?;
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

/// Adds the variable that replaces `olds`, and holds a `ty`.
fn add_replacement(
    editor: &mut Editor<'_>,
    session: &mut Session,
    olds: &[Variable],
    ty: Id,
    has_atomics: bool,
) -> Result {
    session.has_reshaped_memory = true;
    let new = editor.globals().add_variable(olds[0].class, ty, None)?;
    initializers::take_over(editor, session, olds[0].id, new)?;
    // WGSL has atomics only in memory that can be written.
    match !has_atomics
        && (olds.iter()).all(|&it| is_storage_buffer(editor, it) && is_read_only(editor, it))
    {
        true => editor
            .globals()
            .decorate(new, Decoration::NonWritable, &[])?,
        false => editor.globals().undecorate(new, Decoration::NonWritable),
    }
    Ok(new)
}

/// Has `redirect` move each access of `old` to its replacement, and removes `old`.
fn move_accesses(
    editor: &mut Editor<'_>,
    session: &mut Session,
    old: Variable,
    redirect: impl Fn(&mut Editor<'_>, &Access) -> Result<Outcome>,
) -> Result<()> {
    let derived = Derived::from(editor, old.id);
    for access in &derived.accesses {
        session.require_room(
            editor,
            "large structs or arrays that are loaded or stored part by part",
        )?;
        if let Err(cause) = redirect(editor, access)? {
            session.refuse(cause, subject_of(editor, access));
            // The module will be refused, so the access only has to stay valid for the remaining passes.
            match editor.get(access.user).result_type() {
                _ if cause == UNFOLLOWED => return Ok(()),
                Some(ty) => super::code::replace(editor, access.user, |code| Ok(code.undef(ty)?))?,
                None => editor.remove(access.user)?,
            }
        }
    }
    derived.remove_pointers(editor)?;
    Ok(editor.globals().remove_variable(old.id)?)
}

fn subject_of(module: &LiveModule, access: &Access) -> Option<Id> {
    module.get(access.user).result_id().or(Some(access.pointer))
}

/// Whether an access has been redirected, or else the obstacle.
type Outcome = std::result::Result<(), &'static str>;

const TOO_LARGE: &str = "a load or a store of a whole struct or array that is too large to take apart, in memory whose layout or atomics require that";
const WIDE_AND_COHERENT: &str =
    "64-bit numbers in coherent or volatile memory, where WGSL has only atomics for that";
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
    fn two_views_of_a_buffer_share_words_and_a_byte_is_stored_by_atomics() {
        let source = "OpCapability StorageBuffer8BitAccess
            OpDecorate %bytes ArrayStride 1
            OpDecorate %of_bytes Block
            OpMemberDecorate %of_bytes 0 Offset 0
            OpDecorate %of_word Block
            OpMemberDecorate %of_word 0 Offset 8
            OpDecorate %narrow DescriptorSet 0
            OpDecorate %narrow Binding 1
            OpDecorate %wide DescriptorSet 0
            OpDecorate %wide Binding 1
            %zero = OpConstant %uint 0
            %byte = OpTypeInt 8 0
            %bytes = OpTypeRuntimeArray %byte
            %of_bytes = OpTypeStruct %bytes
            %of_word = OpTypeStruct %uint
            %to_bytes = OpTypePointer StorageBuffer %of_bytes
            %to_word = OpTypePointer StorageBuffer %of_word
            %to_byte = OpTypePointer StorageBuffer %byte
            %to_uint = OpTypePointer StorageBuffer %uint
            %narrow = OpVariable %to_bytes StorageBuffer
            %wide = OpVariable %to_word StorageBuffer
            %entry = OpLabel
            %member = OpAccessChain %to_uint %wide %zero
            %index = OpLoad %uint %member
            %element = OpAccessChain %to_byte %narrow %zero %index
            %low = OpUConvert %byte %index
            OpStore %element %low
            OpReturn";
        let mut session = Session::default();
        assert_effect!(source, &mut session, PASSES);
        assert_eq!(
            session.changes,
            [HostChange::AtomicStores { set: 0, binding: 1 }]
        );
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
