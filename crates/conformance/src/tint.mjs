// Reads one WGSL text per line, as a JSON string, and answers with the list of Tint's errors.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { create } = createRequire(`${process.cwd()}/`)("webgpu");
// Dawn shuts down once this object is collected.
globalThis.gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });

for await (const line of createInterface({ input: process.stdin })) {
  device.pushErrorScope("validation");
  const { messages } = await device.createShaderModule({ code: JSON.parse(line) }).getCompilationInfo();
  await device.popErrorScope();
  console.log(JSON.stringify([...messages].filter((it) => it.type === "error").map((it) => it.message)));
}
process.exit();
