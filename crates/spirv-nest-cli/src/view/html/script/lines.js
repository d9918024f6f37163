// The parts of the page that all scripts work with.
//
// A line is a `p` or a `summary` in the listing, or an `li` in the source pane. A name is an element with
// a `data-id`: a value, a function or a label, where it is defined or used. A box is a `details` element
// that holds one construct, and its `summary` is the construct's heading.

/**
 * The element that matches a selector, which the template always has.
 * @param {string} selector
 */
function part(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 */
function allOf(selector, parent = document) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

const main = part("main");
const aside = part("aside");
const LINE = "main p, main summary, aside li";
/** The lines of the listing, and then those of the source. */
const lines = allOf(LINE);

/**
 * @param {Element | null | undefined} element
 * @returns {HTMLElement | null}
 */
function lineOf(element) {
  return element?.closest(LINE) ?? null;
}

/**
 * The index in `lines` of the line that holds an element, or -1.
 * @param {Element | null} element
 */
function lineIndex(element) {
  const line = lineOf(element);
  return line ? lines.indexOf(line) : -1;
}

/** @param {Element | null} element */
function paneOf(element) {
  return aside.contains(element) ? aside : main;
}

/** @param {string} text */
function showStatus(text) {
  part("#status").textContent = text;
}

