// Makes pages with the program, and drives a browser without a window. `../pictures.rs` sets the variables
// of the environment, and starts Node.js in a folder that holds the generated modules.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { after, afterEach } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = new URL("../../../../", import.meta.url);
const require = createRequire(new URL("target/browser/", root));
const { launch } = require("puppeteer-core");
const { PNG } = require("pngjs");

const OPTIONS = {
  // Puppeteer adds --headless and an empty profile.
  chromium: {
    browser: "chrome",
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      // Chromium has no sandbox for root.
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  },
  firefox: {
    browser: "firefox",
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "datareporting.policy.dataSubmissionEnabled": false,
    },
  },
};

/** In milliseconds. It is far more than anything needs, even on a busy machine. */
const PATIENCE = 180_000;

const { BROWSER_NAME, BROWSER_PATH, SPIRV_NEST } = process.env;
const browser = await launch({ ...OPTIONS[BROWSER_NAME], executablePath: BROWSER_PATH, timeout: PATIENCE });
after(() => browser.close());

export const page = await browser.newPage();
page.setDefaultTimeout(PATIENCE);

const errors = [];
page.on("pageerror", (error) => errors.push(error));
afterEach(() => {
  if (errors.length > 0) throw errors.splice(0)[0];
});

export const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}.spv`, root));
export const run = (...args) => execFileSync(SPIRV_NEST, args, { encoding: "utf8", stdio: "pipe" });

/** Runs a function in the page, where it can use the helpers of `in-page.js`. */
export const read = (action, ...args) => page.evaluate(action, ...args);

let pages = 0;

async function open(args, width = 1280) {
  const path = resolve(`${BROWSER_NAME}-${pages++}.html`);
  run(...args, "--format", "html", "-o", path);
  await page.mouse.move(0, 0);
  await page.setViewport({ width, height: 700 });
  await page.goto(pathToFileURL(path).href);
  await addHelpers();
}

export async function addHelpers() {
  await read(readFileSync(new URL("in-page.js", import.meta.url), "utf8"));
  await read(() => painted());
}

export const show = (module, { flags = [], width } = {}) => open(["show", module, ...flags], width);

export const coverage = (name) => ["coverage", `${name}.spv`, "--map", `${name}.map.json`, "--counts", `${name}.counts`];
export const heatMap = (name, width) => open(coverage(name), width);

/** Presses keys, and returns the text that has the focus afterwards. */
export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
  return read(() => painted().then(focused));
}

export async function searchFor(text) {
  await page.keyboard.press("/");
  await page.keyboard.type(text);
  return press("Enter", "Escape");
}

/** Moves the mouse to the start of the element that `find` returns in the page, after scrolling to it if need be. */
export async function point(find, ...args) {
  const element = await page.evaluateHandle(find, ...args);
  const { x, y } = await read(async (it) => {
    const spot = () => ({ x: it.getClientRects()[0].left + 3, y: it.getClientRects()[0].top + 8 });
    if (!it.contains(document.elementFromPoint(spot().x, spot().y))) {
      it.scrollIntoView({ block: "center" });
      if (it.matches("main p")) listing.scrollLeft = 0;
    }
    await painted();
    return spot();
  }, element);
  // Firefox sends no event for a move to where the mouse already is.
  await page.mouse.move(x + 1, y);
  await page.mouse.move(x, y);
  await read(() => painted());
}

/** Clicks such an element, and returns the text that has the focus afterwards. */
export async function click(find, ...args) {
  await point(find, ...args);
  await page.mouse.down();
  await page.mouse.up();
  return read(() => painted().then(focused));
}

/** Takes a screenshot. Colours are `[red, green, blue]`, and the page is in its light scheme. */
export async function screenshot() {
  await read(() => painted());
  const { width, data } = PNG.sync.read(Buffer.from(await page.screenshot({ captureBeyondViewport: false })));
  const colourAt = (x, y) => {
    const start = 4 * (Math.floor(y) * width + Math.floor(x));
    return [...data.subarray(start, start + 3)];
  };
  /** How many pixels of a rectangle are as dark and as grey as text. */
  const inkIn = ({ left, right, top, bottom }) => {
    let count = 0;
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) count += Math.max(...colourAt(x, y)) < 120 && colourAt(x, y)[0] > 20;
    }
    return count;
  };
  return { colourAt, inkIn };
}
