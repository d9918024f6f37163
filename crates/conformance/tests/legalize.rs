//! A shader for each fix of `legalize`, and for each kind of obstacle.

use conformance::compilers::Compilers;
use conformance::lavapipe::Lavapipe;
use conformance::naga;
use conformance::stage::{self, Scene};
use conformance::validator::Validator;
use spirv::{Decoration, Op};
use spirv_nest::Module;
use spirv_nest_passes::{Assumption, HostChange, LegalizeOptions, Legalized, PassError, legalize};
use testkit::{damage, to_words};

const FRAGMENT: &str = "layout(location = 0) in vec3 uv; layout(location = 1) flat in int index; layout(location = 0) out vec4 colour;";
const VERTEX: &str = "layout(location = 0) in vec4 corner;";
const COMPUTE: &str = "layout(binding = 0) buffer Data { uint words[16]; };";

/// Compiles a shader. `flags` start with the stage.
fn compile(flags: &str, code: &str) -> Module<'static> {
    let interface = match &flags[..4] {
        "frag" => FRAGMENT,
        "vert" => VERTEX,
        _ => COMPUTE,
    };
    let extensions = [
        "EXT_nonuniform_qualifier",
        "EXT_demote_to_helper_invocation",
        "EXT_ray_query",
        "EXT_scalar_block_layout",
        "KHR_shader_subgroup_arithmetic",
    ];
    let extensions: String = extensions
        .map(|it| format!("#extension GL_{it} : enable\n"))
        .concat();
    let flags: Vec<&str> = ["-S"].into_iter().chain(flags.split(' ')).collect();
    let source = format!("#version 460\n{extensions}{interface}\n{code}");
    Module::from_bytes(&Compilers::find().unwrap().glslang(&source, &flags).unwrap())
        .unwrap()
        .into_owned()
}

fn with_assumptions() -> LegalizeOptions {
    let mut options = LegalizeOptions::default();
    options.assumptions = Assumption::ALL.to_vec();
    options
}

fn compare(input: &Module<'_>, result: &Legalized, words: &[u32]) -> anyhow::Result<()> {
    let scenes =
        Scene::before_and_after(input, result, naga::for_vulkan(words)?, &Compilers::find()?)?;
    let lavapipe = Lavapipe::open()?;
    stage::compare(&scenes[0].run(&lavapipe)?, &scenes[1].run(&lavapipe)?)
}

#[track_caller]
fn assert_cured(input: &Module<'_>) -> Legalized {
    let result = legalize(input, &with_assumptions()).unwrap();
    let words = result.module.to_words();
    assert!(words != input.to_words());
    Validator::load().unwrap().strictest_flags(&words).unwrap();
    naga::to_wgsl(&words).unwrap();
    assert!(
        legalize(&result.module, &with_assumptions())
            .unwrap()
            .module
            .to_words()
            == words
    );
    compare(input, &result, &words).unwrap();
    result
}

macro_rules! cures {
    ($($name:ident: $flags:literal, $code:literal;)*) => {$(
        #[test]
        fn $name() {
            let input = compile($flags, $code);
            assert_cured(&input);
            if !$flags.contains("-gVS") {
                let optimized = Compilers::find().unwrap().optimize_fully(&input.to_bytes()).unwrap();
                assert_cured(&Module::from_bytes(&optimized).unwrap());
            }
        }
    )*};
}

