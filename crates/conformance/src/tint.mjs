// Reads one WGSL text per line, as a JSON string, and answers with the list of Tint's errors. The answers
// go to standard error, since Dawn prints warnings to standard output.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { create } = createRequire(`${process.cwd()}/`)("webgpu");
// Dawn shuts down once this object is collected.
globalThis.gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });

for await (const line of createInterface({ input: process.stdin })) {
  device.pushErrorScope("validation");
  // naga leaves this directive out.
  const code = `enable subgroups;\n${JSON.parse(line)}`;
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  await device.popErrorScope();
  console.error(JSON.stringify([...messages].filter((it) => it.type === "error").map((it) => it.message)));
}
process.exit();
