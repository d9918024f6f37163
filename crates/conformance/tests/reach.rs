//! Shaders that use what WGSL lacks and the lowering makes up for. Each must be translated, plain and optimized, and
//! must write what the original does, in Dawn and in wgpu.

use anyhow::{Context, Result, bail, ensure};
use conformance::compilers::Compilers;
use conformance::routes::{Outcome, Route, Runners, Translation};
use conformance::stage::{self, Inputs, Scene};
use conformance::validator::{Flags, Validator};
use spirv_nest::Module;
use spirv_nest_passes::{Assumption, WgslOptions, link_to_wgsl, to_wgsl};

const BOTH: &[Route] = &[Route::Dawn, Route::Wgpu];

const EXTENSIONS: &str = "EXT_shader_explicit_arithmetic_types EXT_shader_8bit_storage EXT_shader_16bit_storage
    EXT_scalar_block_layout EXT_nonuniform_qualifier EXT_shader_image_load_formatted EXT_shared_memory_block
    EXT_samplerless_texture_functions KHR_shader_subgroup_ballot KHR_shader_subgroup_clustered
    KHR_shader_subgroup_arithmetic KHR_shader_subgroup_quad";

/// `w` holds random words, and `o` starts as zeroes.
const COMPUTE: &str = "layout(local_size_x = 16) in;
    layout(binding = 0) readonly buffer In { uint w[]; }; layout(binding = 1) buffer Out { uint o[]; };
    #define i gl_LocalInvocationIndex\n";

const FRAGMENT: &str = "layout(location = 0) in vec4 p; layout(location = 0) out vec4 o;
    #define at ivec2(gl_FragCoord.xy)\n";

/// Random words whose halves are ordinary 16-bit floats.
fn random_words(seed: u64) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Vec::from_iter((0..1024).map(|_| rng.u32(..) & 0xbfff_bfff | 0x1000_1000))
}

struct Bench {
    runners: Runners,
    validator: Validator,
}

impl Bench {
    fn new() -> Self {
        let runners = Runners::new(env!("CARGO_BIN_EXE_conformance").as_ref()).unwrap();
        Self {
            runners,
            validator: Validator::load().unwrap(),
        }
    }

    /// The shader as glslang writes it, and after `spirv-opt -O`.
    fn build(&self, stage: &str, text: &str) -> Result<[Module<'static>; 2]> {
        let enable = |it| format!("#extension GL_{it} : enable\n");
        let extensions: String = EXTENSIONS.split_whitespace().map(enable).collect();
        let interface = if stage == "frag" { FRAGMENT } else { COMPUTE };
        let source = format!("#version 460\n{extensions}{interface}{text}");
        let compilers = &self.runners.compilers;
        let plain = compilers.glslang(&source, &["-S", stage, "--target-env", "spirv1.5"])?;
        let optimized = compilers.optimize(&plain, &["--scalar-block-layout", "-O"])?;
        Ok([plain, optimized].map(|it| Module::from_bytes(&it).unwrap().into_owned()))
    }

