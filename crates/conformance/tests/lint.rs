//! `lint` on what glslang makes of GLSL: the manual's examples, and one shader for each rule of the analysis.

use conformance::compilers::Compilers;
use conformance::tint::{Tint, Verdict};
use conformance::validator::Validator;
use spirv::Op;
use spirv_nest::analysis::Target;
use spirv_nest::{Module, Rule};
use spirv_nest_passes::to_wgsl;

/// The lint rules that `source` breaks, and the compiled module. For Vulkan, the rules must be the
/// same before and after `spirv-opt -O`.
fn rules_broken(source: &str, target: Target) -> (Vec<&'static str>, Vec<u8>) {
    let compilers = Compilers::find().unwrap();
    let stage = if source.contains("local_size_x") {
        "comp"
    } else {
        "frag"
    };
    let plain = compilers.glslang(source, &["-S", stage, "-g"]).unwrap();
    let [before, after] = [&plain, &compilers.optimize_fully(&plain).unwrap()].map(|bytes| {
        let lints = spirv_nest::lint(&Module::from_bytes(bytes).unwrap(), target);
        let mut rules: Vec<_> = lints.findings().iter().map(|it| it.rule().name()).collect();
        rules.dedup();
        rules
    });
    assert!(
        target == Target::WebGpu || before == after,
        "{before:?} become {after:?} in {source}"
    );
    (before, plain)
}

#[test]
fn the_manual_breaks_and_cures_each_rule() {
    let (mut preamble, mut rules) = ("", 0);
    for section in include_str!("../../../docs/lint.md").split("\n### `") {
        let mut shaders = Vec::new();
        for block in section
            .split("```glsl\n")
            .skip(1)
            .map(|it| it.split("```").next().unwrap())
        {
            match block.starts_with("#version") {
                true => preamble = block,
                false => {
                    shaders.push(rules_broken(&format!("{preamble}{block}"), Target::Vulkan).0)
                }
            }
        }
        if !shaders.is_empty() {
            assert_eq!(shaders, [vec![section.split('`').next().unwrap()], vec![]]);
            rules += 1;
        }
    }
    assert_eq!(rules, 7);
}

const COMPUTE: &str = "#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint word, counter; };
layout(binding = 1) uniform Settings { uint same; };
#define lane gl_LocalInvocationIndex
shared uint tile;
uint global;
struct Pair { uint first, second; };
uint twice(uint value) { return value * 2; }
void set(out uint place, uint value) { place = value; }
void leave(uint value) { if (value > 1) return; word = 1; }
void wait() { barrier(); }
";

const FRAGMENT: &str = "#version 450
#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) in float lane;
layout(location = 1) flat in uint primitive;
layout(location = 0) out float colour;
void clip() { if (lane > 1) discard; }
";

