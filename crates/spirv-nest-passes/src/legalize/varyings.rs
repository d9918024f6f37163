//! Splits the inputs and outputs that are matrices, arrays or structs, which naga does not take.
//!
//! Each location gets a variable of its own, a **piece**. The old variable becomes Private, and its entry
//! points copy the pieces to or from it.

use std::collections::{BTreeMap, BTreeSet};

use spirv_nest::op::Mask;
use spirv_nest::{
    Decoration, EditError, Editor, GlobalsEditor, Id, Leaf, LiveModule, Opcode, Place,
    StorageClass, Type, Variable,
};

use crate::PassError;
use crate::lower::{Session, built_ins};

/// The new variable for one leaf.
struct Piece {
    variable: Id,
    leaf: Leaf,
}

pub(super) fn split(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    let mut aggregates: BTreeMap<Id, (Variable, Vec<Piece>)> = BTreeMap::new();
    for whole in aggregates_in(editor) {
        if let Some(leaves) = whole
            .pointee
            .and_then(|ty| editor.type_table().leaves_by_column(ty))
        {
            aggregates.insert(
                whole.id,
                (whole, declare_pieces(&mut editor.globals(), whole, leaves)?),
            );
        }
    }
    if aggregates.is_empty() {
        return Ok(());
    }
    let entry_points = editor.entry_points();
    let listed = entry_points
        .iter()
        .flat_map(|entry| entry.interface.iter().map(|&id| (entry.function, id)));
    let listed: BTreeSet<(Id, Id)> = listed.collect();
    for (whole, pieces) in aggregates.values() {
        editor.set_storage_class(whole.id, StorageClass::Private)?;
        strip_interface_decorations(&mut editor.globals(), whole.id, pieces);
    }
    for (function, id) in listed {
        if let Some((whole, pieces)) = aggregates.get(&id) {
            copy_pieces(editor, function, whole, pieces)?;
        }
    }
    Ok(())
}

/// The inputs and outputs that are matrices, arrays or structs which naga does not take as they are.
pub(super) fn aggregates_in(module: &LiveModule) -> Vec<Variable> {
    let is_simple = |ty: Id| {
        !matches!(
            module.ty(ty),
            Some(Type::Struct { .. } | Type::Array { .. } | Type::Matrix { .. })
        )
    };
    let mut composites = module.variables();
    composites.retain(|it| {
        any_of!(it.class, StorageClass: Input Output) && !it.pointee.is_none_or(is_simple)
    });
    // naga takes an output struct of located scalars and vectors, unless another variable has its type.
    let is_plain_output = |variable: &Variable, ty: Id| {
        let is_located = |(part, member): (Id, u32)| {
            is_simple(part)
                && module
                    .member_decoration(ty, member, Decoration::Location)
                    .is_some()
                && module
                    .member_decoration(ty, member, Decoration::Component)
                    .is_none()
        };
        variable.class == StorageClass::Output
            && module.decorations(variable.id).next().is_none()
            && module
                .type_table()
                .parts(ty)
                .is_some_and(|it| it.into_iter().zip(0..).all(is_located))
            && composites
                .iter()
                .all(|it| it.id == variable.id || it.pointee != Some(ty))
    };
    let suits_naga = |variable: &Variable| {
        module
            .decorations(variable.id)
            .any(|it| any_of!(it.kind(), Decoration: BuiltIn PerVertexKHR))
            || built_ins::kind_of(module, variable.id, Some(0)).is_some()
            || variable
                .pointee
                .is_some_and(|ty| is_plain_output(variable, ty))
    };
    composites
        .iter()
        .copied()
        .filter(|it| !suits_naga(it))
        .collect()
}

