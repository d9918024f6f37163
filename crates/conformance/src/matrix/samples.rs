//! Shaders for the instructions that need more than numbers: images, derivatives, barriers, memory and control
//! flow. They run on seeded resources. An opcode counts as tested if a sample that holds it has run rightly.

use anyhow::{Context, Result};

use crate::compilers::Compilers;
use crate::validator::Validator;

/// One shader.
pub struct Sample {
    /// What it is about.
    pub name: String,
    /// Its module.
    pub words: Vec<u32>,
}

const EXTENSIONS: &str =
    "KHR_shader_subgroup_ballot KHR_shader_subgroup_vote EXT_demote_to_helper_invocation
    EXT_samplerless_texture_functions KHR_memory_scope_semantics EXT_terminate_invocation";

const FRAGMENT: &str = "layout(location = 0) in vec4 p; layout(location = 1) flat in ivec4 k;
    #define q (p + 1)
    #define at (ivec4(gl_FragCoord.xyxy) / ivec4(2, 3, 4, 8))\n";

const COMPUTE: &str =
    "layout(local_size_x = 16) in; layout(binding = 0) buffer Data { uint n; int d[]; };
    #define i int(gl_LocalInvocationIndex)\n";

/// The type of an image `t`, and expressions on it. Each goes to an attachment of its own.
const IMAGES: &[(&str, &str)] = &[
    (
        "sampler1D",
        "texture(t, p.x); texelFetch(t, at.x, 0); textureSize(t, 0); textureQueryLevels(t)",
    ),
    (
        "sampler1D",
        "texture(t, p.x, p.y); textureLod(t, p.x, p.y); textureGrad(t, p.x, p.y, p.z); textureOffset(t, p.x, -3); textureProj(t, q.xy); textureSize(t, 0); texelFetchOffset(t, at.x, 0, 2)",
    ),
    (
        "sampler1DArray",
        "texture(t, 2 * p.xy); textureLodOffset(t, p.xy, 1.0, 2); texelFetch(t, at.xz, 1); textureSize(t, 1).xyxy; textureGrad(t, p.xy, p.z, p.w)",
    ),
    (
        "sampler1DShadow",
        "texture(t, p.xyz); textureLod(t, p.xyz, 0); textureProj(t, q)",
    ),
    (
        "sampler2D",
        "texture(t, p.xy); texture(t, p.xy, 2 * p.z); textureLod(t, p.xy, 3 * p.z); textureGrad(t, p.xy, p.zw / 4, p.wz / 8); textureOffset(t, p.xy, ivec2(-8, 7)); textureLodOffset(t, p.xy, 1.0, ivec2(1, 2)); textureGradOffset(t, p.xy, p.zw, p.wz, ivec2(2, -1)); textureOffset(t, p.xy, ivec2(1, 0), 1.0)",
    ),
    (
        "sampler2D",
        "textureProj(t, q.xyz); textureProj(t, q, 1.0); textureProjLod(t, q.xyz, 1.0); textureProjGrad(t, q, p.xy, p.zw); textureProjOffset(t, q.xyz, ivec2(1, 2)); textureProjLodOffset(t, q, 1.0, ivec2(3, 1))",
    ),
    (
        "sampler2D",
        "texelFetch(t, at.xy, 0); texelFetch(t, at.zw, 2); texelFetchOffset(t, at.xy, 1, ivec2(2, 1)); textureSize(t, k.x).xyxy; textureQueryLevels(t); textureGather(t, p.xy); textureGather(t, p.xy, 3); textureGatherOffset(t, p.xy, ivec2(-2, 3), 1)",
    ),
    (
        "isampler2D",
        "texelFetch(t, at.xy, 1); textureGather(t, p.xy, 2); textureSize(t, 1).xyxy",
    ),
    (
        "usampler2DArray",
        "texelFetch(t, at.xyz, 0); textureGather(t, 2 * p.xyz, 1); textureSize(t, 0).xyzz",
    ),
    (
        "sampler2DArray",
        "texture(t, 4 * p.xyz - 1); texture(t, vec3(p.xy, 0.5 * at.x)); textureLod(t, 2 * p.xyz, 1.0); textureGradOffset(t, 2 * p.xyz, p.xy, p.zw, ivec2(1)); texelFetch(t, at.xyz, 1); textureSize(t, 2).xyzz; textureGather(t, 3 * p.xyz, 1)",
    ),
    (
        "sampler3D",
        "texture(t, p.xyz); textureLodOffset(t, p.xyz, 1.0, ivec3(1, 2, 3)); textureGrad(t, p.xyz, p.yzw, p.zwx); textureProj(t, q); texelFetch(t, at.xyz, 1); textureSize(t, 1).xyzz",
    ),
    (
        "samplerCube",
        "texture(t, p.xyz - 0.5); texture(t, p.xyz - 0.5, 1.0); textureLod(t, p.xyz, 1.0); textureGrad(t, p.xyz, p.yzw, p.zwx); textureGather(t, p.xyz - 0.5, 1); textureSize(t, 1).xyxy",
    ),
    (
        "samplerCubeArray",
        "texture(t, 2 * p - 0.5); textureLod(t, 2 * p - 0.5, 1.0); textureGather(t, 2 * p - 0.5, 1); textureSize(t, 1).xyzz",
    ),
    (
        "sampler2DShadow",
        "texture(t, p.xyz / 2); textureOffset(t, p.xyz / 2, ivec2(1, -2)); textureLod(t, p.xyz / 2, 0); textureProj(t, p + vec4(0, 0, 0, 2)); textureProjLod(t, p + vec4(0, 0, 0, 2), 0); textureGather(t, p.xy, p.z / 2); textureGatherOffset(t, p.xy, p.z / 2, ivec2(2, 1)); textureSize(t, 1).xyxy",
    ),
    ("sampler2DShadow", "textureLod(t, p.xyz / 2, 1.0)"),
    ("sampler2DShadow", "texture(t, p.xyz / 2, 1.0)"),
    ("sampler2DShadow", "textureGrad(t, p.xyz / 2, p.xy, p.zw)"),
    (
        "sampler2DArrayShadow",
        "texture(t, p * vec4(1, 1, 3, 0.5)); textureGather(t, 3 * p.xyz, p.w / 2); textureSize(t, 0).xyzz",
    ),
    (
        "samplerCubeShadow",
        "texture(t, p - vec4(0.5, 0.5, 0.5, 0.2)); textureGather(t, p.xyz - 0.5, p.w / 2)",
    ),
    ("samplerCubeArrayShadow", "texture(t, 2 * p - 0.5, p.x / 2)"),
    (
        "sampler2DMS",
        "texelFetch(t, at.xy, at.x); textureSize(t).xyxy; textureSamples(t)",
    ),
    ("isampler2DMS", "texelFetch(t, at.xy, at.y)"),
    (
        "texture2D",
        "texelFetch(t, at.xy, 1); textureSize(t, 0).xyxy",
    ),
    (
        "layout(rgba8) readonly image2D",
        "imageLoad(t, at.xy); imageSize(t).xyxy",
    ),
    (
        "layout(rgba16f) readonly image3D",
        "imageLoad(t, at.xyz); imageSize(t).xyzz",
    ),
    (
        "layout(r32i) readonly iimage2DArray",
        "imageLoad(t, at.xyz); imageSize(t).xyzz",
    ),
    (
        "layout(rg32ui) readonly uimage1D",
        "imageLoad(t, at.x); imageSize(t)",
    ),
    (
        "texture2D",
        "dFdx(p * p); dFdy(p * p); fwidth(p * p); dFdxFine(p.xy * p.zw).xyxy; dFdyFine(p.x * p.y); fwidthFine(p.xyz * p.w).xyzz",
    ),
    (
        "texture2D",
        "dFdxCoarse(p * p); dFdyCoarse(p * p); fwidthCoarse(p * p); gl_FragCoord; gl_FrontFacing",
    ),
];

