// Loads the WebAssembly, calls it, and replaces its instance when that is no longer fit for use.
import load, { __wbg_reset_state as replaceInstance } from "./bindings.js";
import { SpirvNestError } from "./error.js";

/** @import { WasmSource } from "./index.js" */

/** An instance never gives memory back, so it is replaced after an input of more than this many bytes. */
const LARGE_INPUT = 1 << 20;

let isLoaded = false;

/** @param {WasmSource | Promise<WasmSource>} [source] */
export async function init(source = new URL("./spirv_nest.wasm", import.meta.url)) {
  if (isLoaded) return;
  try {
    await load({ module_or_path: readIfFile(source) });
  } catch (cause) {
    const place = source instanceof URL || typeof source === "string" ? ` from ${source}` : "";
    const advice = 'to load it from elsewhere, import "spirv-nest/manual" and call `init(url)`';
    throw new Error(`spirv-nest cannot load its WebAssembly${place}: ${cause}; ${advice}`, { cause });
  }
  isLoaded = true;
}

/**
 * The `fetch` of Node.js reads no files. Unlike an import, `getBuiltinModule` is no concern of a bundler.
 * @param {WasmSource | Promise<WasmSource>} source
 */
function readIfFile(source) {
  const files = /** @type {any} */ (globalThis).process?.getBuiltinModule?.("node:fs");
  const isFile = (source instanceof URL || typeof source === "string") && `${source}`.startsWith("file:");
  return files && isFile ? files.readFileSync(new URL(source)) : source;
}

/**
 * Runs a function of the WebAssembly, and gives its result or throws its refusal.
 * @template {unknown[]} Rest
 * @param {(bytes: Uint8Array, ...rest: Rest) => string} exported
 * @param {Uint8Array} bytes
 * @param {Rest} rest
 */
export function call(exported, bytes, ...rest) {
  if (!isLoaded) throw new Error("spirv-nest is not loaded yet: wait for `init()` first");
  let json;
  try {
    json = exported(bytes, ...rest);
  } catch (cause) {
    // A trap leaves the stack and the heap in an unknown state.
    replaceInstance();
    const message = `it ran out of memory, or has a bug that the spirv-nest program would describe (${cause})`;
    throw new SpirvNestError("internal", [{ message }], { cause });
  }
  if (bytes.length > LARGE_INPUT) replaceInstance();
  const { Ok: result, Err: refusal } = inCamelCase(JSON.parse(json));
  if (refusal?.kind === "usage") throw new TypeError(refusal.causes[0].message);
  if (refusal) throw new SpirvNestError(refusal.kind, refusal.causes);
  return result;
}

/** @type {Map<string, string>} */
const camelKeys = new Map();

/**
 * A record of the `spirv-nest` program, with keys in the style of JavaScript. No key comes from a module, and the
 * depth of a record is fixed.
 * @param {any} value
 * @returns {any}
 */
function inCamelCase(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(inCamelCase);
  /** @type {Record<string, unknown>} */
  const record = {};
  for (const key of Object.keys(value)) {
    let camel = camelKeys.get(key);
    if (!camel) camelKeys.set(key, (camel = key.replace(/_(.)/g, (_, letter) => letter.toUpperCase())));
    record[camel] = inCamelCase(value[key]);
  }
  return record;
}
