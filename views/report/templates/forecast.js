{
  const panel = document.getElementById("cell");
  const form = panel.querySelector("form");
  const { cols, own, contents, empty, titles, closes } = readJson(document.getElementById("cells"));
  const REGIMES = {{ palette.REGIME_COLOURS|list|tojson }};
  const accent = getComputedStyle(panel).getPropertyValue("--accent");

  function fill(table, rows) {
    const heads = table.tHead.rows[0].cells;
    table.tBodies[0].replaceChildren();
    for (const texts of rows) {
      const row = table.tBodies[0].insertRow();
      texts.forEach((text, column) => {
        const cell = Object.assign(row.insertCell(), { textContent: text, className: heads[column].className });
        cell.classList.toggle("long", text.length > 14);
        if (cell.matches(".regimes") && REGIMES.includes(text)) cell.dataset.regime = text;
      });
    }
  }

  async function choose(cell) {
    const [row, col] = [Math.floor(cell / cols), cell % cols];
    const { summary, tables: [profile, ...others], days, next } = contents[cell] ?? empty;
    panel.querySelector("h2").textContent = `Cell (${row}, ${col})`;
    panel.querySelector(".lead").textContent = summary;
    [form.row.value, form.col.value] = [row, col];
    document.getElementById("own-cell").hidden = cell !== own;
    document.getElementById("to-own-cell").hidden = cell === own;
    const tables = [profile.map(([title, ...rest]) => [titles[title], ...rest]), ...others];
    panel.querySelectorAll("table").forEach((table, index) => fill(table, tables[index]));

    const [map, price] = await Promise.all([figure("map"), figure("cell_days")]);
    const dates = price.data[0].x;
    Plotly.restyle(price, { x: [days.map((day) => dates[day])], y: [days.map((day) => closes[day])] }, 1);
    const most = Math.max(3, ...next.map(([, count]) => count));
    const around = (number, reach) => ({
      x0: (number % cols) - reach, x1: (number % cols) + reach,
      y0: Math.floor(number / cols) - reach, y1: Math.floor(number / cols) + reach,
    });
    const rings = next.map(([number, count]) => ({
      type: "circle", ...around(number, 0.4 * Math.sqrt(count / most)), fillcolor: "white", line: { color: accent, width: 2 },
    }));
    const frame = { type: "rect", ...around(cell, 0.5), line: { color: accent, width: 3.5 } };
    panel.previousElementSibling.classList.add("chosen");
    await Plotly.relayout(map, { shapes: [...rings, frame] });
  }

  /** Scrolls no further than it takes to see the cell's first lines. */
  function reveal() {
    const top = panel.getBoundingClientRect().top;
    const beside = getComputedStyle(panel.previousElementSibling).position === "sticky";
    const wanted = beside ? 16 : innerHeight - 160;
    if (top < 0 || top > wanted + 100) scrollBy({ top: top - wanted, behavior: "smooth" });
  }

  for (const plot of document.querySelectorAll("#figure-map, #risk .map, #atlas .map")) {
    whenNear(plot, async () => (await drawn(plot)).on("plotly_click", ({ points: [{ x, y }] }) => {
      choose(y * cols + x);
      reveal();
    }));
  }
  const tabs = [...panel.querySelectorAll(".tabs button")];
  function openTab(opened) {
    panel.querySelectorAll(".listing").forEach((listing, index) => {
      listing.classList.toggle("closed", tabs[index] !== opened);
      tabs[index].setAttribute("aria-pressed", tabs[index] === opened);
    });
  }
  for (const tab of tabs) tab.addEventListener("click", () => openTab(tab));
  openTab(tabs[0]);
  panel.querySelector(".tabs").hidden = false;

  document.getElementById("to-own-cell").addEventListener("click", () => choose(own));
  form.addEventListener("input", () => {
    if (form.checkValidity()) choose(form.row.valueAsNumber * cols + form.col.valueAsNumber);
  });
}
