//! Finds the instructions that naga refuses, or would silently get wrong.

use std::collections::BTreeSet;
use std::iter::successors;

use spirv_nest::op::{self, ImageAccess};
use spirv_nest::{
    Glsl, GroupOperation, Id, ImageOperand, Inst, LiveModule, Opcode, OperandKind, PointerStep,
    StorageClass, Type,
};

use super::support::{self, changes, lacks};
use crate::lower::sampling::{COMPARING, FILTERING, OFFSETS, samples};

/// The instructions in functions that naga refuses or gets wrong, with the reasons.
pub(super) fn refused(module: &LiveModule) -> Vec<(Inst, String)> {
    let mut opcodes = module.opcodes();
    opcodes.retain(|&it| match support::has_in_function(it) {
        true => {
            any_of!(it, Opcode: ExtInst Load Store FunctionParameter Variable AtomicCompareExchange
                AtomicSMin AtomicSMax AtomicUMin AtomicUMax)
                || ImageAccess::OPCODES.contains(&it)
                || it.facts().is_tangled()
        }
        false => !support::has_outside_functions(it),
    });
    let mut refused = Vec::new();
    for opcode in opcodes {
        for inst in module.with_opcode(opcode) {
            if !module.is_global(inst)
                && let Some(cause) = objection_to_instruction(module, inst)
            {
                refused.push((inst, cause));
            }
        }
    }
    refused
}

fn objection_to_instruction(module: &LiveModule, inst: Inst) -> Option<String> {
    let instruction = module.get(inst);
    match instruction.opcode() {
        opcode if !support::has_in_function(opcode) => Some(support::objection_to_opcode(opcode)),
        Opcode::ExtInst => objection_to_function(module, inst),
        // naga reads no operand after the mask of memory operands.
        Opcode::Load if instruction.operand_words().len() > 2 => {
            Some(lacks("a load with an alignment or a scope"))
        }
        Opcode::Store if instruction.operand_words().len() > 3 => {
            Some(lacks("a store with an alignment or a scope"))
        }
        Opcode::AtomicCompareExchange => Some(changes(
            "a compare-exchange, which must not fail spuriously",
        )),
        Opcode::AtomicSMin | Opcode::AtomicSMax | Opcode::AtomicUMin | Opcode::AtomicUMax => {
            let is_signed = matches!(
                module.ty(instruction.result_type()?)?,
                Type::Int {
                    is_signed: true,
                    ..
                }
            );
            let opcode = instruction.opcode();
            (is_signed != any_of!(opcode, Opcode: AtomicSMin AtomicSMax))
                .then(|| changes(format_args!("{opcode} on memory of the other signedness")))
        }
        Opcode::FunctionParameter => {
            let class = module.class_of(instruction.result_id()?)?;
            (!any_of!(class, StorageClass: Function Private UniformConstant))
                .then(|| format!("a parameter that points to {class} memory, which naga refuses"))
        }
        Opcode::Variable => {
            let held =
                module.ty(module.innermost_element(module.pointee(instruction.result_id()?)?))?;
            matches!(held, Type::Image(_) | Type::Sampler | Type::SampledImage { .. } | Type::Pointer { .. })
                .then(|| "a local variable that holds an image, a sampler or a pointer; compile with optimization".into())
        }
        Opcode::GroupNonUniformAll | Opcode::GroupNonUniformAny | Opcode::FunctionCall => None,
        Opcode::Load | Opcode::Store => None,
        opcode => match instruction.decode() {
            Some(access) => objection_to_image_access(module, inst, &access),
            None if opcode.facts().is_tangled() => objection_to_subgroup_operation(module, inst),
            None => None,
        },
    }
}

fn objection_to_function(module: &LiveModule, call: Inst) -> Option<String> {
    Some(lacks(match module.glsl(call)? {
        Glsl::IMix => "IMix",
        Glsl::InterpolateAtCentroid => "interpolateAtCentroid",
        Glsl::InterpolateAtSample => "interpolateAtSample",
        Glsl::InterpolateAtOffset => "interpolateAtOffset",
        _ => return None,
    }))
}

/// The queries of an array texture's size whose number of layers is used. naga gives only the width and the
/// height.
pub(super) fn layer_counts(module: &LiveModule) -> Vec<Id> {
    /// The component of a size that holds the number of layers.
    const LAYERS: u32 = 2;

    let with_level = module
        .find_all::<op::ImageQuerySizeLod>()
        .into_iter()
        .map(|(_, it)| (it.id, it.image));
    let plain = module
        .find_all::<op::ImageQuerySize>()
        .into_iter()
        .map(|(_, it)| (it.id, it.image));
    let layered = with_level.chain(plain).filter(
        |it| matches!(module.value_type(it.1), Some(Type::Image(image)) if image.is_arrayed),
    );
    // Each size, with the query that it comes from.
    let mut pending: Vec<(Id, Id)> = layered.map(|it| (it.0, it.0)).collect();
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some((size, query)) = pending.pop() {
        for user in module
            .users(size)
            .into_iter()
            .filter(|&it| seen.insert(it))
            .map(|it| module.get(it))
        {
            let skips_layers = user
                .decode::<op::CompositeExtract>()
                .is_some_and(|it| *it.indexes != [LAYERS])
                || user
                    .decode::<op::VectorShuffle>()
                    .is_some_and(|it| it.components.iter().all(|&it| it < LAYERS));
            if any_of!(user.opcode(), Opcode: Bitcast ConvertSToF ConvertUToF CopyObject) {
                pending.extend(user.result_id().map(|id| (id, query)));
            } else if !skips_layers {
                found.push(query);
            }
        }
    }
    found
}

