//! How precise `lint` is for Vulkan, on what glslang makes of GLSL. Each kind of shader that must be quiet
//! stands beside near misses that must not.

use conformance::compilers::Compilers;
use spirv_nest::analysis::Target;
use spirv_nest::{Finding, Module, Rule};

const COMPUTE: &str = "#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint total; uint values[]; };
layout(push_constant) uniform Push { uint same, table[4]; };
#define lane gl_LocalInvocationIndex
shared uint hits, misses, tile[64];
shared uvec4 ballot;
uint global;
void wait() { barrier(); }
void hit() { atomicAdd(hits, 1); }
uint peek() { return hits; }
uint first(uint value) { return subgroupBroadcastFirst(value); }
void sweep(uint id) { for (uint i = id; i < same + id; i += 64) barrier(); }
void row(bool is_full) {
    for (uint i = 0; i < same; i++) {
        if (!is_full) { if (lane > i) continue; }
        if (is_full) barrier();
        values[i] = 1;
    }
}
";

const FRAGMENT: &str = "#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
layout(location = 0) in vec2 uv;
layout(location = 1) flat in uint material;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D albedo;
layout(binding = 1) uniform sampler2D images[];
layout(binding = 2) uniform texture2D textures[];
layout(binding = 3) uniform sampler bilinear;
layout(binding = 4) readonly buffer Choices { uint choices[]; };
layout(binding = 5) buffer Counter { uint count; } counters[];
struct Light { vec4 tints[2]; };
layout(push_constant) uniform Push { uint same; mat4 matrix; Light light; };
";

/// The findings of `main` with this body, as glslang builds it and after `spirv-opt -O`.
fn findings(compilers: &Compilers, preamble: &str, body: &str) -> [Vec<Finding>; 2] {
    let stage = if preamble == COMPUTE { "comp" } else { "frag" };
    let source = format!("{preamble}void main() {{ {body} }}");
    let plain = compilers.glslang(&source, &["-S", stage, "-g"]).unwrap();
    [&plain, &compilers.optimize_fully(&plain).unwrap()].map(|bytes| {
        spirv_nest::lint(&Module::from_bytes(bytes).unwrap(), Target::Vulkan).into_findings()
    })
}

