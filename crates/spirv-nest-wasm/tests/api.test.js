import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { afterEach, test } from "node:test";
import { runInNewContext } from "node:vm";
import { SpirvNestError, check, linkToWgsl, lint, reflect, toWgsl } from "spirv-nest";
import { fixture, glsl, oneModule } from "./shaders.js";

const textured = fixture("wgpu/textured");
const expected = toWgsl(textured);

// Whatever a test has thrown at the package, it must still work.
afterEach(() => assert.deepEqual(toWgsl(textured), expected));

function refusal(work) {
  try {
    work();
  } catch (error) {
    assert.ok(error instanceof SpirvNestError, error.stack);
    return error;
  }
  assert.fail("nothing was thrown");
}

function runInNode(code, ...flags) {
  return execFileSync(process.execPath, [...flags, "--input-type=module", "--eval", code], { encoding: "utf8" }).trim();
}

test("a translation has its text, its changes and its layouts", () => {
  assert.match(expected.source, /@group\(0\) @binding\(500\) var albedo_sampler: sampler;/);
  assert.deepEqual(expected.changes.map(({ kind, from, to }) => [kind, from, to]), [["split-sampler", 0, 500]]);
  const entries = [
    { binding: 0, visibility: 2, texture: { sampleType: "float", viewDimension: "2d", multisampled: false } },
    { binding: 1, visibility: 2, buffer: { type: "uniform", minBindingSize: 16 } },
    { binding: 500, visibility: 2, sampler: { type: "filtering" } },
  ];
  assert.deepEqual(expected.bindGroupLayouts, [{ entries }]);
  assert.deepEqual(expected.entryPoints[0].bindGroupLayouts, [{ entries }]);
  assert.deepEqual(structuredClone(expected), expected);
});

test("every form of a module gives the same result", () => {
  const padded = new Uint8Array(textured.length + 8);
  const copy = () => Uint8Array.from(textured);
  const shared = new SharedArrayBuffer(textured.length);
  new Uint8Array(shared).set(textured);
  const words = new Uint32Array(textured.length / 4 + 2);
  words.set(new Uint32Array(copy().buffer), 1);
  const forms = [copy(), copy().buffer, shared, words.subarray(1, -1), Buffer.from(textured).swap32()];
  forms.push(runInNewContext("Uint8Array.from(bytes).buffer", { bytes: textured }));
  for (const offset of [1, 2, 3]) {
    padded.set(textured, offset);
    forms.push(padded.slice().subarray(offset, offset + textured.length));
  }
  for (const form of forms) {
    assert.deepEqual(toWgsl(form), expected);
    assert.deepEqual(reflect(form), reflect(textured));
    assert.equal(linkToWgsl([form]).stages[0].source, expected.source);
    assert.deepEqual([check(form), lint(form)], [[], []]);
  }
  const { source, warnings } = toWgsl(Buffer.concat([textured, Buffer.alloc(8)]));
  assert.equal(source, expected.source);
  assert.match(warnings.join(), /2 zero words of padding/);
});

test("each option has its effect", () => {
  const entries = (...args) => toWgsl(...args).bindGroupLayouts.map((it) => it.entries.map((it) => it.binding));
  assert.deepEqual(entries(textured, { samplerOffset: 7, target: undefined }), [[0, 1, 7]]);
  const pushing = fixture("wgpu/projected");
  assert.deepEqual(entries(pushing), [[999]]);
  assert.deepEqual(entries(pushing, { pushConstants: { set: 2, binding: 3 } }), [[], [], [3]]);
  assert.equal(toWgsl(pushing, { target: "wgpu" }).immediateSize, 64);
  const { entryPoints } = toWgsl(fixture("wgsl/two-entry-points"), { entryPoint: "other" });
  assert.deepEqual(entryPoints.map((it) => it.name), ["other"]);
  assert.equal(toWgsl(fixture("wgsl/precise-kahan"), { assume: ["imprecise"] }).changes[0].assumption, "imprecise");
});