cures! {
    samplers_in_arrays_and_parameters: "frag -gVS", "
        layout(binding = 0) uniform sampler2D one; layout(set = 1, binding = 3) uniform sampler2D many[2];
        vec4 inner(float scale, sampler2D from) { return texture(from, uv.xy * scale) + texelFetch(from, textureSize(from, 0) / 2, 0); }
        vec4 outer(sampler2D from, sampler2D other) { return inner(2, from) - inner(1, other); }
        void main() { colour = outer(one, one) + texture(many[nonuniformEXT(index)], uv.yx); }";
    arrays_of_samplers_through_calls: "frag", "
        layout(binding = 0) uniform sampler2D one; layout(binding = 1) uniform sampler2D many[2];
        vec4 inner(sampler2D from) { if (uv.z > 0.5) return vec4(1); return textureLod(from, uv.xy, 0); }
        vec4 outer(sampler2D from) { return 2 * inner(from); }
        vec4 both(sampler2D all[2]) { return outer(all[0]) - texture(all[1], uv.yx); }
        void main() { colour = both(many) + outer(many[1]) + outer(one); }";
    a_shadow_sampler_through_calls: "frag", "
        layout(binding = 0) uniform sampler2DShadow shadow;
        float tap(sampler2DShadow from, float shift) { return texture(from, uv + shift); }
        float soften(sampler2DShadow from) { return tap(from, 0) + tap(from, 0.25); }
        void main() { colour = vec4(soften(shadow)); }";
    the_width_of_an_array_texture: "frag", "
        layout(binding = 0) uniform sampler2DArray layers;
        void main() { colour = vec4(textureSize(layers, 0).yx, vec3(textureSize(layers, 1)).x, 1); }";
    a_second_blend_source: "frag", "
        layout(location = 0, index = 1) out vec4 weight;
        void main() { colour = uv.xyzz; weight = uv.zzyx; }";
    row_major_matrices_in_a_struct: "frag", "
        struct Bone { float weight; mat3 turns[2]; };
        layout(binding = 0, row_major) buffer Bones { Bone first; layout(column_major) mat3 plain; Bone rest[]; };
        void main() { Bone bone = first; rest[0] = bone; colour.xyz = bone.turns[1] * uv + plain * uv; }";
    inside_row_major_matrices: "frag", "
        layout(binding = 0, row_major) buffer Pair { mat4 from; mat3 to; };
        void main() { to[1] = from[2].xyz; to[2][0] = from[1][3]; colour = from[index] + from[index][1 - index]; }";
    a_remainder_of_large_numbers: "frag", "
        void main() { colour = vec4((index + 123456789) % 1000, ivec3(index + 987654321) % ivec3(7, 3, 1)); }";
    a_negated_unsigned_number_and_an_outer_product: "frag", "
        void main() { colour = vec4(outerProduct(uv, uv.zx)[1], -uint(index) & 15u); }";
    a_fetch_with_an_offset: "frag", "
        layout(binding = 0) uniform sampler2D picture;
        void main() { colour = texelFetchOffset(picture, ivec2(0), 0, ivec2(1)); }";
    a_fetch_from_a_layer: "frag", "
        layout(binding = 0) uniform sampler2DArray layers;
        void main() { colour = texelFetch(layers, ivec3(0, 0, 1), 0); }";
    a_shadow_sampler: "frag", "
        layout(binding = 0) uniform sampler2DShadow shadow;
        void main() { colour = vec4(texture(shadow, uv)); }";
    a_sampler_on_the_binding_of_its_texture: "frag", "
        layout(binding = 2) uniform texture2D picture; layout(binding = 2) uniform sampler smooth_;
        void main() { colour = texture(nonuniformEXT(sampler2D(picture, smooth_)), uv.xy); }";
    a_layer_between_two: "frag", "
        layout(binding = 0) uniform texture2DArray layers; layout(binding = 1) uniform sampler smooth_;
        void main() { colour = texture(sampler2DArray(layers, smooth_), uv); }";
    arrays_in_push_constants: "frag", "
        struct Light { vec4 tint; float gains[2]; };
        layout(push_constant) uniform Push { float first; Light lights[2]; layout(row_major) mat4 frames[2]; };
        void main() { Light light = lights[index]; colour = frames[1 - index] * light.tint * lights[1].gains[index] + first + frames[0][1]; }";
    aggregate_inputs: "frag", "
        struct Pair { vec2 first; float rest[2]; };
        layout(location = 2) in mat3 frame; layout(location = 5) in Pair pair;
        layout(location = 8) in Block { flat int count; layout(location = 10) noperspective vec2 far[2]; } block;
        float pick(int at) { return pair.rest[at]; }
        void main() { colour = vec4(frame * vec3(pair.first, pick(index)), block.far[index].y + block.count); }";
    aggregate_outputs: "vert", "
        layout(location = 1) in mat2 turn; layout(location = 3) in ivec2 numbers;
        layout(location = 0) out mat2 frame; layout(location = 2) out vec2 both[2]; layout(location = 4) out int number;
        void main() {
            gl_Position = corner; frame = turn * turn; both = vec2[](corner.xy, corner.zw); number = numbers.y;
            if (corner.x > 0.5) return;
            both[numbers.x].y = 7;
        }";
    assumptions: "vert", "void main() { gl_Position = corner + gl_BaseVertex + gl_BaseInstance; gl_PointSize = 2; }";
    nans_and_infinities: "frag", "
        void main() { vec2 odd = uintBitsToFloat(uvec2(0x7f800000 + uint(uv.x * 2), 0xff800000 - index));
            colour = vec4(isnan(odd), isinf(odd.x), isinf(odd.y)); }";
    a_std140_matrix_of_two_rows: "frag", "
        layout(binding = 0) uniform U { mat2 turn; };
        void main() { colour = (turn * uv.xy).xyxy; }";
    the_scalar_layout: "frag", "
        layout(binding = 0, scalar) buffer B { float a; vec3 b; };
        void main() { colour = vec4(b, a); }";
    the_reflection_of_a_scalar: "frag", "
        void main() { colour = vec4(reflect(uv.x, uv.y)); }";
    a_row_major_matrix_that_is_not_square: "frag", "
        layout(binding = 0, row_major) uniform U { mat3x4 bone; };
        void main() { colour = bone * uv; }";
    a_subgroup_operation_on_bools: "frag", "
        void main() { colour = vec4(subgroupAnd(uv.x > 0), subgroupAnd(uv.x > 0.5), subgroupOr(uv.y > 0.5), 1); }";
    termination: "frag --target-env spirv1.6", "void main() { if (uv.x > 0.5) discard; colour = uv.xyzz; }";
    demotion: "frag", "void main() { colour = vec4(dFdx(uv.y)); if (uv.x > 0.5) demote; }";
    a_logical_copy: "comp --target-env spirv1.5", "
        struct Item { uint first; uint rest[2]; }; layout(binding = 1) uniform Items { Item given; };
        layout(binding = 2) buffer Copy { Item copy; };
        void main() { copy = given; }";
    a_write_only_buffer: "comp --target-env spirv1.0", "layout(binding = 1) writeonly buffer Out { uint answer; }; void main() { answer = 42; }";
    sizes_by_constants: "comp --target-env spirv1.6", "
        layout(local_size_x = 4, local_size_x_id = 3) in; layout(constant_id = 4) const uint count = 3;
        shared uint tile[count + 1];
        void main() { tile[gl_LocalInvocationIndex] = gl_WorkGroupSize.x; barrier(); words[gl_LocalInvocationIndex] = tile[count]; }";
}