/// Requires that no `quiet` body has a finding, and that each `faulty` one breaks `rule`.
fn assert_verdicts(preamble: &str, rule: Rule, quiet: &[&str], faulty: &[&str]) {
    let (compilers, mut wrong) = (Compilers::find().unwrap(), Vec::new());
    for (bodies, is_faulty) in [(quiet, false), (faulty, true)] {
        for body in bodies {
            let builds = findings(&compilers, preamble, body);
            for (build, found) in ["plain", "optimized"].into_iter().zip(builds) {
                let is_right = match is_faulty {
                    true => found.iter().any(|it| it.rule() == rule),
                    false => found.is_empty(),
                };
                if !is_right {
                    wrong.push(format!("{} findings, {build}: {body}", found.len()));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_subgroup_barrier_waits_only_for_active_invocations() {
    assert_verdicts(
        COMPUTE,
        Rule::DivergentBarrier,
        &["if (lane < same) { tile[lane] = 1; subgroupBarrier(); total = tile[0]; }"],
        &["if (gl_SubgroupID == 0) barrier();"],
    );
}

#[test]
fn workgroup_memory_is_uniform_between_barriers_without_atomics() {
    assert_verdicts(
        COMPUTE,
        Rule::DivergentBarrier,
        &[
            "if (lane == 0) hits = 0; barrier(); if (values[lane] > 0) atomicAdd(hits, 1);
             barrier(); if (hits == 0) return; barrier();",
            "hit(); wait(); if (peek() > 1) wait();",
            "wait(); hit(); wait(); uint seen = hits; wait(); hit(); if (seen > 1) wait();",
            "hit(); barrier(); atomicAdd(misses, 1); if (hits > 1) barrier();",
            "do { barrier(); hit(); barrier(); } while (hits < same);",
            "hit(); barrier(); if (atomicLoad(hits, gl_ScopeWorkgroup, 0, 0) > 1) barrier();",
        ],
        &[
            "hit(); if (hits > 1) barrier();",
            "barrier(); uint seen = peek(); hit(); if (seen > 1) barrier();",
            "hit(); if (same > 1) barrier(); if (hits > 1) barrier();",
            "hit(); subgroupBarrier(); if (hits > 1) barrier();",
            "do { hit(); barrier(); } while (hits < same);",
            "uint seen = 0; if (gl_SubgroupID == 0) hit(); else seen = hits; if (seen > 1) barrier();",
            "hit(); if (atomicLoad(hits, gl_ScopeWorkgroup, 0, 0) > 1) barrier();",
            // Other workgroups can still change a buffer.
            "atomicAdd(total, 1); barrier(); if (total > 1) barrier();",
        ],
    );
}

#[test]
fn a_group_operation_keeps_a_uniform_value_uniform() {
    assert_verdicts(
        COMPUTE,
        Rule::DivergentBarrier,
        &[
            "if (subgroupBroadcastFirst(gl_WorkGroupID.x) >= same) return; barrier();",
            "total = first(lane); if (first(same) > 1) barrier();",
            "if (subgroupMax(same) > 1 && subgroupAny(same > 2)) barrier();",
            "if (subgroupShuffle(same, 1) + subgroupQuadBroadcast(same, 0) > 1) barrier();",
            "if (subgroupBallotBitCount(ballot) > 1) barrier();",
        ],
        &[
            "if (first(lane) > 1) barrier();",
            "if (subgroupMax(gl_SubgroupID) > 1) barrier();",
            // The last subgroup may be smaller than the others.
            "if (subgroupAdd(same) > 1) barrier();",
            "if (subgroupExclusiveMax(same) > 1) barrier();",
            "if (subgroupBallotBitCount(subgroupBallot(lane > 1)) > 1) barrier();",
        ],
    );
}

#[test]
fn an_id_on_both_sides_of_a_comparison_cancels() {
    assert_verdicts(
        COMPUTE,
        Rule::DivergentBarrier,
        &[
            "uint i = lane; for (uint t = i; t < same * 64 + i; t += 64) { tile[i] = values[t]; barrier(); }",
            "uint start = same + lane, end = 2 * same + lane; for (uint t = start; t != end; t++) barrier();",
            "for (int t = int(lane) * 4; t - int(same) <= int(lane << 2); t += 256) barrier();",
            "if (lane / 2 + same < lane / 2 + 8) barrier();",
            "global = lane; for (uint t = global; t < same + global; t++) barrier();",
            "sweep(lane);",
            "if (gl_GlobalInvocationID.x - gl_LocalInvocationID.x >= same) return; barrier();",
        ],
        &[
            "for (uint t = lane; t < same; t += 64) barrier();",
            "for (uint t = lane; t < same + 2 * lane; t += 64) barrier();",
            "for (uint t = lane; t < same + lane; t += lane) barrier();",
            "for (uint t = lane; t < same + lane; t *= 2) barrier();",
            "for (uint t = lane; t < same + lane; t++) { barrier(); if (values[t] > 0) t++; }",
            "for (uint t = lane; t < same + lane; t++) { barrier(); if (values[t] > 0) break; }",
            "uint t = lane; while (values[t] > 0) t++; if (t < same + lane) barrier();",
            "global = lane; uint old = global; global = values[lane]; if (old < global + same) barrier();",
            "uint i = lane, t = i; for (; t < same + i; t++) { barrier(); i *= 2; }",
            "if (float(lane) < float(lane) + float(same)) barrier();",
            "if (gl_GlobalInvocationID.x - gl_LocalInvocationID.y >= same) return; barrier();",
        ],
    );
}

#[test]
fn a_reduction_through_workgroup_memory_is_uniform() {
    let reduce = |stored: &str, fold: &str| {
        format!(
            "uint x = values[lane]; tile[gl_SubgroupID] = subgroupMax({stored}); barrier();
             for (uint s = 0; s < gl_NumSubgroups; s++) x = {fold}; if (x > 1) barrier();"
        )
    };
    assert_verdicts(
        COMPUTE,
        Rule::DivergentBarrier,
        &[&reduce("x", "max(x, tile[s])")],
        &[
            &reduce("x", "x + tile[s]"),
            &reduce("lane", "max(x, tile[s])"),
            &reduce("x", "max(x, tile[s + lane])"),
            &reduce("x", "max(x, values[s])"),
            &reduce("x", "max(x, tile[0])"),
            "uint x = values[lane]; tile[lane] = x; barrier();
             for (uint s = 0; s < 64; s++) { x = max(x, tile[s]); if (x > 3) barrier(); }",
        ],
    );
}

#[test]
fn opposite_values_of_a_flag_exclude_each_other() {
    assert_verdicts(
        COMPUTE,
        Rule::DivergentBarrier,
        &["row(true); row(false);", "row(same > 4);"],
        &[
            "row(lane > 4);",
            "bool flag = same > 4; if (flag) { if (lane > 1) return; } if (flag) barrier();",
            "for (uint i = 0; i < same; i++) {
                 bool flag = i > 1; if (!flag) { if (lane > 1) break; } if (flag) barrier(); }",
        ],
    );
}

#[test]
fn the_sample_index_is_uniform_in_a_quad() {
    assert_verdicts(
        FRAGMENT,
        Rule::DivergentDerivative,
        &["if (gl_SampleID == 0) colour = texture(albedo, uv);"],
        &["if (gl_SampleMaskIn[0] == 1) colour = texture(albedo, uv);"],
    );
}

#[test]
fn a_quad_operation_needs_the_whole_quad() {
    assert_verdicts(
        FRAGMENT,
        Rule::DivergentQuadOperation,
        &["if (material > 1) colour.xy = subgroupQuadSwapVertical(uv);"],
        &[
            "if (uv.x > 1) colour.xy = subgroupQuadBroadcast(uv, 0);",
            "if (uv.x > 1) discard; colour.xy = subgroupQuadSwapDiagonal(uv);",
        ],
    );
    let swap =
        |condition: &str| format!("if ({condition}) total = subgroupQuadSwapVertical(lane);");
    assert_verdicts(
        COMPUTE,
        Rule::DivergentQuadOperation,
        &[
            &swap("gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID < 16"),
            &swap("lane <= 15 && 4 <= gl_LocalInvocationID.x"),
        ],
        &[
            &swap("lane <= 16"),
            &swap("lane + 1 < 16"),
            &swap("lane < same"),
            &swap("lane != 4"),
            &swap("same * same + lane < 16"),
        ],
    );
}

#[test]
fn an_array_of_push_constants_needs_a_uniform_index() {
    assert_verdicts(
        FRAGMENT,
        Rule::DivergentPushIndex,
        &[
            "colour = light.tints[same];",
            "colour = matrix[material] + light.tints[1][material];",
            "vec4 copy[2] = light.tints; colour = copy[material];",
        ],
        &[
            "colour = light.tints[uint(uv.x) & 1];",
            "colour = light.tints[subgroupBroadcastFirst(material)];",
        ],
    );
    assert_verdicts(
        COMPUTE,
        Rule::DivergentPushIndex,
        &["total = table[gl_WorkGroupID.x];"],
        &["total = table[lane];"],
    );
}

#[test]
fn the_causes_end_at_the_input_that_differs() {
    let compilers = Compilers::find().unwrap();
    for index in [
        "choices[uint(uv.x)]",
        "same + choices[choices[uint(uv.x)]]",
        "subgroupBroadcastFirst(material) + choices[choices[uint(uv.x)]]",
    ] {
        let body = format!("uint index = {index}; colour = texture(images[index], uv);");
        for found in findings(&compilers, FRAGMENT, &body) {
            let last = found[0].causes().last().unwrap();
            assert_eq!(last.message(), "the input `uv` differs between invocations");
        }
    }
}

#[test]
fn the_help_does_not_ask_for_a_mark_that_is_there() {
    let compilers = Compilers::find().unwrap();
    for (body, advice) in [
        (
            "atomicAdd(counters[material].count, 1);",
            "around the index",
        ),
        (
            "atomicAdd(counters[nonuniformEXT(material)].count, 1);",
            "the source marks the index already",
        ),
        (
            "colour = texture(sampler2D(textures[nonuniformEXT(material)], bilinear), uv);",
            "the combined sampler needs it too",
        ),
    ] {
        let [found, _] = findings(&compilers, FRAGMENT, body);
        assert!(
            found[0].help().contains(advice),
            "{body}: {}",
            found[0].help()
        );
    }
}

#[test]
fn a_fingerprint_changes_with_the_causes_and_with_nothing_else() {
    let compilers = Compilers::find().unwrap();
    let fingerprint = |body: &str| {
        let [plain, _] = findings(&compilers, COMPUTE, body);
        assert_eq!(plain.len(), 1, "{body}");
        plain[0].fingerprint().unwrap()
    };
    let (call, branch) = (
        "if (lane > 1) wait();",
        "uint x = lane; if (x > 1) barrier();",
    );
    for (before, after, is_same) in [
        (call, &*format!("{call} if (lane > 7) wait();"), false),
        (call, &format!("wait(); {call}"), true),
        (branch, &format!("{branch} x = same; total = x;"), true),
        (
            "uint x = lane; x *= 2; if (x > 1) barrier();",
            "uint x = lane; x += 7; if (x > 1) barrier();",
            false,
        ),
        (
            "uint x; total = x * 2 + 1;",
            "uint x; total = x * 2 + 5;",
            true,
        ),
    ] {
        assert_eq!(
            fingerprint(before) == fingerprint(after),
            is_same,
            "{after}"
        );
    }
}

#[test]
fn a_comment_accepts_the_whole_statement_below_it() {
    let compilers = Compilers::find().unwrap();
    for comment in [
        "// spirv-nest: allow(divergent-derivative)",
        "/* spirv-nest: allow(all)\n since */",
        "/*\n * spirv-nest: allow(divergent-derivative)\n */",
    ] {
        let body = format!(
            "if (uv.x > 1) {{\n{comment}\ncolour = texture(albedo,\nuv);\ncolour += texture(albedo, -uv);\n}}"
        );
        let [plain, _] = findings(&compilers, FRAGMENT, &body);
        assert_eq!(plain.len(), 1, "{comment}");
    }
}
