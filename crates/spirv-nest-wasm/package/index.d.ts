/**
 * Translates a vertex, fragment or compute shader to WGSL that computes the same.
 *
 * The y axis of clip space points down in Vulkan and up in WebGPU, and the host must flip it.
 *
 * @throws {SpirvNestError} With every cause, if there is no such text.
 * @throws {TypeError} If an argument has the wrong type, or an option is unknown.
 */
export function toWgsl<T extends Target = "webgpu">(spirv: Spirv, options?: WgslOptions<T>): Translation<T>;

/**
 * Translates the stages of one pipeline, and makes their interfaces and bindings agree, as WebGPU demands.
 *
 * @throws {SpirvNestError} With the causes of all stages, or if two stages conflict.
 */
export function linkToWgsl<T extends Target = "webgpu">(stages: readonly Spirv[], options?: WgslOptions<T>): Pipeline<T>;

/**
 * Describes the interface of a module of any stage, after `options.constants` are fixed. The other options only
 * affect {@link Reflection.bindGroupLayouts}.
 *
 * @throws {SpirvNestError} If the module is malformed, or a constant does not fit.
 */
export function reflect(spirv: Spirv, options?: WgslOptions): Reflection;

/**
 * Finds every fault in the control flow of a module. This is not a full validator.
 *
 * @throws {SpirvNestError} If the input is not SPIR-V.
 */
export function check(spirv: Spirv, options?: CheckOptions): Finding[];

/**
 * Finds hazards that pass every validator, such as a barrier that only some invocations reach. For a module in
 * which {@link check} finds errors, it gives those.
 *
 * @throws {SpirvNestError} If the input is not SPIR-V, or has code that cannot be searched.
 */
export function lint(spirv: Spirv, options?: LintOptions): Finding[];

/**
 * Loads the WebAssembly, by default from beside the package's scripts. Only `spirv-nest/manual` needs this call.
 * Once it has succeeded, later calls do nothing.
 */
export function init(source?: WasmSource | Promise<WasmSource>): Promise<void>;

/** A SPIR-V binary, in either byte order and at any offset of its buffer. A Node.js `Buffer` is a `Uint8Array`. */
export type Spirv = Uint8Array | Uint32Array | ArrayBufferLike;

/** The URL of `spirv_nest.wasm`, the response to it, its bytes, or the compiled `WebAssembly.Module`. */
export type WasmSource = string | URL | Response | ArrayBuffer | Uint8Array | object;

// Options

/** Standard WGSL, or WGSL with the extensions of native wgpu. */
export type Target = "webgpu" | "wgpu";

/** A promise of the host that makes one more translation exact. */
export type Assumption =
  /** No points are drawn. */
  | "no-points"
  /** Every draw starts at vertex 0 and instance 0. */
  | "zero-base"
  /** Nothing relies on the exact rounding of floats. */
  | "imprecise"
  /** Each subpass is a render pass of its own, and each input attachment is bound as a texture. */
  | "separate-passes";

/** A place in the pipeline layout. WebGPU calls a set a group. */
export interface Slot {
  set: number;
  binding: number;
}

/** A string is read as GLSL would read it, such as `"0x10"`. */
export type ConstantValue = boolean | number | bigint | string;

export interface WgslOptions<T extends Target = Target> {
  /** The default is `"webgpu"`. */
  target?: T | undefined;
  /** Translates only the entry points with this name. */
  entryPoint?: string | undefined;
  /** The specialization constants to fix, by `SpecId` or by name. */
  constants?: Readonly<Record<string | number, ConstantValue>> | ReadonlyMap<string | number, ConstantValue> | undefined;
  assume?: readonly Assumption[] | undefined;
  /** A sampler that is split off, or shares a binding, moves to its binding plus this. The default is 500. */
  samplerOffset?: number | undefined;
  /** Where the uniform buffer goes that push constants become. The default is set 0, binding 999, and immediates for wgpu. */
  pushConstants?: Slot | undefined;
  /** Element `i` of an array of resources that is split moves to the array's binding plus `i` times this. The default is 20. */
  arrayStride?: number | undefined;
  /** The formats of the storage images that declare none. */
  imageFormats?: readonly (Slot & { format: TexelFormat })[] | undefined;
}

export interface CheckOptions {
  /** Also reports what this consumer would miscompile or refuse. */
  profile?: "regions" | "naga" | "mlir" | undefined;
}

export interface LintOptions {
  /** Whose rules of uniformity apply. The default is `"vulkan"`. */
  target?: "vulkan" | "webgpu" | undefined;
}

// Errors and findings

