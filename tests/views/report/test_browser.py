"""The pages in headless Chromium. Any console error, or any request, fails the test."""

import os
import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

import kohmap
from kohmap.data.simulated import simulate_market
from tests.stores import day

BARS = simulate_market(900, seed=3).bars
LAST = day(BARS, -1)
QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
PHONE = {"viewport": {"width": 360, "height": 780}, "is_mobile": True, "has_touch": True}
DRAW_ALL = "async () => { for (const p of document.querySelectorAll('.plot')) await drawn(p) }"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    faults, pages = [], []

    def visit(path, now=None, **device):
        pages.append(page := browser.new_page(offline=True, **device))
        page.on("console", lambda m: m.type == "error" and faults.append(m.text))
        page.on("pageerror", faults.append)
        inside = (path.as_uri(), "data:", "blob:")
        page.on("request", lambda r: r.url.startswith(inside) or faults.append(r.url))
        if now:
            page.clock.set_fixed_time(now)
        page.goto(path.as_uri())
        page.locator(".main-svg").first.wait_for()
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    store = tmp_path_factory.mktemp("browsed")
    kohmap.backfill(BARS, store=store)
    return kohmap.open(store)


@pytest.fixture(scope="module")
def report(market):
    return market.report()


def point_at(page, name, row, col, shape=(20, 20)):
    page.locator(f"#figure-{name}").evaluate("plot => plot.scrollIntoView({block: 'nearest'})")
    box = page.locator(f"#figure-{name} .nsewdrag").bounding_box()
    x = box["x"] + box["width"] * (col + 0.5) / shape[1]
    return x, box["y"] + box["height"] * (row + 0.5) / shape[0]


def wait_until(page, name, test, value):
    """Polls a figure's traces. Playwright's own polling would need the page to allow `eval`."""
    for _ in range(300):
        found = page.locator(f"#figure-{name}").evaluate(f"plot => {test}")
        if found == value:
            return
        page.wait_for_timeout(100)
    assert found == value


def test_clicking_a_cell_shows_its_contents(visit, market, report):
    page, cells, card = visit(report), market.cells(), market.today()
    expect(page.locator("h1")).to_contain_text(card.regime)
    assert page.locator("#atlas .main-svg").count() == 0, "figures out of sight are not drawn"

    row, col = cells.drop((card.row, card.col))["days"].idxmax()
    cell = market.cell(row, col)
    page.mouse.click(*point_at(page, "map", row, col))
    expect(page.locator("#cell h2")).to_have_text(f"Cell ({row}, {col})")
    expect(page.locator("#cell h2")).to_be_in_viewport()
    expect(page.locator("#cell tbody td").first).to_have_text(cell.profile[0].title)
    wait_until(page, "cell_days", "plot.data[1].x", [*map(str, cell.dates)])
    wait_until(page, "map", "plot.layout.shapes?.length", len(cell.destinations) + 1)
    page.get_by_role("button", name="Episodes").click()
    firsts = page.locator("#cell tbody td:first-child:visible")
    expect(firsts).to_have_text([str(episode.first) for episode in cell.episodes])

    page.mouse.click(*point_at(page, "map", *cells["days"].idxmin()))
    expect(page.locator("#cell .lead")).to_contain_text("is empty")
    wait_until(page, "cell_days", "plot.data[1].x", [])
    page.get_by_role("button", name="Back to").click()
    expect(page.locator("#cell h2")).to_have_text(f"Cell ({card.row}, {card.col})")


def test_the_slider_shows_each_day_as_it_stood(visit, market, report):
    page, card = visit(report), market.today(market.history().index[0])
    page.get_by_role("slider").press("Home")
    expect(page.locator("output")).to_contain_text(f"{card.date} {card.regime}")
    shades = "plot.data?.[0].z.map?.(row => row.map(shade => 'cns  '[shade]).join(''))"
    wait_until(page, "past_map", shades, list(card.grid))
    wait_until(page, "past_map", "[plot.data[2].y[0], plot.data[2].x[0]]", [card.row, card.col])
    wait_until(page, "past_price", "plot.layout.shapes?.[0].x0", str(card.date))
    page.get_by_role("slider").press("End")
    page.get_by_role("button", name="Earlier").click()
    expect(page.locator("output")).to_contain_text(day(BARS, -2))


