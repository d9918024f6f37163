//! What naga refuses outside functions, and the shader can do without.

use std::collections::{BTreeSet, HashSet};

use spirv_nest::{
    Annotation, Capability, Decoration, Editor, ExecutionModel, Id, Instruction, Module, Opcode,
    StorageClass, Type,
};

use super::bindings::{forbids, is_storage_buffer};
use super::{HostChange, Outcome, Session, support};
use crate::cursor::id_operands;
use crate::types::{parts, scalar_of};

const PRINTF: &str = "NonSemantic.DebugPrintf";

pub(super) fn drop_non_semantic(module: &Module<'_>, session: &mut Session<'_>) -> Outcome {
    // naga prints, but no vector.
    let prints_vector = || {
        let strings = module
            .instructions()
            .filter(|it| it.opcode() == Opcode::String);
        strings
            .flat_map(|it| module.operands(it).flatten())
            .any(|it| it.string().is_some_and(|it| it.contains("%v")))
    };
    let is_dropped =
        |name: &str| name.starts_with("NonSemantic.") && (name != PRINTF || prints_vector());
    let dropped: Vec<_> = module.imports().filter(|it| is_dropped(&it.1)).collect();
    if dropped.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    for (import, name) in dropped {
        editor.globals().remove_import(import)?;
        session
            .changes
            .extend((name == PRINTF).then_some(HostChange::DroppedPrintf));
    }
    Ok(Some(editor.finish()?))
}

/// Drops needless capabilities, extensions, decorations and unused globals, and adds `Flat` and `Index`.
pub(super) fn tidy(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    let capabilities: Vec<_> = module
        .capabilities()
        .filter(|&it| support::is_needless(module, it))
        .collect();
    let extensions: Vec<_> = module
        .extensions()
        .filter(|it| !support::has_extension(it))
        .collect();
    let mut decorations: Vec<Annotation<'_>> = module
        .annotations()
        .filter(|it| support::is_hint(it.kind()))
        .collect();
    decorations.extend(write_only_marks(module));
    let (unused, integers) = (unused_obstacles(module), interpolated_integers(module));
    let first_sources = unmarked_blend_sources(module);
    let texts: Vec<Instruction<'_>> = globals(module)
        .filter(|it| it.opcode() == Opcode::SourceContinued)
        .collect();
    if [
        capabilities.len(),
        extensions.len(),
        decorations.len(),
        unused.len(),
        integers.len(),
        first_sources.len(),
        texts.len(),
    ] == [0; 7]
    {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    let mut globals = editor.globals();
    // Its declaration may have rested on a capability that goes.
    if module
        .types()
        .any(|it| matches!(it.1, Type::Float { width: 16, .. }))
    {
        globals.add_capability(Capability::Float16);
    }
    capabilities
        .into_iter()
        .for_each(|it| globals.remove_capability(it));
    extensions
        .iter()
        .for_each(|it| globals.remove_extension(it));
    for decoration in decorations {
        match decoration.member() {
            Some(member) => {
                globals.undecorate_member(decoration.target(), member, decoration.kind())
            }
            None => globals.undecorate(decoration.target(), decoration.kind()),
        }
    }
    for (target, member) in integers {
        match member {
            Some(member) => globals.decorate_member(target, member, Decoration::Flat, &[])?,
            None => globals.decorate(target, Decoration::Flat, &[])?,
        }
    }
    for output in first_sources {
        globals.decorate(output, Decoration::Index, &[0])?;
    }
    if !texts.is_empty() {
        globals.remove_sources();
    }
    unused
        .into_iter()
        .try_for_each(|id| globals.remove_declaration(id))?;
    Ok(Some(editor.finish()?))
}

/// All that stands before the first function.
pub(super) fn globals<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Instruction<'m>> {
    module
        .instructions()
        .take_while(|it| it.opcode() != Opcode::Function)
}

/// WGSL has no buffer that can only be written.
fn write_only_marks<'m>(module: &'m Module<'_>) -> Vec<Annotation<'m>> {
    let buffers = module.variables().filter(|&it| {
        is_storage_buffer(module, it) && forbids(module, it, Decoration::NonReadable)
    });
    let targets: HashSet<Id> = buffers
        .flat_map(|it| [Some(it.id), it.pointee])
        .flatten()
        .collect();
    if targets.is_empty() {
        return Vec::new();
    }
    module
        .annotations()
        .filter(|it| it.kind() == Decoration::NonReadable && targets.contains(&it.target()))
        .collect()
}

