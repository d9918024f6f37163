//! `uninitialized-read` and fingerprints on what compilers make of small shaders.

use conformance::compilers::Compilers;
use conformance::validator::Validator;
use spirv_nest::analysis::Target;
use spirv_nest::{Finding, Module, Rule};

const COMPUTE: &str = "#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint w[8]; float f[4]; vec4 result; };
layout(push_constant) uniform Push { int pushed; };
layout(constant_id = 0) const int MODE = 0;
struct Pair { uint first; vec2 second; };
uint global;
void set(out uint place) { place = w[0]; }
void maybe(out uint place) { if (w[0] > 1) place = w[1]; }
bool find(out uint place) { if (w[0] > 1) { place = w[1]; return true; } return false; }
void bump(inout uint place) { place += w[0]; }
void ignore(uint value) { w[7] = 1; }
void prepare() { global = w[0]; }
void publish() { w[7] = global; }
";

fn findings(bytes: &[u8]) -> Vec<Finding> {
    spirv_nest::lint(&Module::from_bytes(bytes).unwrap(), Target::Vulkan).into_findings()
}

/// The plain and the optimized build of a `main` with this body.
fn builds(compilers: &Compilers, body: &str) -> [Vec<u8>; 2] {
    let source = format!("{COMPUTE}void main() {{ {body} }}");
    let plain = compilers.glslang(&source, &["-S", "comp", "-g"]).unwrap();
    let optimized = compilers.optimize_fully(&plain).unwrap();
    [plain, optimized]
}

#[test]
fn each_kind_of_read_is_found_named_and_fixed() {
    let (compilers, validator) = (Compilers::find().unwrap(), Validator::load().unwrap());
    for (name, body) in [
        (
            "`x`",
            "uint x; for (uint i = 0; i < w[0]; i++) x += i; w[7] = x;",
        ),
        (
            "`x`",
            "uint x; if (w[0] > 1) x = w[1]; if (w[0] > 0) w[7] = x;",
        ),
        (
            "`x`",
            "uint x; if (w[0] > 1) x = w[1]; w[0] = w[2]; if (w[0] > 1) w[7] = x;",
        ),
        (
            "`x`",
            "uint x; for (uint i = 0; i < w[0]; i++) x = w[i]; w[7] = x;",
        ),
        (
            "`x`",
            "uint x; switch (w[0]) { case 0: x = w[1]; break; case 1: x = w[2]; } w[7] = x;",
        ),
        ("`x`", "uint x; if (MODE == 1) x = w[0]; w[7] = x;"),
        (
            "`x`",
            "uint x; if (pushed == 0) x = w[0]; else if (pushed == 1) w[6] = 1; w[7] = x;",
        ),
        ("`x`", "uint x; if (w[0] > 1) x = w[1]; w[7] = w[x];"),
        (
            "`x`",
            "uint x, y = 1, z = 1; for (uint i = 0; i < w[0]; i++) { w[7] = z; z = y; y = x; }",
        ),
        (
            "`x`",
            "uint x; if ((w[0] & 2) != 0) x = w[1]; if ((w[0] & 6) != 0) w[7] = x;",
        ),
        (
            "`x`",
            "uint x; switch (min(int(w[0]), 1)) { case 0: x = w[1]; break; case 1: x = w[2]; } w[7] = x;",
        ),
        (
            "`x`",
            "uint x, y = 1; for (uint i = 0; ; i++) { if (w[i] > 3) { w[7] = y; break; } y = x; }",
        ),
        (
            "`x`",
            "uint x; if (w[0] > 1) x = w[1]; atomicAdd(w[0], 1); if (w[0] > 1) w[7] = x;",
        ),
        (
            "`x`",
            "uint x, i; for (i = 0; i < 4; i++) if (f[i] > 1) { x = w[i]; break; } w[7] = x;",
        ),
        // No loop hides the code after it.
        (
            "`x`",
            "uint x; for (uint i = 0; i < 8; i = max(i * 2, 1)) w[i]++; w[7] += x;",
        ),
        (
            "`x`",
            "uint x, a = 0, b = 0, c = 0; while (c == 0) { w[a]++; c = b; b = a; a = 1; } w[7] += x;",
        ),
        ("`x`", "uint x; bump(x); w[7] = x;"),
        ("`v.w`", "vec4 v; v.xyz = vec3(f[0]); result = v;"),
        (
            "`p.second.y`",
            "Pair p; p.first = 1; p.second.x = f[0]; Pair q = p; f[1] = q.second.y;",
        ),
        (
            "`a[0]`",
            "uint a[4]; for (uint i = 0; i < w[0]; i++) a[i] += i; w[7] = a[w[1]];",
        ),
        ("`global`", "if (w[1] > 0) prepare(); publish();"),
        (
            "the parameter `place` of `maybe`",
            "uint x = 0; maybe(x); w[7] = x;",
        ),
    ] {
        let [plain, optimized] = builds(&compilers, body);
        let found = findings(&plain);
        assert!(
            found
                .first()
                .is_some_and(|it| it.message().starts_with(name)),
            "{body}: {found:?}"
        );
        for bytes in [plain, optimized] {
            let module = Module::from_bytes(&bytes).unwrap();
            assert!(
                findings(&bytes)
                    .iter()
                    .any(|it| it.rule() == Rule::UninitializedRead),
                "{body}"
            );
            let fixed = spirv_nest_passes::zero_uninitialized(&module)
                .unwrap()
                .module;
            validator.strictest_flags(&fixed.to_words()).unwrap();
            assert_eq!(findings(&fixed.to_bytes()), [], "{body}");
        }
    }
}

