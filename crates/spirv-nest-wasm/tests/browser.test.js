// Chromium loads the package and translates a shader: as plain files, and in a page that Vite bundles or serves.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { toWgsl } from "spirv-nest";
import * as vite from "vite";
import { fixture } from "./shaders.js";

const CHROMIUM_FLAGS = [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--enable-logging=stderr",
  // Chromium has no sandbox for root.
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
/** Far more than a page needs, also on a busy machine. */
const PATIENCE = 180_000;

const shader = fixture("wgpu/textured");
const expected = ["invalid", toWgsl(shader)];

/** A script that sets `answer`, by which the package must survive a refusal. */
const work = `
  let kind;
  try { toWgsl(new Uint32Array(8)); } catch (error) { kind = error.kind; }
  const answer = [kind, toWgsl(Uint8Array.of(${[...shader]}))];`;
const print = (answer) => `console.log("@answer@" + encodeURIComponent(JSON.stringify(${answer})) + "@");`;

function writePage(folder, script, head = "") {
  mkdirSync(folder, { recursive: true });
  const onError = `<script>addEventListener("error", (event) => { ${print("`${event.message}`")} }, true)</script>`;
  writeFileSync(`${folder}/index.html`, `<!doctype html>${head}${onError}<script type="module">${script}</script>`);
}

/** What the page at `url` prints. */
async function answerOf(url) {
  const flags = [...CHROMIUM_FLAGS, `--user-data-dir=${mkdtempSync("profile-")}`];
  const browser = spawn("chromium", [...flags, url], { stdio: ["ignore", "ignore", "pipe"], timeout: PATIENCE });
  await once(browser, "spawn");
  const closed = once(browser, "close");
  try {
    for await (const line of createInterface({ input: browser.stderr })) {
      const [, answer] = line.match(/@answer@([^@]*)@/) ?? [];
      if (answer) return JSON.parse(decodeURIComponent(answer));
    }
  } finally {
    browser.kill();
    browser.stderr.resume();
    await closed;
  }
}

/** Serves the project's folder as it is, and opens the page in `folder`. */
async function answerOfStatic(folder) {
  const server = createServer(({ url }, response) => {
    try {
      const body = readFileSync(`.${new URL(url, "http://localhost").pathname}`);
      response.writeHead(200, { "content-type": TYPES[extname(url)] }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return answerOf(`http://127.0.0.1:${server.address().port}/${folder}/index.html`).finally(() => server.close());
}

const page = `import { toWgsl } from "spirv-nest"; ${work} ${print("answer")}`;

test("without a bundler", async () => {
  writePage("plain", page, `<script type="importmap">{"imports": {"spirv-nest": "/node_modules/spirv-nest/index.js"}}</script>`);
  assert.deepEqual(await answerOfStatic("plain"), expected);
});

test("in the development server of Vite", async () => {
  writePage("served", page);
  const server = await vite.createServer({ root: "served", logLevel: "warn", server: { host: "127.0.0.1", port: 0 } });
  await server.listen();
  assert.deepEqual(await answerOf(server.resolvedUrls.local[0]).finally(() => server.close()), expected);
});

test("in a bundle of Vite, and in its worker", async () => {
  writePage("bundled", `import { toWgsl } from "spirv-nest"; ${work}
    new Worker(new URL("./worker.js", import.meta.url), { type: "module" }).onmessage = ({ data }) => { ${print("[answer, data]")} };`);
  writeFileSync("bundled/worker.js", `import { init, toWgsl } from "spirv-nest/manual"; init().then(() => { ${work} postMessage(answer); });`);
  await vite.build({ root: "bundled", base: "./", logLevel: "warn" });
  assert.deepEqual(await answerOfStatic("bundled/dist"), [expected, expected]);
});
