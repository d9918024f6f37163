/** @import { Cause, ErrorKind } from "./index.js" */

/** @type {Record<ErrorKind, string>} */
const SUMMARIES = {
  invalid: "the input is not a valid SPIR-V module",
  unfit: "the request does not fit the shader",
  untranslatable: "the shader has no exact translation",
  internal: "spirv-nest has failed",
};

/** Why a shader was refused. Its message has a line for each cause. */
export class SpirvNestError extends Error {
  /**
   * @param {ErrorKind} kind
   * @param {(Partial<Cause> & { message: string })[]} causes
   * @param {ErrorOptions} [options]
   */
  constructor(kind, causes, options) {
    const whole = causes.map((it) => ({ stage: null, offset: null, source: null, assumption: null, ...it }));
    super([`${SUMMARIES[kind]}:`, ...whole.map(describe)].join("\n  "), options);
    this.name = "SpirvNestError";
    this.kind = kind;
    this.causes = whole;
  }
}

/** @param {Cause} cause */
function describe({ message, stage, offset, source, assumption }) {
  const parts = stage === null ? [] : [`stage ${stage}`];
  // The name of a file comes from the module, and may hold a line break or an escape sequence.
  if (source) parts.push(`${source.file.replace(/\p{C}/gu, "\ufffd")}:${source.line}`);
  else if (offset !== null) parts.push(`at word ${offset}`);
  parts.push(assumption ? `${message}; \`assume: ["${assumption}"]\` would help` : message);
  return parts.join(": ");
}
