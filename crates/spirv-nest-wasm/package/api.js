// The public functions, which `index.d.ts` documents. They work once `init` has loaded the WebAssembly.
import { CHECK_OPTIONS, LINT_OPTIONS, WGSL_OPTIONS, bytesOf, encode, list } from "./arguments.js";
import * as wasm from "./bindings.js";
import { SpirvNestError } from "./error.js";
import { call } from "./instance.js";
import { needsOf, withLayouts } from "./layouts.js";

/** @import * as api from "./index.js" */

export { SpirvNestError };
export { init } from "./instance.js";

/** @type {typeof api.toWgsl} */
export const toWgsl = (spirv, options) => {
  const { result, warnings } = call(wasm.to_wgsl, bytesOf(spirv), encode(options, WGSL_OPTIONS));
  return /** @type {any} */ (Object.assign(translation(result), { warnings }));
};

/** @type {typeof api.linkToWgsl} */
export const linkToWgsl = (stages, options) => {
  const modules = list(stages, "the stages").map((it, index) => bytesOf(it, `stage ${index}`));
  const lengths = Uint32Array.from(modules, (it) => it.length);
  const bytes = new Uint8Array(modules.reduce((sum, it) => sum + it.length, 0));
  modules.reduce((offset, it) => (bytes.set(it, offset), offset + it.length), 0);
  const { result, warnings } = call(wasm.link_to_wgsl, bytes, lengths, encode(options, WGSL_OPTIONS));

  /** @type {api.Stage<any>[]} */
  const linked = result.map(translation);
  /** @type {Record<string, number>} */
  const limits = {};
  for (const [name, value] of linked.flatMap((it) => Object.entries(it.limits))) {
    limits[name] = Math.max(value, limits[name] ?? 0);
  }
  const features = [...new Set(linked.flatMap((it) => it.features))].sort();
  const immediateSize = linked.reduce((most, it) => Math.max(most, it.immediateSize), 0);
  const pipeline = { stages: linked, features, limits, immediateSize, warnings };
  return /** @type {any} */ (withLayouts(pipeline, linked.flatMap(needsOfAll)));
};

/** @type {typeof api.reflect} */
export const reflect = (spirv, options) => {
  const { result, warnings } = call(wasm.reflect, bytesOf(spirv), encode(options, WGSL_OPTIONS));
  const { Ok: report, Err: refusal } = result.translation;
  const needs = report ? needsOfAll(report) : new SpirvNestError(refusal.kind, refusal.causes);
  return withLayouts({ ...result.reflection, warnings }, needs);
};

/** @type {typeof api.check} */
export const check = (spirv, options) => call(wasm.check, bytesOf(spirv), encode(options, CHECK_OPTIONS));

/** @type {typeof api.lint} */
export const lint = (spirv, options) => call(wasm.lint, bytesOf(spirv), encode(options, LINT_OPTIONS));

/**
 * Adds layouts to the report of a translation, and to each of its entry points.
 * @param {api.Stage<any>} report
 */
function translation(report) {
  for (const entryPoint of report.entryPoints) withLayouts(entryPoint, needsOf(report, entryPoint));
  return withLayouts(report, needsOfAll(report));
}

/** @param {api.Stage<any>} report */
function needsOfAll(report) {
  return report.entryPoints.flatMap((it) => needsOf(report, it));
}
