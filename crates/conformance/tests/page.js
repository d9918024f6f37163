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
  return press("Enter");
}
