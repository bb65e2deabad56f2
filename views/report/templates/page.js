const TOUCH = matchMedia("(pointer: coarse)").matches;
const drawings = new Map();

const readJson = (script) => JSON.parse(script.textContent);

/** Draws a figure the first time it is asked for. Resolves to its element. */
function drawn(plot) {
  if (!drawings.has(plot)) {
    const { data, layout } = readJson(plot.nextElementSibling);
    // On a touch screen a drag must scroll the page, not zoom the chart.
    const dragmode = TOUCH || plot.matches(".map") ? false : "zoom";
    const config = { displayModeBar: false, responsive: true };
    drawings.set(plot, Plotly.newPlot(plot, data, { ...layout, template: { layout: LOOK }, dragmode }, config));
  }
  return drawings.get(plot);
}

const figure = (name) => drawn(document.getElementById(`figure-${name}`));

/** Calls back once, when an element is about to come into view. */
function whenNear(element, callback) {
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    setTimeout(callback); // a task each, so that the page scrolls between figures
  }, { rootMargin: "300px" });
  watcher.observe(element);
}

/** The coordinates of cells, as an update to a trace. */
const placesOf = (cells, cols) => ({
  x: [cells.map((cell) => cell % cols)],
  y: [cells.map((cell) => Math.floor(cell / cols))],
});

for (const plot of document.querySelectorAll(".plot")) whenNear(plot, () => drawn(plot));
addEventListener("beforeprint", () => document.querySelectorAll(".plot").forEach(drawn));
