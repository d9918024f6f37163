// Lets the reader drag the bar between the listing and the source.

const divider = part("#divider");

/** The size in pixels below which neither pane shrinks. */
const MIN_PANE = 80;

divider.addEventListener("pointerdown", (event) => {
  event.preventDefault();
  divider.setPointerCapture(event.pointerId);
});

divider.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
  if (!divider.hasPointerCapture(pointerId)) return;
  const [listing, source] = [main.getBoundingClientRect(), aside.getBoundingClientRect()];
  // The size is a share of the window, so it still fits after the window is resized.
  if (source.top > listing.top) {
    const height = Math.max(source.bottom - Math.max(clientY, listing.top + MIN_PANE), MIN_PANE);
    aside.style.setProperty("--source-height", `${(100 * height) / innerHeight}vh`);
  } else {
    const width = Math.max(source.right - Math.max(clientX, listing.left + MIN_PANE), MIN_PANE);
    aside.style.setProperty("--source-width", `${(100 * width) / innerWidth}vw`);
  }
});

