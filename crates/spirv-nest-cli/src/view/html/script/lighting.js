// Lights up what belongs to the name or the line under the mouse or the cursor.

const names = Map.groupBy(allOf("[data-id]", main), (name) => Number(name.dataset.id));
/** For each source line: the listing's lines that were compiled from it, and last the source line itself. */
const rows = Map.groupBy(allOf("[data-row]"), (line) => line.dataset.row);

/** @typedef {[argument: number, parameter: number]} Pass A branch argument and the block parameter that takes it. */
/** @type {Pass[]} */
const passes = JSON.parse(part("#arguments").textContent ?? "");
const passesFrom = Map.groupBy(passes, ([argument]) => argument);
const passesInto = Map.groupBy(passes, ([, parameter]) => parameter);

/** @type {Map<string, Element[]>} */
const marked = new Map();

/**
 * Gives a class to these elements, and takes it from those that had it.
 * @param {string} className
 * @param {Element[]} elements
 */
function mark(className, elements) {
  for (const element of marked.get(className) ?? []) element.classList.remove(className);
  for (const element of elements) element.classList.add(className);
  marked.set(className, elements);
}

/**
 * The values that `id` is connected to by block arguments, in one direction.
 * @param {number} id
 * @param {Map<number, Pass[]>} passesOf
 */
function reach(id, passesOf) {
  const found = new Set([id]);
  for (const value of found) {
    for (const [argument, parameter] of passesOf.get(value) ?? []) found.add(argument).add(parameter);
  }
  found.delete(id);
  return [...found];
}

/**
 * The entry of `rows` that an element's line is in.
 * @param {Element | null} element
 */
function sameSource(element) {
  return rows.get(lineOf(element)?.dataset.row) ?? [];
}

/** @param {HTMLElement | null} element */
function light(element) {
  const id = Number(element?.dataset.id);
  const linked = [...reach(id, passesFrom), ...reach(id, passesInto)];
  mark("lit", names.get(id) ?? []);
  mark("linked", linked.flatMap((value) => names.get(value) ?? []));
  mark("same-source", sameSource(element));
}

/**
 * Lights an element. If it is in the listing, this also brings its source line into view.
 * @param {HTMLElement | null} element
 */
function lightAndShowSource(element) {
  light(element);
  const source = main.contains(element) && sameSource(element).at(-1);
  // A line under the mouse stays there, so that it can be clicked again.
  if (source && !source.matches(":hover")) revealLine(source, isInView(source) ? "nearest" : "center");
}

