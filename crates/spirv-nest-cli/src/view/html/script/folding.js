// Folds boxes, and keeps the heights of the chunks that the browser does not lay out correct.

const boxes = /** @type {HTMLDetailsElement[]} */ (allOf("details", main));

/**
 * The boxes that hide an element when they fold, the innermost first. A box does not hide its own heading.
 * @param {Element} element
 */
function* boxesAround(element) {
  const start = element.closest("summary")?.parentElement ?? element;
  for (let box = start.parentElement?.closest("details"); box; box = box.parentElement?.closest("details")) yield box;
}

/**
 * What the reader sees in place of an element: the heading of the outermost folded box around it, or itself.
 * @param {HTMLElement} element
 */
function standInFor(element) {
  const box = [...boxesAround(element)].findLast((it) => !it.open);
  return box ? /** @type {HTMLElement} */ (box.firstElementChild) : element;
}

/**
 * @param {Iterable<HTMLDetailsElement>} wanted
 * @param {boolean} open
 */
function setOpen(wanted, open) {
  const changed = [...wanted].filter((box) => box.open !== open);
  for (const box of changed) box.open = open;
  if (changed.length > 0) sizeChunks(main);
}

/** Gives each list of the source a height until it has been laid out. Lines that wrap make it an estimate. */
function sizeSource() {
  for (const list of allOf("ol", aside)) {
    list.style.containIntrinsicHeight = `auto calc(${list.childElementCount} * var(--line-height))`;
  }
}

/**
 * Tells each chunk in an element its height, so that the scroll bar and jumps are right without any layout.
 * The recursion is shallow, since the listing nests at most 64 boxes.
 * @param {Element} element
 * @returns {number} The element's height in lines. For a note, whose text wraps, it is an estimate.
 */
function sizeChunks(element) {
  if (element.localName === "p" || element.localName === "summary") {
    return element.classList.contains("note") ? 3 + element.querySelectorAll("br").length : 1;
  }
  if (element instanceof HTMLDetailsElement && !element.open) return 1;
  let height = element.localName === "section" ? 1 : 0;
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) height += sizeChunks(child);
  if (element instanceof HTMLElement && element.classList.contains("chunk")) {
    element.style.containIntrinsicHeight = `calc(${height} * var(--line-height))`;
  }
  return height;
}

