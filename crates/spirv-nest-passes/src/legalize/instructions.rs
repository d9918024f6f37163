//! The instructions that naga refuses, or would silently get wrong.

use std::collections::BTreeMap;
use std::iter::successors;

use spirv_nest::{Id, Instruction, Module, Opcode, OperandKind, StorageClass, Type};

use super::bindings::{compares, filters};
use super::support::{self, BIAS, CONST_OFFSET, GRAD, LOD, lacks};
use crate::cursor::id_operands;
use crate::types::{innermost, scalar_of};

/// The image operands that naga heeds: Bias, Lod, Grad, ConstOffset and Sample. It ignores the others,
/// which is harmless for SignExtend, ZeroExtend and Nontemporal.
const HARMLESS_IMAGE_OPERANDS: u32 = 0x704f;

/// The numbers in GLSL.std.450 of the functions that naga lacks.
const MISSING_FUNCTIONS: [(u32, &str); 10] = [
    (35, "modf"),
    (36, "modf"),
    (47, "IMix"),
    (51, "frexp"),
    (52, "frexp"),
    (59, "packDouble2x32"),
    (65, "unpackDouble2x32"),
    (76, "interpolateAtCentroid"),
    (77, "interpolateAtSample"),
    (78, "interpolateAtOffset"),
];

/// Those that it has only for vectors.
const VECTOR_FUNCTIONS: [(u32, &str); 4] = [
    (69, "normalize"),
    (70, "faceforward"),
    (71, "reflect"),
    (72, "refract"),
];

/// `glsl` is the import of GLSL.std.450.
pub(super) fn objection_to_instruction(
    module: &Module<'_>,
    instruction: Instruction<'_>,
    glsl: Option<Id>,
) -> Option<String> {
    match instruction.opcode() {
        opcode if !support::has_in_function(opcode) => Some(support::objection_to_opcode(opcode)),
        Opcode::ExtInst if instruction.id(3) == glsl => objection_to_function(module, instruction),
        Opcode::Load if instruction.words().len() > 5 => {
            Some(lacks("a load with an alignment or a scope"))
        }
        Opcode::Store if instruction.words().len() > 4 => {
            Some(lacks("a store with an alignment or a scope"))
        }
        Opcode::FunctionParameter => match module.ty(instruction.result_type()?)? {
            Type::Pointer { class, .. } if !any_of!(class, StorageClass: Function Private UniformConstant) => {
                Some(format!(
                    "a parameter that points to {class} memory, which naga refuses"
                ))
            }
            _ => None,
        },
        Opcode::Variable => {
            let held = module.ty(innermost(
                module,
                crate::types::pointee(module, instruction.result_id()?)?,
            ))?;
            matches!(held, Type::Image(_) | Type::Sampler | Type::SampledImage { .. } | Type::Pointer { .. })
                .then(|| "a local variable that holds an image, a sampler or a pointer; compile with optimization".into())
        }
        Opcode::ImageFetch | Opcode::ImageRead | Opcode::ImageWrite
            if accesses_element(module, instruction) =>
        {
            Some("a fetch, load or store in an array of images, which naga can only sample".into())
        }
        opcode
            if compares(opcode)
                || filters(opcode)
                || any_of!(opcode, Opcode: ImageFetch ImageRead ImageWrite) =>
        {
            objection_to_sampling(module, instruction)
                .or_else(|| objection_to_image_operands(module, instruction))
        }
        Opcode::GroupNonUniformAll | Opcode::GroupNonUniformAny => None,
        _ if module.facts(instruction).is_tangled() => {
            objection_to_subgroup_operation(module, instruction)
        }
        _ => None,
    }
}

fn objection_to_function(module: &Module<'_>, call: Instruction<'_>) -> Option<String> {
    let number = call.word(4)?;
    if let Some((_, name)) = MISSING_FUNCTIONS.iter().find(|it| it.0 == number) {
        return Some(lacks(name));
    }
    let (_, name) = VECTOR_FUNCTIONS.iter().find(|it| it.0 == number)?;
    matches!(module.ty(call.result_type()?)?, Type::Float { .. })
        .then(|| format!("{name} of a scalar, which naga refuses"))
}

