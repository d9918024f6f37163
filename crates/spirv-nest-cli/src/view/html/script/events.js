// Connects the keys, the mouse and the buttons to the other scripts, and starts the page.

/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowDown: () => moveByLine(1),
  ArrowUp: () => moveByLine(-1),
  ArrowRight: () => moveByName(1),
  ArrowLeft: () => moveByName(-1),
  Enter: follow,
  Backspace: goBack,
  " ": toggleBox,
  s: () => moveTo(sameSource(cursor).at(-1)),
  "/": startSearch,
  n: () => moveByMatch(1),
  N: () => moveByMatch(-1),
  Escape: clearSearch,
};

/** @param {Event} event */
function targetOf(event) {
  return /** @type {HTMLElement} */ (event.target);
}

/** @param {KeyboardEvent} event */
function actionOf(event) {
  const { key, shiftKey } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return undefined;
  if (event.target === search) return { Enter: () => moveByMatch(shiftKey ? -1 : 1), Escape: leaveSearch }[key];
  // Buttons and links keep the keys that press them.
  const isControl = targetOf(event).matches("button, input, nav a, nav summary");
  return isControl && (key === "Enter" || key === " ") ? undefined : KEYS[key];
}

document.addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// A heading that has the focus would fold a second time when the space bar is released.
main.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());

main.addEventListener("click", (event) => {
  // The browser must neither fold a box nor follow a link by itself.
  event.preventDefault();
  if (!getSelection()?.isCollapsed) return;
  /** @type {HTMLElement | null} */
  const name = targetOf(event).closest("[data-id], .cause");
  if (name?.matches(".use, .cause")) return followName(name);
  setCursor(name ?? lineOf(targetOf(event)));
  if (cursor?.matches("summary")) toggleBox();
  focusCursor();
});

aside.addEventListener("click", (event) => {
  if (targetOf(event).matches("li") && getSelection()?.isCollapsed) followSource(targetOf(event));
});

part("nav").addEventListener("click", (event) => {
  const link = targetOf(event).closest("a");
  if (!link) return;
  event.preventDefault();
  followLink(link);
});

/** @type {HTMLElement | null} */
let pointedAt = null;
for (const pane of [main, aside]) {
  // Unlike `mouseover`, this does not fire when the keyboard scrolls the page under a resting mouse.
  pane.addEventListener("mousemove", (event) => {
    if (event.target !== pointedAt) lightAndShowSource(targetOf(event));
    pointedAt = targetOf(event);
  });
  // This must not scroll: the mouse may be on its way to the source line that it has just lit.
  pane.addEventListener("mouseleave", () => {
    pointedAt = null;
    light(cursor);
  });
}

const CLICKS = {
  "#previous": () => moveByMatch(-1),
  "#next": () => moveByMatch(1),
  "#fold": () => setAllBoxes(false),
  "#unfold": () => setAllBoxes(true),
  "#by-idle": () => document.body.classList.toggle("by-idle", part("#by-idle").matches(":checked")),
};
for (const [selector, action] of Object.entries(CLICKS)) part(selector).addEventListener("click", action);
search.addEventListener("input", findMatches);

// Tab would otherwise stop at every construct.
for (const heading of allOf("summary", main)) heading.tabIndex = -1;
sizeChunks(main);
sizeSource();
watchChunks();
// Keys such as Page Down scroll the element that has the focus.
main.focus({ preventScroll: true, focusVisible: false });
history.scrollRestoration = "manual";
addEventListener("popstate", goToAddress);
goToAddress();
