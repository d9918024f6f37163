// Makes the descriptors that `createBindGroupLayout` takes from the report of a translation.
import { SpirvNestError } from "./error.js";

/** @import { BindGroupLayout, BindGroupLayoutEntry, EntryPoint, Translation, WgslBinding } from "./index.js" */

/**
 * An entry of a layout with its set, as one entry point needs it.
 * @typedef {{ set: number, entry: BindGroupLayoutEntry }} Need
 */

/** The values of `GPUShaderStage`, which Node.js does not define. */
const VISIBILITY = new Map([["Vertex", 1], ["Fragment", 2], ["GLCompute", 4]]);

/** Far more than any device has. Unused sets get empty layouts, whose number must not follow a wild set number. */
const MAX_SETS = 256;

/**
 * The entries that one entry point of a translation needs.
 * @param {Pick<Translation<any>, "bindings" | "changes">} translation
 * @param {EntryPoint} entryPoint
 * @returns {Need[]}
 */
export function needsOf({ bindings, changes }, entryPoint) {
  const declared = new Map(bindings.map((it) => [it.id, it]));
  // The copy of a depth texture is declared with floats, but the host binds a format of depths there too.
  const depthCopies = new Set(changes.flatMap((it) => (it.kind === "copied-resource" ? `${it.set}:${it.to}` : [])));
  const [filtered, unfiltering] = [new Set(), new Set()];
  for (const { image, sampler } of entryPoint.samplings) {
    const texture = declared.get(image.id);
    // WebGPU lets a sampler filter only formats of floats.
    const hasFloats = texture?.kind === "texture" && texture.sampleType === "float";
    if (hasFloats && !depthCopies.has(`${image.set}:${image.binding}`)) filtered.add(image.id);
    else unfiltering.add(sampler.id);
  }
  const visibility = VISIBILITY.get(entryPoint.model) ?? 0;
  return entryPoint.bindings.flatMap(({ id, used }) => {
    const it = declared.get(id);
    if (!it || !used) return [];
    const count = it.count === null ? {} : { count: it.count };
    const resource = resourceOf(it, filtered.has(id), !unfiltering.has(id));
    return { set: it.set, entry: { binding: it.binding, visibility, ...resource, ...count } };
  });
}

/**
 * @param {WgslBinding} it
 * @param {boolean} isFiltered Whether it is a texture that a sampler may filter
 * @param {boolean} mayFilter Whether it is a sampler whose textures can all be filtered
 * @returns {Omit<BindGroupLayoutEntry, "binding" | "visibility">}
 */
function resourceOf(it, isFiltered, mayFilter) {
  switch (it.kind) {
    case "uniform-buffer":
      return { buffer: { type: "uniform", minBindingSize: it.minSize } };
    case "storage-buffer":
      return { buffer: { type: it.readOnly ? "read-only-storage" : "storage", minBindingSize: it.minSize } };
    case "sampler":
      return { sampler: { type: it.comparison ? "comparison" : mayFilter ? "filtering" : "non-filtering" } };
    case "texture": {
      // `unfilterable-float` takes every format of floats or depths.
      const sampleType = it.sampleType === "float" && !isFiltered ? "unfilterable-float" : it.sampleType;
      return { texture: { sampleType, viewDimension: viewDimension(it), multisampled: it.multisampled } };
    }
    case "storage-texture": {
      const access = !it.writable ? "read-only" : it.readable ? "read-write" : "write-only";
      const atomic = it.atomic ? { atomic: true } : {};
      return { storageTexture: { access, ...atomic, format: it.texelFormat, viewDimension: viewDimension(it) } };
    }
  }
}

/** @param {{ dimension: "1d" | "2d" | "3d" | "cube", arrayed: boolean }} texture */
function viewDimension({ dimension, arrayed }) {
  return !arrayed ? dimension : dimension === "cube" ? "cube-array" : "2d-array";
}

/**
 * Gives `owner` the property `bindGroupLayouts`, with the layouts that serve all `needs`. If there are none, reading
 * the property throws the reason, and the rest of `owner` is still of use.
 * @template {object} Owner
 * @param {Owner} owner
 * @param {Need[] | SpirvNestError} needs
 */
export function withLayouts(owner, needs) {
  const layouts = needs instanceof SpirvNestError ? needs : layoutsOf(needs);
  const property = Array.isArray(layouts)
    ? { value: layouts, enumerable: true, writable: true }
    : { get() { throw layouts; } };
  return Object.defineProperty(owner, "bindGroupLayouts", { ...property, configurable: true });
}

/**
 * @param {Need[]} needs
 * @returns {BindGroupLayout[] | SpirvNestError}
 */
function layoutsOf(needs) {
  /** @type {Map<number, BindGroupLayoutEntry>[]} */
  const sets = [];
  for (const { set, entry } of needs) {
    if (set >= MAX_SETS) return new SpirvNestError("unfit", [{ message: `no device has a bind group ${set}` }]);
    while (sets.length <= set) sets.push(new Map());
    const known = sets[set].get(entry.binding);
    const both = known ? merged(known, entry) : structuredClone(entry);
    if (!both) {
      const message = `the entry points need different resources at set ${set}, binding ${entry.binding}; use the layouts of each`;
      return new SpirvNestError("unfit", [{ message }]);
    }
    sets[set].set(entry.binding, both);
  }
  return sets.map((it) => ({ entries: [...it.values()].sort((one, other) => one.binding - other.binding) }));
}

/**
 * The entry that serves the users of two, if there is one.
 * @param {BindGroupLayoutEntry} one
 * @param {BindGroupLayoutEntry} other
 */
function merged(one, other) {
  const [first, second] = [strengthened(one, other), strengthened(other, one)];
  return JSON.stringify(first) === JSON.stringify(second) ? first : undefined;
}

/**
 * A copy of `entry` that also meets the demands of `other`, where the two differ only in degree.
 * @param {BindGroupLayoutEntry} entry
 * @param {BindGroupLayoutEntry} other
 */
function strengthened(entry, other) {
  const copy = structuredClone(entry);
  const { buffer, texture, sampler } = copy;
  copy.visibility |= other.visibility;
  if (buffer) buffer.minBindingSize = Math.max(buffer.minBindingSize, other.buffer?.minBindingSize ?? 0);
  if (texture?.sampleType === "unfilterable-float" && other.texture?.sampleType === "float") texture.sampleType = "float";
  if (sampler?.type === "filtering" && other.sampler?.type === "non-filtering") sampler.type = "non-filtering";
  return copy;
}
