// Checks the arguments of the public functions, and gives them the form that the WebAssembly takes.

/**
 * Checks the value of an option, and gives each of its settings as a key and a value.
 * @typedef {(value: unknown, name: string) => [string, string][]} Encoder
 */

/** @type {Encoder} */
const oneString = (value, name) => [["", string(value, name)]];

/** @type {Encoder} */
const oneNumber = (value, name) => [["", number(value, name)]];

/** @type {Record<string, Encoder>} */
export const WGSL_OPTIONS = {
  target: oneString,
  entryPoint: oneString,
  samplerOffset: oneNumber,
  assume: (value, name) => list(value, name).map((it) => ["", string(it, `each item of ${name}`)]),
  pushConstants: (value, name) => [[slot(fields(value, name, ["set", "binding"]), name), ""]],
  arrayStride: oneNumber,
  imageFormats: (value, name) => list(value, name).map((item) => {
    const given = fields(item, `each item of ${name}`, ["set", "binding", "format"]);
    return [slot(given, `each item of ${name}`), string(given.format, `the format of each item of ${name}`)];
  }),
  constants(value, name) {
    const entries = tagOf(value) === "Map" ? [.../** @type {Map<unknown, unknown>} */ (value)] : Object.entries(fields(value, name));
    return entries.map(([key, setting]) => [`${key}`, constant(setting, `the constant ${key}`)]);
  },
};

export const CHECK_OPTIONS = { profile: oneString };

export const LINT_OPTIONS = { target: oneString };

/**
 * The name, key and value of each setting in `options`, in one flat list.
 * @param {unknown} options
 * @param {Record<string, Encoder>} known
 */
export function encode(options = {}, known) {
  return Object.entries(fields(options, "the options", Object.keys(known)))
    .filter(([, value]) => value !== undefined)
    .flatMap(([name, value]) => known[name](value, name).flatMap((setting) => [name, ...setting]));
}

/**
 * The bytes of a module, without a copy.
 * @param {unknown} spirv
 */
export function bytesOf(spirv, name = "the module") {
  if (ArrayBuffer.isView(spirv)) return new Uint8Array(spirv.buffer, spirv.byteOffset, spirv.byteLength);
  if (tagOf(spirv).endsWith("ArrayBuffer")) return new Uint8Array(/** @type {ArrayBuffer} */ (spirv));
  throw mistyped(spirv, name, "a Uint8Array, a Uint32Array or an ArrayBuffer");
}

/**
 * @param {unknown} value
 * @param {string} name
 * @returns {unknown[]}
 */
export function list(value, name) {
  if (!Array.isArray(value)) throw mistyped(value, name, "an array");
  // Unlike the array itself, the copy has no holes for `map` to skip.
  return [...value];
}

/**
 * An object that has no keys but those `allowed`, if there is such a list.
 * @param {unknown} value
 * @param {string} name
 * @param {string[]} [allowed]
 */
function fields(value, name, allowed) {
  if (tagOf(value) !== "Object") throw mistyped(value, name, "an object");
  const record = /** @type {Record<string, unknown>} */ (value);
  const unknown = allowed && Object.keys(record).find((it) => !allowed.includes(it));
  if (unknown !== undefined) {
    throw new TypeError(`${name} cannot have the key ${JSON.stringify(unknown)}, only ${allowed?.join(", ")}`);
  }
  return record;
}

/**
 * @param {Record<string, unknown>} place
 * @param {string} name
 */
function slot({ set, binding }, name) {
  return `${number(set, `the set of ${name}`)}:${number(binding, `the binding of ${name}`)}`;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function string(value, name) {
  if (typeof value !== "string") throw mistyped(value, name, "a string");
  return value;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function number(value, name) {
  if (typeof value !== "number" || value >>> 0 !== value) throw mistyped(value, name, "an integer from 0 to 4294967295");
  return `${value}`;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function constant(value, name) {
  if (!["boolean", "number", "bigint", "string"].includes(typeof value)) {
    throw mistyped(value, name, "a boolean, a number, a bigint or a string");
  }
  return Object.is(value, -0) ? "-0" : `${value}`;
}

/**
 * The name of a value's class. Unlike `instanceof`, this works for values from another frame or context.
 * @param {unknown} value
 */
function tagOf(value) {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

/**
 * @param {unknown} value
 * @param {string} name
 * @param {string} wanted
 */
function mistyped(value, name, wanted) {
  const found = typeof value === "number" || value == null ? value : `of the type ${tagOf(value)}`;
  return new TypeError(`${name} must be ${wanted}, but is ${found}`);
}