    /// Compares the runs of a shader and its translations. `sign` shows that the intended pass has run: the
    /// WGSL or the list of changes must contain it, for the unoptimized shader on the first route.
    fn compare(&mut self, routes: &[Route], stage: &str, sign: &str, text: &str) -> Result<()> {
        let mut inputs = Inputs::default();
        if stage == "comp" {
            inputs.buffers = [
                ((0, 0), random_words(0)),
                ((0, 1), vec![0; 1024]),
                ((0, 2), random_words(2)),
            ]
            .into();
        }
        for (module, form) in self.build(stage, text)?.iter().zip(["plain", "optimized"]) {
            let scene = Scene::new(module, &inputs, &self.runners.compilers)?;
            let expected = self.runners.run_original(&scene)?;
            ensure!(expected != scene.unwritten(), "it writes nothing");
            for &route in routes {
                let translation = route.translate(module, &inputs, Assumption::ALL)?;
                let wgsl = match &translation {
                    Translation::Wgsl(wgsl) => wgsl,
                    Translation::Refused(cause) => bail!("{form}, {route}: refused: {cause}"),
                    Translation::Legalized(_) => bail!("the route is not one of `to_wgsl`"),
                };
                let shown = format!("{form}, {route}:\n{}{:?}", wgsl.source, wgsl.changes);
                ensure!(
                    (route, form) != (routes[0], "plain") || shown.contains(sign),
                    "no {sign} in {shown}"
                );
                (self
                    .validator
                    .validate(&wgsl.module.to_words(), Flags::SCALAR_LAYOUT))
                .context("the lowered module")?;
                let outcome = self.runners.run(route, &translation, &scene, &inputs);
                let Outcome::Ran(found) = outcome.context(shown.clone())? else {
                    bail!("the device lacks a feature: {shown}");
                };
                let agree: fn(u32, u32) -> bool = if stage == "comp" {
                    |a, b| a == b
                } else {
                    stage::agree
                };
                stage::compare_by(&expected, &found, agree, |it| scene.describe(it))
                    .context(shown)?;
            }
        }
        Ok(())
    }

    /// Runs each case, which consists of a stage, a text that shows that the pass has run, and the shader's
    /// source.
    fn check(&mut self, routes: &[Route], cases: &[(&str, &str, &str)]) {
        let faults = cases.iter().filter_map(|&(stage, sign, text)| {
            let error = self.compare(routes, stage, sign, text).err()?;
            Some(format!("{text}\n{error:#}"))
        });
        let faults = Vec::from_iter(faults);
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    }

    fn assert_refused(&self, route: Route, stage: &str, cause: &str, text: &str) {
        for module in self.build(stage, text).unwrap() {
            match route.translate(&module, &Inputs::default(), &[]).unwrap() {
                Translation::Refused(found) => assert!(found.contains(cause), "{found}: {text}"),
                _ => panic!("it is translated: {text}"),
            }
        }
    }
}