@pytest.mark.parametrize(("days", "age"), [(0, "today"), (40, "40 days old")])
def test_the_age_is_that_at_opening(visit, report, days, age):
    page = visit(report, now=BARS.index[-1].tz_localize("UTC") + timedelta(days, hours=17))
    expect(page.locator("header")).to_contain_text(f"{LAST} {age}")
    assert page.locator(".stale").count() == (days > 0)


def test_a_phone_needs_no_sideways_scrolling_and_can_tap_a_cell(visit, report):
    page = visit(report, **PHONE)
    expect(page.locator("#figure-map")).to_be_in_viewport(ratio=0.6)
    page.touchscreen.tap(*point_at(page, "map", 3, 16))
    expect(page.locator("#cell h2")).to_have_text("Cell (3, 16)")
    page.evaluate(DRAW_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_users_text_stays_text(visit, tmp_path):
    symbol, label = "<I>S&P</I>", "</script><b>Ставка</b> &amp; %{x} $1$ {{7*7}}"
    events = tmp_path / "events.csv"
    events.write_text(f"date,label\n{day(BARS, 400)},calm\n{LAST},{label}\n", "utf-8")
    (tmp_path / "own.toml").write_text('[regime]\nlabels = "labels.csv"\n')
    (tmp_path / "labels.csv").write_text(
        f"date,label\n{day(BARS, 0)},<u>one</u>\n{day(BARS, 500)},<u>two</u>\n"
    )
    kohmap.backfill(BARS, store=tmp_path, symbol=symbol, config=tmp_path / "own.toml", start=LAST)
    market = kohmap.open(tmp_path)
    page, card = visit(market.report(tmp_path / "r.html", events=events)), market.today()

    assert page.title().startswith(symbol)
    expect(page.locator(".source > b")).to_have_text(symbol)
    expect(page.locator("dl")).to_contain_text(card.label)
    expect(page.get_by_role("cell", name=label, exact=True)).to_be_visible()
    page.mouse.move(*point_at(page, "events", card.row, card.col))
    expect(page.locator("#figure-events .hovertext")).to_contain_text(label)
    assert page.locator("u, td b:not(.chances b)").count() == 0

    market.figures()["map"].write_html(tmp_path / "figure.html")
    expect(visit(tmp_path / "figure.html").locator(".g-gtitle")).to_contain_text(symbol)


@pytest.mark.parametrize(
    ("settings", "bars", "start"),
    [
        pytest.param("short", 120, None, id="the first snapshot of a short history"),
        pytest.param("textbook", 900, day(BARS, 890), id="no matured forecast"),
        pytest.param("[map]\nrows = 1\ncols = 30", 560, None, id="one row"),
        pytest.param("[map]\nrows = 2\ncols = 1", 560, None, id="one column"),
        pytest.param("[regime]\nhorizon = 120\n[features]\nwindow = 260", 900, None, id="a window"),
        pytest.param("[map]\nrows = 50\ncols = 50\n[features]\nlags = 30", 560, None, id="large"),
    ],
)
def test_every_kind_of_chain_has_a_working_page(visit, tmp_path, settings, bars, start):
    if "=" in settings:
        (config := tmp_path / "other.toml").write_text(settings)
    else:
        config = settings
    kohmap.backfill(BARS[:bars], store=tmp_path, config=config, start=start)
    market = kohmap.open(tmp_path)
    page, (rows, cols) = visit(market.report()), market.chain().shape
    page.mouse.click(*point_at(page, "map", rows - 1, cols - 1, (rows, cols)))
    expect(page.locator("#cell h2")).to_have_text(f"Cell ({rows - 1}, {cols - 1})")
    page.evaluate(DRAW_ALL)
    assert page.locator(".plot:not(:has(.main-svg))").count() == 0
    assert not {"nan", "nan%", "none", "undefined"} & set(page.inner_text("main").lower().split())


def test_the_page_of_a_comparison_draws_its_figures(visit, market, tmp_path):
    comparison = market.compare(day(BARS, 880), LAST, out=tmp_path / "c.html")
    page = visit(tmp_path / "c.html", **PHONE)
    page.evaluate(DRAW_ALL)
    expect(page.locator("#move")).to_contain_text(comparison.maps.features[0].title)
    assert page.locator(".plot:has(.main-svg)").count() == 5
    assert page.evaluate("document.documentElement.scrollWidth") == 360
