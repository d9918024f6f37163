// A user's program, which must compile against the types of WebGPU without a cast.
import { SpirvNestError, check, init, linkToWgsl, lint, reflect, toWgsl } from "spirv-nest";
import * as manual from "spirv-nest/manual";

declare const adapter: GPUAdapter;
const spirv = await (await fetch("blur.spv")).arrayBuffer();

const shader = toWgsl(new Uint32Array(spirv), { assume: ["no-points"], constants: { RADIUS: 4, 7: true } });
const device = await adapter.requestDevice({ requiredFeatures: shader.features, requiredLimits: shader.limits });
device.createShaderModule({ code: shader.source });
for (const { bindGroupLayouts } of [shader, ...shader.entryPoints, reflect(spirv), linkToWgsl([spirv])]) {
  device.createPipelineLayout({ bindGroupLayouts: bindGroupLayouts.map((it) => device.createBindGroupLayout(it)) });
}
shader.changes.map((it) => (it.kind === "split-sampler" ? it.to - it.from : it.message));
shader.bindings.map((it) => it.kind === "storage-texture" && (it.texelFormat satisfies GPUTextureFormat));
[...check(spirv, { profile: "naga" }), ...lint(new Uint8Array(spirv))].map((it) => it.source?.line);
((error: unknown) => error instanceof SpirvNestError && error.causes.map((it) => it.assumption))(null);
await Promise.all([init(), manual.init(fetch("a.wasm")), manual.init(new WebAssembly.Module(spirv))]);

// @ts-expect-error
toWgsl("blur.spv");
// @ts-expect-error
toWgsl(spirv, { assume: ["anything"] });
// @ts-expect-error
toWgsl(spirv, { entry: "main" });
// @ts-expect-error Only wgpu has some of these features.
adapter.requestDevice({ requiredFeatures: toWgsl(spirv, { target: "wgpu" }).features });