/**
 * - `invalid`: the input is not SPIR-V, or is malformed.
 * - `unfit`: the options do not fit the module, or linked stages do not fit each other.
 * - `untranslatable`: the shader uses what the target lacks.
 * - `internal`: the WebAssembly ran out of memory, or has a bug.
 */
export type ErrorKind = "invalid" | "unfit" | "untranslatable" | "internal";

/** Why a shader was refused. Its message has a line for each cause. The package stays usable. */
export class SpirvNestError extends Error {
  private constructor();
  readonly name: "SpirvNestError";
  readonly kind: ErrorKind;
  readonly causes: Cause[];
}

export interface Cause {
  /** The wording may change. */
  message: string;
  /** The index of the module among the stages of {@link linkToWgsl}. */
  stage: number | null;
  /** The place in the module, in words. */
  offset: number | null;
  source: SourceLine | null;
  /** The assumption that would remove this cause. */
  assumption: Assumption | null;
}

/** A place in the source of a shader that has debug information. */
export interface SourceLine {
  file: string;
  line: number;
}

export interface Finding {
  /** The stable name of the rule, such as `divergent-barrier`. */
  rule: string;
  severity: "error" | "warning";
  message: string;
  help: string;
  /** The id of the function. */
  function: number | null;
  /** The labels of the blocks involved. */
  blocks: number[];
  /** The place in the module, in words. */
  offset: number;
  source: SourceLine | null;
  /** For a finding of {@link lint}, the steps that lead to it. */
  causes: { message: string; offset: number; source: SourceLine | null }[];
  /** For a finding of {@link lint}, what identifies it in later builds of the shader. */
  fingerprint: string | null;
  /** The offset of the cause whose fix removes all findings of this rule that share it. */
  sharedCause: number | null;
}

// Translations

/** What a device and a pipeline layout need. */
export interface Requirements<T extends Target = "webgpu"> {
  /**
   * The argument of `createBindGroupLayout` for each group, from 0 to the last that is used.
   *
   * Reading it throws a {@link SpirvNestError} if entry points need different resources at one binding. Each entry
   * point then still has layouts of its own.
   */
  bindGroupLayouts: BindGroupLayout[];
  /** The `requiredFeatures` of `requestDevice`. */
  features: (T extends "webgpu" ? Feature : string)[];
  /** The `requiredLimits` of `requestDevice`: each limit that must be above its default. */
  limits: Record<string, number>;
  /** The bytes of immediates that the pipeline layout needs. It is 0 for the target `webgpu`. */
  immediateSize: number;
}

/** A translated module. Its entry points, constants and types describe the text, not the input. */
export interface Stage<T extends Target = "webgpu"> extends Requirements<T> {
  /** The WGSL text: the `code` of `createShaderModule`. */
  source: string;
  entryPoints: (EntryPoint & { bindGroupLayouts: BindGroupLayout[] })[];
  /** The resources of the text. Those that nothing uses are gone. */
  bindings: WgslBinding[];
  /** Every difference from the input that the host must know of. */
  changes: Change[];
  /** The specialization constants that a pipeline can still set, by `specId`. */
  overrides: Override[];
  specConstants: SpecConstant[];
  types: Type[];
}

export interface Translation<T extends Target = "webgpu"> extends Stage<T> {
  /** What was irregular in the input or the options, and did no harm. */
  warnings: string[];
}

export interface Pipeline<T extends Target = "webgpu"> extends Requirements<T> {
  /** In the order in which they were given. */
  stages: Stage<T>[];
  warnings: string[];
}

/** A later release may add kinds. */
export type Change = { message: string } & (
  | { kind: "split-sampler" | "moved-sampler" | "copied-resource"; set: number; from: number; to: number }
  | { kind: "fixed-constant"; specId: number; bits: string }
  | { kind: "assumed"; assumption: Assumption }
  | { kind: "dropped-printf" | "widened-workgroup-memory" }
  | { kind: "moved-push-constants" | "promoted-texture" | "atomic-stores"; set: number; binding: number }
  | { kind: "split-array"; set: number; binding: number; stride: number }
  | { kind: "fetched-attachment"; set: number; binding: number; index: number }
  | { kind: "added-barriers"; branches: number }
  | { kind: "renamed-entry-point"; from: string; to: string }
);

export interface Override {
  /** Its key in the `constants` of a pipeline stage. */
  specId: number;
  name: string;
  type: "bool" | "i32" | "u32" | "f32" | "f16";
  default: Scalar | null;
}

