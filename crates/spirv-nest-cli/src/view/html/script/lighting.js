// What lights up under the mouse and the cursor.
//
// A line is a `p` or a `summary` of the listing, or an `li` of the source. A name is an element with a
// `data-id`: a value, a function or a label, where it is defined or used.

const main = document.querySelector("main");
const aside = document.querySelector("aside");
const LINE = "main p, main summary, aside li";
const lines = [...document.querySelectorAll(LINE)];
const boxes = [...main.querySelectorAll("details")];

const names = Map.groupBy(main.querySelectorAll("[data-id]"), (name) => Number(name.dataset.id));
const rows = Map.groupBy(document.querySelectorAll("[data-row]"), (line) => line.dataset.row);
const passes = JSON.parse(document.querySelector("#arguments").textContent);
const passesFrom = Map.groupBy(passes, ([argument]) => argument);
const passesInto = Map.groupBy(passes, ([, parameter]) => parameter);

const marked = new Map();

/** Moves a class to these elements from those that had it. */
function mark(className, elements) {
  for (const element of marked.get(className) ?? []) element.classList.remove(className);
  for (const element of elements) element.classList.add(className);
  marked.set(className, elements);
}

/** The values that `id` leads to along block arguments, in one direction. */
function reach(id, passesOf) {
  const found = new Set([id]);
  for (const value of found) {
    for (const [argument, parameter] of passesOf.get(value) ?? []) found.add(argument).add(parameter);
  }
  found.delete(id);
  return [...found];
}

/** The lines of the listing that share the source line of `element`, and last that source line. */
function sameSource(element) {
  return rows.get(element?.closest("[data-row]")?.dataset.row) ?? [];
}

function light(element) {
  const id = Number(element?.dataset.id);
  const linked = [...reach(id, passesFrom), ...reach(id, passesInto)];
  mark("lit", names.get(id) ?? []);
  mark("linked", linked.flatMap((value) => names.get(value) ?? []));
  mark("same-source", sameSource(element));
  if (main.contains(element)) sameSource(element).at(-1)?.scrollIntoView({ block: "nearest" });
}

