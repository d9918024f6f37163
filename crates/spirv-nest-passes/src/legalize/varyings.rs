//! Inputs and outputs that naga does not take.
//!
//! Each gives way to a Private variable, its **shadow**. A matrix, array or struct is split by location,
//! and its entry points copy the pieces to or from the shadow. A built-in that an assumption makes
//! needless has no pieces.

use std::collections::{HashMap, HashSet};

use spirv_nest::{
    BuiltIn, Decoration, EditError, Editor, FunctionEditor, GlobalsEditor, Id, Instruction, Module,
    Opcode, Place, RegionTree, StorageClass, Type, Variable,
};

use super::support::assumption_against;
use super::{HostChange, LegalizeError, Outcome, Session};
use crate::cursor::{Cursor, edit_each, entry_label, functions_using, ids, instructions};
use crate::types::{Leaf, leaves, parts, pointee};

/// A variable, or one member of a block of built-ins.
type Varying = (Id, Option<u32>);

/// A new variable for one location.
struct Piece {
    variable: Id,
    leaf: Leaf,
}

pub(super) fn split(module: &Module<'_>, session: &mut Session<'_>) -> Outcome {
    let aggregates: Vec<(Variable, Vec<Leaf>)> = (varyings(module)
        .filter(|&it| is_aggregate(module, it)))
    .filter_map(|it| Some((it, leaves(module, it.pointee?, true)?)))
    .collect();
    let needless = needless_built_ins(module, session);
    if aggregates.is_empty() && needless.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    let (mut globals, mut shadows, mut pieces) = (editor.globals(), HashMap::new(), HashMap::new());
    for (varying, ty) in needless {
        let zero = globals.declare_constant(Opcode::ConstantNull, ty, &[])?;
        shadows.insert(
            varying,
            globals.add_variable(StorageClass::Private, ty, Some(zero))?,
        );
    }
    for (variable, leaves) in aggregates {
        let ty = variable.pointee.expect("it has leaves");
        shadows.insert(
            (variable.id, None),
            globals.add_variable(StorageClass::Private, ty, variable.initializer)?,
        );
        pieces.insert(
            variable.id,
            declare_pieces(module, &mut globals, variable, leaves)?,
        );
    }

    let variables: HashSet<Id> = shadows.keys().map(|it| it.0).collect();
    let mut functions: Vec<_> = functions_using(module, |id| variables.contains(&id)).collect();
    functions.extend(
        module
            .entry_points()
            .filter_map(|it| module.function(it.function())),
    );
    functions.sort_by_key(|it| it.offset());
    functions.dedup_by_key(|it| it.offset());
    edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
        let entry_point = module
            .entry_points()
            .find(|it| it.function() == tree.function().id());
        for id in entry_point.into_iter().flat_map(|it| it.interface().iter()) {
            if let Some((variable, pieces)) = module.variable(id).zip(pieces.get(&id)) {
                copy_pieces(edit, tree, variable.class, shadows[&(id, None)], pieces)?;
            }
        }
        use_shadows(edit, tree, &shadows)
    })?;
    for &(variable, _) in shadows.keys().filter(|it| it.1.is_none()) {
        editor.globals().remove_variable(variable)?;
    }
    Ok(Some(editor.finish()?))
}

pub(super) fn varyings<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Variable> + 'm {
    module
        .variables()
        .filter(|it| any_of!(it.class, StorageClass: Input Output))
}

/// The built-in that a variable or its member is.
pub(super) fn built_in(module: &Module<'_>, (variable, member): Varying) -> Option<BuiltIn> {
    let decoration = match member {
        Some(member) => {
            module.member_decoration(pointee(module, variable)?, member, Decoration::BuiltIn)
        }
        None => module.decoration(variable, Decoration::BuiltIn),
    };
    decoration?.value().map(BuiltIn)
}

/// The variable and the member that an access chain leads into.
pub(super) fn member_at(module: &Module<'_>, chain: Instruction<'_>) -> Option<Varying> {
    if !any_of!(chain.opcode(), Opcode: AccessChain InBoundsAccessChain) {
        return None;
    }
    Some((
        chain.id(3)?,
        Some(module.scalar(chain.id(4)?)?.bits() as u32),
    ))
}

