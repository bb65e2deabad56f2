{
  const panel = document.getElementById("snapshots");
  const slider = panel.querySelector("input");
  const frames = readJson(document.getElementById("frames"));
  const cols = {{ chain.shape[1] }};
  let waiting = false;

  async function show() {
    // A drag fires faster than plotly draws, so only its latest position is drawn.
    if (waiting) return;
    waiting = true;
    const [map, price] = await Promise.all([figure("past_map"), figure("past_price")]);
    await new Promise(requestAnimationFrame);
    waiting = false;
    const { date, regime, facts, shades, trail } = frames[slider.value];
    const [day, forecast, rest] = panel.querySelector("output").children;
    [day.textContent, forecast.textContent, rest.textContent] = [date, regime, facts];
    forecast.dataset.regime = regime;
    slider.setAttribute("aria-valuetext", date);
    const z = shades.match(new RegExp(`.{${cols}}`, "g")).map((row) => [...row].map(Number));
    const [path, here] = [placesOf(trail, cols), placesOf(trail.slice(-1), cols)];
    Plotly.restyle(map, { z: [z], x: [undefined, ...path.x, ...here.x], y: [undefined, ...path.y, ...here.y] });
    const cursor = { type: "line", x0: date, x1: date, yref: "paper", y0: 0, y1: 1, line: { width: 2 } };
    Plotly.relayout(price, { shapes: [cursor] });
  }

  slider.addEventListener("input", show);
  for (const button of panel.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      slider.stepUp(Number(button.dataset.step));
      show();
    });
  }
  whenNear(panel, show);
}
