//! What naga 31 reads from SPIR-V, validates and writes as WGSL.

use spirv_nest::{
    BuiltIn, Capability, Decoration, Dim, ExecutionMode, Id, ImageFormat, ImageType, Inst,
    LiveModule, Opcode, StorageClass, Type,
};

use crate::lower::{built_ins, spec_constants};

pub(super) fn has_extension(name: &str) -> bool {
    [
        "SPV_EXT_descriptor_indexing",
        "SPV_EXT_shader_atomic_float_add",
        "SPV_KHR_16bit_storage",
        "SPV_KHR_fragment_shader_barycentric",
        "SPV_KHR_multiview",
        "SPV_KHR_non_semantic_info",
        "SPV_KHR_storage_buffer_storage_class",
        "SPV_KHR_vulkan_memory_model",
    ]
    .contains(&name)
}

pub(super) fn has_capability(capability: Capability) -> bool {
    any_of!(capability, Capability:
        Matrix Shader Geometry Float16 Float64 Int8 Int16 Int64 Int64Atomics AtomicFloat32AddEXT
        ClipDistance CullDistance SampleRateShading DerivativeControl MultiView FragmentBarycentricKHR
        ImageQuery Sampled1D Image1D SampledCubeArray ImageCubeArray StorageImageExtendedFormats
        StorageImageMultisample StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess
        UniformBufferArrayDynamicIndexing StorageBufferArrayDynamicIndexing RuntimeDescriptorArray
        GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot
        GroupNonUniformShuffle GroupNonUniformShuffleRelative VulkanMemoryModel)
}

/// Whether a capability that naga lacks can be dropped: either naga infers it, or whatever needs it is
/// reported as an obstacle of its own.
pub(super) fn is_needless(module: &LiveModule, capability: Capability) -> bool {
    match capability {
        Capability::DrawParameters => built_ins::all(module)
            .iter()
            .all(|it| it.kind != BuiltIn::DrawIndex),
        _ => any_of!(capability, Capability:
            StorageInputOutput16 StoragePushConstant16 StoragePushConstant8 StorageBuffer8BitAccess
            UniformAndStorageBuffer8BitAccess DotProduct DotProductInputAll DotProductInput4x8Bit
            DotProductInput4x8BitPacked DotProductFloat16AccFloat32VALVE DotProductFloat16AccFloat16VALVE
            GroupNonUniformClustered GroupNonUniformRotateKHR
            ShaderNonUniform SampledImageArrayDynamicIndexing StorageImageArrayDynamicIndexing
            SampledImageArrayNonUniformIndexing StorageImageArrayNonUniformIndexing
            UniformBufferArrayNonUniformIndexing StorageBufferArrayNonUniformIndexing
            InputAttachment InputAttachmentArrayDynamicIndexing InputAttachmentArrayNonUniformIndexing
            SampledBuffer ImageBuffer UniformTexelBufferArrayDynamicIndexing StorageTexelBufferArrayDynamicIndexing
            UniformTexelBufferArrayNonUniformIndexing StorageTexelBufferArrayNonUniformIndexing
            StorageImageReadWithoutFormat StorageImageWriteWithoutFormat ImageGatherExtended MinLod
            SparseResidency InterpolationFunction DemoteToHelperInvocation RayQueryKHR TensorsARM
            FragmentShadingRateKHR FragmentDensityEXT ShaderLayer ShaderViewportIndex
            ShaderViewportIndexLayerEXT MultiViewport StencilExportEXT DeviceGroup ShaderClockKHR),
    }
}

/// The decorations that can be dropped because they change no result. naga refuses each of them, or the
/// extension that defines it. naga finds by its own analysis where `NonUniform` belongs.
pub(super) const HINTS: [Decoration; 6] = [
    Decoration::NonUniform,
    Decoration::UserSemantic,
    Decoration::UserTypeGOOGLE,
    Decoration::CounterBuffer,
    Decoration::NoSignedWrap,
    Decoration::NoUnsignedWrap,
];

pub(super) fn has_mode(mode: ExecutionMode) -> bool {
    any_of!(mode, ExecutionMode: OriginUpperLeft LocalSize EarlyFragmentTests DepthReplacing DepthUnchanged DepthGreater DepthLess)
}

pub(super) fn has_built_in(kind: BuiltIn) -> bool {
    any_of!(kind, BuiltIn:
        Position ClipDistance VertexIndex InstanceIndex DrawIndex ViewIndex FragCoord FragDepth FrontFacing
        PrimitiveId SampleId BaryCoordKHR BaryCoordNoPerspKHR GlobalInvocationId LocalInvocationId
        LocalInvocationIndex WorkgroupId NumWorkgroups NumSubgroups SubgroupId SubgroupSize
        SubgroupLocalInvocationId)
}

