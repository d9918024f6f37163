// Jumps. Each is an entry of the browser's history, whose address says where the cursor is.

/** The line and the stop within it, as in `#at-12-1`. */
function addressOf(element) {
  const line = element.closest(LINE);
  return `#at-${lines.indexOf(line)}-${stopsOf(line).indexOf(element)}`;
}

/** What such an address, or a link to an element, leads to. */
function elementAt(address) {
  const [, line, stop] = address.match(/^#at-(\d+)-(\d+)$/) ?? [];
  if (lines[line]) return stopsOf(lines[line])[stop];
  const element = document.getElementById(address.slice(1));
  return element?.matches(LINE) ? element : element?.querySelector("p");
}

function jump(from, to, block = "center") {
  if (!to) return;
  const depth = history.state ?? 0;
  history.replaceState(depth, "", addressOf(from));
  history.pushState(depth + 1, "", addressOf(to));
  moveTo(to, block);
}

/** The place to come back to after a jump that does not start in the listing. */
function here() {
  const line = lines[cursorIndex()];
  return line && isInView(line) ? cursor : (lines.find(isInView) ?? lines[0]);
}

/** Unlike the browser's Back, this never leaves the page. */
function goBack() {
  if (history.state > 0) history.back();
}

function goToAddress() {
  moveTo(elementAt(location.hash), "center");
}

/** Goes from a use to the definition, from there to the first use, and from a cause to its line. */
function followName(name) {
  const wanted = name.matches(".def") ? ".use" : ".def";
  jump(name, name.hash ? elementAt(name.hash) : names.get(Number(name.dataset.id))?.find((it) => it.matches(wanted)));
}

let lastPlace = null;

/** Each time, this goes to the next run of lines that was compiled from a source line. */
function followSource(source) {
  const compiled = new Set(sameSource(source).slice(0, -1));
  const places = lines.filter((line, index) => compiled.has(line) && !compiled.has(lines[index - 1]));
  if (places.length === 0) return;
  const index = (places.indexOf(lastPlace) + 1) % places.length;
  lastPlace = places[index];
  jump(source, lastPlace);
  showStatus(`place ${index + 1} of ${places.length}`);
}

/** On a line with several jumps, it stops at the first, so that the arrow keys can choose. */
function follow() {
  if (!cursor) return;
  if (aside.contains(cursor)) return followSource(cursor);
  const targets = cursor.querySelectorAll(".use.label");
  if (targets.length > 1) moveTo(targets[0]);
  else followName(targets[0] ?? cursor);
}