/// The integer outputs of vertex shaders that lack `Flat`. Vulkan asks for it only on the other side.
fn interpolated_integers(module: &Module<'_>) -> Vec<(Id, Option<u32>)> {
    let is_integer = |ty: Id| matches!(scalar_of(module, ty), Some(Type::Int { .. }));
    let lacks_flat = |all: &mut dyn Iterator<Item = Annotation<'_>>| {
        let kinds: Vec<Decoration> = all.map(Annotation::kind).collect();
        kinds.contains(&Decoration::Location) && !kinds.contains(&Decoration::Flat)
    };
    let mut found = Vec::new();
    let interfaces = module
        .entry_points()
        .filter(|it| it.model() == ExecutionModel::Vertex)
        .flat_map(|it| it.interface().iter());
    for output in interfaces
        .filter_map(|id| module.variable(id))
        .filter(|it| it.class == StorageClass::Output)
    {
        let Some(ty) = output.pointee else { continue };
        if is_integer(ty) && lacks_flat(&mut module.decorations(output.id)) {
            found.push((output.id, None));
        }
        for (part, member) in parts(module, ty).into_iter().flatten().zip(0..) {
            if is_integer(part) && lacks_flat(&mut module.member_decorations(ty, member)) {
                found.push((ty, Some(member)));
            }
        }
    }
    found
}

/// The first source of dual-source blending, where it lacks the `Index` that Vulkan takes for 0.
fn unmarked_blend_sources(module: &Module<'_>) -> Vec<Id> {
    let value = |id: Id, kind: Decoration| module.decoration(id, kind).and_then(Annotation::value);
    let fragment = module
        .entry_points()
        .filter(|it| it.model() == ExecutionModel::Fragment);
    let mut found = Vec::new();
    for entry_point in fragment {
        let variables = entry_point
            .interface()
            .iter()
            .filter_map(|id| module.variable(id));
        let outputs = variables
            .filter(|it| it.class == StorageClass::Output)
            .map(|it| it.id);
        if outputs
            .clone()
            .any(|id| value(id, Decoration::Index) == Some(1))
        {
            found.extend(outputs.filter(|&id| {
                value(id, Decoration::Location) == Some(0) && value(id, Decoration::Index).is_none()
            }));
        }
    }
    found
}

/// The types, constants and variables that naga refuses and no function needs, with all that is made
/// of them.
fn unused_obstacles(module: &Module<'_>) -> Vec<Id> {
    let mut refused: Vec<Instruction<'_>> = Vec::new();
    let mut unused: BTreeSet<Id> = BTreeSet::new();
    for declaration in globals(module)
        .filter(|it| !any_of!(it.opcode(), Opcode: ExtInstImport String DecorationGroup))
    {
        if let Some(id) = declaration.result_id()
            && (support::objection_to_declaration(module, declaration).is_some()
                || needed(module, declaration, &unused).next().is_some())
        {
            refused.push(declaration);
            unused.insert(id);
        }
    }
    let code = module.functions().flat_map(|it| it.instructions());
    let users = code.chain(globals(module).filter(|it| it.opcode() == Opcode::TypeForwardPointer));
    for user in users.chain(refused.into_iter().rev()) {
        if unused.is_empty() {
            break;
        }
        if user.result_id().is_none_or(|id| !unused.contains(&id)) {
            for id in needed(module, user, &unused).collect::<Vec<Id>>() {
                unused.remove(&id);
            }
        }
    }
    unused.into_iter().collect()
}

/// Those of `ids` that are the type or an operand of `user`. Most instructions need no decoding for that.
fn needed(
    module: &Module<'_>,
    user: Instruction<'_>,
    ids: &BTreeSet<Id>,
) -> impl Iterator<Item = Id> {
    let may_need = !ids.is_empty()
        && user
            .words_from(1)
            .iter()
            .any(|&word| ids.contains(&Id(word)));
    let all = may_need.then(|| {
        id_operands(module, user)
            .map(|it| it.1)
            .chain(user.result_type())
    });
    all.into_iter().flatten().filter(|id| ids.contains(id))
}