fn declare_pieces(
    globals: &mut GlobalsEditor<'_>,
    whole: Variable,
    leaves: Vec<Leaf>,
) -> Result<Vec<Piece>, EditError> {
    let mut location = globals
        .decoration(whole.id, Decoration::Location)
        .and_then(|it| it.value())
        .unwrap_or(0);
    let (name, mut pieces) = (globals.name(whole.id).map(String::from), Vec::new());
    for leaf in leaves {
        let variable = globals.add_variable(whole.class, leaf.ty, None)?;
        globals.copy_decorations(whole.id, variable)?;
        for (depth, &(ty, index)) in leaf.path.iter().enumerate() {
            let starts_member = leaf.path[depth + 1..].iter().all(|step| step.1 == 0);
            let decorations: Vec<_> = globals
                .member_decorations(ty, index)
                .map(|it| (it.kind(), it.value()))
                .collect();
            for (kind, value) in decorations {
                if kind == Decoration::Location && starts_member {
                    location = value.unwrap_or(location);
                } else if any_of!(kind, Decoration: Flat NoPerspective Centroid Sample Invariant Component)
                {
                    globals.decorate(variable, kind, value.as_slice())?;
                }
            }
        }
        globals.decorate(variable, Decoration::Location, &[location])?;
        if let Some(name) = &name {
            globals.set_name(variable, &format!("{name}_{location}"))?;
        }
        location = location.saturating_add(location_count(globals, leaf.ty));
        pieces.push(Piece { variable, leaf });
    }
    Ok(pieces)
}

/// The number of locations that a scalar or a vector takes.
fn location_count(module: &LiveModule, ty: Id) -> u32 {
    const LOCATION_BYTES: u64 = 16;
    1 + u32::from(module.type_table().size_of(ty) > Some(LOCATION_BYTES))
}

/// Removes the decorations that a Private variable and its type may not have.
fn strip_interface_decorations(globals: &mut GlobalsEditor<'_>, whole: Id, pieces: &[Piece]) {
    for kind in globals
        .decorations(whole)
        .map(|it| it.kind())
        .collect::<Vec<_>>()
    {
        globals.undecorate(whole, kind);
    }
    for &(ty, index) in pieces.iter().flat_map(|it| &it.leaf.path) {
        globals.undecorate(ty, Decoration::Block);
        for kind in globals
            .member_decorations(ty, index)
            .map(|it| it.kind())
            .collect::<Vec<_>>()
        {
            if !any_of!(kind, Decoration: Offset MatrixStride RowMajor ColMajor) {
                globals.undecorate_member(ty, index, kind);
            }
        }
    }
}

/// Copies an input at the start of an entry point's function, or an output before each return.
fn copy_pieces(
    editor: &mut Editor<'_>,
    function: Id,
    whole: &Variable,
    pieces: &[Piece],
) -> Result<(), EditError> {
    let is_input = whole.class == StorageClass::Input;
    let places: Vec<Place<'_>> = if is_input {
        editor
            .entry_label(function)
            .map(Place::Start)
            .into_iter()
            .collect()
    } else {
        let code = editor.instructions(function).into_iter();
        code.filter(|&it| editor.opcode(it) == Opcode::Return)
            .map(|it| it.before())
            .collect()
    };
    for place in places {
        let mut cursor = editor.at(place)?;
        for Piece { variable, leaf } in pieces {
            let indexes: Result<Vec<Id>, EditError> =
                leaf.path.iter().map(|step| cursor.uint(step.1)).collect();
            let part = cursor.pointer_to(whole.id, &indexes?)?;
            let (from, to) = if is_input {
                (*variable, part)
            } else {
                (part, *variable)
            };
            let value = cursor.ins().load(leaf.ty, from, Mask::NONE)?;
            cursor.ins().store(to, value, Mask::NONE)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn aggregates_are_split_by_location() {
        let source = "; own entry points
            OpEntryPoint Fragment %main \"main\" %turn %colours
            OpExecutionMode %main OriginUpperLeft
            OpDecorate %turn Location 3
            OpDecorate %turn Flat
            OpDecorate %colours Location 0
            %float = OpTypeFloat 32
            %two = OpConstant %uint 2
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            %pair = OpTypeArray %vec2 %two
            %to_matrix = OpTypePointer Input %mat2
            %to_column = OpTypePointer Input %vec2
            %to_pair = OpTypePointer Output %pair
            %turn = OpVariable %to_matrix Input
            %colours = OpVariable %to_pair Output
            %entry = OpLabel
            %column = OpAccessChain %to_column %turn %n
            %value = OpLoad %vec2 %column
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
