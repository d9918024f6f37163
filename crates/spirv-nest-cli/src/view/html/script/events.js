// What each key and click does.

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

function actionOf({ key, target, shiftKey }) {
  if (target === search) return { Enter: () => moveByMatch(shiftKey ? -1 : 1), Escape: focusCursor }[key];
  // Buttons and links keep the keys that press them.
  const isControl = target.matches("button, nav a, nav summary");
  return isControl && (key === "Enter" || key === " ") ? undefined : KEYS[key];
}

document.addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// A heading with the focus would fold a second time when the space bar comes up.
main.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());

main.addEventListener("click", (event) => {
  if (!getSelection().isCollapsed) return;
  const name = event.target.closest("[data-id], .cause");
  if (name) event.preventDefault();
  if (name?.matches(".use, .cause")) return followName(name);
  setCursor(name ?? event.target.closest(LINE));
  focusCursor();
});

aside.addEventListener("click", ({ target }) => {
  if (target.matches("li") && getSelection().isCollapsed) followSource(target);
});

document.querySelector("nav").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  jump(here(), elementAt(link.hash), "start");
});

// Unlike `mouseover`, this does not fire when the keyboard scrolls the page under a resting mouse.
let pointedAt = null;
for (const pane of [main, aside]) {
  pane.addEventListener("mousemove", ({ target }) => {
    if (target !== pointedAt) light(target);
    pointedAt = target;
  });
  pane.addEventListener("mouseleave", () => {
    pointedAt = null;
    light(cursor);
  });
}

const BUTTONS = {
  previous: () => moveByMatch(-1),
  next: () => moveByMatch(1),
  fold: () => setAllBoxes(false),
  unfold: () => setAllBoxes(true),
};
for (const [id, action] of Object.entries(BUTTONS)) document.getElementById(id).addEventListener("click", action);
search.addEventListener("input", findMatches);

// Tab would otherwise stop at every construct.
for (const box of boxes) box.firstElementChild.tabIndex = -1;
history.scrollRestoration = "manual";
addEventListener("popstate", goToAddress);
goToAddress();
