// Dawn runs translations on lavapipe, with the layouts that come with them.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";
import { linkToWgsl, reflect, toWgsl } from "spirv-nest";
import { REPOSITORY, fixture, glsl } from "./shaders.js";

const { create, globals } = createRequire(`${REPOSITORY}/target/tint/`)("webgpu");
const { GPUBufferUsage: BUFFER, GPUTextureUsage: TEXTURE, GPUMapMode } = globals;
// Dawn shuts down once this object is collected, and keeps the process alive until then.
globalThis.gpu = create(["backend=vulkan"]);
after(() => delete globalThis.gpu);

/** Runs `work` on a device that meets the requirements of a translation, and fails on any error of that device. */
async function withDevice({ features, limits, bindGroupLayouts }, work) {
  const device = await (await gpu.requestAdapter()).requestDevice({ requiredFeatures: features, requiredLimits: limits });
  device.pushErrorScope("validation");
  const groups = bindGroupLayouts.map((it) => device.createBindGroupLayout(it));
  const result = await work(device, device.createPipelineLayout({ bindGroupLayouts: groups }), groups);
  assert.equal((await device.popErrorScope())?.message, undefined);
  device.destroy();
  return result;
}

function bufferWith(device, data, usage) {
  const buffer = device.createBuffer({ size: data.byteLength, usage: usage | BUFFER.COPY_DST });
  device.queue.writeBuffer(buffer, 0, data);
  return buffer;
}

/** Submits the commands, of which `copy` fills a buffer, and gives that buffer's bytes. */
async function readBack(device, encoder, size, copy) {
  const buffer = device.createBuffer({ size, usage: BUFFER.MAP_READ | BUFFER.COPY_DST });
  copy(buffer);
  device.queue.submit([encoder.finish()]);
  await buffer.mapAsync(GPUMapMode.READ);
  return buffer.getMappedRange().slice(0);
}

test("a compute shader counts its loops", async () => {
  const shader = toWgsl(fixture("shaders/counters"));
  const bytes = await withDevice(shader, (device, layout, [group]) => {
    const words = bufferWith(device, Uint32Array.of(5, 0, 0, 0, 0, 0), BUFFER.STORAGE | BUFFER.COPY_SRC);
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(device.createComputePipeline({ layout, compute: { module: device.createShaderModule({ code: shader.source }) } }));
    pass.setBindGroup(0, device.createBindGroup({ layout: group, entries: [{ binding: 0, resource: { buffer: words } }] }));
    pass.dispatchWorkgroups(1);
    pass.end();
    return readBack(device, encoder, 24, (it) => encoder.copyBufferToBuffer(words, 0, it, 0, 24));
  });
  assert.deepEqual([...new Uint32Array(bytes)], [5, 5, 5, 25, 5, 5]);
});

test("linked stages draw with a split sampler and push constants", async () => {
  const pipeline = linkToWgsl([fixture("wgpu/projected"), fixture("wgpu/textured")]);
  const bytes = await withDevice(pipeline, (device, layout, [group]) => {
    const texture = (usage) => device.createTexture({ size: [1, 1], format: "rgba8unorm", usage });
    const albedo = texture(TEXTURE.TEXTURE_BINDING | TEXTURE.COPY_DST);
    const target = texture(TEXTURE.RENDER_ATTACHMENT | TEXTURE.COPY_SRC);
    device.queue.writeTexture({ texture: albedo }, Uint8Array.of(200, 100, 50, 255), {}, [1, 1]);
    const uniform = (...values) => ({ buffer: bufferWith(device, Float32Array.from(values), BUFFER.UNIFORM) });
    const entries = [
      { binding: 0, resource: albedo.createView() },
      { binding: 1, resource: uniform(0.5, 1, 0, 1) },
      { binding: 500, resource: device.createSampler({ magFilter: "linear" }) },
      { binding: 999, resource: uniform(1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1) },
    ];
    const [vertex, fragment] = pipeline.stages.map((it) => ({ module: device.createShaderModule({ code: it.source }) }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view: target.createView(), loadOp: "clear", storeOp: "store" }] });
    pass.setPipeline(device.createRenderPipeline({ layout, vertex, fragment: { ...fragment, targets: [{ format: "rgba8unorm" }] } }));
    pass.setBindGroup(0, device.createBindGroup({ layout: group, entries }));
    pass.draw(3);
    pass.end();
    return readBack(device, encoder, 4, (buffer) => encoder.copyTextureToBuffer({ texture: target }, { buffer }, [1, 1]));
  });
  assert.deepEqual([...new Uint8Array(bytes)], [100, 100, 0, 255]);
});

test("the layouts of a reflection fit every kind of resource", async () => {
  const spirv = glsl("comp", `
    #extension GL_EXT_samplerless_texture_functions : require
    layout(binding = 0) uniform sampler2DArray layers;
    layout(binding = 1) uniform samplerCubeArray cubes;
    layout(binding = 2) uniform sampler2DShadow shadow;
    layout(binding = 3) uniform usampler2D numbers;
    layout(binding = 4) uniform texture2DMS samples;
    layout(binding = 5) uniform texture3D volume;
    layout(set = 2, binding = 0, rgba8) uniform writeonly image2DArray written;
    layout(set = 2, binding = 1, r32i) uniform iimage1D both;
    layout(set = 2, binding = 2, rgba16f) uniform readonly image3D read;
    layout(set = 2, binding = 3) readonly buffer B { vec3 at[]; };
    void main() {
      vec4 sum = textureLod(layers, at[0], 0) + textureLod(cubes, at[1].xyzx, 0) + textureLod(shadow, at[2], 0);
      sum += textureGather(numbers, at[3].xy) + texelFetch(samples, ivec2(0), 1) + texelFetch(volume, ivec3(0), 0);
      imageStore(written, ivec3(0), sum + imageLoad(read, ivec3(0)));
      imageStore(both, 0, imageLoad(both, 1));
    }`);
  const shader = { ...toWgsl(spirv), bindGroupLayouts: reflect(spirv).bindGroupLayouts };
  assert.deepEqual(shader.bindGroupLayouts.map((it) => it.entries.length), [10, 0, 4]);
  await withDevice(shader, (device, layout) => {
    device.createComputePipeline({ layout, compute: { module: device.createShaderModule({ code: shader.source }) } });
  });
});

test("a depth texture that is both compared and sampled can be bound twice", async () => {
  const shader = toWgsl(glsl("comp", `
    layout(binding = 0) uniform texture2D depths;
    layout(binding = 1) uniform sampler both;
    layout(binding = 2) buffer B { vec3 at; };
    void main() { at = textureLod(sampler2D(depths, both), at.xy, 0).xyz * textureLod(sampler2DShadow(depths, both), at, 0); }`));
  assert.ok(shader.changes.some((it) => it.kind === "copied-resource"));
  await withDevice(shader, (device, layout, [group]) => {
    device.createComputePipeline({ layout, compute: { module: device.createShaderModule({ code: shader.source }) } });
    const view = device.createTexture({ size: [1, 1], format: "depth32float", usage: TEXTURE.TEXTURE_BINDING }).createView();
    const resourceFor = ({ texture, sampler }) =>
      texture ? view
        : sampler ? device.createSampler(sampler.type === "comparison" ? { compare: "less" } : {})
        : { buffer: bufferWith(device, new Float32Array(4), BUFFER.STORAGE) };
    const entries = shader.bindGroupLayouts[0].entries.map((it) => ({ binding: it.binding, resource: resourceFor(it) }));
    device.createBindGroup({ layout: group, entries });
  });
});
