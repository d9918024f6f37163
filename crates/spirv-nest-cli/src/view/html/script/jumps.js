// Follows links. Each jump adds an entry to the browser's history, whose address says where the cursor is.

/**
 * The index of the line and of the stop within it, as in `#at-12-1`.
 * @param {HTMLElement} element
 */
function addressOf(element) {
  return `#at-${lineIndex(element)}-${stopsOf(lineOf(element) ?? element).indexOf(element)}`;
}

/**
 * What such an address, or a link to an element's id, leads to.
 * @param {string} address
 */
function elementAt(address) {
  const [, line, stop] = (address.match(/^#at-(\d+)-(\d+)$/) ?? []).map(Number);
  if (lines[line]) return stopsOf(lines[line])[stop];
  const element = document.getElementById(address.slice(1));
  return lineOf(element) ?? element?.querySelector("p");
}

/**
 * @param {HTMLElement | null} from Where Back returns to.
 * @param {HTMLElement | null | undefined} to
 * @param {ScrollLogicalPosition} [position]
 */
function jump(from, to, position = "center") {
  if (!from || !to) return;
  // An entry's state is the number of jumps that led to it.
  const depth = history.state ?? 0;
  history.replaceState(depth, "", addressOf(from));
  history.pushState(depth + 1, "", addressOf(to));
  moveTo(to, position);
}

/** @param {HTMLAnchorElement} link A link in the sidebar. */
function followLink(link) {
  const position = link.hash.startsWith("#function") ? "start" : "center";
  jump(visibleCursor(main) ?? lineAtEdge(main, "top"), elementAt(link.hash), position);
}

/** Unlike the browser's Back, this never leaves the page. */
function goBack() {
  if (history.state > 0) history.back();
}

function goToAddress() {
  moveTo(elementAt(location.hash), "center");
}

/**
 * Goes from a use to the definition, from a definition to the first use, and from a cause to its line.
 * @param {HTMLElement} name
 */
function followName(name) {
  if (name instanceof HTMLAnchorElement) return jump(name, elementAt(name.hash));
  const wanted = name.matches(".def") ? ".use" : ".def";
  jump(name, names.get(Number(name.dataset.id))?.find((it) => it.matches(wanted)));
}

/** @type {HTMLElement | null} Where `followSource` went last. */
let lastPlace = null;

/**
 * Goes to the next run of lines that was compiled from a source line.
 * @param {HTMLElement} source
 */
function followSource(source) {
  const compiled = new Set(sameSource(source).slice(0, -1));
  const places = lines.filter((line, index) => compiled.has(line) && !compiled.has(lines[index - 1]));
  if (places.length === 0) return showStatus("no code for this line");
  const index = (places.findIndex((it) => it === lastPlace) + 1) % places.length;
  lastPlace = places[index];
  jump(source, lastPlace);
  showStatus(`place ${index + 1} of ${places.length}`);
}

/** Follows what is at the cursor. On a line with several jumps it stops at the first, so that the arrow keys can choose. */
function follow() {
  if (!cursor) return;
  if (aside.contains(cursor)) return followSource(cursor);
  const targets = allOf(".use.label, .cause", cursor);
  if (targets.length > 1) moveTo(targets[0]);
  else followName(targets[0] ?? cursor);
}