/** A resource as the text declares it. */
export type WgslBinding = Omit<Binding, "count" | "sampleType"> & {
  /** Its binding in the input. */
  originalBinding: number;
  /** Its index in the input's array, if that has been split. */
  element: number | null;
  /** The length of its array; 0 if that is unbounded, and null if it is no array. */
  count: number | null;
} & (
    | { kind: "uniform-buffer"; minSize: number }
    | { kind: "storage-buffer"; minSize: number; readOnly: boolean }
    | { kind: "sampler"; comparison: boolean }
    | ({ kind: "texture"; multisampled: boolean; sampleType: "float" | "sint" | "uint" | "depth" } & TextureShape)
    | ({ kind: "storage-texture"; texelFormat: TexelFormat; sampleType: Image["sampleType"] } & TextureShape)
  );

export interface TextureShape {
  dimension: "1d" | "2d" | "3d" | "cube";
  arrayed: boolean;
}

// WebGPU's descriptors. They fit those of `@webgpu/types`, which the package therefore does not need.

export interface BindGroupLayout {
  entries: BindGroupLayoutEntry[];
}

/** It has exactly one of `buffer`, `sampler`, `texture` and `storageTexture`. */
export interface BindGroupLayoutEntry {
  binding: number;
  /** The `GPUShaderStage` bits of the entry points that use it. */
  visibility: number;
  buffer?: { type: "uniform" | "storage" | "read-only-storage"; minBindingSize: number };
  sampler?: { type: "filtering" | "non-filtering" | "comparison" };
  texture?: {
    sampleType: "float" | "unfilterable-float" | "depth" | "sint" | "uint";
    viewDimension: ViewDimension;
    multisampled: boolean;
  };
  storageTexture?: {
    access: "write-only" | "read-only" | "read-write";
    format: TexelFormat;
    viewDimension: ViewDimension;
    /** For the target `wgpu`, whether it needs the access mode `Atomic` in place of `access`. */
    atomic?: boolean;
  };
  /** For the target `wgpu`, the length of a binding array. If it is 0, the host chooses it. */
  count?: number;
}

export type ViewDimension = "1d" | "2d" | "2d-array" | "3d" | "cube" | "cube-array";

export type TexelFormat =
  | `${"r" | "rg" | "rgba"}${"8" | "16"}${"unorm" | "snorm" | "uint" | "sint"}`
  | `${"r" | "rg" | "rgba"}${"16float" | "32float" | "32uint" | "32sint"}`
  | "bgra8unorm"
  | "rg11b10ufloat"
  | "rgb10a2unorm"
  | "rgb10a2uint";

export type Feature = KnownFeature & (
  | "bgra8unorm-storage"
  | "clip-distances"
  | "dual-source-blending"
  | "primitive-index"
  | "shader-f16"
  | "subgroups"
  | "texture-formats-tier1"
  | "texture-formats-tier2"
);

/** What the program's own types of WebGPU let `requestDevice` take, if it has such types. They may lack a new feature. */
type KnownFeature = typeof globalThis extends {
  GPUAdapter: { prototype: { requestDevice(descriptor?: infer Descriptor): unknown } };
}
  ? NonNullable<Descriptor> extends { requiredFeatures?: Iterable<infer Name> | undefined } ? Name : string
  : string;

// Reflection. A number is null if it is unknown, and a name if the module lacks it. An `id` is a SPIR-V id.

export interface Reflection {
  /** The interface as the input declares it, in Vulkan's terms. */
  entryPoints: EntryPoint[];
  specConstants: SpecConstant[];
  /** The types that the interface refers to, by their index. */
  types: Type[];
  /**
   * The argument of `createBindGroupLayout` for each group, as {@link toWgsl} gives it with the same options and
   * every assumption. If WebGPU cannot run the shader, reading it throws the {@link SpirvNestError} that says why.
   */
  bindGroupLayouts: BindGroupLayout[];
  warnings: string[];
}

export interface EntryPoint {
  name: string;
  /** SPIR-V's execution model. */
  model: "Vertex" | "Fragment" | "GLCompute" | (string & {});
  workgroupSize: [number | null, number | null, number | null] | null;
  /** The bytes of workgroup memory. */
  sharedMemory: number | null;
  /** Every binding of the module, each marked as used or not. */
  bindings: Binding[];
  /** Which images it samples with which samplers. */
  samplings: { image: SampledPlace; sampler: SampledPlace; comparison: boolean }[];
  pushConstants: PushConstants | null;
  shaderRecord: Block | null;
  inputs: Varying[];
  outputs: Varying[];
  /** The resources that no descriptor set can hold. */
  unbound: { id: number; name: string | null; used: boolean }[];
}