test("arrays are split, and images get their formats", () => {
  const shader = glsl("comp", `
    layout(binding = 1) uniform writeonly image2D images[2];
    void main() { imageStore(images[0], ivec2(0), vec4(1)); imageStore(images[1], ivec2(0), vec4(1)); }`);
  const options = { arrayStride: 3, imageFormats: [{ set: 0, binding: 1, format: "bgra8unorm" }] };
  const { bindings, bindGroupLayouts, features } = toWgsl(shader, options);
  assert.deepEqual(bindings.map((it) => [it.binding, it.element]), [[1, 0], [4, 1]]);
  assert.deepEqual(bindGroupLayouts[0].entries.map((it) => it.storageTexture.format), ["bgra8unorm", "bgra8unorm"]);
  assert.deepEqual(features, ["bgra8unorm-storage"]);
});

test("constants are set by name or by SpecId", () => {
  const shader = glsl("comp", `
    layout(constant_id = 3) const uint SIZE = 1; layout(constant_id = 4) const float SCALE = 1;
    layout(binding = 0) buffer B { float v[SIZE]; };
    void main() { v[0] = SCALE; }`);
  for (const constants of [{ SIZE: 8 }, { 3: 8n }, new Map([[3, "0x8"]])]) {
    const { bindings, overrides } = toWgsl(shader, { constants });
    assert.deepEqual([bindings[0].minSize, overrides.map((it) => it.name)], [32, ["SCALE"]]);
    assert.equal(reflect(shader, { constants }).entryPoints[0].bindings[0].size, 32);
  }
  assert.match(toWgsl(shader, { constants: { SCALE: -0 } }).source, /minus_zero/);
  assert.match(toWgsl(shader, { constants: { 9: 1 } }).warnings[0], /SpecId 9/);
  assert.match(refusal(() => toWgsl(shader, { constants: { SIZ: 1 } })).message, /named "SIZ"/);
  assert.match(refusal(() => toWgsl(shader, { constants: { SIZE: 1.5 } })).message, /it is an integer/);
  assert.match(refusal(() => toWgsl(shader, { constants: { SIZE: 1, 3: 2 } })).message, /set twice/);
});

test("a name that has different SpecIds in linked stages sets only its own constants", () => {
  const constants = (a, b) => `layout(constant_id = ${a}) const float A = 1; layout(constant_id = ${b}) const float B = 2;`;
  const vertex = glsl("vert", `${constants(0, 1)} void main() { gl_Position = vec4(A + B); }`);
  const fragment = glsl("frag", `${constants(1, 0)} layout(location = 0) out vec4 o; void main() { o = vec4(A + B); }`);
  const { stages } = linkToWgsl([vertex, fragment], { constants: { A: 5 } });
  assert.deepEqual(stages.map((it) => it.overrides.map((it) => it.name)), [["B"], ["B"]]);
});

test("linked stages agree, and share their layouts", () => {
  const { stages } = linkToWgsl([fixture("wgsl/link"), fixture("wgsl/link-flat")]);
  assert.equal(stages[0].entryPoints[0].outputs.find((it) => it.location === 1).interpolation, "flat");

  const shared = "layout(binding = 0) uniform sampler2D t; layout(set = 4, binding = 0) uniform U";
  const vertex = glsl("vert", `${shared} { vec4 a; vec4 b; }; void main() { gl_Position = b + texelFetch(t, ivec2(0), 0); }`);
  const fragment = glsl("frag", `${shared} { vec4 a; }; layout(location = 0) out vec4 o; void main() { o = texture(t, a.xy); }`);
  const pipeline = linkToWgsl([vertex, fragment]);
  const [texture, sampler, buffer] = pipeline.bindGroupLayouts.flatMap((it) => it.entries);
  assert.equal(pipeline.stages[0].bindGroupLayouts[0].entries[0].texture.sampleType, "unfilterable-float");
  assert.deepEqual([texture.visibility, texture.texture.sampleType, sampler.binding], [3, "float", 500]);
  assert.deepEqual([buffer.visibility, buffer.buffer.minBindingSize, pipeline.limits], [3, 32, { maxBindGroups: 5 }]);
});