/// The built-ins that naga sees: all variables, but of a block only the members that are accessed.
pub(super) fn built_ins(module: &Module<'_>) -> Vec<(Varying, BuiltIn)> {
    let mut all: Vec<Varying> = varyings(module).map(|it| (it.id, None)).collect();
    let blocks: Vec<Id> = all
        .iter()
        .map(|it| it.0)
        .filter(|&it| built_in(module, (it, Some(0))).is_some())
        .collect();
    if !blocks.is_empty() {
        let users = module
            .instructions()
            .filter(|it| it.id(3).is_some_and(|base| blocks.contains(&base)));
        all.extend(users.filter_map(|it| member_at(module, it)));
    }
    all.sort_unstable();
    all.dedup();
    all.into_iter()
        .filter_map(|it| Some((it, built_in(module, it)?)))
        .collect()
}

/// Each with its type.
fn needless_built_ins(module: &Module<'_>, session: &mut Session<'_>) -> Vec<(Varying, Id)> {
    let (assumptions, mut needless) = (&session.options.assumptions, Vec::new());
    if assumptions.is_empty() {
        return needless;
    }
    for (varying, kind) in built_ins(module) {
        if let Some(assumption) = assumption_against(kind).filter(|it| assumptions.contains(it))
            && let Some(held) = pointee(module, varying.0)
            && let Some(ty) = varying
                .1
                .map_or(Some(held), |member| module.ty(held)?.part(member as usize))
        {
            needless.push((varying, ty));
            if !session.changes.contains(&HostChange::Assumed(assumption)) {
                session.changes.push(HostChange::Assumed(assumption));
            }
        }
    }
    needless
}

/// Whether it is a matrix, an array or a struct that naga does not take as it is.
pub(super) fn is_aggregate(module: &Module<'_>, variable: Variable) -> bool {
    let has = |kind: Decoration| module.decoration(variable.id, kind).is_some();
    let is_simple = |ty: Id| {
        !matches!(
            module.ty(ty),
            Some(Type::Struct { .. } | Type::Array { .. } | Type::Matrix { .. })
        )
    };
    let Some(ty) = variable.pointee.filter(|&ty| !is_simple(ty)) else {
        return false;
    };
    let is_plain_output = || {
        let is_placed = |(part, member): (Id, u32)| {
            is_simple(part)
                && module
                    .member_decoration(ty, member, Decoration::Location)
                    .is_some()
        };
        variable.class == StorageClass::Output
            && module.decorations(variable.id).next().is_none()
            && parts(module, ty).is_some_and(|it| it.into_iter().zip(0..).all(is_placed))
            && varyings(module).all(|it| it.id == variable.id || it.pointee != Some(ty))
    };
    !(has(Decoration::BuiltIn)
        || has(Decoration::PerVertexKHR)
        || built_in(module, (variable.id, Some(0))).is_some()
        || is_plain_output())
}

fn declare_pieces(
    module: &Module<'_>,
    globals: &mut GlobalsEditor<'_>,
    whole: Variable,
    leaves: Vec<Leaf>,
) -> Result<Vec<Piece>, EditError> {
    let mut location = module
        .decoration(whole.id, Decoration::Location)
        .and_then(|it| it.value())
        .unwrap_or(0);
    let mut pieces = Vec::new();
    for leaf in leaves {
        let variable = globals.add_variable(whole.class, leaf.ty, None)?;
        globals.copy_decorations(whole.id, variable)?;
        for (depth, &(ty, index)) in leaf.path.iter().enumerate() {
            let starts_member = leaf.path[depth + 1..].iter().all(|step| step.1 == 0);
            for decoration in module.member_decorations(ty, index) {
                match decoration.kind() {
                    Decoration::Location if starts_member => {
                        location = decoration.value().unwrap_or(location)
                    }
                    kind if any_of!(kind, Decoration: Flat NoPerspective Centroid Sample Invariant Component) =>
                    {
                        globals.decorate(variable, kind, decoration.words())?;
                    }
                    _ => {}
                }
            }
            // The shadow is no interface.
            globals.undecorate(ty, Decoration::Block);
            for kind in module.member_decorations(ty, index).map(|it| it.kind()) {
                if !any_of!(kind, Decoration: Offset MatrixStride RowMajor ColMajor) {
                    globals.undecorate_member(ty, index, kind);
                }
            }
        }
        globals.decorate(variable, Decoration::Location, &[location])?;
        if let Some(name) = module.name(whole.id) {
            globals.set_name(variable, &format!("{name}_{location}"))?;
        }
        location = location.saturating_add(location_count(module, leaf.ty));
        pieces.push(Piece { variable, leaf });
    }
    Ok(pieces)
}