export interface SampledPlace {
  id: number;
  set: number | null;
  binding: number | null;
}

/** A buffer has the keys of a {@link Block} too, and an image those of an {@link Image}. */
export interface Binding extends Slot, Partial<Block>, Partial<Image> {
  id: number;
  name: string | null;
  descriptorType: DescriptorType;
  /** The number of descriptors; 0 for a runtime array. */
  count: number | null;
  array: boolean;
  /** Whether the code refers to it. The next five say what the code may do with it. */
  used: boolean;
  read: boolean;
  written: boolean;
  atomic: boolean;
  sampled: boolean;
  compared: boolean;
  /** What its declaration allows. */
  readable: boolean;
  writable: boolean;
  /** Where the runtime array of a buffer starts. */
  runtimeOffset?: number | null;
  runtimeStride?: number | null;
  /** In a translation, the fewest bytes that may be bound to a buffer. */
  minSize?: number | null;
  inputAttachmentIndex?: number;
  /** The id of the counter of an HLSL append or consume buffer. */
  counter?: number;
}

export type DescriptorType =
  | "sampler"
  | "combined-image-sampler"
  | `${"sampled" | "storage" | "sample-weight" | "block-match"}-image`
  | `${"uniform" | "storage"}-${"buffer" | "texel-buffer"}`
  | "input-attachment"
  | "acceleration-structure"
  | "tensor";

export interface Typed {
  /** The name of the type, for people. */
  type: string;
  /** Its position in `types`. */
  typeIndex: number;
}

export interface Block extends Typed {
  /** The bytes up to the end of the last member of a fixed size. */
  size: number | null;
  members: Member[];
}

export interface Member extends Typed {
  name: string | null;
  offset: number | null;
  size: number | null;
  /** For an array; 0 for a runtime array. */
  length?: number | null;
  arrayStride?: number | null;
  matrixStride?: number;
  rowMajor?: boolean;
}

export interface Image {
  dimension: "1d" | "2d" | "3d" | "cube" | "rect" | "buffer" | "subpassdata" | (string & {});
  arrayed: boolean;
  multisampled: boolean;
  depth: boolean;
  /** SPIR-V's name of the format, such as `Rgba8` or `Unknown`. */
  format: string;
  sampleType: "float" | "sint" | "uint";
}

export interface PushConstants extends Block {
  id: number;
  name: string | null;
  offset: number;
  used: boolean;
  /** The bytes that the code can read. */
  usedRange: { offset: number; size: number } | null;
}

/** An input or an output. */
export interface Varying extends Typed {
  id: number | null;
  /** Its index in a block of inputs or outputs. */
  member: number | null;
  name: string | null;
  semantic: string | null;
  /** SPIR-V's name of the built-in, such as `Position`. */
  builtIn: string | null;
  location: number | null;
  locationCount: number | null;
  component: number;
  blendIndex: number;
  interpolation: "smooth" | "no-perspective" | "flat" | "per-vertex";
  samplePoint: "center" | "centroid" | "sample";
  /** Whether there is one for each vertex or primitive, and then how many. */
  arrayed: boolean;
  length: number | null;
  patch: boolean;
  perPrimitive: boolean;
  invariant: boolean;
  used: boolean;
}

/** A value that JSON cannot hold exactly, such as `inf` or a huge integer, is a string. */
export type Scalar = boolean | number | string;

export interface SpecConstant extends Typed {
  specId: number;
  id: number;
  name: string | null;
  size: number | null;
  default: Scalar | null;
  value: Scalar | null;
  /** The sizes that are computed from it. An `entryPoint` is a position in `entryPoints`. */
  dependents: (
    | { kind: "array-length"; typeIndex: number }
    | { kind: "descriptor-count" | "buffer-size"; set: number; binding: number }
    | { kind: "push-constant-size" | "shared-memory"; entryPoint: number }
    | { kind: "workgroup-size"; entryPoint: number; axis: number }
  )[];
}

/** An `element` is a position in `types`. */
export type Type = { id: number | null; name: string | null; size: number | null } & (
  | { kind: "bool" | "sampler" | "acceleration-structure" | "other" }
  | { kind: "int"; width: number; signed: boolean }
  | { kind: "float"; width: number; encoding: number | null }
  | { kind: "vector" | "matrix"; element: number; length: number }
  | { kind: "array"; element: number; length: number | null; arrayStride: number | null }
  | { kind: "pointer"; element: number | null; storageClass: string; arrayStride: number | null }
  | { kind: "struct"; members: Member[] }
  | ({ kind: "image" | "sampled-image" } & Image)
);
