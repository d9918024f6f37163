// Pointing, jumping and folding.
import assert from "node:assert/strict";
import { test } from "node:test";

import { addHelpers, click, fixture, page, point, press, read, searchFor, show } from "./browser.mjs";

/** Moves in the browser's history, and returns the text that has the focus then. */
const travel = (steps) =>
  read(async (steps) => {
    await new Promise((resolve) => {
      addEventListener("popstate", resolve, { once: true });
      history.go(steps);
    });
    return focused();
  }, steps);

test("pointing lights targets, and values through block arguments", async () => {
  await show(fixture("cases/body-value-in-continue"));
  await point(() => named(".use", "^25"));
  assert.deepEqual(await read(() => texts(".def.lit")), ["^25"]);
  await point(() => named(".use", "%20"));
  assert.deepEqual(await read(() => [texts(".lit"), texts(".def.linked")]), [["%20", "%20", "%20"], ["%19"]]);
});

test("the keyboard searches, follows, returns and folds", async () => {
  await show(fixture("cases/body-value-in-continue"));
  await page.click("#fold");
  assert.equal(await searchFor("CONTINUE ^21(%22"), "continue ^21(%22)");
  assert.equal(await read(() => all("main details[open]").length), 2);
  assert.equal(await press("ArrowRight", "Enter"), "^21");
  assert.ok(await read(() => document.activeElement.matches(".def")));
  await press("Backspace");
  await page.waitForFunction(() => document.activeElement.matches(".use"));
  assert.equal(await press(" "), "if %27 {");
  assert.equal(await press("ArrowDown"), "^28:");
});

test("a click on a heading folds its box, and another unfolds it", async () => {
  await show(fixture("cases/body-value-in-continue"));
  for (const isOpen of [false, true]) {
    await click(() => named("main summary .keyword", "loop"));
    assert.equal(await read(() => all("main .loop")[0].open), isOpen);
  }
});

test("a line lights the source that it came from", async () => {
  for (const [name, opcode, text] of [
    ["reduce", "GroupNonUniformElect", "subgroupElect"],
    ["raymarch", "Reflect", "reflect("],
  ]) {
    await show(fixture(`shaders/${name}`));
    await point((opcode) => named(".opcode", opcode), opcode);
    assert.ok((await read(() => texts("aside .same-source")))[0].includes(text));
  }
});

test("the lit source line stays in view when the mouse moves into the source pane", async () => {
  await show("trace.spv");
  await click(() => named(".opcode", "IMul"));
  await point(() => named(".opcode", "PackUnorm4x8"));
  const isInView = () => read(() => isOnScreen(containing("aside li", "packUnorm4x8")));
  assert.ok(await isInView());
  await page.mouse.move(1200, 300);
  await read(() => painted());
  assert.ok(await isInView());
});

test("jumps are entries of the history, and survive a reload", async () => {
  await show(fixture("shaders/raymarch"));
  const label = await click(() => all(".break + .use")[0]);
  assert.ok(await read(() => document.activeElement.matches(".def")));
  assert.equal(await travel(-1), label);
  assert.ok(await read(() => document.activeElement === all(".break + .use")[0]));
  assert.match(await click(() => containing("nav a", "%main")), /^entry/);
  assert.equal(await travel(-1), label);
  await travel(1);
  await page.reload();
  await addHelpers();
  assert.match(await read(() => focused()), /^entry/);
});

test("only a name scrolls sideways, and the arrow keys start from what is in view", async () => {
  await show(fixture("shaders/raymarch.opt"), { width: 1200 });
  await click(() => named(".def", "%322").closest("p"));
  await press("ArrowDown");
  assert.deepEqual(await read(() => [listing.scrollWidth > listing.clientWidth, listing.scrollLeft]), [true, 0]);
  await read(() => (listing.scrollTop = 0));
  await press("ArrowDown");
  assert.equal(await read(() => listing.scrollTop), 0);
});

test("Enter lets one of a line's two jumps be chosen", async () => {
  await show(fixture("shaders/raymarch"));
  await click(() => all("main p").find((it) => it.querySelectorAll(".use.label").length === 2));
  const second = await read(() => document.activeElement.querySelectorAll(".use.label")[1].textContent);
  assert.equal(await press("Enter", "ArrowRight", "Enter"), second);
  assert.ok(await read(() => document.activeElement.matches(".def")));
});

test("a source line leads to each of its places, also by keyboard", async () => {
  await show(fixture("wgpu/spheres"));
  await searchFor("Normalize");
  assert.equal(await press("s", "ArrowUp", "ArrowDown"), "vec3 ray = normalize(vec3(uv * 2 - 1, 1.5));");
  const first = await click(() => containing("aside li", "step++"));
  assert.match(await read(() => statusText()), /^place 1 of/);
  assert.notEqual(await press("s", "Enter"), first);
  assert.match(await read(() => statusText()), /^place 2 of/);
});

test("a jump into a deep nest leaves room for the code", async () => {
  await show("deep.spv");
  await click(() => containing("aside li", "x == 40u"));
  const [room, width] = await read(() => [rect(listing).right - rect(document.activeElement.firstElementChild).left, rect(listing).width]);
  assert.ok(room > 0.4 * width && room < width, `${room} of ${width} pixels`);
});

test("a source line at the edge of its pane stays under the mouse when it is clicked", async () => {
  await show("trace.spv");
  const { left, top } = await read(async () => {
    const line = containing("aside li", "packUnorm4x8");
    source.scrollTop += rect(line).bottom - rect(source).bottom;
    await painted();
    return rect(line);
  });
  await page.mouse.move(left + 30, top + 10);
  await page.mouse.click(left + 31, top + 10);
  assert.match(await read(() => painted().then(statusText)), /^place 1 of/);
  assert.equal(await read(() => rect(containing("aside li", "packUnorm4x8")).top), top);
});

test("Page Down scrolls the listing of a page that has just opened", async () => {
  await show("trace.spv");
  await press("PageDown");
  await page.waitForFunction(() => listing.scrollTop > 0, { timeout: 20_000 });
});
