//! Turns the obstacles that passes and checkers have found into a refusal.
//!
//! They are found in the edited module. Edits keep ids, so an id leads back to its place in the input.

use std::collections::{BTreeMap, BTreeSet};

use spirv_nest::{ExecutionModel, Id, LiveModule, Module, Opcode};

use super::Session;
use super::report::{Assumption, Obstacle};
use crate::PassError;

/// A cause, the assumption that would remove it, and a value, variable or block that shows where it is.
pub(crate) type Found = (String, Option<Assumption>, Option<Id>);

/// The deepest nesting of structs and arrays that the passes recurse on.
const MAX_TYPE_DEPTH: u32 = 32;

pub(crate) fn is_webgpu_stage(model: ExecutionModel) -> bool {
    any_of!(model, ExecutionModel: Vertex Fragment GLCompute)
}

/// The feature that an opcode belongs to, as its users know it, or else its name.
pub(crate) fn feature_of(opcode: Opcode) -> String {
    const FEATURES: [(&str, &str); 9] = [
        ("RayQuery", "ray queries"),
        ("AccelerationStructure", "ray queries"),
        ("Sparse", "sparse residency"),
        ("Tensor", "tensors"),
        ("Cooperative", "cooperative matrices and vectors"),
        ("ForwardPointer", "buffer device addresses"),
        ("ConvertUToPtr", "buffer device addresses"),
        ("TexelPointer", "atomics on images"),
        ("QueryLod", "queries of the level of detail"),
    ];
    let name = opcode.to_string();
    let feature = FEATURES.iter().find(|it| name.contains(it.0));
    feature.map_or(name, |it| it.1.into())
}

/// Records an obstacle for each type that no pass could work on: a long vector, or a type that is nested too
/// deeply or contains itself.
pub(crate) fn refuse_unwieldy_types(module: &LiveModule, session: &mut Session) {
    let opcode_of = |word: u32| module.defining(Id(word)).map(|it| module.opcode(it));
    for inst in module
        .with_opcode(Opcode::TypeVector)
        .chain(module.with_opcode(Opcode::TypeMatrix))
    {
        let is_sound = match (module.opcode(inst), module.get(inst).operand_words()) {
            (Opcode::TypeVector, &[element, 2..=4]) => {
                opcode_of(element).is_some_and(|it| any_of!(it, Opcode: TypeBool TypeInt TypeFloat))
            }
            (_, &[column, 2..=4]) => opcode_of(column) == Some(Opcode::TypeVector),
            _ => false,
        };
        if !is_sound {
            let cause = "a vector or a matrix that does not have 2 to 4 numbers in each dimension";
            session.refuse(cause, module.get(inst).result_id());
        }
    }
    let aggregates = module.find(opcodes![TypeArray TypeRuntimeArray TypeStruct]);
    let mut depths: Vec<u32> = Vec::with_capacity(aggregates.len());
    for &inst in &aggregates {
        let depth_of = |&part: &u32| match module.defining(Id(part)) {
            Some(earlier) if earlier < inst => aggregates
                .binary_search(&earlier)
                .map_or(0, |it| depths[it]),
            _ if opcode_of(part) == Some(Opcode::TypePointer) => 0,
            _ => MAX_TYPE_DEPTH,
        };
        let (declaration, count) = (
            module.get(inst),
            if module.opcode(inst) == Opcode::TypeStruct {
                usize::MAX
            } else {
                1
            },
        );
        let depth = declaration
            .operand_words()
            .iter()
            .take(count)
            .map(depth_of)
            .max()
            .unwrap_or(0);
        if depth >= MAX_TYPE_DEPTH {
            let cause = format!(
                "structs and arrays that are nested more than {MAX_TYPE_DEPTH} deep, or in a circle"
            );
            session.refuse(cause, declaration.result_id());
        }
        depths.push(depth + 1);
    }
}

/// The label of the block that has the instruction at `offset`.
pub(crate) fn label_at(module: &Module<'_>, offset: usize) -> Option<Id> {
    let blocks = module.function_at(offset)?.blocks();
    Some(
        blocks
            .take_while(|it| it.offset() <= offset)
            .last()?
            .label(),
    )
}

/// Fails if the session has found any obstacle. Each cause is named once, at its first place that has a
/// source line.
pub(crate) fn conclude(session: &mut Session, input: &Module<'_>) -> Result<(), PassError> {
    let mut found = std::mem::take(&mut session.found);
    if found.is_empty() {
        return Ok(());
    }
    for subject in found.iter_mut().filter_map(|it| it.2.as_mut()) {
        *subject = session.origins.get(subject).copied().unwrap_or(*subject);
    }
    let uses = uses_of(input, found.iter().filter_map(|it| it.2).collect());
    let places_of = |id: Id| {
        let definition = input.definition(id).map(|it| it.offset());
        definition
            .into_iter()
            .chain(uses.get(&id).into_iter().flatten().copied())
    };
    let line_at = |offset: usize| {
        input
            .source_line(offset)
            .map(|it| (it.file().to_owned(), it.line()))
    };
    found.sort_by(|one, other| one.0.cmp(&other.0));
    let alike = found.chunk_by(|one, other| one.0 == other.0);
    let mut obstacles: Vec<Obstacle> = alike
        .map(|all| {
            let offsets = all.iter().filter_map(|it| it.2).flat_map(places_of);
            let offset = offsets.min_by_key(|&it| {
                (
                    input.function_at(it).is_none(),
                    input.source_line(it).is_none(),
                    it,
                )
            });
            Obstacle {
                cause: all[0].0.clone(),
                assumption: all.iter().find_map(|it| it.1),
                offset,
                source: offset.and_then(line_at),
            }
        })
        .collect();
    obstacles.sort_by_key(|it| (it.offset.is_none(), it.offset));
    Err(PassError::Obstacles(obstacles))
}

/// The offsets of the instructions in functions that use each of `ids`.
fn uses_of(module: &Module<'_>, ids: BTreeSet<Id>) -> BTreeMap<Id, Vec<usize>> {
    let mut uses: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
    let bit = |word: u32| 1_u64 << (word % u64::BITS);
    let filter = ids.iter().fold(0, |all, id| all | bit(id.0));
    for user in module.functions().flat_map(|it| it.instructions()) {
        // Most instructions are ruled out without being decoded.
        if user
            .words()
            .iter()
            .any(|&it| filter & bit(it) != 0 && ids.contains(&Id(it)))
        {
            let operands = module.operands(user).flatten().filter_map(|it| it.id());
            for id in operands.filter(|it| ids.contains(it)) {
                uses.entry(id).or_default().push(user.offset());
            }
        }
    }
    uses
}
