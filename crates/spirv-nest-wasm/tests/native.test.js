// The WebAssembly has 32-bit pointers and a compiler of its own, and must still give what the program gives.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { SpirvNestError, check, lint, reflect, toWgsl } from "spirv-nest";
import { PROGRAM, modulePaths } from "./shaders.js";

mkdirSync("modules");
const originals = new Map(modulePaths.map((path, index) => [`modules/${index}.spv`, path]));
originals.forEach((from, to) => copyFileSync(from, to));

/** The record of each module that the program does not refuse. */
function recordsOf(...args) {
  const { stdout } = spawnSync(PROGRAM, [...args, "modules"], { stdio: ["ignore", "pipe", "ignore"], maxBuffer: Infinity });
  const files = JSON.parse(stdout).files.filter((it) => !it.error);
  assert.ok(files.length > 100);
  return new Map(files.map((it) => [it.path, it]));
}

/** Whether each key of `record`, in camel case, has the same value in `result`. */
function assertCovers(result, record, where) {
  if (record === null || typeof record !== "object") return assert.equal(result, record, where);
  if (Array.isArray(record)) assert.equal(result.length, record.length, where);
  for (const [key, value] of Object.entries(record)) {
    assertCovers(result[key.replace(/_(.)/g, (_, letter) => letter.toUpperCase())], value, `${where} ${key}`);
  }
}

function resultOrNothing(work, path) {
  try {
    return work(readFileSync(path));
  } catch (error) {
    assert.ok(error instanceof SpirvNestError && error.kind !== "internal", `${originals.get(path)}: ${error.stack}`);
  }
}

for (const target of ["webgpu", "wgpu"]) {
  test(`toWgsl for ${target} gives the text and the report of the program`, (t) => {
    const records = recordsOf("wgsl", "--for", target, "-o", `${target}/`, "--report", "-");
    for (const [module, original] of originals) {
      const result = resultOrNothing((it) => toWgsl(it, { target }), module);
      assert.equal(result !== undefined, records.has(module), original);
      const { path, output, ...record } = records.get(module) ?? {};
      if (result) assertCovers(result, { ...record, source: readFileSync(output, "utf8") }, original);
    }
    t.diagnostic(`${records.size} of ${originals.size} modules are translated`);
  });
}

test("reflect gives the reflection of the program", () => {
  for (const { path, ...record } of recordsOf("reflect", "--format", "json").values()) {
    assertCovers(reflect(readFileSync(path)), record, originals.get(path));
  }
});

for (const [command, search] of Object.entries({ check, lint })) {
  test(`${command} gives the findings of the program`, () => {
    const essence = (findings) => findings.map(({ rule, severity, offset, message }) => [rule, severity, offset, message]);
    for (const { path, findings } of recordsOf(command, "--format", "json").values()) {
      // Where `lint` refuses a module that it cannot search, the program only warns.
      assert.deepEqual(essence(resultOrNothing(search, path) ?? []), essence(findings), originals.get(path));
    }
  });
}
