{
  const panel = document.getElementById("cell");
  const form = panel.querySelector("form");
  const peek = document.getElementById("peek");
  const tabs = [...panel.querySelectorAll(".tabs button")];
  const listings = [...panel.querySelectorAll(".listing")];
  const { shape: [rows, cols], own, title, regimes, days: packedDays, next: moves } = CONTENT.panels.forecast;
  const mainMap = plotOf("map");
  const accent = getComputedStyle(panel).getPropertyValue("--accent");
  let tab = 0, framed = mainMap;

  function fill(table, texts) {
    const heads = table.tHead.rows[0].cells;
    table.tBodies[0].replaceChildren();
    for (const line of texts) {
      const row = table.tBodies[0].insertRow();
      line.forEach((text, column) => {
        const cell = Object.assign(row.insertCell(), { className: heads[column].className });
        const entry = Object.assign(cell.appendChild(document.createElement("span")), { textContent: text });
        cell.dataset.label = heads[column].textContent;
        cell.classList.toggle("long", text.length > 14);
        if (cell.matches(".regimes") && text in regimes) entry.dataset.regime = regimes[text];
      });
    }
  }

  /** Opens the reader's tab, or the first if that one has no rows in this cell. */
  function showTab() {
    const filled = listings.map((listing) => listing.querySelector("td") !== null);
    listings.forEach((listing, index) => {
      const open = index === (filled[tab] ? tab : 0);
      listing.hidden = tabs[index].hidden = !filled[index];
      listing.classList.toggle("closed", !open);
      tabs[index].setAttribute("aria-pressed", open);
    });
  }

  function describe(cell) {
    const { summary, tables, remark } = cellText(cell);
    panel.classList.remove("refused");
    panel.classList.toggle("vacant", !tables[0].length);
    for (const place of [panel, peek]) {
      place.querySelector(".title").textContent = worded(title, { row: Math.floor(cell / cols), col: cell % cols });
      place.querySelector(".lead").textContent = summary;
    }
    document.getElementById("own-cell").hidden = cell !== own;
    document.getElementById("to-own-cell").hidden = cell === own;
    listings.forEach((listing, index) => fill(listing.querySelector("table"), tables[index]));
    listings[1].querySelector(".remark").textContent = remark;
    showTab();
  }

  async function mark(cell, clicked) {
    const [map, price] = await Promise.all([mainMap, plotOf("cell_days")].map(drawn));
    const { cells, dates, prices, closes } = unpack(packedDays);
    const days = [...cells.keys()].filter((day) => cells[day] === cell);
    const of = (values) => [days.map((day) => values[day])];
    Plotly.restyle(price, { x: of(dates), y: of(prices), customdata: of(closes) }, 1);

    const next = rowsOfCell(cell, moves);
    const most = Math.max(3, ...next.map((move) => move.days));
    const widest = Math.min(30, (0.75 * map.clientWidth) / cols);
    const rings = { ...placesOf(next.map((move) => move.cell), cols), "marker.size": [next.map((move) => widest * Math.sqrt(move.days / most))] };
    const [x, y] = [cell % cols, Math.floor(cell / cols)];
    const frame = { type: "rect", x0: x - 0.5, x1: x + 0.5, y0: y - 0.5, y1: y + 0.5, line: { color: accent, width: 3 } };
    Plotly.update(map, rings, { shapes: [frame] }, traceOf(map, "next"));
    map.closest(".beside").classList.add("chosen");
    if (framed !== map && framed !== clicked) Plotly.relayout(framed, { shapes: [] });
    if (clicked !== map) Plotly.relayout(clicked, { shapes: [frame] });
    framed = clicked;
  }

  /** The clicked map stays under the pointer, whatever the cell's new text does to the layout. */
  function choose(cell, clicked = mainMap) {
    const top = clicked.getBoundingClientRect().top;
    [form.row.value, form.col.value] = [Math.floor(cell / cols), cell % cols];
    describe(cell);
    scrollBy(0, clicked.getBoundingClientRect().top - top);
    mark(cell, clicked);
  }

  for (const plot of document.querySelectorAll(".map:not(#figure-past_map)")) {
    plot.classList.add("choosable");
    new IntersectionObserver((entries) => {
      if (plot === framed && !entries.at(-1).isIntersecting) peek.hidden = true;
    }).observe(plot);
    whenPicked(plot, (across, down, y) => {
      choose(Math.floor(down * rows) * cols + Math.floor(across * cols), plot);
      // If the cell's panel is out of sight, its first lines show at an edge of the screen:
      // where they leave the map clear, or else far from the pointer.
      const { top, bottom } = panel.querySelector(".lead").getBoundingClientRect();
      peek.hidden = top > 40 && bottom < innerHeight;
      const map = plot.getBoundingClientRect();
      const [over, under] = [map.top, innerHeight - map.bottom];
      peek.classList.toggle("above", Math.max(over, under) > peek.offsetHeight ? over > under : y > innerHeight / 2);
    });
  }
  peek.addEventListener("click", ({ target }) => (peek.hidden = target.matches("a, button")));
  new IntersectionObserver(() => (peek.hidden = true), { threshold: 1 }).observe(panel.querySelector(".chooser"));

  tabs.forEach((button, index) => button.addEventListener("click", () => ((tab = index), showTab())));
  describe(own);
  panel.querySelector(".tabs").hidden = false;

  document.getElementById("to-own-cell").addEventListener("click", () => choose(own));
  form.addEventListener("input", () => {
    if (!form.checkValidity()) return panel.classList.add("refused");
    const cell = form.row.valueAsNumber * cols + form.col.valueAsNumber;
    describe(cell);
    mark(cell, mainMap);
  });
}
