//! Drops the declarations that naga refuses and that the shader does not need, and adds the decorations that
//! only naga requires.

use std::collections::BTreeSet;

use spirv_nest::{
    Annotation, Capability, Decoration, Editor, ExecutionModel, Id, Inst, LiveModule, Opcode,
    StorageClass, Type,
};

use super::support;
use crate::PassError;
use crate::lower::bindings::{is_declared, is_storage_buffer};
use crate::lower::{Session, initializers};

/// Drops the capabilities, extensions and decorations that naga refuses and that change no result.
pub(super) fn drop_needless(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    let capabilities: Vec<_> = editor
        .capabilities()
        .filter(|&it| support::is_needless(editor, it))
        .collect();
    let extensions: Vec<_> = editor
        .extensions()
        .filter(|it| !support::has_extension(it))
        .map(String::from)
        .collect();
    // WGSL has no buffer that can only be written.
    let write_only = editor.variables().into_iter().filter(|&it| {
        is_storage_buffer(editor, it) && is_declared(editor, it, Decoration::NonReadable)
    });
    let write_only: BTreeSet<Id> = write_only
        .flat_map(|it| [Some(it.id), it.pointee])
        .flatten()
        .collect();
    let is_needless = |it: &Annotation<'_>| {
        let is_unsampled = || {
            editor.class_of(it.target()) == Some(StorageClass::Output)
                || editor.is_decorated(it.target(), Decoration::Flat)
        };
        support::HINTS.contains(&it.kind())
            || (it.kind() == Decoration::Centroid && is_unsampled())
            || (it.kind() == Decoration::NonReadable && write_only.contains(&it.target()))
    };
    let mut decorations = Vec::new();
    let mut kinds = support::HINTS
        .iter()
        .chain(&[Decoration::Centroid, Decoration::NonReadable]);
    // `for_each` runs the nested iterators of `annotations` faster than `collect` does.
    if kinds.any(|&it| editor.may_have_decoration(it)) {
        (editor.annotations().filter(is_needless))
            .for_each(|it| decorations.push((it.target(), it.member(), it.kind())));
    }

    let mut globals = editor.globals();
    // The 16-bit float type may have been allowed only by a capability that has just been dropped.
    let is_half = |it: Inst| {
        matches!(
            globals.get(it).result_id().and_then(|id| globals.ty(id)),
            Some(Type::Float { width: 16, .. })
        )
    };
    if !capabilities.is_empty() && globals.find(&[Opcode::TypeFloat]).into_iter().any(is_half) {
        globals.add_capability(Capability::Float16);
    }
    capabilities
        .into_iter()
        .for_each(|it| globals.remove_capability(it));
    extensions
        .iter()
        .for_each(|it| globals.remove_extension(it));
    for (target, member, kind) in decorations {
        match member {
            Some(member) => globals.undecorate_member(target, member, kind),
            None => globals.undecorate(target, kind),
        }
    }
    Ok(())
}

/// Adds `Flat` to the integer outputs of vertex shaders. Vulkan asks for it only on a fragment shader's
/// inputs.
pub(super) fn mark_flat(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    fn lacks_flat<'m>(
        module: &LiveModule,
        ty: Id,
        decorations: impl Iterator<Item = Annotation<'m>> + Clone,
    ) -> bool {
        let has = |kind: Decoration| decorations.clone().any(|it| it.kind() == kind);
        matches!(module.type_table().scalar_of(ty), Some(Type::Int { .. }))
            && has(Decoration::Location)
            && !has(Decoration::Flat)
    }

    for output in outputs(editor, ExecutionModel::Vertex)
        .into_iter()
        .flatten()
    {
        let Some(ty) = editor.pointee(output) else {
            continue;
        };
        if lacks_flat(editor, ty, editor.decorations(output)) {
            editor.globals().decorate(output, Decoration::Flat, &[])?;
        }
        let parts = editor.type_table().parts(ty);
        for (part, member) in parts.into_iter().flatten().zip(0..) {
            if lacks_flat(editor, part, editor.member_decorations(ty, member)) {
                editor
                    .globals()
                    .decorate_member(ty, member, Decoration::Flat, &[])?;
            }
        }
    }
    Ok(())
}

/// Gives the first source of dual-source blending the `Index` of 0 that Vulkan assumes.
pub(super) fn mark_blend_source(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    if !editor.may_have_decoration(Decoration::Index) {
        return Ok(());
    }
    for mut outputs in outputs(editor, ExecutionModel::Fragment) {
        let value = |id: Id, kind: Decoration| editor.decoration(id, kind)?.value();
        if outputs
            .iter()
            .any(|&id| value(id, Decoration::Index) == Some(1))
        {
            outputs.retain(|&id| {
                value(id, Decoration::Location) == Some(0) && value(id, Decoration::Index).is_none()
            });
            for output in outputs {
                editor.globals().decorate(output, Decoration::Index, &[0])?;
            }
        }
    }
    Ok(())
}

