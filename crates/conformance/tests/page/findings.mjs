// The findings of `check` and `lint`, and their links.
import assert from "node:assert/strict";
import { test } from "node:test";

import { click, fixture, read, show } from "./browser.mjs";

const EARLY_RETURN = fixture("divergent/early-return");

/** What each cause of that shader's finding is, in the listing and in the source. */
const CAUSES = [
  [/FunctionCall u32 %neighbour/, "values[index] = neighbour(values[index]);"],
  [/^Return/, "if (index >= count) return;"],
  [/^(if|BranchConditional) %\d+/, "if (index >= count) return;"],
  [/Load u32 %index/, "if (index >= count) return;"],
  [/Load u32 %\d+/, "uint index = gl_GlobalInvocationID.x;"],
];

const litSource = () => read(() => all("aside .same-source").filter(isOnScreen).map((it) => it.textContent.trim()));

test("a finding follows its line, and the list leads to it", async () => {
  await show(fixture("cases/irreducible-two-entries"));
  await click(() => all("nav a.error")[0]);
  assert.equal(await read(() => document.activeElement.className), "note error");
  assert.match(await read(() => document.activeElement.previousElementSibling.textContent), /goto/);
});

test("a click on a finding lights its source line", async () => {
  for (const selector of ["nav a.warning", ".note b"]) {
    await show(EARLY_RETURN);
    await click((selector) => all(selector)[0], selector);
    assert.deepEqual(await litSource(), ["barrier();"]);
  }
});

for (const flags of [[], ["--function", "neighbour"], ["--outline"], ["--outline", "--function", "neighbour"]]) {
  test(`each cause leads to its instruction and lights its source line, with [${flags.join(" ")}]`, async () => {
    await show(EARLY_RETURN, { flags });
    assert.equal(await read(() => all(".cause").length), CAUSES.length);
    for (const [index, [instruction, source]] of CAUSES.entries()) {
      assert.match(await click((index) => all(".cause")[index], index), instruction);
      assert.ok(await read(() => isOnScreen(document.activeElement)));
      assert.deepEqual(await litSource(), [source]);
    }
  });
}

test("findings fit a narrow window and name their places", async () => {
  await show(EARLY_RETURN, { width: 600 });
  assert.ok(await read(() => rect(all(".note")[0]).right <= innerWidth));
  assert.doesNotMatch(await read(() => texts(".note")[0]), /`/);
  assert.equal(await read(() => texts(".note code")[0]), "neighbour");
  assert.deepEqual(await read(() => texts("nav a.warning small")), ["early-return.comp:10"]);
});

test("the cause of an uninitialized read lights the variable's declaration", async () => {
  await show("deep.spv");
  assert.match(await click(() => containing(".cause", "starts without a value")), /Variable/);
  assert.deepEqual(await litSource(), ["uint unset;"]);
});
