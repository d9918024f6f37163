// Searches the listing and the source. A match is a line that contains the query, in any letter case.

/** Highlighting the text of more lines would make typing slow. */
const MAX_HIGHLIGHTED_LINES = 2000;

const search = /** @type {HTMLInputElement} */ (part("#search"));
/** @type {string[] | null} The text of each line, from the first search on. */
let texts = null;
/** @type {number[]} Indexes into `lines`. */
let matches = [];
/** The index into `matches` of the one that was visited last, or -1. */
let visited = -1;

/**
 * Lower case with the same length, so that an index into the result is one into the text.
 * @param {string} text
 */
function foldCase(text) {
  return text.replaceAll("İ", "i").toLowerCase();
}

/**
 * The nodes and offsets at which some characters of a line start and end.
 * @param {Element} line
 * @param {number} start
 * @param {number} end
 */
function rangeIn(line, start, end) {
  /** @type {StaticRangeInit} */
  const range = { startContainer: line, startOffset: 0, endContainer: line, endOffset: 0 };
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  for (let before = 0; before < end && walker.nextNode(); ) {
    const node = /** @type {Text} */ (walker.currentNode);
    if (start >= before) [range.startContainer, range.startOffset] = [node, start - before];
    [range.endContainer, range.endOffset] = [node, end - before];
    before += node.length;
  }
  return new StaticRange(range);
}

/**
 * Where the query occurs in a line.
 * @param {number} index
 */
function* occurrencesIn(index) {
  const [text, query] = [texts?.[index] ?? "", foldCase(search.value)];
  for (let at = text.indexOf(query); at >= 0; at = text.indexOf(query, at + query.length)) {
    yield rangeIn(lines[index], at, at + query.length);
  }
}

/** Highlights the query in the matches around the one that was visited last. */
function highlightMatches() {
  const first = Math.max(visited - MAX_HIGHLIGHTED_LINES / 2, 0);
  const highlight = new Highlight();
  for (const index of matches.slice(first, first + MAX_HIGHLIGHTED_LINES)) {
    for (const range of occurrencesIn(index)) highlight.add(range);
  }
  CSS.highlights.set("match", highlight);
}

function findMatches() {
  const query = foldCase(search.value);
  texts ??= lines.map((line) => foldCase(line.textContent ?? ""));
  matches = query ? texts.flatMap((text, index) => (text.includes(query) ? [index] : [])) : [];
  visited = -1;
  const found = matches.map((index) => lines[index]);
  mark("match", found);
  mark("holds-match", [...new Set(found.flatMap((line) => [...boxesAround(line)]))]);
  mark("current", []);
  highlightMatches();
  showStatus(query ? `${matches.length} found` : "");
}

/**
 * The search box keeps the focus if it has it, so that Enter can be pressed again.
 * @param {number} match An index into `matches`.
 */
function visitMatch(match) {
  visited = match;
  const line = lines[matches[match]];
  reveal(line, "center");
  const [first] = occurrencesIn(matches[match]);
  const range = new Range();
  range.setStart(first.startContainer, first.startOffset);
  range.setEnd(first.endContainer, first.endOffset);
  revealSideways(range, line);
  setCursor(line);
  mark("current", [line]);
  if (matches.length > MAX_HIGHLIGHTED_LINES) highlightMatches();
  if (document.activeElement !== search) focusCursor();
  showStatus(`${match + 1} of ${matches.length}`);
}

/**
 * Goes to the next or the previous match after the cursor, and wraps around at the ends.
 * @param {1 | -1} step
 */
function moveByMatch(step) {
  if (matches.length === 0) return;
  const here = lineIndex(cursor);
  const found = step > 0 ? matches.findIndex((it) => it > here) : matches.findLastIndex((it) => it < here);
  visitMatch(found >= 0 ? found : step > 0 ? 0 : matches.length - 1);
}

function startSearch() {
  search.focus();
  search.select();
}

/** Leaves the search box for the match that was visited last, or else for the next one. */
function leaveSearch() {
  if (visited >= 0) visitMatch(visited);
  else moveByMatch(1);
  focusCursor();
}

function clearSearch() {
  search.value = "";
  findMatches();
  light(null);
}

