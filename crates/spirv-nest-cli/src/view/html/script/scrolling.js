// Finds what is in view, and brings things into view.
//
// Measuring a line forces the browser to lay out its chunk, so nothing here measures more than a few.

/** How many pixels to keep between a revealed element and the pane's edges. */
const CLEARANCE = 40;

/** Keeps the class `near` on the chunks that are at most one screen away from the view. */
function watchChunks() {
  const observer = new IntersectionObserver(
    (changes) => changes.forEach((it) => it.target.classList.toggle("near", it.isIntersecting)),
    { root: main, rootMargin: "100%" },
  );
  for (const chunk of allOf(".chunk", main)) observer.observe(chunk);
}

/** @param {HTMLElement} line */
function isInView(line) {
  if (standInFor(line) !== line) return false;
  const [box, pane] = [line.getBoundingClientRect(), paneOf(line).getBoundingClientRect()];
  return box.bottom > pane.top && box.top < pane.bottom;
}

/**
 * The first or the last line in view. This descends from the pane, by binary search among the children.
 * @param {HTMLElement} pane
 * @param {"top" | "bottom"} edge
 */
function lineAtEdge(pane, edge) {
  const { top, bottom } = pane.getBoundingClientRect();
  const y = edge === "top" ? top + CLEARANCE : bottom - CLEARANCE;
  /** @type {Element | undefined} */
  let element = pane;
  while (element && !element.matches(LINE)) {
    if (element.matches("details:not([open])")) return lineOf(element.firstElementChild);
    /** @type {Element[]} */
    const children = [...element.children].filter((it) => it.localName !== "h2");
    let low = 0;
    let high = children.length - 1;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (children[middle].getBoundingClientRect().bottom > y) high = middle;
      else low = middle + 1;
    }
    element = children[low];
  }
  return lineOf(element);
}

/**
 * Scrolls sideways until part of a line is clear of the gutter, the line's source comment and the pane's
 * right edge. If it is too wide for that, its start wins.
 * @param {Element | Range} target
 * @param {HTMLElement} line
 * @param {number} [minWidth] How many pixels to show from the target's start, if it is narrower.
 */
function revealSideways(target, line, minWidth = 0) {
  const pane = paneOf(line);
  const [own, { left }] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
  const box = { left: own.left, right: own.left + Math.max(own.width, minWidth) };
  const gutter = parseFloat(getComputedStyle(pane.firstElementChild ?? pane).paddingLeft);
  const comment = line.querySelector(".place");
  const isCovering = comment && minWidth === 0 && !(target instanceof Range && target.intersectsNode(comment));
  const covered = isCovering ? comment.getBoundingClientRect().width : 0;
  const [start, end] = [left + gutter, left + pane.clientWidth - Math.max(2 * CLEARANCE, covered)];
  if (box.left >= start && box.right <= end) return;
  // Indentation is easier to read from the left edge, so go back there if the target is in view from it.
  if (box.right + pane.scrollLeft <= end) pane.scrollLeft = 0;
  else pane.scrollLeft += Math.min(box.right - end, box.left - start);
}

/**
 * Scrolls a line's pane up or down, and not sideways.
 * @param {HTMLElement} line
 * @param {ScrollLogicalPosition} position
 */
function revealLine(line, position) {
  const pane = paneOf(line);
  const left = pane.scrollLeft;
  line.scrollIntoView({ block: position, inline: "nearest" });
  pane.scrollLeft = left;
}

/**
 * Unfolds the boxes around a line or a name, and scrolls to it.
 * @param {HTMLElement} element
 * @param {ScrollLogicalPosition} position
 */
function reveal(element, position) {
  const line = lineOf(element) ?? element;
  setOpen(boxesAround(line), true);
  revealLine(line, position);
  if (position === "nearest") {
    // A step to the next line keeps the same columns in view.
    if (element !== line) revealSideways(element, line);
  } else {
    // A jump also makes room for the code around its target, which may be deeply indented.
    const start = element === line ? line.firstElementChild : element;
    if (start) revealSideways(start, line, paneOf(line).clientWidth / 3);
  }
}