pub(super) fn has_in_function(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode:
        Function FunctionParameter FunctionEnd FunctionCall Label Phi SelectionMerge LoopMerge Branch
        BranchConditional Switch Return ReturnValue Kill Unreachable Line NoLine Undef ExtInst
        Variable Load Store CopyMemory AccessChain InBoundsAccessChain ArrayLength CopyObject
        CompositeConstruct CompositeExtract CompositeInsert VectorShuffle VectorExtractDynamic
        VectorInsertDynamic Transpose Select Bitcast ConvertFToS ConvertFToU ConvertSToF ConvertUToF
        FConvert SConvert UConvert SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SMod
        SRem FMod FRem VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector
        MatrixTimesMatrix OuterProduct Dot ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic Not
        BitwiseAnd BitwiseOr BitwiseXor BitCount BitReverse BitFieldInsert BitFieldSExtract BitFieldUExtract
        Any All LogicalAnd LogicalOr LogicalNot LogicalEqual LogicalNotEqual IEqual INotEqual
        ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual SLessThan SLessThanEqual SGreaterThan
        SGreaterThanEqual FOrdEqual FOrdNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan
        FOrdGreaterThanEqual FUnordEqual FUnordNotEqual FUnordLessThan FUnordLessThanEqual FUnordGreaterThan
        FUnordGreaterThanEqual DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse
        FwidthCoarse SampledImage Image ImageFetch ImageRead ImageWrite ImageGather ImageDrefGather
        ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod
        ImageSampleProjImplicitLod ImageSampleProjExplicitLod ImageSampleProjDrefImplicitLod
        ImageSampleProjDrefExplicitLod ImageQuerySize ImageQuerySizeLod ImageQueryLevels ImageQuerySamples
        ControlBarrier MemoryBarrier AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange
        AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicSMax AtomicUMin AtomicUMax
        AtomicAnd AtomicOr AtomicXor AtomicFAddEXT GroupNonUniformAll GroupNonUniformAny
        GroupNonUniformBallot
        GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformShuffle
        GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformShuffleXor GroupNonUniformIAdd
        GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin GroupNonUniformUMin
        GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax
        GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
        GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor)
}

pub(super) fn has_outside_functions(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode:
        Capability Extension ExtInstImport MemoryModel EntryPoint ExecutionMode ExecutionModeId String Source
        SourceExtension Name MemberName ModuleProcessed Line NoLine Decorate MemberDecorate TypeVoid TypeBool
        TypeInt TypeFloat TypeVector TypeMatrix TypeFunction TypePointer TypeArray TypeRuntimeArray TypeStruct
        TypeImage TypeSampledImage TypeSampler Constant ConstantTrue ConstantFalse ConstantComposite
        ConstantNull Undef SpecConstant SpecConstantTrue SpecConstantFalse SpecConstantComposite Variable)
}

/// Says that naga lacks something.
pub(super) fn lacks(what: impl std::fmt::Display) -> String {
    format!("{what}, which naga does not read from SPIR-V")
}

/// Says that naga would silently change the meaning of something.
pub(super) fn changes(what: impl std::fmt::Display) -> String {
    format!("{what}, which naga would get wrong; the `wgsl` command translates it")
}

/// Names the feature of an opcode that naga lacks.
pub(super) fn objection_to_opcode(opcode: Opcode) -> String {
    lacks(match opcode {
        Opcode::DemoteToHelperInvocation => "a demotion whose helper invocations are needed".into(),
        _ => crate::lower::obstacles::feature_of(opcode),
    })
}

/// The instructions outside functions that naga refuses, whether or not they are used, with the reasons.
pub(super) fn refused_declarations(module: &LiveModule) -> Vec<(Inst, String)> {
    let mut opcodes = module.opcodes();
    opcodes.retain(|&it| {
        !(has_outside_functions(it) || has_in_function(it))
            || any_of!(it, Opcode: ExtInst SpecConstantComposite Variable Constant Undef ConstantNull
                TypeInt TypeFloat TypeImage TypePointer TypeStruct)
    });
    let mut refused = Vec::new();
    for opcode in opcodes {
        for inst in module.with_opcode(opcode) {
            if module.is_global(inst)
                && let Some(cause) = objection_to_declaration(module, inst)
            {
                refused.push((inst, cause));
            }
        }
    }
    refused
}

