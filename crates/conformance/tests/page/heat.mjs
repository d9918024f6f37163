// The heat map of `trace.comp`, with counts from a run on lavapipe. Most tests look at screenshots.
import assert from "node:assert/strict";
import { test } from "node:test";

import { click, coverage, heatMap, page, point, read, run, screenshot, searchFor } from "./browser.mjs";

const { blocks } = JSON.parse(run(...coverage("trace"), "--format", "json"));
const blockWith = (label) => blocks.find((it) => it.label === label);

/** A digit has more dark pixels than this. */
const INK = 8;

/** The gutter beside a line of the listing. It ends where unindented lines start. */
async function gutterOf({ top, bottom }) {
  const left = await read(() => rect(listing).left);
  const right = await read(() => rect(all("main section")[0]).left + listing.scrollLeft);
  return { left, right: right - 12, top, bottom };
}

/** The colour of a line, from the space between two rows of text, near the pane's right edge. */
async function colourOf(find) {
  const line = await page.evaluateHandle(find);
  const [x, y] = await read((it) => [rect(it.closest("main, aside")).right - 150, rect(it).top + 2], line);
  return (await screenshot()).colourAt(x, y);
}

const scrollTo = async (find) => read((it) => it.scrollIntoView({ block: "center" }), await page.evaluateHandle(find));

/** The block whose label has the focus. */
const focusedBlock = async () => blockWith(await read(() => Number(document.activeElement.querySelector(".def.label").dataset.id)));

test("every block's count is painted, however far down its function it is", async () => {
  await heatMap("trace");
  assert.ok(await read(() => all("main section")[0].querySelectorAll("p").length > 300));
  const painted = new Set();
  for (let hasMoved = true; hasMoved; ) {
    const { inkIn } = await screenshot();
    const labels = await read(() =>
      all("main .def.label")
        .filter(isOnScreen)
        .map((it) => [Number(it.dataset.id), rect(it), it.parentElement.dataset.runs]),
    );
    for (const [label, box, runs] of labels.filter(([label]) => blockWith(label))) {
      assert.equal(parseInt(runs), blockWith(label).count);
      if (inkIn(await gutterOf(box)) > INK) painted.add(label);
    }
    hasMoved = await read(() => listing.scrollTop < ((listing.scrollTop += 500), listing.scrollTop));
  }
  assert.deepEqual(blocks.map((it) => it.label).filter((it) => !painted.has(it)), []);
});

test("the counts stay in view when the listing scrolls sideways", async () => {
  await heatMap("trace", 1200);
  const gutter = await gutterOf(await read(() => rect(all("main .def.label")[0])));
  const before = (await screenshot()).inkIn(gutter);
  await read(() => (listing.scrollLeft = 200));
  assert.ok(before > INK && (await read(() => listing.scrollLeft)) === 200);
  assert.ok(Math.abs((await screenshot()).inkIn(gutter) - before) < before / 4);
});

test("links lead to the hottest loops, the idlest blocks and the code that never ran", async () => {
  await heatMap("trace");
  const follow = async (list) => {
    const found = [];
    for (let index = 0; index < (await read((it) => all(it).length, `#${list} a`)); index++) {
      await click((it, index) => all(it)[index], `#${list} a`, index);
      assert.ok(await read(() => isOnScreen(document.activeElement)));
      found.push({ ...(await focusedBlock()), text: await read(() => texts("aside .same-source")[0]) });
    }
    return found;
  };
  await page.click("#fold");

  const loops = await follow("hottest");
  assert.equal(loops.length, 5);
  assert.match(loops[0].text, /index < SPHERES/);
  assert.ok(loops.every((it, index) => index === 0 || it.count <= loops[index - 1].count));

  const idlest = await follow("idlest");
  assert.equal(idlest.length, 10);
  assert.ok(idlest.every((it) => it.active_share < 1));
  assert.match(idlest[0].text, /vec3 at = from/);

  const neverRan = await follow("never-ran");
  assert.deepEqual(
    neverRan.map((it) => [it.count, it.text]),
    [[0, "if (nearest > 1e6) break;"], [0, "ray = refract(ray, normal, 0.66);"]],
  );
});