/// Stores the initial value of each output, which naga would lose.
pub(super) fn store_initializers(
    editor: &mut Editor<'_>,
    session: &mut Session,
) -> Result<(), PassError> {
    for output in editor.variables() {
        if output.class == StorageClass::Output && output.initializer.is_some() {
            initializers::store_instead(editor, session, output.id)?;
        }
    }
    Ok(())
}

/// The outputs of each entry point of one stage.
fn outputs(module: &LiveModule, model: ExecutionModel) -> Vec<Vec<Id>> {
    let entry_points = module
        .entry_points()
        .into_iter()
        .filter(|it| it.model == model);
    let outputs = entry_points.map(|mut it| {
        it.interface
            .retain(|&id| module.class_of(id) == Some(StorageClass::Output));
        it.interface
    });
    outputs.collect()
}

/// Removes the types, constants and variables that naga refuses and that no function needs, with all
/// declarations that are made of them. A refused declaration that has to stay is reported as an obstacle.
pub(super) fn drop_unused(editor: &mut Editor<'_>, session: &mut Session) -> Result<(), PassError> {
    let mut refused = support::refused_declarations(editor);
    if refused.is_empty() {
        return Ok(());
    }
    let is_declaration = |&it: &Inst| {
        editor
            .get(it)
            .result_id()
            .is_some_and(|id| editor.ty(id).is_some() || editor.type_of(id).is_some())
    };
    let mut pending: Vec<Inst> = refused
        .iter()
        .map(|it| it.0)
        .filter(is_declaration)
        .collect();
    let (mut unused, mut needed) = (BTreeSet::new(), Vec::new());
    while let Some(inst) = pending.pop() {
        if let Some(id) = editor.get(inst).result_id().filter(|&id| unused.insert(id)) {
            for user in editor.users(id) {
                match editor.is_global(user) && editor.get(user).result_id().is_some() {
                    true => pending.push(user),
                    false => needed.push(id),
                }
            }
        }
    }
    while let Some(id) = needed.pop() {
        if let Some(inst) = editor.defining(id).filter(|_| unused.remove(&id)) {
            needed.extend(editor.used_ids(inst));
        }
    }
    if !unused.is_empty() {
        for id in unused {
            editor.globals().remove_declaration(id)?;
        }
        refused = support::refused_declarations(editor);
    }
    for (inst, cause) in refused {
        session
            .found
            .push((cause, None, editor.get(inst).result_id()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::{LAST_PASSES, PASSES};
    use crate::snapshot::assert_effect;

    #[test]
    fn needless_declarations_are_dropped() {
        let source = "OpCapability ShaderNonUniform
            OpExtension \"SPV_GOOGLE_user_type\"
            OpDecorate %sum NonUniform
            OpDecorate %block Block
            OpDecorate %buffer NonReadable
            OpMemberDecorate %block 0 Offset 0
            %block = OpTypeStruct %uint
            %to_block = OpTypePointer StorageBuffer %block
            %buffer = OpVariable %to_block StorageBuffer
            %entry = OpLabel
            %sum = OpIAdd %uint %n %n
            OpReturn";
        assert_effect!(source, &mut Session::default(), LAST_PASSES);
    }

    #[test]
    fn the_initializer_of_an_output_becomes_a_store() {
        let source = "; own entry points
            OpEntryPoint Fragment %main \"main\" %number
            OpExecutionMode %main OriginUpperLeft
            OpDecorate %number Location 0
            %seven = OpConstant %uint 7
            %to_uint = OpTypePointer Output %uint
            %number = OpVariable %to_uint Output %seven
            %entry = OpLabel
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }

    #[test]
    fn an_integer_output_becomes_flat() {
        let source = "; own entry points
            OpEntryPoint Vertex %main \"main\" %number
            OpDecorate %number Location 0
            %to_uint = OpTypePointer Output %uint
            %number = OpVariable %to_uint Output
            %entry = OpLabel
            OpReturn";
        assert_effect!(source, &mut Session::default(), LAST_PASSES);
    }

    #[test]
    fn the_first_blend_source_gets_an_index() {
        let source = "; own entry points
            OpEntryPoint Fragment %main \"main\" %first %second
            OpExecutionMode %main OriginUpperLeft
            OpDecorate %first Location 0
            OpDecorate %second Location 0
            OpDecorate %second Index 1
            %to_uint = OpTypePointer Output %uint
            %first = OpVariable %to_uint Output
            %second = OpVariable %to_uint Output
            %entry = OpLabel
            OpReturn";
        assert_effect!(source, &mut Session::default(), LAST_PASSES);
    }

    #[test]
    fn refused_types_go_unless_they_are_used() {
        let source = "OpCapability Int8
            OpCapability Int16
            %byte = OpTypeInt 8 0
            %bytes = OpTypeVector %byte 4
            %short = OpTypeInt 16 0
            %shorts = OpTypeVector %short 2
            %more_shorts = OpTypeVector %short 4
            %entry = OpLabel
            %used = OpBitcast %shorts %n
            OpReturn";
        assert_effect!(source, &mut Session::default(), LAST_PASSES);
    }
}
