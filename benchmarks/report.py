"""Times the full IMOEX report: writing it, its size, and opening it in Chromium.

The peers are plotly's own ways: validated figures joined by `to_html`, given the numbers ready
made; and a page that only loads plotly.js.

    python benchmarks/report.py
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import best_time, print_table, real_series
from playwright.sync_api import sync_playwright
from plotly.offline import get_plotlyjs

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.views.report.page import report_panels
from kohmap.views.report.render import notebook_figures, render_page

QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
# The page keeps the time itself, since Playwright polls only twice a second.
WATCH = """window.ready = new Promise((done) => new MutationObserver(() => {
  if (document.querySelector("%s")) done(performance.now());
}).observe(document, {childList: true, subtree: true}))"""


def command(store, *arguments):
    def run():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        line = [sys.executable, "-P", "-m", "kohmap", *arguments, "--store", store]
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    seconds, cpu = best_time(run, 3)
    return {"command": arguments[0], "seconds": seconds, "CPU seconds": cpu}


def writing(name, store, out):
    """The least CPU time of `Market.report` in a process that has already written one."""
    market, trials = kohmap.open(store), []
    for _ in range(4):
        start = time.process_time()
        market.report(out)
        trials.append(time.process_time() - start)
    return {"bars": name, "CPU seconds": min(trials), "MB": out.stat().st_size / 1e6}


def with_plotly(chain, panels):
    figures = notebook_figures(chain, panels).values()
    return "".join(
        f.to_html(include_plotlyjs=not k, full_html=False) for k, f in enumerate(figures)
    )


def opening(browser, path, ready):
    """Seconds from the request until `ready` is on the page: by the clock, and of its thread."""
    trials = []
    for _ in range(3):
        page = browser.new_page(viewport={"width": 1366, "height": 800}, offline=True)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        page.add_init_script(WATCH % ready)
        page.goto(path.as_uri())
        seconds = page.evaluate("window.ready") / 1000
        metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        trials.append((seconds, metrics["ThreadTime"]))
        page.close()
    seconds, cpu = map(min, zip(*trials, strict=True))
    return {"page": path.stem, "seconds": seconds, "CPU seconds": cpu}


def main(folder):
    store, report = folder / "store", folder / "report.html"
    kohmap.backfill(real_series("IMOEX"), store=store, symbol="IMOEX")
    chain = kohmap.open(store).chain()
    commands = [("report", "--out", report), ("cell", "8", "6")]
    commands.append(("compare", "2022-01-10", "2022-06-01"))
    title = f"Commands on {len(chain.days):,} snapshots"
    print_table(title, [command(store, *arguments) for arguments in commands])
    rows = [writing("IMOEX", store, report)]
    for count in (3_000, 72_000):
        bars = simulate_market(count, start="1740-01-01").bars
        kohmap.backfill(bars, store=folder / str(count), symbol="SIMULATED")
        rows.append(writing(f"{count:,} simulated", folder / str(count), folder / "other.html"))
    print_table("Writing the report", rows)

    panels = report_panels(chain)
    ours, _ = best_time(lambda: render_page("", chain, panels), 3)
    theirs, plain = best_time(lambda: with_plotly(chain, panels), 3)
    rows = [("kohmap", ours, 1), ("plotly's to_html", theirs, theirs / ours)]
    names = ("way", "seconds", "ratio")
    print_table("From numbers to HTML", [dict(zip(names, row, strict=True)) for row in rows])

    if not (chromium := shutil.which("chromium")):
        print("Opening is skipped: chromium is not on PATH.")
        return
    (folder / "to_html.html").write_text(f"<meta charset=utf-8>{plain}<hr>", "utf-8")
    bare = f"<meta charset=utf-8><script>{get_plotlyjs()}</script><hr>"
    (folder / "plotly.js alone.html").write_text(bare, "utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        rows = [opening(browser, report, "#figure-map .heatmaplayer image")]
        rows += [
            opening(browser, folder / f"{n}.html", "hr") for n in ("to_html", "plotly.js alone")
        ]
    rows = [row | {"ratio": row["seconds"] / rows[0]["seconds"]} for row in rows]
    print_table("Until the page answers a click", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