fn location_count(module: &Module<'_>, ty: Id) -> u32 {
    let is_wide = |ty: Id| {
        matches!(
            module.ty(ty),
            Some(Type::Int { width: 64, .. } | Type::Float { width: 64, .. })
        )
    };
    1 + u32::from(
        matches!(module.ty(ty), Some(Type::Vector { element, count: 3.. }) if is_wide(element)),
    )
}

/// Inputs are copied at the start of an entry point, and outputs before each return.
fn copy_pieces(
    edit: &mut FunctionEditor<'_>,
    tree: &RegionTree<'_>,
    class: StorageClass,
    shadow: Id,
    pieces: &[Piece],
) -> Result<(), EditError> {
    let returns = tree.body().blocks().filter(|it| {
        it.terminator()
            .is_some_and(|it| it.opcode() == Opcode::Return)
    });
    let places: Vec<Place<'_>> = match class {
        StorageClass::Input => vec![Place::Start(entry_label(tree.function()))],
        _ => returns.map(|it| Place::End(it.label())).collect(),
    };
    for place in places {
        let mut cursor = Cursor::new(edit, tree.function().module(), place);
        for Piece { variable, leaf } in pieces {
            let indexes = leaf
                .path
                .iter()
                .map(|step| cursor.uint(step.1))
                .collect::<Result<Vec<Id>, EditError>>()?;
            let part = cursor.chain(StorageClass::Private, leaf.ty, shadow, &indexes)?;
            let (from, to) = if class == StorageClass::Input {
                (*variable, part)
            } else {
                (part, *variable)
            };
            let value = cursor.compute(Opcode::Load, leaf.ty, &[from])?;
            cursor.store(to, value)?;
        }
    }
    Ok(())
}

fn use_shadows(
    edit: &mut FunctionEditor<'_>,
    tree: &RegionTree<'_>,
    shadows: &HashMap<Varying, Id>,
) -> Result<(), EditError> {
    let module = tree.function().module();
    let mut derived: HashMap<Id, Id> = HashMap::new();
    for user in instructions(tree) {
        let shadow_of = |index: usize| {
            let pointer = user.id(index)?;
            shadows
                .get(&(pointer, None))
                .or(derived.get(&pointer))
                .copied()
        };
        let pointers = match user.opcode() {
            Opcode::AccessChain | Opcode::InBoundsAccessChain | Opcode::CopyObject => {
                let of_member =
                    || Some((*shadows.get(&member_at(module, user)?)?, user.words_from(5)));
                if let Some((base, indexes)) = shadow_of(3)
                    .map(|it| (it, user.words_from(4)))
                    .or_else(of_member)
                    && let Some((result, ty)) = user
                        .result_id()
                        .and_then(|it| Some((it, pointee(module, it)?)))
                {
                    let mut cursor = Cursor::new(edit, module, Place::Before(user));
                    derived.insert(
                        result,
                        cursor.chain(StorageClass::Private, ty, base, &ids(indexes))?,
                    );
                    edit.remove(user)?;
                }
                continue;
            }
            Opcode::Load => 3..4,
            Opcode::Store => 1..2,
            Opcode::CopyMemory => 1..3,
            Opcode::ExtInst => 5..user.words().len(),
            _ => continue,
        };
        for index in pointers {
            shadow_of(index).map_or(Ok(()), |shadow| edit.set_operand(user, index, shadow.0))?;
        }
    }
    Ok(())
}