test("entry points that disagree on a binding have only layouts of their own", () => {
  const vertex = glsl("vert", "layout(binding = 0) uniform U { vec4 a; }; void main() { gl_Position = a; }");
  const compute = glsl("comp", "layout(binding = 0) buffer B { uint n; }; void main() { n = 1; }");
  const both = toWgsl(oneModule(vertex, compute));
  assert.deepEqual(both.entryPoints.map((it) => it.bindGroupLayouts[0].entries[0].buffer.type), ["uniform", "storage"]);
  assert.match(refusal(() => both.bindGroupLayouts).message, /different resources at set 0, binding 0/);
});

test("a reflection has the interface of the input, and the layouts of its translation", () => {
  const shader = reflect(textured);
  const [image, material] = shader.entryPoints[0].bindings;
  assert.deepEqual([image.descriptorType, material.members[0].name], ["combined-image-sampler", "tint"]);
  assert.deepEqual(shader.bindGroupLayouts, expected.bindGroupLayouts);
  assert.equal(reflect(fixture("wgsl/precise-kahan")).bindGroupLayouts[0].entries[0].buffer.type, "storage");

  const geometry = reflect(glsl("geom", "layout(points) in; layout(points, max_vertices = 1) out; void main() {}"));
  assert.equal(JSON.parse(JSON.stringify(geometry)).entryPoints[0].model, "Geometry");
  assert.match(refusal(() => geometry.bindGroupLayouts).message, /the stage Geometry/);
});

test("check and lint give findings", () => {
  const [barrier] = lint(fixture("divergent/early-return"));
  assert.deepEqual([barrier.rule, barrier.severity, barrier.source.line], ["divergent-barrier", "warning", 10]);
  assert.ok(barrier.causes.some((it) => it.offset === barrier.sharedCause));
  const byGroup = glsl("comp", "layout(binding = 0) buffer B { uint n; }; void main() { if (n == 0) barrier(); }");
  assert.deepEqual([lint(byGroup).length, lint(byGroup, { target: "webgpu" }).length], [0, 1]);

  const irreducible = fixture("cases/irreducible-two-entries");
  assert.equal(check(irreducible)[0].severity, "error");
  assert.deepEqual(lint(irreducible), check(irreducible).filter((it) => it.severity === "error"));
  const fallthrough = fixture("divergent/uniform-fallthrough");
  assert.deepEqual([check(fallthrough).length, check(fallthrough, { profile: "naga" }).length > 0], [0, true]);
});

test("a refusal has every cause, of every stage", () => {
  const vertex = glsl("vert", `layout(location = 0) in float f; layout(binding = 0) uniform samplerBuffer b;
    void main() { gl_PointSize = f;
      gl_Position = texelFetch(b, 0); }`, "-g");
  const error = refusal(() => toWgsl(vertex));
  assert.deepEqual([error.name, error.kind], ["SpirvNestError", "untranslatable"]);
  assert.ok(error.causes.length >= 2 && error.causes.every((it) => error.message.includes(it.message)));
  assert.equal(error.causes.find((it) => it.assumption === "no-points").source.line, 3);
  assert.match(error.message, /assume: \["no-points"\]/);

  const fragment = glsl("frag", "layout(location = 0) out float o; void main() { precise float x = gl_FragCoord.x * 3; o = x; }");
  const { causes } = refusal(() => linkToWgsl([vertex, fragment]));
  assert.deepEqual(causes.filter((it) => it.assumption).map((it) => [it.stage, it.assumption]), [[0, "no-points"], [1, "imprecise"]]);
  const conflict = refusal(() => linkToWgsl([textured, textured]));
  assert.deepEqual([conflict.kind, conflict.causes[0].stage], ["unfit", 1]);
});

test("what is no module is refused with its cause", () => {
  for (const work of [toWgsl, reflect, check, lint, (it) => linkToWgsl([textured, it])]) {
    for (const [bytes, cause] of [["", /empty/], ["<!doctype html>\n", /this is text/], [textured.subarray(0, -2), /cut short/]]) {
      const error = refusal(() => work(Buffer.from(bytes)));
      assert.equal(error.kind, "invalid");
      assert.match(error.message, cause);
    }
  }
  assert.match(refusal(() => toWgsl(textured.subarray(0, 28))).message, /incomplete/);
});

