//! The facts of each opcode of the core and its extensions.

use super::Agreement::{Flow, Never, Participants};
use super::Effect::ReadsAndWrites;
use super::Tangle::{All, MatrixScope, OperandScope, Quad, Subgroup, Workgroup};
use super::{Facts, Role};
use crate::binary::Opcode;

classify! {
    classify(Opcode) {
        // The frame of a function and of its blocks.
        Facts::role(Role::Frame).uniform_by(Flow) => [Function FunctionParameter FunctionEnd],
        Facts::role(Role::Label) => [Label],
        Facts::role(Role::Phi).uniform_by(Flow) => [Phi],
        Facts::role(Role::Merge) => [LoopMerge SelectionMerge],
        Facts::role(Role::Terminator) => [
            Branch BranchConditional Switch Return ReturnValue Unreachable
        ],
        Facts::role(Role::Terminator).with_effect(ReadsAndWrites) => [
            Kill TerminateInvocation IgnoreIntersectionKHR TerminateRayKHR AbortKHR
        ],
        Facts::role(Role::Terminator).with_effect(ReadsAndWrites).tangled(Workgroup) => [
            EmitMeshTasksEXT
        ],

        // The instructions outside functions.
        Facts::role(Role::Marker) => [Line NoLine],
        Facts::role(Role::Name) => [Name MemberName],
        Facts::role(Role::Decoration) => [
            Decorate MemberDecorate DecorationGroup GroupDecorate
            GroupMemberDecorate DecorateId MemberDecorateIdEXT DecorateString MemberDecorateString
        ],
        Facts::role(Role::Type) => [
            TypeVoid TypeBool TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler
            TypeSampledImage TypeArray TypeRuntimeArray TypeStruct TypeOpaque TypePointer
            TypeFunction TypeEvent TypeDeviceEvent TypeReserveId TypeQueue TypePipe
            TypeForwardPointer TypePipeStorage TypeNamedBarrier TypeTensorARM TypeGraphARM
            TypeUntypedPointerKHR TypeCooperativeMatrixKHR TypeRayQueryKHR TypeNodePayloadArrayAMDX
            TypeBufferEXT TypeHitObjectNV TypeVectorIdEXT TypeHitObjectEXT
            TypeAccelerationStructureKHR TypeCooperativeMatrixNV TypeTensorLayoutNV TypeTensorViewNV
            TypeVmeImageINTEL TypeAvcImePayloadINTEL TypeAvcRefPayloadINTEL TypeAvcSicPayloadINTEL
            TypeAvcMcePayloadINTEL TypeAvcMceResultINTEL TypeAvcImeResultINTEL
            TypeAvcImeResultSingleReferenceStreamoutINTEL
            TypeAvcImeResultDualReferenceStreamoutINTEL TypeAvcImeSingleReferenceStreaminINTEL
            TypeAvcImeDualReferenceStreaminINTEL TypeAvcRefResultINTEL TypeAvcSicResultINTEL
            TypeBufferSurfaceINTEL TypeStructContinuedINTEL TypeTaskSequenceALTERA
        ],
        Facts::role(Role::SpecConstant) => [
            SpecConstantTrue SpecConstantFalse SpecConstant SpecConstantComposite SpecConstantOp
            SpecConstantCompositeReplicateEXT SpecConstantStringAMDX SpecConstantDataKHR
            SpecConstantCompositeContinuedINTEL SpecConstantTargetINTEL
            SpecConstantArchitectureINTEL SpecConstantCapabilitiesINTEL
        ],
        Facts::role(Role::Constant) => [
            ConstantTrue ConstantFalse Constant ConstantComposite ConstantSampler ConstantNull
            ConstantPipeStorage GraphConstantARM ConstantCompositeReplicateEXT ConstantStringAMDX
            ConstantSizeOfEXT ConstantDataKHR ConstantFunctionPointerINTEL
            ConstantCompositeContinuedINTEL
        ],
        Facts::role(Role::Variable) => [Variable UntypedVariableKHR],
        Facts { role: Role::Extended, ..Facts::UNKNOWN } => [ExtInst ExtInstWithForwardRefsKHR],
        Facts::role(Role::Preamble) => [
            SourceContinued Source SourceExtension String Extension ExtInstImport MemoryModel
            EntryPoint ExecutionMode Capability ModuleProcessed ExecutionModeId GraphEntryPointARM
            GraphARM GraphInputARM GraphSetOutputARM GraphEndARM SamplerImageAddressingModeNV
            AsmTargetINTEL AsmINTEL AliasDomainDeclINTEL AliasScopeDeclINTEL AliasScopeListDeclINTEL
            ConditionalExtensionINTEL ConditionalEntryPointINTEL ConditionalCapabilityINTEL
        ],

        // Calls, and instructions that take a callback.
        Facts::CALLS => [FunctionCall EnqueueKernel TaskSequenceCreateALTERA],
        Facts::CALLS.tangled(MatrixScope) => [
            CooperativeMatrixReduceNV CooperativeMatrixLoadTensorNV CooperativeMatrixPerElementOpNV
        ],

        // Derivatives.
        Facts::PURE.with_derivative() => [
            DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
        ],
        Facts::READS.with_derivative() => [
            ImageSampleImplicitLod ImageSampleDrefImplicitLod ImageSampleProjImplicitLod
            ImageSampleProjDrefImplicitLod ImageQueryLod ImageSparseSampleImplicitLod
            ImageSparseSampleDrefImplicitLod ImageSparseSampleProjImplicitLod
            ImageSparseSampleProjDrefImplicitLod ImageSampleFootprintNV
        ],

        // Barriers, and other instructions that invocations run together for their effect.
        Facts::MODIFIES.tangled(OperandScope) => [
            ControlBarrier GroupAsyncCopy GroupWaitEvents GroupReserveReadPipePackets
            GroupReserveWritePipePackets GroupCommitReadPipe GroupCommitWritePipe
            AllocateNodePayloadsAMDX ControlBarrierArriveINTEL ControlBarrierWaitINTEL
        ],
        Facts::MODIFIES.tangled(Workgroup) => [
            NamedBarrierInitialize MemoryNamedBarrier EnqueueNodePayloadsAMDX
            FinishWritingNodePayloadAMDX SetMeshOutputsEXT
        ],
        Facts::MODIFIES.tangled(All) => [
            BeginInvocationInterlockEXT EndInvocationInterlockEXT UntypedGroupAsyncCopyKHR
        ],

        // Group operations: those that give every participant one result, and the others.
        Facts::PURE.tangled(OperandScope).uniform_by(Participants) => [
            GroupAll GroupAny GroupBroadcast GroupIAdd GroupFAdd GroupFMin GroupUMin GroupSMin
            GroupFMax GroupUMax GroupSMax GroupNonUniformAll GroupNonUniformAny
            GroupNonUniformAllEqual GroupNonUniformBroadcast GroupNonUniformBroadcastFirst
            GroupNonUniformBallot GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul
            GroupNonUniformFMul GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin
            GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax GroupNonUniformBitwiseAnd
            GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor GroupNonUniformLogicalAnd
            GroupNonUniformLogicalOr GroupNonUniformLogicalXor GroupIAddNonUniformAMD
            GroupFAddNonUniformAMD GroupFMinNonUniformAMD GroupUMinNonUniformAMD
            GroupSMinNonUniformAMD GroupFMaxNonUniformAMD GroupUMaxNonUniformAMD
            GroupSMaxNonUniformAMD GroupIMulKHR GroupFMulKHR GroupBitwiseAndKHR GroupBitwiseOrKHR
            GroupBitwiseXorKHR GroupLogicalAndKHR GroupLogicalOrKHR GroupLogicalXorKHR
        ],
        Facts::PURE.tangled(Subgroup).uniform_by(Participants) => [
            SubgroupBallotKHR SubgroupFirstInvocationKHR SubgroupAllKHR SubgroupAnyKHR
            SubgroupAllEqualKHR SubgroupReadInvocationKHR
        ],
        Facts::PURE.tangled(Quad).uniform_by(Participants) => [
            GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR
        ],
        Facts::PURE.tangled(OperandScope) => [
            GroupNonUniformBallotBitExtract GroupNonUniformBallotFindLSB
            GroupNonUniformBallotFindMSB
        ],
        Facts::ARBITRARY.tangled(Subgroup) => [
            CompositeConstructCoopMatQCOM CompositeExtractCoopMatQCOM GroupNonUniformPartitionEXT
            SubgroupShuffleINTEL SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL
            SubgroupShuffleXorINTEL SubgroupMatrixMultiplyAccumulateINTEL
        ],
        Facts::ARBITRARY.tangled(OperandScope) => [
            GroupNonUniformElect GroupNonUniformInverseBallot GroupNonUniformBallotBitCount
            GroupNonUniformShuffle GroupNonUniformShuffleXor GroupNonUniformShuffleUp
            GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap
            GroupNonUniformRotateKHR
        ],
        Facts::MODIFIES.tangled(Subgroup) => [
            SubgroupBlockWriteINTEL SubgroupImageBlockWriteINTEL SubgroupImageMediaBlockWriteINTEL
            SubgroupBlockPrefetchINTEL Subgroup2DBlockLoadINTEL Subgroup2DBlockLoadTransformINTEL
            Subgroup2DBlockLoadTransposeINTEL Subgroup2DBlockPrefetchINTEL Subgroup2DBlockStoreINTEL
        ],
        Facts::READS_OWN.tangled(Subgroup) => [
            SubgroupBlockReadINTEL SubgroupImageBlockReadINTEL SubgroupImageMediaBlockReadINTEL
            SubgroupAvcMceGetDefaultInterBaseMultiReferencePenaltyINTEL
            SubgroupAvcMceSetInterBaseMultiReferencePenaltyINTEL
            SubgroupAvcMceGetDefaultInterShapePenaltyINTEL SubgroupAvcMceSetInterShapePenaltyINTEL
            SubgroupAvcMceGetDefaultInterDirectionPenaltyINTEL
            SubgroupAvcMceSetInterDirectionPenaltyINTEL
            SubgroupAvcMceGetDefaultIntraLumaShapePenaltyINTEL
            SubgroupAvcMceGetDefaultInterMotionVectorCostTableINTEL
            SubgroupAvcMceGetDefaultHighPenaltyCostTableINTEL
            SubgroupAvcMceGetDefaultMediumPenaltyCostTableINTEL
            SubgroupAvcMceGetDefaultLowPenaltyCostTableINTEL
            SubgroupAvcMceSetMotionVectorCostFunctionINTEL
            SubgroupAvcMceGetDefaultIntraLumaModePenaltyINTEL
            SubgroupAvcMceGetDefaultNonDcLumaIntraPenaltyINTEL
            SubgroupAvcMceGetDefaultIntraChromaModeBasePenaltyINTEL SubgroupAvcMceSetAcOnlyHaarINTEL
            SubgroupAvcMceSetSourceInterlacedFieldPolarityINTEL
            SubgroupAvcMceSetSingleReferenceInterlacedFieldPolarityINTEL
            SubgroupAvcMceSetDualReferenceInterlacedFieldPolaritiesINTEL
            SubgroupAvcMceConvertToImePayloadINTEL SubgroupAvcMceConvertToImeResultINTEL
            SubgroupAvcMceConvertToRefPayloadINTEL SubgroupAvcMceConvertToRefResultINTEL
            SubgroupAvcMceConvertToSicPayloadINTEL SubgroupAvcMceConvertToSicResultINTEL
            SubgroupAvcMceGetMotionVectorsINTEL SubgroupAvcMceGetInterDistortionsINTEL
            SubgroupAvcMceGetBestInterDistortionsINTEL SubgroupAvcMceGetInterMajorShapeINTEL
            SubgroupAvcMceGetInterMinorShapeINTEL SubgroupAvcMceGetInterDirectionsINTEL
            SubgroupAvcMceGetInterMotionVectorCountINTEL SubgroupAvcMceGetInterReferenceIdsINTEL
            SubgroupAvcMceGetInterReferenceInterlacedFieldPolaritiesINTEL
            SubgroupAvcImeInitializeINTEL SubgroupAvcImeSetSingleReferenceINTEL
            SubgroupAvcImeSetDualReferenceINTEL SubgroupAvcImeRefWindowSizeINTEL
            SubgroupAvcImeAdjustRefOffsetINTEL SubgroupAvcImeConvertToMcePayloadINTEL
            SubgroupAvcImeSetMaxMotionVectorCountINTEL
            SubgroupAvcImeSetUnidirectionalMixDisableINTEL
            SubgroupAvcImeSetEarlySearchTerminationThresholdINTEL SubgroupAvcImeSetWeightedSadINTEL
            SubgroupAvcImeEvaluateWithSingleReferenceINTEL
            SubgroupAvcImeEvaluateWithDualReferenceINTEL
            SubgroupAvcImeEvaluateWithSingleReferenceStreaminINTEL
            SubgroupAvcImeEvaluateWithDualReferenceStreaminINTEL
            SubgroupAvcImeEvaluateWithSingleReferenceStreamoutINTEL
            SubgroupAvcImeEvaluateWithDualReferenceStreamoutINTEL
            SubgroupAvcImeEvaluateWithSingleReferenceStreaminoutINTEL
            SubgroupAvcImeEvaluateWithDualReferenceStreaminoutINTEL
            SubgroupAvcImeConvertToMceResultINTEL SubgroupAvcImeGetSingleReferenceStreaminINTEL
            SubgroupAvcImeGetDualReferenceStreaminINTEL
            SubgroupAvcImeStripSingleReferenceStreamoutINTEL
            SubgroupAvcImeStripDualReferenceStreamoutINTEL
            SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeMotionVectorsINTEL
            SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeDistortionsINTEL
            SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeReferenceIdsINTEL
            SubgroupAvcImeGetStreamoutDualReferenceMajorShapeMotionVectorsINTEL
            SubgroupAvcImeGetStreamoutDualReferenceMajorShapeDistortionsINTEL
            SubgroupAvcImeGetStreamoutDualReferenceMajorShapeReferenceIdsINTEL
            SubgroupAvcImeGetBorderReachedINTEL SubgroupAvcImeGetTruncatedSearchIndicationINTEL
            SubgroupAvcImeGetUnidirectionalEarlySearchTerminationINTEL
            SubgroupAvcImeGetWeightingPatternMinimumMotionVectorINTEL
            SubgroupAvcImeGetWeightingPatternMinimumDistortionINTEL SubgroupAvcFmeInitializeINTEL
            SubgroupAvcBmeInitializeINTEL SubgroupAvcRefConvertToMcePayloadINTEL
            SubgroupAvcRefSetBidirectionalMixDisableINTEL SubgroupAvcRefSetBilinearFilterEnableINTEL
            SubgroupAvcRefEvaluateWithSingleReferenceINTEL
            SubgroupAvcRefEvaluateWithDualReferenceINTEL
            SubgroupAvcRefEvaluateWithMultiReferenceINTEL
            SubgroupAvcRefEvaluateWithMultiReferenceInterlacedINTEL
            SubgroupAvcRefConvertToMceResultINTEL SubgroupAvcSicInitializeINTEL
            SubgroupAvcSicConfigureSkcINTEL SubgroupAvcSicConfigureIpeLumaINTEL
            SubgroupAvcSicConfigureIpeLumaChromaINTEL SubgroupAvcSicGetMotionVectorMaskINTEL
            SubgroupAvcSicConvertToMcePayloadINTEL SubgroupAvcSicSetIntraLumaShapePenaltyINTEL
            SubgroupAvcSicSetIntraLumaModeCostFunctionINTEL
            SubgroupAvcSicSetIntraChromaModeCostFunctionINTEL
            SubgroupAvcSicSetBilinearFilterEnableINTEL
            SubgroupAvcSicSetSkcForwardTransformEnableINTEL
            SubgroupAvcSicSetBlockBasedRawSkipSadINTEL SubgroupAvcSicEvaluateIpeINTEL
            SubgroupAvcSicEvaluateWithSingleReferenceINTEL
            SubgroupAvcSicEvaluateWithDualReferenceINTEL
            SubgroupAvcSicEvaluateWithMultiReferenceINTEL
            SubgroupAvcSicEvaluateWithMultiReferenceInterlacedINTEL
            SubgroupAvcSicConvertToMceResultINTEL SubgroupAvcSicGetIpeLumaShapeINTEL
            SubgroupAvcSicGetBestIpeLumaDistortionINTEL
            SubgroupAvcSicGetBestIpeChromaDistortionINTEL SubgroupAvcSicGetPackedIpeLumaModesINTEL
            SubgroupAvcSicGetIpeChromaModeINTEL SubgroupAvcSicGetPackedSkcLumaCountThresholdINTEL
            SubgroupAvcSicGetPackedSkcLumaSumThresholdINTEL SubgroupAvcSicGetInterRawSadsINTEL
        ],

        // Cooperative matrices, of which each invocation holds its own part.
        Facts::READS_OWN.tangled(MatrixScope) => [CooperativeMatrixLoadKHR CooperativeMatrixLoadNV],
        Facts::WRITES.tangled(MatrixScope) => [
            CooperativeMatrixStoreKHR CooperativeMatrixStoreNV CooperativeMatrixStoreTensorNV
        ],
        Facts::ARBITRARY.tangled(MatrixScope) => [
            CooperativeMatrixMulAddKHR CooperativeMatrixConvertNV CooperativeMatrixMulAddNV
            CooperativeMatrixTransposeNV
        ],

        // Pointers and handles.
        Facts::MAKES_REFERENCE => [
            ImageTexelPointer AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain
            CopyObject SampledImage Image UntypedAccessChainKHR UntypedInBoundsAccessChainKHR
            UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR
            ConvertUToAccelerationStructureKHR BufferPointerEXT UntypedImageTexelPointerEXT
            ConvertUToImageNV ConvertUToSamplerNV ConvertUToSampledImageNV RawAccessChainNV
            ConvertHandleToImageINTEL ConvertHandleToSamplerINTEL ConvertHandleToSampledImageINTEL
        ],
        Facts::MAKES_REFERENCE.uniform_by(Never) => [Undef],

        // Memory, images and other state.
        Facts::READS => [
            Load ArrayLength ImageSampleExplicitLod ImageSampleDrefExplicitLod
            ImageSampleProjExplicitLod ImageSampleProjDrefExplicitLod ImageFetch ImageGather
            ImageDrefGather ImageRead ImageQueryFormat ImageQueryOrder ImageQuerySizeLod
            ImageQuerySize ImageQueryLevels ImageQuerySamples GetMaxPipePackets
            GetKernelNDrangeSubGroupCount GetKernelNDrangeMaxSubGroupSize GetKernelWorkGroupSize
            GetKernelPreferredWorkGroupSizeMultiple IsValidEvent GetDefaultQueue
            ImageSparseSampleExplicitLod ImageSparseSampleDrefExplicitLod
            ImageSparseSampleProjExplicitLod ImageSparseSampleProjDrefExplicitLod ImageSparseFetch
            ImageSparseGather ImageSparseDrefGather ImageSparseRead
            GetKernelLocalSizeForSubgroupCount GetKernelMaxNumSubgroups TensorReadARM
            TensorQuerySizeARM UntypedArrayLengthKHR ImageSampleWeightedQCOM ImageBoxFilterQCOM
            ImageBlockMatchSSDQCOM ImageBlockMatchSADQCOM ImageBlockMatchWindowSSDQCOM
            ImageBlockMatchWindowSADQCOM ImageBlockMatchGatherSSDQCOM ImageBlockMatchGatherSADQCOM
            FragmentMaskFetchAMD FragmentFetchAMD NodePayloadArrayLengthAMDX IsNodePayloadValidAMDX
            CooperativeVectorMatrixMulNV CooperativeVectorMatrixMulAddNV
            FetchMicroTriangleVertexPositionNV FetchMicroTriangleVertexBarycentricNV
            CooperativeVectorLoadNV MaskedGatherINTEL
        ],
        Facts::READS_OWN => [
            AtomicLoad GetNumPipePackets ColorAttachmentReadEXT DepthAttachmentReadEXT
            StencilAttachmentReadEXT RayQueryGetIntersectionTypeKHR ReadClockKHR
            HitObjectGetWorldToObjectNV HitObjectGetObjectToWorldNV HitObjectGetObjectRayDirectionNV
            HitObjectGetObjectRayOriginNV HitObjectGetShaderRecordBufferHandleNV
            HitObjectGetShaderBindingTableRecordIndexNV HitObjectGetCurrentTimeNV
            HitObjectGetHitKindNV HitObjectGetPrimitiveIndexNV HitObjectGetGeometryIndexNV
            HitObjectGetInstanceIdNV HitObjectGetInstanceCustomIndexNV
            HitObjectGetWorldRayDirectionNV HitObjectGetWorldRayOriginNV HitObjectGetRayTMaxNV
            HitObjectGetRayTMinNV HitObjectIsEmptyNV HitObjectIsHitNV HitObjectIsMissNV
            HitObjectGetIntersectionTriangleVertexPositionsEXT HitObjectGetRayFlagsEXT
            HitObjectGetCurrentTimeEXT HitObjectGetHitKindEXT HitObjectGetPrimitiveIndexEXT
            HitObjectGetGeometryIndexEXT HitObjectGetInstanceIdEXT
            HitObjectGetInstanceCustomIndexEXT HitObjectGetObjectRayOriginEXT
            HitObjectGetObjectRayDirectionEXT HitObjectGetWorldRayDirectionEXT
            HitObjectGetWorldRayOriginEXT HitObjectGetObjectToWorldEXT HitObjectGetWorldToObjectEXT
            HitObjectGetRayTMaxEXT RayQueryGetIntersectionTriangleVertexPositionsKHR
            RayQueryGetIntersectionClusterIdNV HitObjectGetClusterIdNV HitObjectGetRayTMinEXT
            HitObjectGetShaderBindingTableRecordIndexEXT HitObjectGetShaderRecordBufferHandleEXT
            HitObjectIsEmptyEXT HitObjectIsHitEXT HitObjectIsMissEXT IsHelperInvocationEXT
            RayQueryGetIntersectionSpherePositionNV RayQueryGetIntersectionSphereRadiusNV
            RayQueryGetIntersectionLSSPositionsNV RayQueryGetIntersectionLSSRadiiNV
            RayQueryGetIntersectionLSSHitValueNV HitObjectGetSpherePositionNV
            HitObjectGetSphereRadiusNV HitObjectGetLSSPositionsNV HitObjectGetLSSRadiiNV
            HitObjectIsSphereHitNV HitObjectIsLSSHitNV RayQueryIsSphereHitNV RayQueryIsLSSHitNV
            SaveMemoryINTEL RayQueryGetRayTMinKHR RayQueryGetRayFlagsKHR RayQueryGetIntersectionTKHR
            RayQueryGetIntersectionInstanceCustomIndexKHR RayQueryGetIntersectionInstanceIdKHR
            RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
            RayQueryGetIntersectionGeometryIndexKHR RayQueryGetIntersectionPrimitiveIndexKHR
            RayQueryGetIntersectionBarycentricsKHR RayQueryGetIntersectionFrontFaceKHR
            RayQueryGetIntersectionCandidateAABBOpaqueKHR
            RayQueryGetIntersectionObjectRayDirectionKHR RayQueryGetIntersectionObjectRayOriginKHR
            RayQueryGetWorldRayDirectionKHR RayQueryGetWorldRayOriginKHR
            RayQueryGetIntersectionObjectToWorldKHR RayQueryGetIntersectionWorldToObjectKHR
        ],
        Facts::WRITES => [
            Store ImageWrite AtomicStore LifetimeStart LifetimeStop AtomicFlagClear TensorWriteARM
            WritePackedPrimitiveIndices4x8NV CooperativeVectorStoreNV MaskedScatterINTEL
        ],
        Facts::MODIFIES => [
            CopyMemory CopyMemorySized EmitVertex EndPrimitive EmitStreamVertex EndStreamPrimitive
            MemoryBarrier AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak
            AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax
            AtomicUMax AtomicAnd AtomicOr AtomicXor ReadPipe WritePipe ReservedReadPipe
            ReservedWritePipe ReserveReadPipePackets ReserveWritePipePackets CommitReadPipe
            CommitWritePipe EnqueueMarker RetainEvent ReleaseEvent CreateUserEvent
            SetUserEventStatus CaptureEventProfilingInfo AtomicFlagTestAndSet
            CreatePipeFromPipeStorage TraceRayKHR ExecuteCallableKHR RayQueryInitializeKHR
            RayQueryTerminateKHR RayQueryGenerateIntersectionKHR RayQueryConfirmIntersectionKHR
            RayQueryProceedKHR HitObjectRecordHitMotionNV HitObjectRecordHitWithIndexMotionNV
            HitObjectRecordMissMotionNV HitObjectTraceRayMotionNV HitObjectRecordEmptyNV
            HitObjectTraceRayNV HitObjectRecordHitNV HitObjectRecordHitWithIndexNV
            HitObjectRecordMissNV HitObjectExecuteShaderNV HitObjectGetAttributesNV
            ReorderThreadWithHitObjectNV ReorderThreadWithHintNV
            CooperativeVectorOuterProductAccumulateNV CooperativeVectorReduceSumAccumulateNV
            HitObjectRecordFromQueryEXT HitObjectRecordMissEXT HitObjectRecordMissMotionEXT
            HitObjectSetShaderBindingTableRecordIndexEXT HitObjectReorderExecuteShaderEXT
            HitObjectTraceReorderExecuteEXT HitObjectTraceMotionReorderExecuteEXT
            ReorderThreadWithHintEXT ReorderThreadWithHitObjectEXT HitObjectTraceRayEXT
            HitObjectTraceRayMotionEXT HitObjectRecordEmptyEXT HitObjectExecuteShaderEXT
            HitObjectGetAttributesEXT ReportIntersectionKHR IgnoreIntersectionNV TerminateRayNV
            TraceNV TraceMotionNV TraceRayMotionNV ExecuteCallableNV DemoteToHelperInvocation
            FunctionPointerCallINTEL AsmCallINTEL AtomicFMinEXT AtomicFMaxEXT
            VariableLengthArrayINTEL RestoreMemoryINTEL ReadPipeBlockingALTERA
            WritePipeBlockingALTERA AtomicFAddEXT TaskSequenceAsyncALTERA TaskSequenceGetALTERA
            TaskSequenceReleaseALTERA UntypedVariableLengthArrayINTEL
        ],

        // Hints, which are kept although they compute nothing, and values that may differ each time.
        Facts::ARBITRARY => [UntypedPrefetchKHR PoisonKHR FreezeKHR AssumeTrueKHR LoopControlINTEL],

        // Arithmetic, logic, conversions and composites.
        Facts::PURE => [
            Nop GenericPtrMemSemantics VectorExtractDynamic VectorInsertDynamic VectorShuffle
            CompositeConstruct CompositeExtract CompositeInsert Transpose ConvertFToU ConvertFToS
            ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16 ConvertPtrToU
            SatConvertSToU SatConvertUToS ConvertUToPtr PtrCastToGeneric GenericCastToPtr
            GenericCastToPtrExplicit Bitcast SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv
            FDiv UMod SRem SMod FRem FMod VectorTimesScalar MatrixTimesScalar VectorTimesMatrix
            MatrixTimesVector MatrixTimesMatrix OuterProduct Dot IAddCarry ISubBorrow UMulExtended
            SMulExtended Any All IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered
            Unordered LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual
            INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan
            SLessThan ULessThanEqual SLessThanEqual FOrdEqual FUnordEqual FOrdNotEqual
            FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan
            FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual
            ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd
            Not BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount
            IsValidReserveId BuildNDRange ImageSparseTexelsResident SizeOf CopyLogical PtrEqual
            PtrNotEqual PtrDiff FmaKHR SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat
            CooperativeMatrixLengthKHR CompositeConstructReplicateEXT BitCastArrayQCOM
            ExtractSubArrayQCOM CooperativeMatrixLengthNV CreateTensorLayoutNV
            TensorLayoutSetDimensionNV TensorLayoutSetStrideNV TensorLayoutSliceNV
            TensorLayoutSetClampValueNV CreateTensorViewNV TensorViewSetDimensionNV
            TensorViewSetStrideNV TensorViewSetClipNV TensorLayoutSetBlockSizeNV ConvertImageToUNV
            ConvertSamplerToUNV ConvertSampledImageToUNV UCountLeadingZerosINTEL
            UCountTrailingZerosINTEL AbsISubINTEL AbsUSubINTEL IAddSatINTEL UAddSatINTEL
            IAverageINTEL UAverageINTEL IAverageRoundedINTEL UAverageRoundedINTEL ISubSatINTEL
            USubSatINTEL IMul32x16INTEL UMul32x16INTEL ExpectKHR VmeImageINTEL
            ArbitraryFloatSinCosPiALTERA ArbitraryFloatCastALTERA ArbitraryFloatCastFromIntALTERA
            ArbitraryFloatCastToIntALTERA ArbitraryFloatAddALTERA ArbitraryFloatSubALTERA
            ArbitraryFloatMulALTERA ArbitraryFloatDivALTERA ArbitraryFloatGTALTERA
            ArbitraryFloatGEALTERA ArbitraryFloatLTALTERA ArbitraryFloatLEALTERA
            ArbitraryFloatEQALTERA ArbitraryFloatRecipALTERA ArbitraryFloatRSqrtALTERA
            ArbitraryFloatCbrtALTERA ArbitraryFloatHypotALTERA ArbitraryFloatSqrtALTERA
            ArbitraryFloatLogINTEL ArbitraryFloatLog2INTEL ArbitraryFloatLog10INTEL
            ArbitraryFloatLog1pINTEL ArbitraryFloatExpINTEL ArbitraryFloatExp2INTEL
            ArbitraryFloatExp10INTEL ArbitraryFloatExpm1INTEL ArbitraryFloatSinINTEL
            ArbitraryFloatCosINTEL ArbitraryFloatSinCosINTEL ArbitraryFloatSinPiINTEL
            ArbitraryFloatCosPiINTEL ArbitraryFloatASinINTEL ArbitraryFloatASinPiINTEL
            ArbitraryFloatACosINTEL ArbitraryFloatACosPiINTEL ArbitraryFloatATanINTEL
            ArbitraryFloatATanPiINTEL ArbitraryFloatATan2INTEL ArbitraryFloatPowINTEL
            ArbitraryFloatPowRINTEL ArbitraryFloatPowNINTEL FixedSqrtALTERA FixedRecipALTERA
            FixedRsqrtALTERA FixedSinALTERA FixedCosALTERA FixedSinCosALTERA FixedSinPiALTERA
            FixedCosPiALTERA FixedSinCosPiALTERA FixedLogALTERA FixedExpALTERA
            PtrCastToCrossWorkgroupALTERA CrossWorkgroupCastToPtrALTERA FPGARegALTERA
            CompositeConstructContinuedINTEL ConvertFToBF16INTEL ConvertBF16ToFINTEL
            ArithmeticFenceEXT BitwiseFunctionINTEL ConditionalCopyObjectINTEL RoundFToTF32INTEL
            FDot2MixAcc32VALVE FDot2MixAcc16VALVE FDot4MixAcc32VALVE
        ],
    }
}
