// The search.
import assert from "node:assert/strict";
import { test } from "node:test";

import { fixture, heatMap, page, press, read, searchFor, show } from "./browser.mjs";

test("the search goes on, marks its matches and covers the source", async () => {
  await show(fixture("shaders/raymarch"));
  await searchFor("reflect");
  const marked = await read(() =>
    [...CSS.highlights.get("match")].map((it) => it.startContainer.data.slice(it.startOffset, it.endOffset).toLowerCase()),
  );
  assert.deepEqual([...new Set(marked)], ["reflect"]);
  assert.ok(await read(() => all("aside .match").length > 0));
  await press("/");
  assert.equal(await read(() => document.activeElement.selectionEnd - document.activeElement.selectionStart), 7);
  await press("Enter");
  assert.match(await read(() => statusText()), /^2 of/);
  await page.click("#previous");
  assert.match(await read(() => statusText()), /^1 of/);
  await page.click("#fold");
  assert.match(await read(() => getComputedStyle(all(".holds-match > summary")[0], "::after").content), /match/);
  assert.notEqual(await read(() => focused()), await press("ArrowDown"));
  assert.ok(await read(() => listing.contains(document.activeElement)));
});

test("the search scrolls sideways to its match, and back", async () => {
  await heatMap("trace", 1200);
  for (const text of ["(0.4, 0.6, 1.0)", "loop"]) {
    await searchFor(text);
    assert.ok(await read((text) => isReadable(rangeOf(document.activeElement, text)), text), text);
    assert.equal(await read(() => listing.scrollLeft > 0), text !== "loop");
    await press("Escape");
  }
});

test("the search scrolls sideways in a part of the listing that has not been laid out", async () => {
  await show("functions.spv");
  await read(() => all("main p").at(-1000).append(`${" ".repeat(300)}needle`));
  await press("/");
  await page.keyboard.type("needle");
  await press("Enter");
  assert.ok(await read(() => isReadable(rangeOf(all(".current")[0], "needle"))));
});

test("Esc in the search box goes to the match", async () => {
  await show("trace.spv");
  await press("/");
  await page.keyboard.type("Refract");
  assert.match(await press("Escape"), /^%\d+ = Refract /);
  assert.ok(await read(() => isOnScreen(document.activeElement)));

  // After Enter it goes to the same match, even if that has been scrolled away.
  await press("/", "Enter", "Enter");
  await read(() => (listing.scrollTop = 0));
  assert.match(await press("Escape"), /^%\d+ = Refract /);
  assert.ok(await read(() => isOnScreen(document.activeElement)));
});

test("a source comment does not cover the end of a match", async () => {
  await show("deep.spv", { width: 480 });
  await searchFor("WorkgroupMemory");
  const [match, comment] = await read(() => {
    const line = document.activeElement;
    return [rect(rangeOf(line, "WorkgroupMemory")), rect(line.querySelector(".place"))];
  });
  assert.ok(match.right <= comment.left + 1, `${match.right} > ${comment.left}`);
});