test("a bad argument is a TypeError that names it", () => {
  for (const [work, message] of [
    [() => toWgsl("shader.spv"), /the module must be a Uint8Array.* but is of the type String/],
    [() => toWgsl(Promise.resolve(textured)), /of the type Promise/],
    [() => check(), /but is undefined/],
    [() => linkToWgsl(textured), /the stages must be an array/],
    [() => linkToWgsl([textured, null]), /stage 1 must be/],
    [() => toWgsl(textured, "wgpu"), /the options must be an object/],
    [() => toWgsl(textured, { entry: "main" }), /cannot have the key "entry", only .*entryPoint/],
    [() => toWgsl(textured, { toString: 1 }), /cannot have the key "toString"/],
    [() => lint(textured, { profile: "naga" }), /cannot have the key "profile"/],
    [() => toWgsl(textured, { target: "metal" }), /no target "metal", only webgpu, wgpu/],
    [() => lint(textured, { target: "wgpu" }), /no target "wgpu"/],
    [() => check(textured, { profile: "tint" }), /no profile "tint"/],
    [() => toWgsl(textured, { assume: "no-points" }), /assume must be an array/],
    [() => reflect(textured, { assume: ["all"] }), /no assumption "all", only no-points/],
    [() => toWgsl(textured, { samplerOffset: -1 }), /samplerOffset must be an integer from 0/],
    [() => toWgsl(textured, { samplerOffset: 2 ** 32 }), /samplerOffset must be an integer from 0/],
    [() => toWgsl(textured, { pushConstants: { set: 1 } }), /the binding of pushConstants/],
    [() => toWgsl(textured, { imageFormats: [{ set: 0, binding: 0, format: "Rgba8" }] }), /no format "Rgba8", only .*rgba8unorm/],
    [() => toWgsl(textured, { constants: { N: [] } }), /the constant N must be/],
    [() => toWgsl(textured, { constants: { N: "many" } }), /not true, false or a number/],
  ]) {
    assert.throws(work, { name: "TypeError", message });
  }
});

test("a wild set number makes no list of that length", () => {
  const wild = toWgsl(fixture("wgpu/projected"), { pushConstants: { set: 2 ** 32 - 2, binding: 0 } });
  assert.match(refusal(() => wild.bindGroupLayouts).message, /no device has a bind group/);
});

test("the package works again after a trap", () => {
  writeFileSync("textured.spv", textured);
  // With 64 MiB of memory, the first input cannot be copied in, and the second traps when its bytes are swapped.
  const printed = runInNode(`
    import { readFileSync } from "node:fs";
    import { toWgsl } from "spirv-nest";
    const shader = readFileSync("textured.spv");
    for (const size of [80, 40, 40]) {
      const huge = Buffer.alloc(size << 20);
      huge.set(Buffer.from(shader).swap32());
      try { toWgsl(huge); } catch (error) { console.log(error.kind, toWgsl(shader).source.length); }
    }`, "--wasm-max-mem-pages=1024");
  assert.deepEqual(printed.split("\n"), Array(3).fill(`internal ${expected.source.length}`));
});

test("the manual entry waits for init, which can be tried again", () => {
  const printed = runInNode(`
    import { readFile } from "node:fs/promises";
    import { check, init } from "spirv-nest/manual";
    const attempt = () => { try { check(new Uint8Array()); } catch (error) { console.log(error.message.split(":")[0]); } };
    attempt();
    await init("file:///missing.wasm").catch((error) => console.log(error.message.split(": ")[0]));
    await init(readFile(new URL(import.meta.resolve("spirv-nest/spirv_nest.wasm"))));
    attempt();`);
  assert.deepEqual(printed.split("\n"), [
    "spirv-nest is not loaded yet",
    "spirv-nest cannot load its WebAssembly from file:///missing.wasm",
    "the input is not a valid SPIR-V module",
  ]);
});
