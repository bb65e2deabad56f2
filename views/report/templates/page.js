const TOUCH = matchMedia("(pointer: coarse)").matches;
const LANGUAGE = document.documentElement.lang;
const DAY = 86400e3;
const { content: CONTENT, arrays: ARRAYS } = JSON.parse(document.getElementById("content").textContent);
const TYPES = { f4: Float32Array, f8: Float64Array, i1: Int8Array, u1: Uint8Array, i2: Int16Array, i4: Int32Array, D: Int32Array, m: Int32Array };

const isoDate = (time) => new Date(time).toISOString().slice(0, 10);
const isoMinute = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
/** Of a date as plotly writes it, which has no time zone. */
const timeOf = (text) => Date.parse(text.length > 10 ? `${text.replace(" ", "T")}${text.length < 16 ? ":00" : ""}Z` : text);
const writtenDate = (day) => CONTENT.dates.day.replace(/%[Ymd]/g, (part) => day.split("-")["Ymd".indexOf(part[1])]);

/** As `fmt` in language.py writes a number or a date. */
function formatted(value, spec) {
  if (spec === "date") return writtenDate(value);
  const [, plus, grouped, decimals = 0, percent] = spec.match(/(\+?)(,?)(?:\.(\d)(%?))?/);
  const size = Math.abs(percent ? 100 * value : value);
  // An exact half goes to the even digit, where toFixed would round it up.
  const even = size.toFixed(Number(decimals) + 30).match(/^(.*[02468])\.?50{29}$/);
  const [whole, ...fraction] = (even?.[1] ?? size.toFixed(decimals)).split(".");
  const [point, comma] = CONTENT.look.separators;
  const digits = [grouped ? whole.replace(/\B(?=(\d{3})+$)/g, comma) : whole, ...fraction].join(point);
  return (value < 0 || Object.is(value, -0) ? "-" : plus) + digits + (percent ? CONTENT.percent : "");
}

/** A message whose {fields} were left for the page to fill. */
const worded = (message, values) =>
  message.replace(/{(\w+):?(.*?)}/g, (_, name, spec) => (spec ? formatted(values[name], spec) : values[name]));

function once(make) {
  const made = new Map();
  return (key) => (made.has(key) ? made : made.set(key, make(key))).get(key);
}

const arrayOf = once((number) => {
  const [kind, width, text] = ARRAYS[number];
  const values = new TYPES[kind](Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0)).buffer);
  // Dates go to plotly as text, since it would read a number in the reader's time zone.
  if (kind === "D") return Array.from(values, (days) => isoDate(days * DAY));
  if (kind === "m") return Array.from(values, (minutes) => isoMinute(minutes * 60e3));
  return width ? rowsOf(values, width) : values;
});

const rowsOf = (values, width) =>
  Array.from({ length: values.length / width }, (_, row) => values.subarray(row * width, (row + 1) * width));

function unpack(value) {
  if (Array.isArray(value)) return value.map(unpack);
  if (value?.constructor !== Object) return value;
  if ("packed" in value) return arrayOf(value.packed);
  if ("codes" in value) return Array.from(unpack(value.codes), (code) => value.words[code]);
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, unpack(part)]));
}

const monthNames = (options) =>
  Array.from({ length: 12 }, (_, number) => {
    const parts = new Intl.DateTimeFormat(LANGUAGE, { month: "short", ...options }).formatToParts(new Date(2000, number, 15));
    return parts.find((part) => part.type === "month").value;
  });
// Russian declines a month that follows a day. So %b is a month alone, and %B one in a date.
Plotly.register({
  moduleType: "locale",
  name: "page",
  format: {
    shortMonths: monthNames(),
    months: monthNames({ day: "numeric" }),
    dayMonth: CONTENT.dates.dayMonth,
    dayMonthYear: CONTENT.dates.day,
  },
});

/** Draws a figure the first time it is asked for. Resolves to its element. */
const drawn = once(async (plot) => {
  const { data, layout } = unpack(CONTENT.figures[plot.id.replace("figure-", "")]);
  // On a touch screen a drag must scroll the page.
  const dragmode = !TOUCH && plot.closest(".zoomable") ? "zoom" : false;
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false, locale: "page" };
  const drawing = Plotly.newPlot(plot, data, { ...layout, template: { layout: CONTENT.look }, dragmode }, config);
  plot.on("plotly_afterplot", () => makeScalable(plot));
  // At once, since Firefox copies the page for printing before any promise is settled.
  makeScalable(plot);
  await drawing;
  return plot;
});

const plotOf = (name) => document.getElementById(`figure-${name}`);
const traceOf = (plot, name) => plot.data.findIndex((trace) => trace.name === name);

/** Paper is narrower than the screen that a figure was drawn for, and there is no time to redraw. */
function makeScalable(plot) {
  for (const svg of plot.querySelectorAll(".main-svg")) {
    const [width, height] = [svg.getAttribute("width"), svg.getAttribute("height")];
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    plot.style.setProperty("--drawn", `${width} / ${height}`);
  }
}

/** Calls back once, when an element is about to come into view or to be printed. */
function whenNear(element, callback) {
  const call = once(callback);
  const watcher = new IntersectionObserver((entries) => {
    // A task each, so that the page scrolls between figures.
    if (entries.some((entry) => entry.isIntersecting)) setTimeout(call);
  }, { rootMargin: "300px" });
  watcher.observe(element);
  addEventListener("beforeprint", () => call());
}

/** Calls back with how far across and down a figure's axes a click or a tap fell, from 0 to 1.
 * Plotly's own event names the nearest marker, and drops the second of two quick clicks. */
function whenPicked(plot, callback) {
  let press = null;
  plot.addEventListener("pointerdown", (event) => (press = event.button === 0 ? event : null), true);
  addEventListener("pointercancel", () => (press = null));
  addEventListener("pointerup", ({ clientX: x, clientY: y }) => {
    const still = press && Math.hypot(x - press.clientX, y - press.clientY) < 8;
    const box = still && plot.querySelector(".nsewdrag")?.getBoundingClientRect();
    press = null;
    if (!box || x < box.left || x >= box.right || y < box.top || y >= box.bottom) return;
    callback((x - box.left) / box.width, (y - box.top) / box.height, y);
  }, true);
}

function whenDatePicked(plot, callback) {
  whenPicked(plot, (across) => {
    const [start, end] = plot.layout.xaxis.range.map(timeOf);
    callback(start + across * (end - start));
  });
}

/** How many of some sorted values are at most `value`. */
function countUpTo(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The coordinates of cells, as an update to a trace. */
const placesOf = (cells, cols) => ({
  x: [cells.map((cell) => cell % cols)],
  y: [cells.map((cell) => Math.floor(cell / cols))],
});

for (const plot of document.querySelectorAll(".plot")) whenNear(plot, () => drawn(plot));
