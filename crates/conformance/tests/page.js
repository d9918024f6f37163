// What the tests of the HTML page do in place of a person.

const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent.trim());
const named = (selector, text) => all(selector).find((element) => element.textContent === text);
const point = (element) => element.dispatchEvent(new MouseEvent("mousemove", { bubbles: true }));

/** Presses keys, and gives the text that has the focus afterwards. */
function press(...keys) {
  for (const key of keys) {
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
  return document.activeElement.textContent.trim();
}

function searchFor(text) {
  press("/");
  document.activeElement.value = text;
  document.activeElement.dispatchEvent(new Event("input"));
  return press("Enter", "Escape");
}

const listing = document.querySelector("main");
const status = () => document.querySelector("#status").value;
const focused = () => document.activeElement.textContent.trim();

/** Does something that moves in the browser's history, and gives the text that has the focus then. */
async function travel(action) {
  await new Promise((resolve) => {
    addEventListener("popstate", resolve, { once: true });
    action();
  });
  return focused();
}

// A browser may drop what a page does to its history while it loads.
if (document.readyState !== "complete") await new Promise((resolve) => addEventListener("load", resolve));
await new Promise((resolve) => setTimeout(resolve));
