{
  const panel = document.getElementById("past_maps");
  const form = panel.querySelector("form");
  const content = once(() => unpack(CONTENT.panels.past_maps));
  const plots = () => Promise.all(["past_map", "past_price"].map(plotOf).map(drawn));
  let chosen, waiting = false;

  /** The latest snapshot on or before a date, or else the first. */
  const snapshotOf = (date) => Math.max(0, countUpTo(content().dates, date) - 1);

  function choose(snapshot, typed = null) {
    const { dates, cells, cols, regimes, zones, cellZones, chances, stops, words } = content();
    chosen = Math.max(0, Math.min(snapshot, dates.length - 1));
    const [heading, forecast, details, missing] = panel.querySelector("output").children;
    const date = writtenDate(dates[chosen]);
    if (typed === null) form.day.value = dates[chosen];
    form.stop.value = countUpTo(stops, chosen) - 1;
    form.stop.setAttribute("aria-valuetext", date);
    heading.textContent = zones ? `${date}: ${words.zones[zones[chosen]]}` : date;
    [forecast.dataset.regime, forecast.textContent] = words.regimes[regimes[chosen]];
    const [calm, normal, stress] = [...chances[chosen]].map((chance) => words.percents[chance]);
    const [row, col] = [Math.floor(cells[chosen] / cols), cells[chosen] % cols];
    details.textContent = worded(words.details, { calm, normal, stress, row, col });
    const drawnIn = cellZones[cells[chosen]];
    if (zones && drawnIn !== zones[chosen]) details.append(" ", worded(words.border, { zone: words.zones[drawnIn] }));
    missing.textContent = typed && typed !== dates[chosen] ? worded(words.missing, { wanted: writtenDate(typed), day: date }) : "";
    draw();
  }

  async function draw() {
    // A drag fires faster than plotly draws, so only its latest position is drawn.
    if (waiting) return;
    waiting = true;
    const [map, price] = await plots();
    waiting = false;
    const { dates, bars, cells, cols, kept, shades, trailSizes, words } = content();
    const latest = countUpTo(kept, chosen) - 1;
    const start = countUpTo(bars, bars[chosen] - trailSizes.length);
    const path = [...cells.subarray(start, chosen + 1)];
    const moved = { start: path.slice(0, 1), trail: path, here: path.slice(-1) };
    for (const [name, places] of Object.entries(moved)) {
      const { x: [x], y: [y] } = placesOf(places, cols);
      Object.assign(map.data[traceOf(map, name)], { x, y });
    }
    map.data[traceOf(map, "trail")].marker.size = trailSizes.slice(-path.length);
    Plotly.restyle(map, { z: [rowsOf(shades[latest], cols)] }, 0);
    const cursor = { type: "line", x0: dates[chosen], x1: dates[chosen], yref: "paper", y0: 0, y1: 1, line: { width: 2 } };
    Plotly.relayout(price, { shapes: [cursor] });
    panel.querySelector(".mark.start").textContent = writtenDate(dates[start]);
    panel.querySelector(".mark.here").textContent = writtenDate(dates[chosen]);
    map.previousElementSibling.textContent = worded(words.colours, { day: writtenDate(dates[kept[latest]]) });
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.stop.addEventListener("input", () => choose(content().stops[form.stop.value]));
  form.day.addEventListener("input", () => form.day.value && choose(snapshotOf(form.day.value), form.day.value));
  for (const button of form.querySelectorAll("button")) {
    button.addEventListener("click", () => choose(chosen + Number(button.dataset.step)));
  }
  whenDatePicked(plotOf("past_price"), (time) => choose(snapshotOf(isoDate(time))));
  whenNear(panel, () => chosen ?? choose(Infinity));
}
