// A line is a `p` or a `summary`. A name is an element with a `data-id`: a value, a function or a
// label, where it is defined or used. The cursor is the line or the name that has the focus.

const main = document.querySelector("main");
const aside = document.querySelector("aside");
const search = document.querySelector("#search");
const LINE = "main p, main summary";
const lines = [...document.querySelectorAll(LINE)];
const boxes = [...main.querySelectorAll("details")];

const names = Map.groupBy(main.querySelectorAll("[data-id]"), (name) => Number(name.dataset.id));
const rows = Map.groupBy(document.querySelectorAll("[data-row]"), (line) => line.dataset.row);
const passes = JSON.parse(document.querySelector("#arguments").textContent);
const passesFrom = Map.groupBy(passes, ([argument]) => argument);
const passesInto = Map.groupBy(passes, ([, parameter]) => parameter);

// Tab would otherwise stop at every construct.
for (const box of boxes) box.firstElementChild.tabIndex = -1;

// Lighting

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

function light(element) {
  const id = Number(element?.dataset.id);
  const linked = [...reach(id, passesFrom), ...reach(id, passesInto)];
  mark("lit", names.get(id) ?? []);
  mark("linked", linked.flatMap((value) => names.get(value) ?? []));

  const sameSource = rows.get(element?.closest("[data-row]")?.dataset.row) ?? [];
  mark("same-source", sameSource);
  if (main.contains(element)) sameSource.at(-1)?.scrollIntoView({ block: "nearest" });
}

// The cursor

let cursor = null;
const trail = [];

function moveTo(element, block = "nearest") {
  if (!element) return;
  for (let box = boxAround(element); box; box = box.parentElement.closest("details")) box.open = true;
  cursor = element;
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block, inline: "nearest" });
  light(element);
}

/** The innermost box that hides `element` when it folds. */
function boxAround(element) {
  const own = element.closest("summary")?.parentElement;
  return (own?.parentElement ?? element).closest("details");
}

function isFoldedAway(line) {
  return Boolean(boxAround(line)?.closest("details:not([open])"));
}

function cursorIndex() {
  return lines.indexOf(cursor?.closest(LINE));
}

function moveByLine(step) {
  let index = cursorIndex() + step;
  while (lines[index] && isFoldedAway(lines[index])) index += step;
  moveTo(lines[index]);
}

function moveByName(step) {
  const line = cursor?.closest(LINE) ?? lines[0];
  const stops = [line, ...line.querySelectorAll("[data-id], .cause")];
  moveTo(stops.at((Math.max(stops.indexOf(cursor), 0) + step) % stops.length));
}

/** Goes from a use to the definition, from there to the first use, and from a cause to its line. */
function follow(name) {
  const wanted = name.matches(".def") ? ".use" : ".def";
  const other = name.hash
    ? document.querySelector(name.hash)
    : names.get(Number(name.dataset.id))?.find((it) => it.matches(wanted));
  if (!other) return;
  trail.push(name);
  moveTo(other, "center");
}

function toggleBox() {
  const box = cursor?.closest("details");
  if (!box) return;
  box.open = !box.open;
  moveTo(box.firstElementChild);
}

// Search

let texts = null;
let matches = [];

function findMatches() {
  texts ??= lines.map((line) => line.textContent.toLowerCase());
  const query = search.value.toLowerCase();
  matches = query ? [...texts.keys()].filter((index) => texts[index].includes(query)) : [];
  mark("match", matches.map((index) => lines[index]));
  showCount(query ? `${matches.length} found` : "");
}

function showCount(text) {
  document.querySelector("#matches").value = text;
}

function moveByMatch(step) {
  if (matches.length === 0) return;
  const here = cursorIndex();
  const found = step > 0 ? Math.max(matches.findIndex((it) => it > here), 0) : matches.findLastIndex((it) => it < here);
  moveTo(lines[matches.at(found)], "center");
  showCount(`${found < 0 ? matches.length : found + 1} of ${matches.length}`);
}

function clear() {
  search.value = "";
  findMatches();
  light(null);
  (cursor ?? main).focus({ preventScroll: true });
}

// Events

const KEYS = {
  ArrowDown: () => moveByLine(1),
  ArrowUp: () => moveByLine(-1),
  ArrowRight: () => moveByName(1),
  ArrowLeft: () => moveByName(-1),
  Enter: () => cursor && follow(cursor.querySelector(".use.label") ?? cursor),
  Backspace: () => moveTo(trail.pop(), "center"),
  " ": toggleBox,
  "/": () => search.focus(),
  n: () => moveByMatch(1),
  N: () => moveByMatch(-1),
  Escape: clear,
};

function actionOf({ key, target, shiftKey }) {
  if (target === search) return { Enter: () => moveByMatch(shiftKey ? -1 : 1), Escape: clear }[key];
  const isInListing = target === document.body || main.contains(target);
  return isInListing || key === "/" ? KEYS[key] : undefined;
}

document.addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// A heading with the focus would fold a second time when the space bar comes up.
main.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());

main.addEventListener("click", (event) => {
  if (!getSelection().isCollapsed) return;
  const name = event.target.closest("[data-id]");
  const cause = event.target.closest(".cause");
  if (name || cause) event.preventDefault();
  if (name?.matches(".use") || cause) follow(name ?? cause);
  else moveTo(name ?? event.target.closest(LINE));
});

aside.addEventListener("click", (event) => {
  const first = rows.get(event.target.dataset.row)?.[0];
  if (main.contains(first ?? null) && getSelection().isCollapsed) moveTo(first, "center");
});

document.querySelector("nav").addEventListener("click", (event) => {
  const place = event.target.hash && document.querySelector(event.target.hash);
  if (!place) return;
  event.preventDefault();
  moveTo(place.querySelector("p") ?? place, "start");
});

// Unlike `mouseover`, this does not fire when the keyboard scrolls the page under a resting mouse.
let pointedAt = null;
for (const pane of [main, aside]) {
  pane.addEventListener("mousemove", ({ target }) => {
    if (target !== pointedAt) light(target);
    pointedAt = target;
  });
  pane.addEventListener("mouseleave", () => {
    pointedAt = null;
    light(cursor);
  });
}

search.addEventListener("input", findMatches);
document.querySelector("#fold").addEventListener("click", () => boxes.forEach((box) => (box.open = false)));
document.querySelector("#unfold").addEventListener("click", () => boxes.forEach((box) => (box.open = true)));
