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

function showAge() {
  const age = document.getElementById("age");
  const moscow = Date.now() + 3 * 3600e3;
  const days = Math.floor((moscow - Date.parse(document.querySelector("time").dateTime)) / 86400e3);
  age.textContent = days < 0 ? "" : ["today", "1 day old"][days] ?? `${days.toLocaleString("en")} days old`;
  age.classList.toggle("stale", days > Number(age.dataset.staleAfter));
}

showAge();
addEventListener("visibilitychange", showAge); // the tab may have been left open overnight
for (const plot of document.querySelectorAll(".plot")) whenNear(plot, () => drawn(plot));
addEventListener("beforeprint", () => document.querySelectorAll(".plot").forEach(drawn));
