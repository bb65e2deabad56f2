{
  const panel = document.getElementById("past_forecasts");
  const form = panel.querySelector("form");
  const notice = form.querySelector(".notice");
  const charts = [...panel.querySelectorAll(".zoomable .plot")];
  const overview = plotOf("calls");
  const SHORTEST = 7 * DAY;
  let first, last, shown; // times; `shown` is a pair

  /** Ranges for the value axes, to fit what the traces marked "fit" hold between two dates. */
  function fit(plot, from, to) {
    const traces = plot.data.filter((trace) => trace.meta === "fit");
    const values = traces
      .flatMap(({ x, y }) => [...y.subarray(Math.max(0, countUpTo(x, from) - 1), countUpTo(x, to))])
      .filter((value) => value > 0);
    if (!values.length) return {};
    const [low, high] = [Math.min(...values), Math.max(...values)].map(Math.log10);
    const room = 0.05 * (high - low) || 0.01;
    return { [`yaxis${traces[0].yaxis?.slice(1) ?? ""}.range`]: [low - room, high + room] };
  }

  /** Shows `span` from `start` on, moved as little as will keep it within the data. */
  function show(start, span, typed = false) {
    span = Math.min(Math.max(Math.round(span / DAY) * DAY, typed ? 0 : SHORTEST), last - first);
    start = Math.max(first, Math.min(Math.round(start / DAY) * DAY, last - span));
    shown = [start, start + span];
    const [from, to] = shown.map(isoDate);
    if (!typed) [form.from.value, form.to.value] = [from, to];
    notice.hidden = true;
    for (const button of form.querySelectorAll("[data-days]")) {
      const wanted = button.dataset.days * DAY;
      button.setAttribute("aria-pressed", wanted === span || (wanted === Infinity && span === last - first));
    }
    const range = [isoMinute(start - DAY / 2), isoMinute(start + span + DAY / 2)];
    for (const plot of charts) Plotly.relayout(plot, { "xaxis.range": [...range], ...fit(plot, from, to) });
    const frame = { type: "rect", x0: range[0], x1: range[1], yref: "paper", y0: 0, y1: 1, line: { width: 2.5 } };
    if (overview) Plotly.relayout(overview, { shapes: [frame] });
  }

  const ready = once(async () => {
    await Promise.all([...panel.querySelectorAll(".plot")].map(drawn));
    const dates = charts[0].data.at(-1).x;
    [first, last] = [dates[0], dates.at(-1)].map(timeOf);
    for (const input of [form.from, form.to]) [input.min, input.max] = [dates[0], dates.at(-1)];
    notice.textContent = worded(notice.dataset.message, { start: writtenDate(dates[0]), end: writtenDate(dates.at(-1)) });
    for (const plot of charts) {
      // Only a drag sets the two ends one by one, so `show` does not call itself.
      plot.on("plotly_relayout", ({ "xaxis.range[0]": start, "xaxis.range[1]": end }) => {
        if (!start && !end) return;
        [start, end] = plot.layout.xaxis.range.map(timeOf);
        show(start, end - start);
      });
    }
    show(last, 365 * DAY);
  });
  whenNear(panel, () => ready());

  form.addEventListener("click", async ({ target: { dataset } }) => {
    await ready();
    const [start, end] = shown;
    const span = dataset.days * DAY;
    if (dataset.step) show(start + (dataset.step * (end - start)) / 2, end - start);
    // A range that reaches the last day stays there. Any other keeps its middle.
    if (dataset.days) show(end === last ? last : (start + end - span) / 2, span);
  });
  form.addEventListener("input", async () => {
    await ready();
    const [start, end] = [form.from.valueAsNumber, form.to.valueAsNumber];
    if (start <= end && start <= last && end >= first) {
      show(Math.max(start, first), Math.min(end, last) - Math.max(start, first), true);
    }
    notice.hidden = form.checkValidity() && start <= end;
  });
  if (overview) {
    whenDatePicked(overview, async (time) => {
      await ready();
      const span = shown[1] - shown[0] < last - first ? shown[1] - shown[0] : 365 * DAY;
      show(time - span / 2, span);
    });
  }
}
