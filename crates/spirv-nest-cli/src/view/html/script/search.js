// The search of the listing and the source.

/** Marking more would make typing slow. */
const MAX_HIGHLIGHTS = 5000;

const search = document.querySelector("#search");
let texts = null;
let matches = [];

function showStatus(text) {
  document.querySelector("#status").value = text;
}

/** The range of some characters of a line, whose text is spread over many nodes. */
function rangeIn(line, start, end) {
  const range = new Range();
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  for (let before = 0; before < end && walker.nextNode(); before += walker.currentNode.length) {
    if (start >= before) range.setStart(walker.currentNode, Math.min(start - before, walker.currentNode.length));
    range.setEnd(walker.currentNode, Math.min(end - before, walker.currentNode.length));
  }
  return range;
}

function findMatches() {
  texts ??= lines.map((line) => line.textContent.toLowerCase());
  const query = search.value.toLowerCase();
  matches = query ? [...texts.keys()].filter((index) => texts[index].includes(query)) : [];
  const found = matches.map((index) => lines[index]);
  mark("match", found);
  mark("holds-match", [...new Set(found.flatMap((line) => [...boxesAround(line)]))]);

  const highlight = new Highlight();
  for (const index of matches.slice(0, MAX_HIGHLIGHTS)) {
    for (let at = -query.length; (at = texts[index].indexOf(query, at + query.length)) >= 0; ) {
      highlight.add(rangeIn(lines[index], at, at + query.length));
    }
  }
  CSS.highlights.set("match", highlight);
  showStatus(query ? `${matches.length} found` : "");
}

/** The search box keeps the focus if it has it, so that Enter goes on. */
function moveByMatch(step) {
  if (matches.length === 0) return;
  const here = cursorIndex();
  const found = step > 0 ? Math.max(matches.findIndex((it) => it > here), 0) : matches.findLastIndex((it) => it < here);
  const line = lines[matches.at(found)];
  reveal(line, "center");
  setCursor(line);
  mark("current", [line]);
  if (document.activeElement !== search) focusCursor();
  showStatus(`${found < 0 ? matches.length : found + 1} of ${matches.length}`);
}

function startSearch() {
  search.focus();
  search.select();
}

function clearSearch() {
  search.value = "";
  findMatches();
  mark("current", []);
  light(null);
}