#[test]
fn each_rule_of_the_analysis_holds() {
    // Whether each body has a finding for Vulkan, and for WebGPU.
    let compute = [
        (false, false, "if (lane > 1) word = 1; barrier();"),
        (false, false, "if (same > 1) return; barrier();"),
        (true, true, "if (lane > 1) wait();"),
        (false, false, "leave(lane); wait();"),
        (
            false,
            false,
            "word = twice(lane); if (twice(same) > 1) barrier();",
        ),
        (true, true, "uint x; set(x, lane); if (x > 1) barrier();"),
        (
            false,
            false,
            "uint x = lane; word = x; set(x, same); if (x > 1) barrier();",
        ),
        (
            true,
            true,
            "uint x = 0; if (lane > 1) x = same; if (x > 1) barrier();",
        ),
        (
            true,
            true,
            "for (uint i = 0; i < same; i++) { barrier(); if (lane > i) break; }",
        ),
        (
            true,
            true,
            "for (uint i = 0; i < same; i++) { if (lane > i) continue; barrier(); }",
        ),
        (
            false,
            true,
            "for (uint i = 0; i < same; i++) { barrier(); if (lane > i) continue; word = i; }",
        ),
        (
            true,
            true,
            "uint i = 0; while (i < lane) i++; if (i > 1) barrier();",
        ),
        (false, true, "if (gl_WorkGroupID.x > 3) return; barrier();"),
        (
            false,
            true,
            "if (gl_LocalInvocationID.y > 0) return; barrier();",
        ),
        (
            false,
            true,
            "if (lane == 0) tile = word; barrier(); if (tile > 1) barrier();",
        ),
        (false, true, "global = same; if (global > 1) barrier();"),
        (
            false,
            true,
            "Pair pair = Pair(lane, same); if (pair.second > 1) barrier();",
        ),
        (
            false,
            true,
            "atomicAdd(counter, 1); if (word > 1) barrier();",
        ),
        (
            true,
            true,
            "atomicAdd(counter, 1); if (counter > 1) barrier();",
        ),
        (true, true, "if (subgroupAdd(lane) > 1) barrier();"),
        (
            false,
            true,
            "if (lane > 1) subgroupBarrier(); if (lane > 1) memoryBarrierShared();",
        ),
    ];
    let fragment = [
        (false, true, "if (primitive > 1) colour = dFdx(lane);"),
        (true, false, "clip(); colour = dFdx(lane);"),
        (false, false, "if (lane > 1) demote; colour = dFdx(lane);"),
    ];
    for (preamble, cases) in [(COMPUTE, &compute[..]), (FRAGMENT, &fragment)] {
        for &(for_vulkan, for_webgpu, body) in cases {
            let source = format!("{preamble}void main() {{ {body} }}");
            let found =
                [Target::Vulkan, Target::WebGpu].map(|it| !rules_broken(&source, it).0.is_empty());
            assert_eq!(found, [for_vulkan, for_webgpu], "{body}");
        }
    }
}

#[test]
fn the_fix_is_valid_for_each_kind_of_descriptor() {
    let cases = [
        (
            "uniform sampler2D all[4]",
            "texture(all[index], vec2(0))",
            "SampledImage",
        ),
        (
            "uniform samplerBuffer all[4]",
            "texelFetch(all[index], 0)",
            "UniformTexelBuffer",
        ),
        (
            "layout(r32f) uniform image2D all[4]",
            "imageLoad(all[index], ivec2(0))",
            "StorageImage",
        ),
        (
            "layout(r32f) uniform imageBuffer all[4]",
            "imageLoad(all[index], 0)",
            "StorageTexelBuffer",
        ),
        (
            "layout(r32ui) uniform uimage2D all[4]",
            "vec4(imageAtomicAdd(all[index], ivec2(0), 1))",
            "StorageImage",
        ),
        (
            "uniform One { vec4 v; } all[4]",
            "all[index].v",
            "UniformBuffer",
        ),
        (
            "buffer One { vec4 v; } all[4]",
            "all[index].v",
            "StorageBuffer",
        ),
        (
            "layout(input_attachment_index = 0) uniform subpassInput all[4]",
            "subpassLoad(all[index])",
            "InputAttachment",
        ),
    ];
    let validator = Validator::load().unwrap();
    for (declaration, access, kind) in cases {
        let source = format!(
            "#version 450\nlayout(binding = 0) {declaration}; layout(location = 0) flat in uint index;
             layout(location = 0) out vec4 colour; void main() {{ colour = {access}; }}"
        );
        let (rules, bytes) = rules_broken(&source, Target::Vulkan);
        assert_eq!(rules, ["missing-nonuniform"], "{access}");
        let marked =
            spirv_nest_passes::mark_nonuniform(&Module::from_bytes(&bytes).unwrap()).unwrap();

        // If the module has its `NonUniform` decorations but lacks the capability and the extension, the fix
        // adds those.
        let bare = testkit::damage::edit(&marked.module.to_words(), |module| {
            module.globals.retain(|it| match it.op() {
                Op::Capability => it.args[0] != marked.capabilities[1].0,
                op => op != Op::Extension,
            });
        });
        let bare = Module::from_words(&bare).unwrap();
        let lints = spirv_nest::lint(&bare, Target::Vulkan);
        let rules: Vec<_> = lints.findings().iter().map(|it| it.rule()).collect();
        assert_eq!(rules, [Rule::MissingCapability], "{access}");
        let marked = spirv_nest_passes::mark_nonuniform(&bare).unwrap();
        assert_eq!(marked.operands, []);
        assert_eq!(marked.capabilities, lints.indexing_capabilities());
        assert_eq!(
            marked.features,
            [format!("shader{kind}ArrayNonUniformIndexing")]
        );
        validator
            .strictest_flags(&marked.module.to_words())
            .unwrap();
        assert!(
            spirv_nest::lint(&marked.module, Target::Vulkan)
                .findings()
                .is_empty()
        );
    }
}