test("lines are coloured by idle lanes on request", async () => {
  await heatMap("trace");
  // The first runs often with all lanes active, and the second seldom with few.
  const [busy, idle] = [() => containing("aside li", "vec2 jitter"), () => containing("aside li", "weight *= 0.9")];
  const lightness = async (find) => {
    await scrollTo(find);
    return (await colourOf(find)).reduce((sum, it) => sum + it);
  };
  assert.ok((await lightness(busy)) < (await lightness(idle)));
  await click(() => containing("header label", "idle"));
  assert.ok((await lightness(busy)) > (await lightness(idle)) + 60);
  await click(() => containing("header label", "idle"));
  assert.ok((await lightness(busy)) < (await lightness(idle)));
});

test("a folded box shows its count, and the highest count inside", async () => {
  await heatMap("trace");
  await page.click("#fold");
  await scrollTo(() => all("main .loop")[0]);
  const { inkIn } = await screenshot();
  const [box, before, after, header] = await read(() => {
    const heading = all("main .loop > summary")[0];
    const contents = ["::before", "::after"].map((it) => getComputedStyle(heading, it).content);
    // Firefox leaves `attr()` unresolved in a computed style.
    const texts = contents.map((it) => it.replace(/attr\((.*)\)/, (_, name) => heading.getAttribute(name)));
    return [rect(heading), ...texts, Number(heading.parentElement.querySelector(".def.label").dataset.id)];
  });
  assert.ok(inkIn(await gutterOf(box)) > INK);
  assert.equal(Number(before.match(/\d+/)), blockWith(header).count);
  const inMain = blocks.filter((it) => it.function === blockWith(header).function);
  assert.ok(after.includes(`up to ${Math.max(...inMain.map((it) => it.count))}, ran in part`), after);
});

test("a source line that ran only in part says so", async () => {
  await heatMap("trace", 1600);
  await scrollTo(() => containing("aside li", "1e6"));
  const { inkIn } = await screenshot();
  const spaceAfter = (text) =>
    read((text) => {
      const box = rect(rangeOf(containing("aside li", text), text));
      return { ...box, left: box.right + 2, right: box.right + 120 };
    }, text);
  assert.ok(inkIn(await spaceAfter("1e6) break;")) > INK);
  assert.equal(inkIn(await spaceAfter("nearest * ray;")), 0);
  assert.deepEqual(await read(() => all("aside [data-remark]").map((it) => [it.textContent.trim(), it.dataset.remark])), [
    ["if (nearest > 1e6) break;", "ran in part"],
  ]);
});

test("neither pointing at a line nor finding it hides its heat", async () => {
  await heatMap("trace", 1600);
  const lines = [() => named(".opcode", "Exp").closest("p"), () => containing("aside li", "exp(-fog)")];
  for (const line of lines) await scrollTo(line);
  const colours = async () => [await colourOf(lines[0]), await colourOf(lines[1])];
  const before = await colours();
  assert.ok(before.every(([red, , blue]) => red > blue + 60), "both are orange");
  await point(() => named(".opcode", "Exp"));
  assert.ok(await read(() => containing("aside .same-source", "exp(-fog)") !== undefined));
  assert.deepEqual(await colours(), before);
  await page.mouse.move(0, 0);
  await searchFor("exp");
  assert.deepEqual(await colours(), before);
});

test("the compiler's preamble has no heat, although its line numbers recur", async () => {
  await heatMap("preamble");
  assert.deepEqual(await read(() => texts("aside [data-heat]")), ["void main() { word = 1; }"]);
});

test("the count of a folded box is whole in a narrow window", async () => {
  await heatMap("trace", 480);
  await page.click("#fold");
  const [isCut, owner] = await read(async () => {
    const heading = all("main .loop > summary[data-remark]")[0];
    heading.scrollIntoView({ block: "center" });
    listing.scrollLeft = 0;
    await painted();
    const [text, edge] = [new Range(), rect(listing).left + listing.clientWidth];
    text.selectNodeContents(heading);
    const width = parseFloat(getComputedStyle(heading, "::after").width);
    // The remark is a pseudo-element, so the heading itself is hit there, and none of its words.
    const covered = [...heading.children].find((it) => rect(it).right > edge - width + 20);
    const hit = document.elementFromPoint(rect(covered).right - 3, rect(heading).top + 10);
    return [rect(text).right + width > edge, hit.localName];
  });
  assert.ok(isCut, "the remark does not fit after the heading");
  assert.equal(owner, "summary");
});