/// The sizes of array textures whose count of layers is used. naga gives only the width and the height.
pub(super) fn layer_counts(module: &Module<'_>) -> Vec<Id> {
    const LAYERS: u32 = 2;

    // Each with the query that it comes from.
    let (mut sizes, mut found) = (BTreeMap::<Id, Id>::new(), Vec::new());
    for user in module.functions().flat_map(|it| it.instructions()) {
        if any_of!(user.opcode(), Opcode: ImageQuerySize ImageQuerySizeLod) {
            let image = user.id(3).and_then(|it| module.value_type(it));
            if matches!(image, Some(Type::Image(image)) if image.is_arrayed) {
                sizes.extend(user.result_id().map(|id| (id, id)));
            }
        } else if !sizes.is_empty()
            && let Some(&query) = id_operands(module, user).find_map(|it| sizes.get(&it.1))
        {
            match user.opcode() {
                Opcode::CompositeExtract if user.word(4) != Some(LAYERS) => {}
                Opcode::VectorShuffle if user.words_from(5).iter().all(|&it| it < LAYERS) => {}
                Opcode::Bitcast
                | Opcode::ConvertSToF
                | Opcode::ConvertUToF
                | Opcode::CopyObject => {
                    sizes.extend(user.result_id().map(|id| (id, query)));
                }
                _ => found.push(query),
            }
        }
    }
    found
}

/// Whether the image of `access` is an element of an array.
fn accesses_element(module: &Module<'_>, access: Instruction<'_>) -> bool {
    /// Compilers take a few steps from a variable to its image. An invalid module may go in circles.
    const MAX_STEPS: usize = 16;

    let source = |user: &Instruction<'_>| {
        let index = if user.result_id().is_some() { 3 } else { 1 };
        module.definition(user.id(index)?)
    };
    successors(source(&access), source)
        .take(MAX_STEPS)
        .find(|it| !any_of!(it.opcode(), Opcode: Image SampledImage Load CopyObject))
        .is_some_and(|it| any_of!(it.opcode(), Opcode: AccessChain InBoundsAccessChain))
}

fn objection_to_subgroup_operation(
    module: &Module<'_>,
    operation: Instruction<'_>,
) -> Option<String> {
    const REDUCE: u32 = 0;

    let opcode = operation.opcode();
    let mut operands = module.operands(operation).flatten();
    let is_scan =
        operands.any(|it| it.kind() == OperandKind::GroupOperation && it.words() != [REDUCE]);
    if is_scan
        && !any_of!(opcode, Opcode: GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul)
    {
        return Some(format!(
            "a scan by {opcode}, where WGSL has only sums and products"
        ));
    }
    (opcode != Opcode::FunctionCall
        && scalar_of(module, operation.result_type()?) == Some(Type::Bool))
    .then(|| format!("{opcode} on bools, which naga refuses"))
}

fn objection_to_sampling(module: &Module<'_>, access: Instruction<'_>) -> Option<String> {
    let is_integer = matches!(scalar_of(module, access.result_type()?)?, Type::Int { .. });
    (is_integer && filters(access.opcode()) && access.opcode() != Opcode::ImageGather)
        .then(|| "a sample of an integer texture, which WGSL can only fetch from or gather".into())
}

fn objection_to_image_operands(module: &Module<'_>, access: Instruction<'_>) -> Option<String> {
    let operand = module
        .operands(access)
        .flatten()
        .find(|it| it.kind() == OperandKind::ImageOperands)?;
    let mask = *operand.words().first()?;
    let is_zero = |id: Id| module.scalar(id).is_some_and(|it| it.bits() == 0);
    let has_level = mask & GRAD != 0
        || (mask & LOD != 0 && !access.id(operand.index() + 1).is_some_and(is_zero));
    let unheeded = match access.opcode() {
        opcode if compares(opcode) => !HARMLESS_IMAGE_OPERANDS | BIAS,
        opcode if filters(opcode) => !HARMLESS_IMAGE_OPERANDS,
        _ => !HARMLESS_IMAGE_OPERANDS | CONST_OFFSET,
    };
    if mask & unheeded != 0 {
        let names: Vec<&str> = operand.names().collect();
        Some(format!(
            "an image access with {}, not all of which naga heeds",
            names.join(" and ")
        ))
    } else {
        (compares(access.opcode()) && has_level).then(|| {
            "a depth comparison at a level that may not be 0, which naga takes for 0".into()
        })
    }
}