#[test]
fn everyday_patterns_are_quiet() {
    let compilers = Compilers::find().unwrap();
    for body in [
        // The read is under the condition of the assignment, or under one that implies it.
        "uint x; if (w[0] > 1) x = w[1]; w[6] = 1; if (w[0] > 1) w[7] = x;",
        "uint x; if (f[0] > 1) x = w[1]; barrier(); if (f[0] > 2 && w[2] > 0) w[7] = x;",
        "uint x; if (w[0] < w[1]) x = w[2]; if (w[1] <= w[0]) return; w[7] = x;",
        "uint x; bool valid = w[0] > 1; if (valid) x = w[1]; if (valid && x > 2) w[7] = 1;",
        "uint x; bool valid = w[0] > 1; if (valid) x = w[1]; w[7] = valid ? x : 0;",
        "uint x; if (w[0] >> 2 >= 1) x = w[1]; if (w[0] == 5) w[7] = x;",
        "uint x; if ((w[0] & 6) != 0) x = w[1]; if ((w[0] >> 2 & 1) == 1) w[7] = x;",
        "uint x; if (w[0] != 0) x = w[1]; if ((w[0] & 2) != 0) w[7] = x;",
        "uint x, low = w[0] & 7; if (low != 0) x = w[1]; if ((low & 2) != 0) w[7] = x;",
        "uint x; if ((w[0] & 6) != 0) x = w[1]; if (bitfieldExtract(w[0], 1, 1) != 0) w[7] = x;",
        "uint x, m = min(w[0], 3); if (f[m] > 0) x = w[1]; if (m < 3 && f[m] > 0) w[7] = x;",
        "uint x, i = 0; bool c = w[0] > 0; if (c) x = w[1]; for (;; i += w[i]) { if (c && w[i] > 1) { w[7] = x; break; } if (i > 9) break; }",
        // Flags.
        "uint x, bits = 0; if (w[0] > 1) { bits |= 1; x = w[1]; } if (w[2] > 1) bits |= 2; if ((bits & 1) != 0) w[7] = x;",
        "uint x; if (find(x)) w[7] = x;",
        "uint x; int best = -1; for (int i = 0; i < w[0]; i++) if (w[i] > 3) { best = i; x = w[i]; } if (best >= 0) w[7] = x;",
        "uint x; bool done = false; while (!done) if (atomicAdd(w[0], 1) > 3) { x = w[1]; done = true; } w[7] = x;",
        // Loops.
        "uint a[4]; for (uint i = 0; i < w[0]; i++) a[i] = i; w[7] = a[0] + a[w[1]];",
        "uint a[100]; for (uint i = 0; i < 100; i++) a[i] = i; w[7] = a[99];",
        "uint x; for (uint i = 0; i < 4; i++) x = w[i]; w[7] = x;",
        "uint x; for (uint i = 0; i < w[0]; i++) { if (i > 0) w[i] = x; x = w[i + 1]; }",
        "vec2 v; for (int i = 0; i < 2; i++) if (i == 0) v.x = f[i]; else v.y = f[i]; result = v.xyxy;",
        "uint x; for (int i = -1; i <= 1; i++) for (int j = -1; j <= 1; j++) if (i == 0 && j == 0) x = w[0]; w[7] = x;",
        "uint x; for (uint i = 0; ; i++) if (w[i] > 3) { x = w[i + 1]; break; } w[7] = x;",
        "uint x; for (int i = -1; i <= 1; i++) for (int j = -1; j <= 1; j++) x = ivec2(i, j) == ivec2(0) ? w[0] : x; w[7] = x;",
        // Searches whose counter says whether they found something.
        "uint x, i; for (i = 0; i < w[0]; i++) if (f[i] > 1) { x = w[i]; break; } if (i < w[0]) w[7] = x;",
        "uint x, i; for (i = 0; i < 4; i++) if (f[i] > 1) { x = w[i]; break; } if (i == 4) x = 0; w[7] = x;",
        "uint x; for (uint i = 0; i < 4; i++) if (f[i] > 1 || i == 3) { x = w[i]; break; } w[7] = x;",
        // Cases that cover all values, or all that a host sets.
        "uint x; switch (w[0] & 1) { case 0: x = w[1]; break; case 1: x = w[2]; } w[7] = x;",
        "uint x; switch (min(w[0], 1)) { case 0: x = w[1]; break; case 1: x = w[2]; } w[7] = x;",
        "uint x; switch (clamp(int(w[0]), -1, 0)) { case 0: x = w[1]; break; case -1: x = w[2]; } w[7] = x;",
        "uint x; for (uint i = 0; i < max(w[0], 1); i++) x = w[i]; w[7] = x;",
        "uint x; if (MODE == 1) x = w[1]; if (MODE == 2) x = w[2]; w[7] = x;",
        "uint x; switch (pushed) { case 0: x = w[1]; break; case 1: x = w[2]; } w[7] = x;",
        // Copies, and components that do not matter.
        "uint x, y = x; ignore(y);",
        "vec4 v; v.xy = vec2(f[0]); v *= 2; v.zw = v.xy; result = v;",
        "Pair p; p.first = w[0]; Pair q = p; w[7] = q.first;",
        // Other ways to set a variable.
        "uint x; set(x); prepare(); publish(); w[6] = x;",
        "float whole; int exponent; f[1] = modf(f[0], whole) + frexp(f[0], exponent); f[2] = whole + exponent;",
        "uint x; if (subgroupElect()) x = atomicAdd(w[0], 1); w[7] = subgroupBroadcastFirst(x);",
    ] {
        for bytes in builds(&compilers, body) {
            assert_eq!(findings(&bytes), [], "{body}");
        }
    }
}