#[test]
fn narrow_integers_and_aliased_buffers() {
    Bench::new().check(BOTH, &[
        // Neighbouring invocations write the bytes of one word, and leave every fifth byte alone.
        ("comp", "AtomicStores", "layout(binding = 2) buffer B { uint8_t b[]; };
            void main() { for (uint k = i; k < 200; k += 16) if (k % 5 != 0) b[k] += uint8_t(w[k]); o[i] = b.length(); }"),
        // Blocks of 18 bytes, in three views.
        ("comp", "words", "struct Q { float16_t d; uint8_t q[16]; }; struct P { float16_t d; i16vec2 q[4]; };
            layout(binding = 2, scalar) readonly buffer A { Q a[]; }; layout(binding = 2, scalar) readonly buffer B { P b[]; };
            layout(binding = 2) readonly buffer C { uvec4 c[]; };
            void main() {
                o[i] = floatBitsToUint(float(a[i].d)) + (a[i + 1].q[i] >> 4); o[16 + i] = b[i].q[i & 3].y * 3 + c[i].z;
                Q whole = a[i + 2]; o[32 + i] = whole.q[w[i] & 15] + pack32(i8vec4(unpack8(b[3].q[1].x), unpack8(b[i].q[0].y)));
            }"),
        ("comp", "atomicOr", "struct Q { f16vec2 d; int8_t q[6]; }; layout(binding = 2, scalar) buffer A { Q a[]; };
            void main() {
                a[i].d = f16vec2(i, -0.5); a[i].q[i % 6] = int8_t(w[i]); a[16 + i] = a[40 + i];
                a[60 + i].d.y = float16_t(a[80 + i].q[2]);
            }"),
        // A store through one view is seen through another, and atomics work on either.
        ("comp", "array<atomic<u32>>", "layout(binding = 2) buffer A { float f[]; }; layout(binding = 2) buffer B { int n[]; };
            layout(binding = 2) buffer C { uint count; u16vec2 pairs[]; };
            void main() {
                f[32 + i] = float(i); o[i] = n[32 + i]; atomicMin(n[1], -int(i)); atomicAdd(count, i);
                pairs[64 + i] = u16vec2(i, 7); o[16 + i] = atomicCompSwap(n[65 + i], 0x70003, -1);
            }"),
        ("comp", "words", "layout(binding = 2) uniform U { u8vec4 a; int16_t b; uint8_t c[3]; }; layout(binding = 2) uniform V { uvec4 v[4]; };
            void main() { o[i] = a[i & 3] + b * c[i % 3] + v[i & 3].y; }"),
        ("comp", "WidenedWorkgroupMemory", "shared int8_t tile[16]; struct S { uint16_t a; i8vec2 b; };
            uint8_t twist(inout S s, uint8_t x) { s.a -= x; s.b = s.b.yx * int8_t(x); return ~x; }
            void main() {
                tile[i] = int8_t(w[i]); barrier();
                S s = S(uint16_t(3), i8vec2(tile[15 - i], -128)); uint8_t x = uint8_t(250);
                for (uint8_t k = uint8_t(254); k != uint8_t(2); k++) x += twist(s, x ^ k);
                switch (int(s.b.x) & 1) { case 1: s.a >>= 3; }
                o[i] = s.a + 65536 * x + s.b.y; o[16 + i] = float16BitsToUint16(float16_t(s.b.x));
            }"),
        ("comp", "var<workgroup>", "shared A { uint8_t bytes[64]; }; shared B { uint words[16]; };
            void main() { for (uint k = i; k < 64; k += 16) bytes[k] = uint8_t(w[k]); barrier(); o[i] = words[15 - i]; }"),
    ]);
}

#[test]
fn a_long_table() {
    let numbers = Vec::from_iter((0..2049).map(|it| (it * 7 % 2053).to_string())).join(", ");
    let text = format!(
        "const int table[] = {{ {numbers} }}; void main() {{ o[i] = table[w[i] % 2049] + table[2048 - i]; }}"
    );
    Bench::new().check(BOTH, &[("comp", "1025>, 2>", &text)]);
}

#[test]
fn barriers_that_only_vulkan_takes_for_uniform() {
    let mut bench = Bench::new();
    let with_tile = |text: &str| {
        format!(
            "shared uint tile[16]; void swap() {{ tile[i] = o[i] + w[i]; barrier(); o[i] = tile[15 - i]; barrier(); }} {text}"
        )
    };
    let cases = [
        ("workgroupUniformLoad", "shared uint go; void main() { if (i == 3) go = w[0]; barrier(); if (go == 0) return; swap(); }"),
        ("branches: 1 ", "uint rounds; void count() { rounds = w[1] % 3 + 2; }
            void main() { count(); for (uint k = 0; k < rounds; k++) { for (uint n = 0; n < rounds; n++) o[i]++; swap(); } }"),
        ("AddedBarriers", "layout(binding = 2) buffer B { int mode[]; };
            void main() { switch (mode[gl_WorkGroupID.x] & 1) { case 0: swap(); break; default: swap(); o[i] += 5; } mode[64 + i] = 1; }"),
        ("AddedBarriers", "layout(binding = 2) buffer B { uint n; uint8_t bytes[]; };
            void main() { for (uint k = 0; k <= n % 4; k++) { bytes[i] += uint8_t(k + 1); swap(); } }"),
        ("AddedBarriers", "shared uint left; bool is_done() { if (i == 0) left--; barrier(); bool done = left == 0; barrier(); return done; }
            void main() { if (i == 0) left = 3; do { swap(); } while (!is_done()); }"),
        ("switch 0u", "void main() { for (uint k = 0; k < 3; k++) { swap(); if (w[i + k] % 3 == 0) continue; o[i] *= 3; } }"),
        ("switch 0u", "void main() {
                uint sum = 0;
                for (uint k = 0; k < 9; k++) {
                    if (w[k] % 4 != 0) { swap(); if (k > 6) break; if (i > k) { sum++; continue; } }
                    if (i == 2) continue;
                    sum *= 3;
                }
                swap(); o[16 + i] = sum;
            }"),
    ];
    for (sign, text) in cases {
        bench.check(BOTH, &[("comp", sign, &with_tile(text))]);
    }
    let in_block = "shared S { uint go; }; void main() { if (i == 0) go = w[0]; barrier(); if (go != 0) { barrier(); o[i] = go; } }";
    bench.check(BOTH, &[("comp", "workgroupUniformLoad", in_block)]);
    // These barriers really diverge. They must be refused, since broadcasting the condition would hide that.
    for text in [
        "void main() { if (i > w[0]) return; swap(); }",
        "shared uint flags[16]; void main() { flags[i] = w[i]; barrier(); if (flags[i] > 9) swap(); }",
        "void main() { for (uint k = 0; k < w[0]; k++) { if (w[i] == k) continue; swap(); } }",
        "void main() { for (uint k = 0; k < w[0]; k++) { swap(); if (w[i] == k) continue; if (k == w[1]) break; } }",
    ] {
        bench.assert_refused(Route::Dawn, "comp", "a barrier", &with_tile(text));
    }
}

#[test]
fn images_and_attachments() {
    let mut bench = Bench::new();
    let formatless = "layout(binding = 3) writeonly uniform image2D a; layout(binding = 4) uniform uimage2D b;
        void main() { imageStore(a, ivec2(i, 1), vec4(i, 1, 2, 3) / 17); imageStore(b, ivec2(i, 2), imageLoad(b, ivec2(i, 3)) + 7); }";
    let subpass = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput colour;
        layout(input_attachment_index = 1, binding = 1) uniform usubpassInput ids;
        layout(binding = 2) uniform texture2D same_type;
        vec4 read(subpassInput from) { return subpassLoad(from); }
        void main() { o = read(colour) + vec4(subpassLoad(ids)) * p + texelFetch(same_type, at.yx, 0); }";
    bench.check(
        BOTH,
        &[
            ("comp", "texture_storage_2d<rgba8unorm, write>", formatless),
            ("frag", "FetchedAttachment", subpass),
            (
                "frag",
                "CopiedResource",
                "layout(binding = 0) uniform texture2D t; layout(binding = 2) uniform sampler s;
            layout(binding = 4) uniform samplerShadow z;
            void main() {
                o = vec4(texture(sampler2D(t, s), p.xy).x, textureLod(sampler2D(t, s), p.yx, 1.0).x,
                    texture(sampler2DShadow(t, z), p.xyz), texelFetch(t, at, 0).x);
            }",
            ),
        ],
    );
    bench.assert_refused(Route::Dawn, "frag", "subpass inputs", subpass);

    let atomics = "layout(binding = 3, r32ui) uniform uimage2D a; layout(binding = 4, r32i) uniform iimage2DArray b;
        void main() {
            imageAtomicAdd(a, ivec2(i / 4, 1), w[i]); imageAtomicXor(a, ivec2(2), w[i]); imageAtomicMax(a, ivec2(3), w[i]);
            imageAtomicMin(b, ivec3(i & 1, 2, i % 3), int(w[i])); imageAtomicOr(b, ivec3(5, 5, 1), 1 << i);
        }";
    bench.check(&[Route::Wgpu], &[("comp", "textureAtomicMin", atomics)]);
    let in_array = "layout(binding = 3, r32ui) uniform uimage2D m[2];
        void main() { imageAtomicAdd(m[1], ivec2(0), 100u); imageAtomicAdd(m[w[0] & 1], ivec2(i / 4, 1), w[i]); }";
    bench.check(
        &[Route::Wgpu],
        &[("comp", "textureAtomicAdd(m_1", in_array)],
    );
    let unbounded = "layout(binding = 3, r32ui) uniform uimage2D m[]; void main() { imageAtomicAdd(m[nonuniformEXT(i)], ivec2(0), 1u); }";
    bench.assert_refused(Route::Wgpu, "comp", "first element", unbounded);
    bench.assert_refused(Route::Dawn, "comp", "`--for wgpu` would help", atomics);
    let counter = "layout(binding = 3, r32ui) uniform uimage2D a; void main() { o[i] = imageAtomicAdd(a, ivec2(0), 1u); }";
    bench.assert_refused(Route::Wgpu, "comp", "whose result is used", counter);
}

#[test]
fn arrays_of_resources() {
    let mut bench = Bench::new();
    bench.check(BOTH, &[
        ("frag", "@binding(520)", "layout(binding = 0) uniform sampler2D t[2]; void main() { o = texture(t[0], p.xy) - texture(t[1], p.yx); }"),
        ("frag", "switch", "layout(binding = 0) uniform texture2D t[3]; layout(binding = 1) uniform sampler s[2];
            layout(binding = 2) uniform U { int k; };
            vec4 look(texture2D image, int n) { return textureLod(sampler2D(image, s[n]), p.xy, 0); }
            void main() { o = look(t[k + 1], 1 - k) + texture(sampler2D(t[k], s[k]), p.zw) + textureSize(t[2 * k], 0).x; }"),
        ("frag", "switch", "layout(binding = 0) uniform sampler2D t[3];
            void main() { o = textureLod(t[nonuniformEXT(at.x % 3)], p.xy, 1.0); }"),
        ("comp", "SplitArray", "layout(binding = 3) buffer B { uint n; uint8_t d[]; } b[3]; layout(binding = 4) uniform U { uint k; } u[2];
            layout(binding = 5, r32ui) uniform uimage2D images[2];
            void main() {
                uint k = u[w[0] & 1].k; atomicAdd(b[k + 1].n, i); b[k].d[i] = b[2].d[32 + i] + uint8_t(i);
                imageStore(images[k], ivec2(i, 0), uvec4(b[k].d.length()));
            }"),
        ("comp", "@binding(43)", "layout(binding = 3) buffer B { uint d[]; } b[]; void main() { b[2].d[i] = b[0].d[i] + w[i]; }"),
    ]);
    let unbounded = "layout(binding = 3) buffer B { uint d[]; } b[]; void main() { b[nonuniformEXT(i & 3)].d[i] += w[i]; }";
    bench.check(&[Route::Wgpu], &[("comp", "binding_array<B>", unbounded)]);
    bench.assert_refused(Route::Dawn, "comp", "unbounded", unbounded);
    let collision = "layout(binding = 3) buffer B { uint n; } b[2]; layout(binding = 23) buffer C { uint m; }; void main() { b[1].n = m; }";
    bench.assert_refused(Route::Dawn, "comp", "--array-stride", collision);
}

#[test]
fn subgroups_in_which_some_invocations_are_inactive() {
    Bench::new().check(BOTH, &[
        ("comp", "subgroupShuffle", "void main() {
                for (uint round = 0; round < 12; round++) {
                    uint x = w[16 * round + i], at = 64 * round + i;
                    if ((x >> 20) % 3 == 0) continue;
                    o[at] = subgroupClusteredAdd(x, 4) ^ subgroupClusteredMax(int(x), 2) ^ subgroupClusteredXor(x, 8);
                    o[at + 16] = subgroupInclusiveMin(x) + subgroupExclusiveOr(x & 0xf0f);
                    o[at + 32] = floatBitsToUint(subgroupInclusiveMax(float(x >> 8))) + uint(subgroupClusteredAnd(x % 4 != 0, 4));
                }
            }"),
        ("comp", "ballot_below", "void main() {
                uvec4 all = uvec4(w[0], w[1], w[2], w[3]) | 1;
                o[i] = subgroupBallotBitCount(all) + 16 * subgroupBallotFindMSB(all) + 256 * uint(subgroupBallotBitExtract(all, 7 - i % 8));
                o[16 + i] = gl_SubgroupEqMask.x + 256 * gl_SubgroupLtMask.x + 65536 * gl_SubgroupLeMask[w[0] >> 30 & 1];
                o[32 + i] = gl_SubgroupGeMask.x + 256 * gl_SubgroupGtMask.x + gl_SubgroupGeMask.y;
                if (w[i] % 3 != 0) o[48 + i] = subgroupBallotInclusiveBitCount(all) + 16 * subgroupBallotExclusiveBitCount(subgroupBallot(true));
                o[64 + i] = uint(subgroupInverseBallot(all));
            }"),
        ("comp", "quadBroadcast", "layout(constant_id = 0) const uint place = 2;
            void main() { o[i] = subgroupQuadBroadcast(w[i], place) + subgroupQuadSwapDiagonal(w[i]); }"),
    ]);
}

#[test]
fn linked_stages_compare_and_sample_one_combined_sampler() -> Result<()> {
    let compilers = Compilers::find()?;
    let build = |stage: &str, text: &str| -> Result<Module<'static>> {
        let bytes = compilers.glslang(&format!("#version 450\n{text}"), &["-S", stage])?;
        Ok(Module::from_bytes(&bytes)?.into_owned())
    };
    let vertex = build(
        "vert",
        "layout(binding = 0) uniform sampler2D t; void main() { gl_Position = textureLod(t, vec2(0.5), 1); }",
    )?;
    let fragment = build(
        "frag",
        "layout(binding = 0) uniform sampler2DShadow t; layout(location = 0) out float o; void main() { o = texture(t, vec3(0.5)); }",
    )?;
    let stages = link_to_wgsl(&[&vertex, &fragment], &WgslOptions::default())?;
    let slots = Vec::from_iter(stages.iter().map(|it| &it.entry_points[0].bindings[..]));
    assert_eq!(slots, [[(0, 250), (0, 750)], [(0, 0), (0, 500)]]);
    Ok(())
}

#[test]
fn a_texture_that_glslang_declares_twice_for_hlsl_gets_two_bindings() -> Result<()> {
    let source = "Texture2D d : register(t0); SamplerState s : register(s1); SamplerComparisonState z : register(s2);
        float4 main(float2 p : TEXCOORD) : SV_Target { return d.SampleCmp(z, p, 0.5) + d.Sample(s, p) + d.Load(0); }";
    let bytes = Compilers::find()?.glslang(source, &["-D", "-S", "frag", "-e", "main"])?;
    let wgsl = to_wgsl(&Module::from_bytes(&bytes)?, &WgslOptions::default())?;
    assert!(
        wgsl.source.contains("@binding(0) var d: texture_depth_2d;"),
        "{}",
        wgsl.source
    );
    assert_eq!(
        wgsl.entry_points[0].bindings,
        [(0, 0), (0, 1), (0, 2), (0, 250)]
    );
    Ok(())
}

#[test]
fn legalize_refuses_a_subgroup_built_in_in_a_vertex_shader() -> Result<()> {
    let source = "#version 450\n#extension GL_KHR_shader_subgroup_ballot : enable
        void main() { gl_Position = vec4(gl_SubgroupLtMask); }";
    let bytes = Compilers::find()?.glslang(source, &["-S", "vert"])?;
    let translation =
        Route::Legalize.translate(&Module::from_bytes(&bytes)?, &Inputs::default(), &[])?;
    assert!(matches!(translation, Translation::Refused(cause) if cause.contains("vertex shader")));
    Ok(())
}
