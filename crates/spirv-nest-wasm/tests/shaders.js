// The inputs of the tests.
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const { SPIRV_NEST_REPOSITORY: REPOSITORY, SPIRV_NEST_PROGRAM: PROGRAM } = process.env;

export const fixture = (name) => readFileSync(join(REPOSITORY, "fixtures", `${name}.spv`));

/** The paths of the modules below the fixtures, and below the folders that `cargo xtask npm --test` was given. */
export const modulePaths = [join(REPOSITORY, "fixtures"), ...JSON.parse(process.env.SPIRV_NEST_FOLDERS)].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).filter((it) => it.endsWith(".spv")).sort().map((it) => join(folder, it)),
);

/** Compiles GLSL for a stage such as `frag`. */
export function glsl(stage, text, ...flags) {
  const output = `shader-${process.pid}.spv`;
  execFileSync("glslang", ["-V", "--stdin", "-S", stage, "-o", output, ...flags], { input: `#version 460\n${text}`, stdio: "pipe" });
  return readFileSync(output);
}

/** Links modules into one. */
export function oneModule(...modules) {
  const paths = modules.map((bytes, index) => {
    const path = `part-${process.pid}-${index}.spv`;
    writeFileSync(path, bytes);
    return path;
  });
  return execFileSync("spirv-link", [...paths, "-o", "-"]);
}