/// Whether `image` is loaded from an element of an array.
fn is_element(module: &LiveModule, image: Id) -> bool {
    /// In compiler output, an image is only a few instructions away from its variable. The limit stops the
    /// search if an invalid module has a cycle.
    const MAX_STEPS: usize = 16;

    let source = |&id: &Id| {
        let definition = module.definition(id)?;
        (definition.decode().map(|it: op::Image| it.sampled_image))
            .or_else(|| definition.decode().map(|it: op::SampledImage| it.image))
            .or_else(|| definition.decode().map(|it: op::Load| it.pointer))
            .or_else(|| definition.forwarded_pointer())
    };
    let steps = successors(Some(image), source).take(MAX_STEPS);
    steps
        .filter_map(|id| module.definition(id)?.opcode().forwarding())
        .any(|it| it.step == PointerStep::Index)
}

fn objection_to_subgroup_operation(module: &LiveModule, inst: Inst) -> Option<String> {
    let (opcode, mut operands) = (module.opcode(inst), module.operands(inst).flatten());
    let kind = operands.find(|it| it.kind() == OperandKind::GroupOperation)?;
    match GroupOperation(*kind.words().first()?) {
        GroupOperation::Reduce => None,
        GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan => {
            (!any_of!(opcode, Opcode: GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul))
                .then(|| format!("a scan by {opcode}, where WGSL has only sums and products"))
        }
        kind => Some(lacks(format_args!("the group operation {kind}"))),
    }
}

fn objection_to_image_access(
    module: &LiveModule,
    inst: Inst,
    access: &ImageAccess,
) -> Option<String> {
    let (opcode, operands) = (access.opcode, &access.image_operands);
    let compares = COMPARING.contains(&opcode);
    if !samples(opcode) && is_element(module, access.image) {
        return Some(
            "a fetch, load or store in an array of images, which naga can only sample".into(),
        );
    }
    let texel = access.ty.and_then(|ty| module.type_table().scalar_of(ty));
    if matches!(texel, Some(Type::Int { .. }))
        && FILTERING.contains(&opcode)
        && opcode != Opcode::ImageGather
    {
        return Some(
            "a sample of an integer texture, which WGSL can only fetch from or gather".into(),
        );
    }
    let image = match module.value_type(access.image)? {
        Type::SampledImage { image } => module.ty(image)?,
        image => image,
    };
    if matches!(image, Type::Image(it) if it.dim == spirv_nest::Dim::Dim1D)
        && samples(opcode)
        && !operands.is_empty()
    {
        return Some(changes(
            "a sample of a 1D image with a level, a bias, gradients or an offset",
        ));
    }
    let is_zero = |&id: &Id| module.scalar(id).is_some_and(|it| it.bits() == 0);
    let is_at_level = operands
        .get(ImageOperand::Lod)
        .is_some_and(|it| !it.iter().all(is_zero));
    if matches!(image, Type::Image(it) if it.dim == spirv_nest::Dim::Dim1D) && is_at_level {
        return Some(changes(
            "a fetch from a 1D image at a level that may not be 0",
        ));
    }
    if let Some(&[offset]) = operands.get(ImageOperand::ConstOffset)
        && let Some(spirv_nest::Constant::Composite(parts)) = module.constant(offset)
        && parts.iter().any(|it| {
            module
                .scalar(it)
                .is_some_and(|it| !OFFSETS.contains(&it.signed()))
        })
    {
        return Some(changes("a texel offset outside -8 to 7"));
    }
    let is_heeded = |bit: ImageOperand| match bit {
        ImageOperand::Bias => !compares,
        ImageOperand::ConstOffset => samples(opcode),
        // naga ignores `SignExtend`, `ZeroExtend` and `Nontemporal`, which is harmless.
        _ => any_of!(bit, ImageOperand: Lod Grad Sample SignExtend ZeroExtend Nontemporal),
    };
    if !operands.iter().all(|it| is_heeded(it.0)) {
        let mask = module
            .operands(inst)
            .flatten()
            .find(|it| it.kind() == OperandKind::ImageOperands)?;
        let names: Vec<&str> = mask.names().collect();
        return Some(format!(
            "an image access with {}, not all of which naga heeds",
            names.join(" and ")
        ));
    }
    let has_level = is_at_level || operands.contains(ImageOperand::Grad);
    (compares && has_level)
        .then(|| "a depth comparison at a level that may not be 0, which naga takes for 0".into())
}
