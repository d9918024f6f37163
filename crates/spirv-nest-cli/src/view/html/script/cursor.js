// The cursor: the line or the name that the keys act on.

/** @type {HTMLElement | null} */
let cursor = null;

/** @param {HTMLElement | null} element */
function setCursor(element) {
  cursor = element;
  lightAndShowSource(element);
}

function focusCursor() {
  if (cursor) cursor.tabIndex = -1;
  (cursor ?? main).focus({ preventScroll: true });
}

/**
 * @param {HTMLElement | null | undefined} element
 * @param {ScrollLogicalPosition} [position]
 */
function moveTo(element, position = "nearest") {
  if (!element) return;
  reveal(element, position);
  setCursor(element);
  focusCursor();
}

/**
 * The cursor, unless it is in the other pane or has been scrolled out of view.
 * @param {HTMLElement} pane
 */
function visibleCursor(pane) {
  const line = lineOf(cursor);
  return line && pane.contains(line) && isInView(line) ? cursor : null;
}

/**
 * Without a visible cursor, this starts from what is in view.
 * @param {1 | -1} step
 */
function moveByLine(step) {
  const pane = paneOf(document.activeElement);
  if (!visibleCursor(pane)) return moveTo(lineAtEdge(pane, step > 0 ? "top" : "bottom"));
  let index = lineIndex(cursor) + step;
  while (lines[index] && standInFor(lines[index]) !== lines[index]) index += step;
  if (pane.contains(lines[index] ?? null)) moveTo(lines[index]);
}

/**
 * A line, and everything in it that the cursor can stop on.
 * @param {HTMLElement} line
 */
function stopsOf(line) {
  return [line, ...allOf("[data-id], .cause", line)];
}

/** @param {1 | -1} step */
function moveByName(step) {
  const pane = paneOf(document.activeElement);
  const line = lineOf(visibleCursor(pane)) ?? lineAtEdge(pane, "top");
  if (!line) return;
  const stops = stopsOf(line);
  const stop = stops.at((Math.max(stops.indexOf(cursor ?? line), 0) + step) % stops.length);
  if (stop === line) pane.scrollLeft = 0;
  moveTo(stop);
}

/** Folds or unfolds the innermost box at the cursor. */
function toggleBox() {
  const box = cursor?.closest("details");
  if (!box) return;
  setOpen([box], !box.open);
  moveTo(/** @type {HTMLElement} */ (box.firstElementChild));
}

/**
 * Keeps the reader's place: the cursor's line, or else the first in view, stays where it is on the screen.
 * @param {boolean} open
 */
function setAllBoxes(open) {
  const line = lineOf(visibleCursor(main)) ?? lineAtEdge(main, "top");
  if (!line) return;
  const { top } = line.getBoundingClientRect();
  setOpen(boxes, open);
  const shift = standInFor(line).getBoundingClientRect().top - top;
  main.scrollTop += shift;
  if (cursor && standInFor(cursor) !== cursor) setCursor(standInFor(cursor));
  focusCursor();
}