#[test]
fn counted_loops_in_nested_calls_stay_within_the_budget() {
    let nest = |body| {
        format!(
            "for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) for (int k = 0; k < 8; k++) if (i + j + k == 30) {body}"
        )
    };
    let source = format!(
        "{COMPUTE}void inner() {{ {} }} void main() {{ uint x; if (w[0] > 1) x = 1; {} if (w[0] > 1) w[7] = x; }}",
        nest("w[1]++;"),
        nest("w[2]++; else inner();"),
    );
    let bytes = Compilers::find().unwrap().glslang(&source, &["-S", "comp"]);
    assert_eq!(findings(&bytes.unwrap()), []);
}

#[test]
fn a_fingerprint_survives_a_rebuild_and_hides_nothing_new() {
    let compilers = Compilers::find().unwrap();
    let build = |before: &str, body: &str, flags: &[&str]| {
        let source = format!("{COMPUTE}{before}\nvoid main() {{\n{body}\n}}");
        let bytes = compilers
            .glslang(&source, &[&["-S", "comp"], flags].concat())
            .unwrap();
        Vec::from_iter(findings(&bytes).iter().map(|it| it.fingerprint().unwrap()))
    };
    let body =
        "uint x; uint lane = gl_LocalInvocationID.x; if (lane > 3) { barrier(); x = 1; } w[7] = x;";
    let original = build("", body, &["-g"]);
    assert_eq!(original.len(), 2);
    for flags in [&[][..], &["-g0"], &["-gVS"]] {
        assert_eq!(build("", body, flags), original, "{flags:?}");
    }
    let edited = format!(
        "float y = half_of(f[0]);\n\nif (y > 1) f[1] = y;\n{}",
        body.replace("lane", "id")
    );
    assert_eq!(
        build("float half_of(float x) { return x / 2; }", &edited, &["-g"]),
        original
    );

    for (old, new) in [
        ("barrier();", "barrier(); barrier();"),
        ("lane > 3", "lane > 4"),
        ("gl_LocalInvocationID", "gl_GlobalInvocationID"),
        ("w[7] = x;", "w[7] = x; w[6] = x;"),
    ] {
        let changed = build("", &body.replace(old, new), &["-g"]);
        assert!(changed.iter().any(|it| !original.contains(it)), "{new}");
    }
}
