// Helpers that the tests add to each page.

globalThis.all = (selector) => [...document.querySelectorAll(selector)];
globalThis.texts = (selector) => all(selector).map((element) => element.textContent.trim());
globalThis.named = (selector, text) => all(selector).find((element) => element.textContent === text);
globalThis.containing = (selector, text) => all(selector).find((element) => element.textContent.includes(text));
globalThis.listing = document.querySelector("main");
globalThis.source = document.querySelector("aside");
globalThis.focused = () => document.activeElement.textContent.trim();
globalThis.statusText = () => document.querySelector("#status").textContent;
globalThis.rect = (it) => it.getBoundingClientRect().toJSON();

/** Waits until the browser has laid out and painted what has come into view. */
globalThis.painted = async () => {
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
};

/** The range of the first occurrence of `text` in one text node of an element. */
globalThis.rangeOf = (element, text) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const at = walker.currentNode.data.indexOf(text);
    if (at < 0) continue;
    const range = new Range();
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + text.length);
    return range;
  }
  throw new Error(`${text} is not in ${element.textContent}`);
};

/** Whether both ends of a range are on the screen, and neither clipped nor covered by another element. */
globalThis.isReadable = (range) => {
  const { left, right, top, bottom } = range.getBoundingClientRect();
  const owner = range.startContainer.parentElement;
  return [left + 3, right - 3].every((x) => document.elementFromPoint(x, (top + bottom) / 2) === owner);
};

/** Whether a line lies between the top and the bottom of its pane. */
globalThis.isOnScreen = (line) => {
  const [box, pane] = [rect(line), rect(line.closest("main, aside"))];
  return box.top >= pane.top && box.bottom <= pane.bottom;
};