#[test]
fn overrides_still_work_unless_they_are_reported() {
    let input = compile("comp", "
        layout(constant_id = 1) const uint scale = 2; layout(constant_id = 2) const uint length_ = 3;
        const uint twice = scale * 2 + length_; const uvec2 pair = uvec2(scale, twice);
        void main() { uint local[length_]; local[words[0] % 3] = twice; words[1] = local[words[0] % 3] + pair[words[0] % 2]; }");
    let result = assert_cured(&input);
    assert_eq!(
        result.changes,
        [HostChange::FixedConstant {
            spec_id: 2,
            bits: 3
        }]
    );
    let run = Lavapipe::open().unwrap().run_specialized(
        &result.module.to_words(),
        &[(1, 10)],
        &[vec![1; 16]],
    );
    assert_eq!(run.unwrap()[0][1], 46);
}

const TWO_TEXTURES: &str = "
    layout(binding = 0) uniform sampler2D one; layout(binding = 1) uniform sampler2D other;
    void main() { colour = texture(one, uv.xy) - 2 * texture(other, uv.xy); }";

#[test]
fn a_planted_wrong_binding_is_caught() {
    let input = compile("frag", TWO_TEXTURES);
    let result = assert_cured(&input);
    for pair in [[0, 1], [500, 501]] {
        let swapped = damage::edit(&result.module.to_words(), |module| {
            for decoration in module
                .globals
                .iter_mut()
                .filter(|it| it.op() == Op::Decorate)
            {
                if decoration.args[1] == Decoration::Binding as u32
                    && pair.contains(&decoration.args[2])
                {
                    decoration.args[2] ^= 1;
                }
            }
        });
        assert!(
            compare(&input, &result, &swapped)
                .unwrap_err()
                .to_string()
                .starts_with("word")
        );
    }
}

#[test]
fn naga_marks_indexes_itself() {
    let input = Module::from_bytes(&testkit::to_bytes(
        &compile(
            "frag",
            "
        layout(binding = 0) uniform sampler2D many[2];
        void main() { colour = texture(many[nonuniformEXT(index)], uv.xy); }",
        )
        .to_words(),
    ))
    .unwrap()
    .into_owned();
    let has_mark = |words: &[u32]| {
        Module::from_words(words)
            .unwrap()
            .annotations()
            .any(|it| it.kind() == spirv_nest::Decoration::NonUniform)
    };
    let words = assert_cured(&input).module.to_words();
    assert_eq!(
        [
            has_mark(&words),
            has_mark(&naga::for_vulkan(&words).unwrap())
        ],
        [false, true]
    );
}

#[test]
fn a_long_source_is_dropped() {
    let input = compile(
        "comp -g",
        &format!(
            "{}void main() {{ words[0] = 1; }}",
            "// Filler.\n".repeat(30_000)
        ),
    );
    assert!(naga::to_wgsl(&input.to_words()).is_err());
    assert_cured(&input);
}

fn obstacles(input: &Module<'_>, options: &LegalizeOptions) -> Vec<String> {
    match legalize(input, options) {
        Err(PassError::Obstacles(all)) => all.iter().map(ToString::to_string).collect(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn all_obstacles_are_named_at_their_lines() {
    let input = compile("vert -gVS --target-env spirv1.4", "layout(binding = 0) uniform accelerationStructureEXT scene;
        void main() {
            rayQueryEXT query; rayQueryInitializeEXT(query, scene, 0, 1, corner.xyz, 0, corner.xyz, 1);
            gl_Position = corner;
            gl_PointSize = 2;
        }");
    let found = obstacles(&input, &LegalizeOptions::default());
    assert_eq!(
        found,
        [
            "input:10: ray queries, which naga does not read from SPIR-V",
            "input:12: the built-in PointSize, which naga cannot translate; `--assume no-points` would help",
        ]
    );
}

#[test]
fn a_collision_names_both() {
    let mut options = LegalizeOptions::default();
    options.sampler_offset = 1;
    let found = obstacles(&compile("frag", TWO_TEXTURES), &options);
    assert!(
        found[0]
            .contains("the sampler `one_sampler` from binding 0 and the texture `other` collide"),
        "{found:?}"
    );
}

#[test]
fn what_has_no_exact_cure_is_refused() {
    let cases = [
        (
            "a demotion",
            "void main() { if (uv.x > 0.5) demote; colour = vec4(dFdx(uv.y)); }",
        ),
        (
            "compare-exchange",
            "layout(binding = 0) buffer B { uint n; }; void main() { colour.x = atomicCompSwap(n, 1, 2); }",
        ),
        (
            "centroid",
            "layout(location = 2) centroid in vec4 tint; void main() { colour = tint; }",
        ),
        (
            "array of buffers",
            "layout(binding = 0) uniform U { vec4 v; } all[2]; void main() { colour = all[1].v; }",
        ),
        (
            "Offset",
            "layout(binding = 0) uniform sampler2D s; void main() { colour = textureGatherOffset(s, uv.xy, ivec2(index)); }",
        ),
        (
            "in an array of images",
            "layout(binding = 0) uniform sampler2D all[2]; void main() { colour = texelFetch(all[1], ivec2(0), 0); }",
        ),
        (
            "number of layers",
            "layout(binding = 0) uniform sampler2DArray s; void main() { colour.x = vec3(textureSize(s, 0)).z; }",
        ),
        (
            "integer texture",
            "layout(binding = 0) uniform usampler2D s; void main() { colour = texture(s, uv.xy); }",
        ),
        (
            "with Bias",
            "layout(binding = 0) uniform sampler2DShadow s; void main() { colour.x = texture(s, uv, 1); }",
        ),
        (
            "ConstOffset",
            "layout(binding = 0) uniform sampler2DArray s; void main() { colour = texelFetchOffset(s, ivec3(0), 0, ivec2(1)); }",
        ),
        (
            "cubes",
            "layout(binding = 0, rgba8) uniform imageCube s; void main() { colour = imageLoad(s, ivec3(0)); }",
        ),
        (
            "takes for 0",
            "layout(binding = 0) uniform sampler2DShadow s; void main() { colour.x = textureLod(s, uv, 1); }",
        ),
        (
            "component",
            "layout(location = 2, component = 1) in float late; void main() { colour.x = late; }",
        ),
        (
            "interpolateAtCentroid",
            "void main() { colour.xyz = interpolateAtCentroid(uv); }",
        ),
    ];
    for (cause, code) in cases {
        let found = obstacles(&compile("frag", code), &with_assumptions());
        assert!(found[0].contains(cause), "{found:?}");
    }
}

#[test]
fn a_shader_that_needs_nothing_stays() {
    let input = compile("comp", "void main() { words[0] = 1; }");
    assert!(
        to_words(
            &legalize(&input, &with_assumptions())
                .unwrap()
                .module
                .to_bytes()
        ) == input.to_words()
    );
}

#[test]
fn logic_on_vectors_and_a_fetch_without_a_level() {
    let input = compile("frag", "
        layout(binding = 0) uniform sampler2D picture;
        void main() {
            bvec2 low = lessThan(uv.xy, vec2(0.5)), high = greaterThan(uv.yz, vec2(0.4));
            colour = vec4(equal(low, high), notEqual(low, high)) + texelFetch(picture, ivec2(uv * 7), 0);
        }");
    let words = damage::edit(&input.to_words(), |module| {
        for inst in module
            .functions
            .iter_mut()
            .flat_map(|it| &mut it.blocks)
            .flat_map(|it| &mut it.insts)
        {
            match inst.op() {
                Op::LogicalEqual => inst.opcode = Op::LogicalAnd as u16,
                Op::LogicalNotEqual => inst.opcode = Op::LogicalOr as u16,
                Op::ImageFetch => inst.args.truncate(2),
                _ => {}
            }
        }
    });
    assert_cured(&Module::from_words(&words).unwrap());
}