/// The stage and the text of each other sample in GLSL. Each is also built with `spirv-opt -O`.
const PROGRAMS: &[(&str, &str, &str)] = &[
    ("a separate texture and sampler", "frag", "layout(location = 0) out vec4 o;
        layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;
        vec4 look(texture2D image, sampler how) { return texture(sampler2D(image, how), abs(p.xy)); }
        void main() { o = look(t, s); }"),
    ("a discard", "frag", "layout(location = 0) out vec4 o;
        void main() { if (p.x < 0.5) discard; o = p; gl_FragDepth = p.y; }"),
    ("a discard in a loop that has no other exit", "frag", "layout(location = 0) out vec4 o;
        void spin() { for (int n = at.x; ; n++) { if (n == 3) discard; } }
        void main() { if (at.y == 1) spin(); o = p; }"),
    ("a second blend source", "frag", "layout(location = 0) out vec4 o; layout(location = 0, index = 1) out vec4 weight;
        void main() { o = vec4(at); weight = vec4(at.yxwz) / 4; }"),
    ("a termination", "frag", "layout(location = 0) out vec4 o;
        void main() { if (p.x < 0.5) terminateInvocation; o = p; }"),
    ("a demotion", "frag", "layout(location = 0) out vec4 o;
        void main() { if (at.x == 1) demote; o = fwidth(p * p); }"),
    ("a test for helpers", "frag", "layout(location = 0) out vec4 o;
        void main() { if (at.y == 1) demote; o = p + dFdyFine(float(helperInvocationEXT())); }"),
    ("stores to images", "comp", "layout(binding = 1, rgba8) writeonly uniform image2D a;
        layout(binding = 2, r32ui) uniform uimage2DArray b; layout(binding = 3, rgba32i) writeonly uniform iimage3D c;
        layout(binding = 4, r32f) uniform image1D e;
        void main() {
            imageStore(a, ivec2(i, 3), vec4(i, 1, 2, 3) / 17); imageStore(c, ivec3(i, 1, 2), ivec4(-i, 1, 2, 3));
            imageStore(b, ivec3(i, 2, 1), imageLoad(b, ivec3(i, 1, 2)) + 7); imageStore(e, i, 2 * imageLoad(e, i));
        }"),
    ("atomics on an image", "comp", "layout(binding = 1, r32ui) uniform uimage2D a;
        void main() { imageAtomicAdd(a, ivec2(i / 4, 1), 3u); imageAtomicMax(a, ivec2(2), uint(i)); }"),
    ("barriers", "comp", "shared int tile[16];
        void main() {
            tile[i] = 3 * i; memoryBarrierShared(); barrier();
            d[i] = tile[15 - i]; memoryBarrierBuffer(); groupMemoryBarrier(); barrier();
            d[16 + i] = d[15 - i] + d.length();
        }"),
    ("atomics in shared memory", "comp", "shared int least; shared uint bits[2];
        void main() {
            if (i == 0) { least = 5; bits[0] = 0; bits[1] = 9; } barrier();
            atomicMin(least, i - 7); atomicOr(bits[i & 1], 1u << i); atomicAdd(n, 2); barrier();
            d[i] = least + int(bits[i / 8]);
        }"),
    ("ballots", "comp", "void main() {
            uvec4 mask = subgroupBallot(i % 3 == 1);
            d[i] = int(subgroupBallotFindLSB(mask) + 16 * subgroupBroadcastFirst(gl_SubgroupInvocationID));
            d[16 + i] = int(subgroupElect()) + 2 * int(gl_SubgroupSize);
        }"),
    ("the highest bit of a ballot", "comp", "void main() { d[i] = int(subgroupBallotFindMSB(subgroupBallot(i % 3 == 1))); }"),
    ("the bits of a ballot", "comp", "void main() {
            uvec4 mask = subgroupBallot(i % 3 == 1);
            d[i] = int(subgroupBallotBitCount(mask) + 8 * subgroupBallotExclusiveBitCount(mask));
            d[16 + i] = int(subgroupBallotBitExtract(mask, 4)) + 2 * int(subgroupInverseBallot(mask));
        }"),
    ("control flow", "comp", "int step(int x, inout int y, out int z[2]) {
            z = int[](x, y);
            switch (x % 5) { case 0: y++; case 1: y *= 3; break; case 3: return -x; default: y -= 2; }
            return x + y;
        }
        void main() {
            int a = i, b = 1, c[2];
            for (int r = 0; r < i; r++) { if (r == 3) continue; int t = a; a = b; b = t; if (step(r, a, c) > 40) break; b += c[r & 1]; }
            do { a += 3; } while (a < 9 && b != 2);
            d[i] = a * 100 + b;
        }"),
];

/// The instructions that glslang does not write.
const ASSEMBLY: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %buffer
    OpExecutionMode %main LocalSize 1 1 1
    %file = OpString "a.comp"
    OpDecorate %row ArrayStride 8
    OpMemberDecorate %block 0 Offset 0
    OpMemberDecorate %block 1 Offset 32
    OpMemberDecorate %block 2 Offset 64
    OpDecorate %block Block
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 0
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %bool = OpTypeBool
    %float = OpTypeFloat 32
    %uint = OpTypeInt 32 0
    %c0 = OpConstant %uint 0
    %c1 = OpConstant %uint 1
    %c2 = OpConstant %uint 2
    %c3 = OpConstant %uint 3
    %zero = OpConstantNull %float
    %row = OpTypeArray %float %c3
    %plain = OpTypeArray %float %c3
    %block = OpTypeStruct %row %row %float
    %to_block = OpTypePointer StorageBuffer %block
    %to_row = OpTypePointer StorageBuffer %row
    %to_float = OpTypePointer StorageBuffer %float
    %buffer = OpVariable %to_block StorageBuffer
    %main = OpFunction %void None %action
    %entry = OpLabel
    OpLine %file 1 1
    %first = OpInBoundsAccessChain %to_row %buffer %c0
    %second = OpAccessChain %to_row %buffer %c1
    OpNoLine
    OpNop
    OpCopyMemory %second %first
    %laid_out = OpLoad %row %second
    %copy = OpCopyLogical %plain %laid_out
    %unknown = OpUndef %plain
    %last = OpCompositeExtract %float %copy 2
    %partly = OpCompositeInsert %plain %last %unknown 1
    %is_positive = OpFOrdGreaterThan %bool %last %zero
    OpSelectionMerge %end None
    OpBranchConditional %is_positive %end %never
    %never = OpLabel
    OpUnreachable
    %end = OpLabel
    %middle = OpCompositeExtract %float %partly 1
    %third = OpAccessChain %to_float %buffer %c2
    OpStore %third %middle
    OpReturn
    OpFunctionEnd"#;

/// Builds every sample.
pub fn all(compilers: &Compilers, validator: &Validator) -> Result<Vec<Sample>> {
    let compile = |stage: &str, text: &str| {
        let extensions = EXTENSIONS.split_whitespace();
        let extensions: String = extensions
            .map(|it| format!("#extension GL_{it} : enable\n"))
            .collect();
        let interface = if stage == "frag" { FRAGMENT } else { COMPUTE };
        let source = format!("#version 460\n{extensions}{interface}{text}");
        compilers.glslang(&source, &["-S", stage]).context(source)
    };
    let mut samples = Vec::new();
    let mut add = |name: String, words: Vec<u32>| samples.push(Sample { name, words });
    for (ty, expressions) in IMAGES {
        let (mut globals, mut body) = (
            format!("layout(binding = 0) uniform {ty} t;\n"),
            String::new(),
        );
        for (index, expression) in expressions.split(';').enumerate() {
            globals += &format!("layout(location = {index}) out vec4 o{index};\n");
            body += &format!("o{index} = vec4({expression});\n");
        }
        let bytes = compile("frag", &format!("{globals}void main() {{ {body} }}"))?;
        add(
            format!("{ty}: {expressions:.40}"),
            testkit::to_words(&bytes),
        );
    }
    for (name, stage, text) in PROGRAMS {
        let bytes = compile(stage, text)?;
        add((*name).into(), testkit::to_words(&bytes));
        add(
            format!("{name}, optimized"),
            testkit::to_words(&compilers.optimize_fully(&bytes)?),
        );
    }
    let mut words = validator.assemble(ASSEMBLY)?;
    // The first version with `OpCopyLogical`.
    words[1] = 0x1_0400;
    add("copies".into(), words);
    Ok(samples)
}
