// The cursor: the line or the name at which the keys act.

let cursor = null;

function paneOf(element) {
  return aside.contains(element) ? aside : main;
}

/** The innermost box that hides `element` when it folds. */
function boxAround(element) {
  const own = element.closest("summary")?.parentElement;
  return (own?.parentElement ?? element).closest("details");
}

function* boxesAround(element) {
  for (let box = boxAround(element); box; box = box.parentElement.closest("details")) yield box;
}

function isFoldedAway(line) {
  return Boolean(boxAround(line)?.closest("details:not([open])"));
}

/** A whole line is wider than its pane, so only a name may scroll that sideways. */
function reveal(element, block) {
  for (const box of boxesAround(element)) box.open = true;
  const pane = paneOf(element);
  const left = pane.scrollLeft;
  element.scrollIntoView({ block, inline: "nearest" });
  if (element.matches(LINE)) pane.scrollLeft = left;
}

function setCursor(element) {
  cursor = element;
  light(element);
}

function focusCursor() {
  if (cursor) cursor.tabIndex = -1;
  (cursor ?? main).focus({ preventScroll: true });
}

function moveTo(element, block = "nearest") {
  if (!element) return;
  reveal(element, block);
  setCursor(element);
  focusCursor();
}

function cursorIndex() {
  return lines.indexOf(cursor?.closest(LINE));
}

function isInView(line) {
  const [box, pane] = [line, paneOf(line)].map((it) => it.getBoundingClientRect());
  return box.bottom > pane.top && box.top < pane.bottom && !isFoldedAway(line);
}

/** If the cursor has been scrolled out of sight, this starts from what is in view. */
function moveByLine(step) {
  const pane = paneOf(document.activeElement);
  let index = cursorIndex();
  if (!pane.contains(cursor) || !isInView(lines[index])) {
    const isCandidate = (line) => pane.contains(line) && isInView(line);
    return moveTo(step > 0 ? lines.find(isCandidate) : lines.findLast(isCandidate));
  }
  do index += step;
  while (lines[index] && isFoldedAway(lines[index]));
  if (pane.contains(lines[index] ?? null)) moveTo(lines[index]);
}

/** A line, and all in it that the cursor can stand on. */
function stopsOf(line) {
  return [line, ...line.querySelectorAll("[data-id], .cause")];
}

function moveByName(step) {
  const stops = stopsOf(cursor?.closest(LINE) ?? lines[0]);
  moveTo(stops.at((Math.max(stops.indexOf(cursor), 0) + step) % stops.length));
}

function toggleBox() {
  const box = cursor?.closest("details");
  if (!box) return;
  box.open = !box.open;
  moveTo(box.firstElementChild);
}

function setAllBoxes(open) {
  for (const box of boxes) box.open = open;
  if (cursor && isFoldedAway(cursor)) setCursor([...boxesAround(cursor)].at(-1).firstElementChild);
  focusCursor();
}