/// Why naga refuses a declaration, if it does. This handles only the opcodes that [`refused_declarations`]
/// looks at.
fn objection_to_declaration(module: &LiveModule, inst: Inst) -> Option<String> {
    let (declaration, opcode) = (module.get(inst), module.opcode(inst));
    match opcode {
        Opcode::SpecConstantOp | Opcode::SpecConstantComposite => {
            spec_constants::is_derived(module, inst).then(|| {
                lacks("an operation on specialization constants where a constant must stand")
            })
        }
        // A decoration is left out of the result if its target has been removed.
        Opcode::DecorateId | Opcode::DecorateString | Opcode::MemberDecorateString => {
            let target = module.operands(inst).flatten().next()?.id()?;
            module.defining(target).map(|_| objection_to_opcode(opcode))
        }
        Opcode::Variable => {
            let kind = built_ins::kind_of(module, declaration.result_id()?, None)?;
            (!has_built_in(kind)).then(|| lacks_built_in(kind))
        }
        Opcode::Constant => {
            // Most constants need no decoding: an infinity or a NaN has all bits of its exponent set, and those
            // lie in the last word.
            let last = *declaration.words().last()?;
            if last & 0x7f80_0000 != 0x7f80_0000 && last & 0x7c00 != 0x7c00 {
                return None;
            }
            let value = module.scalar(declaration.result_id()?)?.float()?;
            (!value.is_finite())
                .then(|| "a constant that is infinite or not a number, which naga refuses".into())
        }
        Opcode::Undef | Opcode::ConstantNull => {
            let ty = module.ty(declaration.result_type()?)?;
            matches!(
                ty,
                Type::Pointer { .. }
                    | Type::Image(_)
                    | Type::Sampler
                    | Type::SampledImage { .. }
                    | Type::Void
            )
            .then(|| lacks("a pointer or an image that is undefined or null"))
        }
        Opcode::TypeInt
        | Opcode::TypeFloat
        | Opcode::TypeImage
        | Opcode::TypePointer
        | Opcode::TypeStruct => objection_to_type(module, declaration.result_id()?),
        _ => Some(objection_to_opcode(opcode)),
    }
}

pub(super) fn lacks_built_in(kind: BuiltIn) -> String {
    format!("the built-in {kind}, which naga cannot translate")
}

fn objection_to_type(module: &LiveModule, id: Id) -> Option<String> {
    match module.ty(id)? {
        Type::Int {
            width: width @ ..32,
            ..
        } => Some(lacks(format_args!("{width}-bit integers"))),
        Type::Float {
            encoding: Some(_), ..
        } => Some(lacks("floats in another encoding")),
        Type::Image(image) => objection_to_image(image).map(lacks),
        Type::Struct { members } if members.is_empty() => {
            Some("a struct without members, which naga refuses".into())
        }
        Type::Struct { .. } => super::buffers::objection_to_matrices(module, id),
        Type::Pointer {
            class: StorageClass::PhysicalStorageBuffer,
            ..
        } => Some(lacks("buffer device addresses")),
        Type::Pointer { class, .. } if !any_of!(class, StorageClass: Function Private Input Output Workgroup Uniform UniformConstant StorageBuffer PushConstant) => {
            Some(lacks(format_args!("the storage class {class}")))
        }
        Type::Pointer {
            pointee: Some(held),
            ..
        } => {
            let block = Some(module.innermost_element(held)).filter(|&it| it != held)?;
            let is_block = module
                .decorations(block)
                .any(|it| any_of!(it.kind(), Decoration: Block BufferBlock));
            is_block
                .then(|| "an array of buffers, which naga refuses or takes for one buffer".into())
        }
        _ => None,
    }
}

fn objection_to_image(image: ImageType) -> Option<&'static str> {
    match image.dim {
        Dim::SubpassData => Some("subpass inputs"),
        Dim::Buffer => Some("texel buffers"),
        Dim::Rect | Dim::TileImageDataEXT => Some("rectangle or tile images"),
        Dim::Dim1D if image.is_arrayed => Some("arrays of 1D images"),
        _ if image.is_multisampled && (image.is_arrayed || image.is_sampled == Some(false)) => {
            Some("multisampled images that have layers or are stored to")
        }
        Dim::Cube if image.is_sampled == Some(false) => Some("storage images that are cubes"),
        _ if image.is_sampled == Some(false) && image.format == ImageFormat::Unknown => {
            Some("a storage image without a format")
        }
        _ => None,
    }
}
