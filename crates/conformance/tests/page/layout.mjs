// The panes, the sidebar, and text from the module.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { fixture, heatMap, page, read, screenshot, show } from "./browser.mjs";

test("a source line's number is never cut", async () => {
  for (const open of [(width) => show("trace.spv", { width }), (width) => heatMap("trace", width)]) {
    for (const width of [480, 1200, 1400]) {
      await open(width);
      const [cut, whole] = await read(async () => {
        named(".opcode", "FMix").scrollIntoView({ block: "center" });
        listing.scrollLeft = 0;
        await painted();
        const lines = all("main p").filter((it) => it.textContent.includes("// trace.comp:") && isOnScreen(it));
        const isWhole = (line) => isReadable(rangeOf(line, line.textContent.match(/:\d+$/)[0]));
        return [lines.filter((it) => !isWhole(it)), lines.filter(isWhole)].map((it) => it.map((line) => line.textContent));
      });
      assert.deepEqual(cut, [], `at ${width} pixels`);
      assert.ok(whole.length > 0);
    }
  }
});

test("the source comment of a long line keeps its slashes", async () => {
  await heatMap("trace", 480);
  const [narrowest, slashes] = await read(async () => {
    const end = (it) => parseInt(it.style.getPropertyValue("--end"));
    const [place] = all("main .place").sort((one, other) => end(other) - end(one));
    place.scrollIntoView({ block: "center" });
    listing.scrollLeft = 0;
    await painted();
    return [rect(place.firstElementChild).width, rect(rangeOf(place, "//")).width];
  });
  assert.ok(slashes > 0 && narrowest >= 2 * slashes, `${narrowest} pixels`);
});

test("the function list shows loop depth", async () => {
  await show("trace.spv");
  const entry = (name) => read((name) => containing("nav li", name).innerText, name);
  assert.match(await entry("%main"), /loop depth 3/);
  assert.doesNotMatch(await entry("%sphere"), /loop/);
});

test("the legend explains each jump, in the colour that the listing gives it", async () => {
  const jumps = new Set();
  for (const module of ["trace.spv", fixture("cases/irreducible-two-entries")]) {
    await show(module);
    const seen = await read(() => {
      const words = all("main .use.label").map((it) => it.previousElementSibling);
      const jumps = words.filter((it) => it?.matches(":not([data-id], .constant)") && it.textContent !== "case");
      const colourOf = (element) => element && getComputedStyle(element).color;
      return jumps.map((it) => {
        const word = it.textContent.split(" ")[0];
        return [word, colourOf(it), colourOf(named("nav dt", word))];
      });
    });
    for (const [word, inListing, inLegend] of seen) {
      assert.equal(inLegend, inListing, word);
      jumps.add(word);
    }
  }
  assert.deepEqual([...jumps].sort(), ["break", "continue", "exit", "fallthrough", "goto", "next", "repeat"]);
  const colours = await read(() =>
    ["break", "continue", "exit", "repeat", "next", "Return"].map((it) => getComputedStyle(named("nav dt", it)).color),
  );
  assert.equal(new Set(colours).size, 6);
});

test("in a narrow window a bar divides the listing from the source", async () => {
  await show("trace.spv", { width: 600 });
  const [above, below] = await read(() => [rect(listing).bottom, rect(source).top]);
  const { colourAt } = await screenshot();
  const isBar = (y) => [2, 300, 570].every((x) => Math.max(...colourAt(x, y)) < 180);
  assert.ok(isBar((above + below) / 2));
});

test("the bar between the panes can be dragged", async () => {
  for (const [width, dx, dy] of [[1280, -200, 0], [600, 0, -100]]) {
    await show("trace.spv", { width });
    const [bar, before] = await read(() => [rect(all("#divider")[0]), rect(source)]);
    const [x, y] = [bar.left + bar.width / 2, bar.top + bar.height / 2];
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(x + dx, y + dy, { steps: 4 });
    await page.mouse.up();
    const after = await read(() => painted().then(() => rect(source)));
    assert.ok(Math.abs(after.left - before.left - dx) < 6 && Math.abs(after.top - before.top - dy) < 6);
  }
});

test("hostile text stays text", async () => {
  await show("hostile.spv");
  assert.deepEqual(await read(() => [all("script").length, all("img").length]), [2, 0]);
  const [before] = readFileSync("hostile.txt", "utf8").split(" \x1B");
  assert.ok((await read(() => texts("aside li")[0])).startsWith(`${before} \\u{1b}`));
});
