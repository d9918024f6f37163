// Dawn's side of `server.rs`. With the argument `vulkan` it runs scenes, and with `null` it loads shaders.
// It turns on no unsafe API, so it takes what Chrome takes.
import { readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";

const { create, globals } = createRequire(`${process.cwd()}/`)("webgpu");
const { GPUBufferUsage: BUFFER, GPUTextureUsage: TEXTURE, GPUShaderStage, GPUMapMode } = globals;
const backend = process.argv[1];
// Dawn shuts down once this object is collected.
globalThis.gpu = create([`backend=${backend}`]);

// As in `mod.rs`.
const VERTICES = 8;
const POINT_VIEWPORT = 256;
// The row pitch of a copy from a texture. No texture has longer rows.
const ROW_BYTES = 256;

/** Thrown if the adapter lacks a feature or a limit. */
class Lack extends Error {}

const devices = new Map();

/** A device with these features. It has these limits above the defaults, or else the adapter's best. */
async function deviceWith(features, limits) {
  const key = JSON.stringify([features, limits]);
  if (!devices.has(key)) {
    const adapter = await gpu.requestAdapter();
    const requiredLimits = {};
    if (!limits) for (const name in adapter.limits) requiredLimits[name] = adapter.limits[name];
    for (const [name, value] of limits ?? []) {
      if (adapter.limits[name] === undefined) throw new Error(`WebGPU has no limit ${name}`);
      if (adapter.limits[name] < value) throw new Lack(name);
      requiredLimits[name] = Math.max(value, requiredLimits[name] ?? 0);
    }
    const missing = features.find((it) => !adapter.features.has(it));
    // The null backend has every feature of WebGPU.
    if (missing) throw backend == "null" ? new Error(`WebGPU has no feature ${missing}`) : new Lack(missing);
    devices.set(key, await adapter.requestDevice({ requiredFeatures: [...new Set(features)], requiredLimits }));
  }
  return devices.get(key);
}

/** Calls `work`, and throws the first error that it causes in the device. */
async function checked(device, work) {
  device.pushErrorScope("internal");
  device.pushErrorScope("validation");
  let result, errors;
  try {
    result = work();
  } finally {
    errors = [await device.popErrorScope(), await device.popErrorScope()];
  }
  const error = errors.find(Boolean);
  if (error) throw new Error(error.message);
  return result;
}

function layoutsOf(device, slots) {
  const sets = Array.from({ length: Math.max(0, ...slots.map((it) => it.set + 1)) }, () => new Map());
  for (const { set, binding, stage, entry } of slots) {
    const other = sets[set].get(binding);
    if (other && Object.keys(entry).some((kind) => !other[kind])) {
      throw new Error(`the stages disagree on group ${set}, binding ${binding}`);
    }
    const visibility = GPUShaderStage[stage.toUpperCase()] | other?.visibility;
    sets[set].set(binding, { binding, visibility, ...entry });
  }
  const bindGroupLayouts = sets.map((it) => device.createBindGroupLayout({ entries: [...it.values()] }));
  return { groups: bindGroupLayouts, layout: device.createPipelineLayout({ bindGroupLayouts }) };
}

/** One buffer with four components for each `[location, kind of number]`. */
function vertexBuffers(inputs) {
  const attributes = inputs.map(([shaderLocation, kind], at) => ({ shaderLocation, format: `${kind}32x4`, offset: 16 * at }));
  return inputs.length ? [{ arrayStride: 16 * inputs.length, attributes }] : [];
}

async function load({ sources, features, limits, entry_points }) {
  const compile = (device) => sources.map((code) => device.createShaderModule({ code }));
  const plain = await deviceWith(features, []);
  await checked(plain, () => compile(plain));
  const device = await deviceWith(features, limits);
  await checked(device, () => {
    const modules = compile(device);
    const stageOf = (it) => ({ module: modules[it.module], entryPoint: it.name });
    for (const it of entry_points) {
      const { layout } = layoutsOf(device, it.slots);
      if (it.stage == "compute") device.createComputePipeline({ layout, compute: stageOf(it) });
    }
    if (sources.length < 2) return;
    const [vertex, fragment] = ["vertex", "fragment"].map((stage) => entry_points.find((it) => it.stage == stage));
    const kinds = { f: "float", i: "sint", u: "uint" };
    const targets = [];
    for (const [location, scalar] of fragment.outputs) targets[location] = { format: `r16${kinds[scalar[0]]}` };
    device.createRenderPipeline({
      layout: layoutsOf(device, [...vertex.slots, ...fragment.slots]).layout,
      vertex: { ...stageOf(vertex), buffers: vertexBuffers(vertex.inputs.map(([at, it]) => [at, kinds[it[0]]])) },
      fragment: { ...stageOf(fragment), targets: Array.from(targets, (it) => it ?? null) },
    });
  });
}

/** The objects of one scene. */
class Run {
  constructor(device, scene, memory) {
    Object.assign(this, { device, scene, memory, commands: device.createCommandEncoder() });
    this.resources = [];
    // Each copies an output to a buffer that can be mapped, and returns where its rows belong in the memory.
    this.copies = [];
  }

  bytes({ start, end }) {
    return this.memory.subarray(4 * start, 4 * end);
  }

  buffer(size, usage) {
    this.resources.push(this.device.createBuffer({ size, usage: usage | BUFFER.COPY_DST }));
    return this.resources.at(-1);
  }

  filledBuffer(bytes, usage, isOutput) {
    const buffer = this.buffer(bytes.length, usage | BUFFER.COPY_SRC);
    this.device.queue.writeBuffer(buffer, 0, new Uint8Array(bytes));
    if (isOutput) {
      this.copies.push(() => {
        const copy = this.buffer(bytes.length, BUFFER.MAP_READ);
        this.commands.copyBufferToBuffer(buffer, 0, copy, 0, bytes.length);
        return { copy, bytes, rows: 1 };
      });
    }
    return buffer;
  }

  texture({ format, levels, painter }, view, usage) {
    const texture = this.device.createTexture({
      format,
      size: levels[0].size,
      dimension: view == "1d" || view == "3d" ? view : "2d",
      mipLevelCount: levels.length,
      sampleCount: painter ? 4 : 1,
      usage: usage | (painter ? TEXTURE.RENDER_ATTACHMENT : TEXTURE.COPY_SRC | TEXTURE.COPY_DST),
    });
    this.resources.push(texture);
    if (painter) {
      this.paint(texture, painter);
    } else if (usage != TEXTURE.RENDER_ATTACHMENT) {
      levels.forEach(({ size, texels }, mipLevel) => {
        const bytes = new Uint8Array(this.bytes(texels));
        const layout = { bytesPerRow: bytes.length / size[1] / size[2], rowsPerImage: size[1] };
        this.device.queue.writeTexture({ texture, mipLevel }, bytes, layout, size);
      });
    }
    if (usage != TEXTURE.TEXTURE_BINDING) {
      this.copies.push(() => {
        const [{ size, texels }] = levels;
        const rows = size[1] * size[2];
        const copy = this.buffer(rows * ROW_BYTES, BUFFER.MAP_READ);
        this.commands.copyTextureToBuffer({ texture }, { buffer: copy, bytesPerRow: ROW_BYTES, rowsPerImage: size[1] }, size);
        return { copy, bytes: this.bytes(texels), rows };
      });
    }
    return texture.createView({ dimension: view });
  }

  paint(texture, code) {
    const module = this.device.createShaderModule({ code });
    const pass = this.commands.beginRenderPass({ colorAttachments: [cleared(texture.createView())] });
    const fragment = { module, targets: [{ format: texture.format }] };
    pass.setPipeline(this.device.createRenderPipeline({ layout: "auto", vertex: { module }, fragment, multisample: { count: 4 } }));
    pass.draw(3);
    pass.end();
  }

  resource({ entry, elements: [{ buffer, image, sampler }] }) {
    if (buffer) {
      return { buffer: this.filledBuffer(this.bytes(buffer), BUFFER.UNIFORM | BUFFER.STORAGE, entry.buffer.type == "storage") };
    }
    if (image) {
      const usage = entry.texture ? TEXTURE.TEXTURE_BINDING : TEXTURE.STORAGE_BINDING;
      return this.texture(image, (entry.texture ?? entry.storageTexture).viewDimension, usage);
    }
    const filter = sampler.is_linear ? "linear" : "nearest";
    return this.device.createSampler({
      addressModeU: "repeat",
      addressModeV: "repeat",
      addressModeW: "repeat",
      magFilter: filter,
      minFilter: filter,
      lodMinClamp: sampler.min_lod,
      ...(entry.sampler.type == "comparison" && { compare: "less" }),
    });
  }

  submit() {
    const { device, scene } = this;
    const { groups, layout } = layoutsOf(device, scene.slots);
    const bound = groups.map((layout, set) => {
      const entries = scene.slots.filter((it) => it.set == set).map((it) => ({ binding: it.binding, resource: this.resource(it) }));
      return device.createBindGroup({ layout, entries });
    });
    const stages = {};
    for (const { stage, code, entry_point } of scene.shaders) {
      stages[stage] = { module: device.createShaderModule({ code: code.wgsl }), entryPoint: entry_point };
    }
    stages[scene.shaders[0].stage].constants = Object.fromEntries(scene.constants.map((it) => [it.spec_id, it.value]));
    const bind = (pass) => bound.forEach((group, set) => pass.setBindGroup(set, group));
    if (stages.compute) {
      const pass = this.commands.beginComputePass();
      pass.setPipeline(device.createComputePipeline({ layout, compute: stages.compute }));
      bind(pass);
      pass.dispatchWorkgroups(scene.workgroups);
      pass.end();
    } else if (scene.shaders[0].stage == "vertex") {
      this.drawPoints(layout, stages, bind);
    } else {
      this.drawTriangle(layout, stages, bind);
    }
    const outputs = this.copies.map((copy) => copy());
    device.queue.submit([this.commands.finish()]);
    return outputs;
  }

  drawPoints(layout, { vertex, fragment }, bind) {
    const { device, scene } = this;
    const size = [POINT_VIEWPORT, POINT_VIEWPORT * VERTICES];
    const target = device.createTexture({ format: "r8unorm", size, usage: TEXTURE.RENDER_ATTACHMENT });
    this.resources.push(target);
    const pipeline = device.createRenderPipeline({
      layout,
      vertex: { ...vertex, buffers: vertexBuffers(scene.attributes.map((it) => [it.index, it.number])) },
      fragment: { ...fragment, targets: [{ format: target.format, writeMask: 0 }] },
      primitive: { topology: "point-list" },
    });
    const pass = this.commands.beginRenderPass({ colorAttachments: [cleared(target.createView())] });
    pass.setPipeline(pipeline);
    bind(pass);
    if (scene.attributes.length) pass.setVertexBuffer(0, this.filledBuffer(this.bytes(scene.vertices), BUFFER.VERTEX));
    const indexes = Uint32Array.from({ length: VERTICES }, (_, index) => index);
    pass.setIndexBuffer(this.filledBuffer(new Uint8Array(indexes.buffer), BUFFER.INDEX), "uint32");
    for (const index of indexes) {
      pass.setViewport(0, index * POINT_VIEWPORT, POINT_VIEWPORT, POINT_VIEWPORT, 0, 1);
      pass.setScissorRect(0, index * POINT_VIEWPORT, POINT_VIEWPORT, POINT_VIEWPORT);
      pass.drawIndexed(1, 1, index);
    }
    pass.end();
  }

  drawTriangle(layout, { vertex, fragment }, bind) {
    const { attachments, depth } = this.scene;
    const viewOf = (image) => this.texture(image, "2d", TEXTURE.RENDER_ATTACHMENT);
    const [targets, views] = [[], []];
    const blending = this.scene.has_second_source && { blend: { color: { srcFactor: "src1" }, alpha: { srcFactor: "src1" } } };
    for (const [{ index, components }, image] of attachments) {
      targets[index] = { format: image.format, writeMask: (1 << components) - 1, ...blending };
      views[index] = cleared(viewOf(image));
    }
    const pipeline = this.device.createRenderPipeline({
      layout,
      vertex,
      fragment: { ...fragment, targets: Array.from(targets, (it) => it ?? null) },
      ...(depth && { depthStencil: { format: depth.format, depthWriteEnabled: true, depthCompare: "always" } }),
    });
    const pass = this.commands.beginRenderPass({
      colorAttachments: Array.from(views, (it) => it ?? null),
      ...(depth && { depthStencilAttachment: { view: viewOf(depth), depthClearValue: 0, depthLoadOp: "clear", depthStoreOp: "store" } }),
    });
    pass.setPipeline(pipeline);
    bind(pass);
    pass.draw(3);
    pass.end();
  }
}

function cleared(view) {
  return { view, loadOp: "clear", storeOp: "store" };
}

async function run(scene, memory) {
  const device = await deviceWith([...scene.features, "float32-filterable"]);
  if (scene.slots.some((it) => it.set >= device.limits.maxBindGroups)) throw new Lack("maxBindGroups");
  const run = new Run(device, scene, memory);
  try {
    for (const { copy, bytes, rows } of await checked(device, () => run.submit())) {
      await copy.mapAsync(GPUMapMode.READ);
      const [mapped, length] = [new Uint8Array(copy.getMappedRange()), bytes.length / rows];
      for (let row = 0; row < rows; row++) {
        bytes.set(mapped.subarray(row * ROW_BYTES, row * ROW_BYTES + length), row * length);
      }
    }
  } finally {
    for (const resource of run.resources) resource.destroy();
  }
}

function read(size) {
  const bytes = Buffer.alloc(size);
  for (let at = 0; at < size; ) at += readSync(0, bytes, at, size - at) || process.exit();
  return bytes;
}

function write(bytes) {
  for (let at = 0; at < bytes.length; ) at += writeSync(0, bytes, at);
}

for (;;) {
  const sizes = read(8);
  const [request, memory] = [JSON.parse(read(sizes.readUInt32LE(0))), read(sizes.readUInt32LE(4))];
  const reply = await (backend == "null" ? load(request) : run(request, memory)).then(
    () => "done",
    (error) => ({ [error instanceof Lack ? "lacks" : "failed"]: error.message }),
  );
  const text = Buffer.from(JSON.stringify(reply));
  sizes.writeUInt32LE(text.length, 0);
  [sizes, text, memory].forEach(write);
}