/// A subgroup operation under a branch on the result of another one.
#[test]
fn the_results_of_subgroup_operations_are_as_uniform_as_tint_says() {
    const DIRECTIVE: &str = "diagnostic(off, subgroup_uniformity);";
    let combining = [
        "subgroupAdd(x)",
        "subgroupMul(x)",
        "subgroupMin(x)",
        "subgroupMax(x)",
        "subgroupAnd(x)",
        "subgroupOr(x)",
        "subgroupXor(x)",
        "uint(subgroupAll(x > 1))",
        "uint(subgroupAny(x > 1))",
        "subgroupBallot(x > 1).x",
        "subgroupBroadcast(x, 1)",
        "subgroupBroadcastFirst(x)",
    ];
    let others = [
        "subgroupShuffle(x, 1)",
        "subgroupShuffleXor(x, 1)",
        "subgroupShuffleUp(x, 1)",
        "subgroupQuadBroadcast(x, 1)",
        "subgroupQuadSwapHorizontal(x)",
        "subgroupInclusiveAdd(x)",
        "uint(subgroupElect())",
    ];
    // The lowering writes these with several of the functions above.
    let lowered = [
        "uint(subgroupAllEqual(x))",
        "uint(subgroupAnd(x > 1))",
        "subgroupClusteredAdd(x, 2)",
        "subgroupBallotBitCount(subgroupBallot(x > 1))",
        "subgroupBallotFindLSB(subgroupBallot(x > 1))",
    ];
    let extensions = [
        "arithmetic",
        "ballot",
        "vote",
        "shuffle",
        "shuffle_relative",
        "quad",
        "clustered",
    ]
    .map(|it| format!("#extension GL_KHR_shader_subgroup_{it} : require\n"))
    .concat();
    let (compilers, mut tint) = (Compilers::find().unwrap(), Tint::start().unwrap());
    for call in combining.iter().chain(&others).chain(&lowered) {
        for argument in ["same", "gl_LocalInvocationIndex"] {
            let source = format!(
                "#version 450\n{extensions}layout(local_size_x = 64) in;
                layout(binding = 0) buffer Data {{ uint word; }};
                layout(binding = 1) uniform Settings {{ uint same; }};
                void main() {{ uint x = {argument}; if ({call} > 0) word = subgroupAdd(word); }}"
            );
            let bytes = compilers.glslang(&source, &["-S", "comp"]).unwrap();
            let module = Module::from_bytes(&bytes).unwrap();
            let wgsl = to_wgsl(&module, &Default::default()).unwrap().source;
            let mut is_accepted =
                |text: &str| matches!(tint.judge(text).unwrap(), Verdict::Accepted);
            assert!(is_accepted(&wgsl), "{wgsl}");
            let needs_directive = !is_accepted(&wgsl.replace(DIRECTIVE, ""));
            assert_eq!(wgsl.contains(DIRECTIVE), needs_directive, "{wgsl}");
            if !lowered.contains(call) {
                let is_uniform = combining.contains(call) && argument == "same";
                let findings = spirv_nest::lint(&module, Target::WebGpu).into_findings();
                assert_eq!(
                    [needs_directive, !findings.is_empty()],
                    [!is_uniform; 2],
                    "{source}"
                );
            }
        }
    }
}
