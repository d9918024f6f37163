// Large modules. The tests count the browser's work, since its time varies with the machine.
import assert from "node:assert/strict";
import { test } from "node:test";

import { click, heatMap, page, press, read, searchFor, show } from "./browser.mjs";

/** How many times the page's scripts measure an element while `action` runs. */
async function measurementsOf(action) {
  await read(() => {
    globalThis.measurements = 0;
    globalThis.measure ??= Element.prototype.getBoundingClientRect;
    Element.prototype.getBoundingClientRect = function () {
      measurements++;
      return measure.call(this);
    };
  });
  await action();
  return read(() => measurements);
}

/** How many lines the browser lays out, in view or not. */
const linesLaidOut = () =>
  read(async () => {
    await painted();
    return all("main p, main summary").filter((it) => it.checkVisibility({ contentVisibilityAuto: true })).length;
  });

const scrollToShare = (share) => read((share) => ((listing.scrollTop = share * listing.scrollHeight), painted()), share);

/** How far down the listing the line with the focus is, from 0 to 1. */
const focusedShare = () => read(() => all("main p, main summary").indexOf(document.activeElement) / all("main p, main summary").length);

test("far down in 5,000 blocks, an arrow key and a link each measure only a few elements", async () => {
  await show("diamonds.spv");
  await scrollToShare(0.8);
  assert.ok((await measurementsOf(() => press("ArrowDown"))) < 50);
  assert.ok(Math.abs((await focusedShare()) - 0.8) < 0.01);
  await scrollToShare(0.9);
  assert.ok((await measurementsOf(() => press("ArrowUp"))) < 50);
  assert.ok(Math.abs((await focusedShare()) - 0.9) < 0.01);
  await scrollToShare(0.8);
  assert.ok((await measurementsOf(() => click(() => all("nav a[href^='#function']")[0]))) < 50);
  assert.ok((await focusedShare()) < 0.01);
});

test("folding 500 functions lays out only what is near the view, and keeps the reader's place", async () => {
  await show("functions.spv");
  await scrollToShare(0.5);
  const signature = await page.evaluateHandle(() => all("main section > p:first-child").find(isOnScreen));
  for (const button of ["#fold", "#unfold"]) {
    await page.click(button);
    assert.ok((await linesLaidOut()) < 600);
    assert.ok(await read((it) => isOnScreen(it), signature));
  }
});

test("the scroll bar fits what is folded", async () => {
  await show("diamonds.spv");
  await page.click("#fold");
  const [height, lines] = await read(() => [listing.scrollHeight, all("main summary, main p:not(details *)").length]);
  assert.ok(Math.abs(height - 20 * lines) < 100, `${height} pixels for ${lines} lines`);
});

test("a long function and a deep one keep every block within reach", async () => {
  for (const [module, blocks] of [["diamonds.spv", 3 * 1667 + 1], ["nest.spv", 3 * 1023 + 1]]) {
    await show(module);
    assert.equal(await read(() => all("section .def.label").length), blocks);
    assert.equal(await searchFor("return"), "Return");
    assert.ok(await read(() => isOnScreen(document.activeElement)));
  }
});

test("a heat map of 5,000 blocks has a gutter only near the view", async () => {
  await heatMap("diamonds");
  for (const share of [0, 0.8]) {
    await scrollToShare(share);
    const [withGutter, inViewWithout] = await read(async () => {
      await painted();
      const hasGutter = (line) => getComputedStyle(line, "::before").display !== "none";
      const laidOut = all("main p").filter((it) => it.checkVisibility({ contentVisibilityAuto: true }));
      const sample = all("main p").filter((_, index) => index % 100 === 0);
      return [sample.filter(hasGutter).length / sample.length, laidOut.filter((it) => isOnScreen(it) && !hasGutter(it)).length];
    });
    assert.ok(withGutter < 0.05, `${withGutter} of the lines`);
    assert.equal(inViewWithout, 0);
  }
});
