import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { SpirvNestError, lint, reflect, toWgsl } from "spirv-nest";
import { modulePaths } from "./shaders.js";

function assertCompiles(compiler, ...args) {
  const flags = ["--noEmit", "--strict", "--exactOptionalPropertyTypes", "--target", "es2022", "--module", "nodenext"];
  const { status, stdout } = spawnSync(`node_modules/${compiler}/bin/tsc`, [...flags, ...args], { encoding: "utf8" });
  assert.equal(status, 0, stdout?.slice(0, 4000));
}

test("the types fit @webgpu/types", () => assertCompiles("typescript5", "--types", "@webgpu/types", "usage.ts"));

test("the types fit those of WebGPU that TypeScript 7 has", () => assertCompiles("typescript", "usage.ts"));

test("the scripts fit their annotations", () => {
  // TypeScript checks no scripts below `node_modules`. The bindings are generated, and have no annotations of their own state.
  cpSync("node_modules/spirv-nest", "scripts", { recursive: true });
  writeFileSync("scripts/bindings.js", `// @ts-nocheck\n${readFileSync("scripts/bindings.js")}`);
  assertCompiles("typescript", "--checkJs", "scripts/api.js");
});

// As an object literal, a result fails to compile if it has a key too many or too few.
test("real results have exactly their declared types", () => {
  const results = {
    Translation: toWgsl,
    'Translation<"wgpu">': (it) => toWgsl(it, { target: "wgpu" }),
    Reflection: (it) => Object.assign({ bindGroupLayouts: [] }, reflect(it)),
    "Finding[]": lint,
  };
  const lines = new Set(['import type { Cause, Finding, Reflection, Translation } from "spirv-nest";']);
  for (const bytes of modulePaths.map((it) => readFileSync(it))) {
    for (const [type, work] of Object.entries(results)) {
      try {
        lines.add(`(${JSON.stringify(work(bytes), (key, value) => (key === "source" && value?.length ? "" : value))}) satisfies ${type};`);
      } catch (error) {
        assert.ok(error instanceof SpirvNestError, error.stack);
        lines.add(`(${JSON.stringify(error.causes)}) satisfies Cause[];`);
      }
    }
  }
  writeFileSync("results.ts", [...lines].join("\n"));
  assertCompiles("typescript5", "--types", "@webgpu/types", "results.ts");
});
