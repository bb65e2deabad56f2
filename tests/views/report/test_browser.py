"""The report in real browsers. Any console error, or any request, fails the test."""

import re
import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.model.zones import ZONES, cell_zones
from kohmap.views.cell import Cells
from kohmap.views.language import use_language
from kohmap.views.names import name_of
from kohmap.views.text.cell import cell_summary, cell_tables
from tests.stores import day
from tests.views.report.browsers import PHONE, find_program, in_chromium
from tests.views.report.scripts import CUT_TABLES, DRAW_ALL, places, plot

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1"


@pytest.fixture(scope="session")
def report(market, history, tmp_path_factory):
    events = pd.DataFrame({"date": history.index[600::30], "label": "a meeting"})
    return market.report(tmp_path_factory.mktemp("page") / "report.html", events=events)


def spot(tab, name, across=0.5, down=0.5):
    """A point within a figure's axes."""
    tab.of(f"#figure-{name}", "drawn(it).then(() => 0)")
    return tab.spot(f"#figure-{name} .nsewdrag", across, down)


def cell_spot(tab, name, row, col, shape=(20, 20)):
    return spot(tab, name, (col + 0.5) / shape[1], (row + 0.5) / shape[0])


def set_date(tab, selector, date):
    """As typing does, whose keys depend on the browser's own language."""
    event = "new Event('input', {bubbles: true})"
    tab.of(selector, f"(it.value = '{date}', it.dispatchEvent({event}))")


def shown_dates(name):
    return f"{plot(name)}.layout?.xaxis.range.map(end => isoDate(timeOf(end) + DAY / 2 - 1))"


def test_a_click_shows_the_cell_and_leaves_the_map_where_it_is(visit, market, report):
    tab, cells, card = visit(report), market.cells(), market.today()
    tab.until_text("h1", f"Next 20 days: {card.regime}")
    assert tab.ask("document.querySelectorAll('#atlas .main-svg').length") == 0, "out of sight"

    # A cell that the market's own follows, so that a ring lies where the dot does.
    row, col = next(
        place
        for place in market.assignments().iloc[[-6, *range(-7, -400, -1)]].itertuples(False, None)
        if place != (card.row, card.col)
        and (card.row, card.col) in [(d.row, d.col) for d in market.cell(*place).destinations]
    )
    cell, point = market.cell(row, col), cell_spot(tab, "map", row, col)
    scrolled = tab.ask("scrollY")
    for _ in range(2):
        tab.click(*point)
        tab.until_text("#cell h2", f"Cell ({row}, {col})")
        tab.until(places("map", "next"), [[d.row, d.col] for d in cell.destinations])
        assert tab.ask("scrollY") == scrolled
    tab.until(f"{plot('cell_days')}.data[1].x", [*map(str, cell.dates)])
    painted = tab.ask(f"{plot('map')}.data.map(trace => trace.name)")
    assert painted.index("next") < painted.index("here")
    assert tab.ask(f"{plot('map')}.layout.shapes.map(shape => shape.fillcolor ?? null)") == [None]

    hovers = tab.ask("unpack(CONTENT.figures.calls_year).data.at(-1).text.slice(-50)")
    assert hovers == market.history().regime[-50:].tolist()
    assert tab.visible("#cell tbody td")[0] == cell.profile[0].title
    tab.press("#cell .tabs button:nth-child(2)")
    assert tab.visible("#cell tbody td:first-child") == [str(e.first) for e in cell.episodes]

    tab.click(*cell_spot(tab, "map", *cells["days"].idxmin()))
    tab.until_text("#cell .lead", "is empty")
    assert tab.visible("#cell table, #cell .tabs, #cell .plot") == []
    tab.press("#to-own-cell")
    tab.until_text("#cell h2", f"Cell ({card.row}, {card.col})")
    assert len(tab.visible("#cell table")) == 1

    point = cell_spot(tab, "hits", 12, 7)
    before = tab.of("#figure-hits", "it.getBoundingClientRect().top")
    tab.click(*point)
    tab.until_text("#peek", "Cell (12, 7)")
    assert tab.of("#figure-hits", "it.getBoundingClientRect().top") == pytest.approx(before, abs=1)
    spot(tab, "drift")
    tab.until("document.getElementById('peek').hidden")
    tab.click(*cell_spot(tab, "hits", 12, 7))
    tab.press("#peek a")
    tab.until("Math.abs(document.getElementById('cell').getBoundingClientRect().top) < 2")
    assert tab.visible("#peek") == []


def check_cells(tab, chain, lang="en", most_episodes=50):
    """The page's script must word every cell as the terminal does."""
    count = chain.shape[0] * chain.shape[1]
    step = 1 + count // 500
    texts = tab.ask(f"{[*range(0, count, step)]}.map(cellText)")
    with use_language(lang):
        cells = Cells(chain)
        for number, text in zip(range(0, count, step), texts, strict=True):
            cell = cells.describe(*cells.place(number))
            profile, episodes, destinations = ([*map(list, t.rows)] for t in cell_tables(cell))
            listed = max(4, 8000 // np.count_nonzero(cells.hits))
            assert text["summary"] == cell_summary(cell)
            assert text["tables"] == [profile[:listed], episodes[:most_episodes], destinations]
            unlisted = len(episodes[most_episodes:])
            assert re.findall(r"\d+", text["remark"]) == [str(unlisted)] * bool(unlisted)


@pytest.mark.parametrize("lang", ["en", "ru"])
def test_the_page_words_each_cell_as_the_terminal_does(visit, market, tmp_path, monkeypatch, lang):
    monkeypatch.setattr("kohmap.views.report.chooser.EPISODES", 3)
    tab = visit(kohmap.open(market.store.root, lang=lang).report(tmp_path / "r.html"))
    check_cells(tab, market.chain(), lang, most_episodes=3)


def test_a_marker_does_not_take_the_pointer_from_the_cell_beside_it(visit, report):
    tab = visit(report)
    for name in ("falls", "events"):
        spot(tab, name)
        marked = tab.ask(places(name, name))
        beside = [[row, col + 1] for row, col in marked if col < 19]
        for row, col in [place for place in beside if place not in marked][:2]:
            point = spot(tab, name, (col + 0.2) / 20, (row + 0.5) / 20)
            tab.move(*point)
            hover = f"{plot(name)}.querySelector('.hovertext')?.textContent.split(')')[0]"
            tab.until(hover, f"Cell ({row}, {col}")
            tab.click(*point)
            tab.until_text("#cell h2", f"Cell ({row}, {col})")


def test_the_boxes_and_the_cell_shown_always_agree(visit, report, tmp_path):
    tab = visit(report)
    tab.retype("[name=col]", "3")
    tab.retype("[name=row]", "20")
    tab.until_text("#cell > .notice", "Choose a row from 0 to 19")
    assert tab.visible("#cell h2, #cell .lead, #cell table") == []
    tab.retype("[name=row]", "12")
    tab.until_text("#cell h2", "Cell (12, 3)")
    assert tab.visible("#cell > .notice") == []

    (elsewhere := tmp_path / "elsewhere.html").write_text("<!doctype html><meta charset=utf-8>")
    tab.open(elsewhere)
    tab.back()
    tab.until("!!document.querySelector('.main-svg')")
    row, col = tab.of("#cell form", "[it.row.value, it.col.value]")
    assert tab.visible("#cell h2") == [f"Cell ({row}, {col})"]


def test_the_charts_of_past_forecasts_zoom_together_and_fit_their_values(visit, history, report):
    tab, charts = visit(report), ("calls_year", "probabilities", "cuts")

    def expect(start, end):
        edges = [str(start.date() - timedelta(1)), str(end.date())]
        for name in charts:
            tab.until(shown_dates(name), edges)
        closes = history["close"][start:end]
        low, high = 10 ** np.array(tab.ask(f"{plot('calls_year')}.layout.yaxis2.range"))
        assert low < closes.min() < closes.max() < high
        assert np.log(high / low) < 1.5 * np.log(closes.max() / closes.min())

    def chosen():
        return map(pd.Timestamp, tab.of("#past_forecasts form", "[it.from.value, it.to.value]"))

    last = history.index[-1]
    spot(tab, "calls_year")
    expect(last - timedelta(365), last)
    assert "drag" in tab.visible("#past_forecasts .controls")[0]
    tab.press("[data-days='92']")
    expect(last - timedelta(92), last)
    tab.press("#past_forecasts [data-step='-1']")
    expect(last - timedelta(138), last - timedelta(46))
    set_date(tab, "[name=from]", day(history, 700))
    set_date(tab, "[name=to]", day(history, 900))
    expect(history.index[700], history.index[900])

    tab.drag(spot(tab, "probabilities", 0.25), spot(tab, "probabilities", 0.5))
    tab.until(f"document.querySelector('[name=to]').value < '{day(history, 810)}'")
    start, end = chosen()
    assert abs(start - history.index[750]).days <= 4
    expect(start, end)
    set_date(tab, "[name=to]", day(history, 600))
    tab.until_text("#past_forecasts .notice", "Choose two dates in order")


def test_any_past_day_can_be_typed(visit, market, history, report):
    tab = visit(report)
    spot(tab, "past_map")
    tab.until_text("output", day(history, -1))
    friday = next(date for date in history.index[800:] if date.day_of_week == 4).date()
    card = market.today(friday)
    set_date(tab, "[name=day]", friday + timedelta(1))
    tab.until_text("output", f"{friday}: {name_of(card.zone)} forecast: {card.regime}")
    tab.until_text("output", f"There is no snapshot of {friday + timedelta(1)}")
    tab.until(places("past_map", "here"), [[card.row, card.col]])
    tab.until(f"{plot('past_price')}.layout.shapes?.[0].x0", str(friday))

    kept = re.search(r"colours of ([\d-]+)", tab.visible("#past_maps h3")[0])[1]
    assert friday - timedelta(367) < pd.Timestamp(kept).date() <= friday
    levels = np.array(market.today(kept).levels, float)
    shown = np.array(tab.ask(f"{plot('past_map')}.data[0].z.flatMap(row => [...row])"))
    assert shown[levels >= 0] / 100 == pytest.approx(levels[levels >= 0], abs=0.006)

    tab.press("#past_maps [data-step='1']")
    tab.until_text("output", f"{friday + timedelta(3)}: ")
    assert tab.of("[name=day]", "it.value") == str(friday + timedelta(3))
    tab.click(*tab.spot("[name=stop]", 0.002))
    days = market.history()
    tab.until_text("output", str(days.index[0].date()))

    drawn = pd.Series(np.array(ZONES)[cell_zones((20, 20))[20 * days.row + days.col]], days.index)
    for date in (days.index[drawn != days.zone][-1], days.index[drawn == days.zone][-1]):
        set_date(tab, "[name=day]", date.date())
        tab.until_text("output", f"{date.date()}: {name_of(days.zone[date])}")
        told = re.findall("over the border, in (.*):", tab.visible("output")[0])
        assert told == [name_of(drawn[date])] * (drawn[date] != days.zone[date])


def test_a_phone_shows_everything_and_can_zoom_and_choose(visit, market, history, report):
    tab = visit(report, PHONE)
    assert len(tab.visible("nav a")) == tab.ask("document.querySelectorAll('section').length") - 1
    assert tab.of("#figure-map", "it.getBoundingClientRect().top") < 0.65 * PHONE[1]
    row, col = market.cells()["days"].idxmax()
    tab.click(*cell_spot(tab, "map", row, col))
    tab.until_text("#cell h2", f"Cell ({row}, {col})")
    tab.press("#peek a")
    tab.press("#cell .tabs button:nth-child(2)")
    labels = tab.of("#cell .wide tbody tr", "[...it.cells].map(td => td.dataset.label)")
    assert labels == ["From", "To", "Days", "Followed by", "Volatility", "Price"]
    assert len(tab.visible("#cell .wide tbody tr:last-child td")) == 6

    tab.click(*spot(tab, "calls", 0.4))
    tab.press("[data-days='92']")
    tab.until(f"(([a, b]) => (timeOf(b) - timeOf(a)) / DAY)({shown_dates('cuts')})", 93)
    assert day(history, 560) < tab.of("[name=from]", "it.value") < day(history, 710)

    tab.ask(DRAW_ALL)
    assert tab.ask("document.documentElement.scrollWidth") <= PHONE[0]
    assert tab.ask(CUT_TABLES) == []


@in_chromium
def test_a_russian_page_is_russian_in_its_scripts_too_and_fits_a_phone(visit, market, tmp_path):
    events = pd.DataFrame({"date": market.history().index[:1], "label": "Повышение ставки"})
    russian = kohmap.open(market.store.root, lang="ru")
    tab, last = (
        visit(russian.report(tmp_path / "r.html", events=events), PHONE),
        market.today().date,
    )
    for edge in ("end", "center", "start"):
        tab.of("#figure-map", f"void it.scrollIntoView({{block: '{edge}'}})")
        tab.click(*cell_spot(tab, "map", *market.cells()["days"].idxmax()))
        tab.until_text("#peek", "Ячейка")
        peek, grid = (
            tab.of(part, "it.getBoundingClientRect().toJSON()") for part in ("#peek", "#figure-map")
        )
        assert peek["bottom"] <= grid["top"] or grid["bottom"] <= peek["top"], edge
    tab.press("#peek a")
    tab.press("#cell .tabs button:nth-child(2)")
    assert tab.visible("#cell [data-regime]"), "regimes keep their colours"
    spot(tab, "past_map")
    tab.until_text("output", f"{last:%d.%m.%Y}")
    tab.ask(DRAW_ALL)
    spot(tab, "calls_year")
    tab.until("document.querySelector('[name=to]').value", str(last))
    ticks = "[...plotOf('calls_year').querySelectorAll('g.xtick')].map(it => it.textContent).join()"
    for start, end, month in (("05-02", "05-30", r"\d мая"), ("04-15", "07-31", "май")):
        set_date(tab, "[name=from]", f"{last.year - 1}-{start}")
        set_date(tab, "[name=to]", f"{last.year - 1}-{end}")
        tab.until(f"/{month}/.test({ticks}) || {ticks}")
    for part in ("#age", "nav", "h1", "#cell h2", "#past_forecasts", "#past_maps", "#falls"):
        assert not re.findall("[A-Za-z]+", tab.visible(part)[0]), part
    assert visit(tmp_path / "r.html").ask(CUT_TABLES) == []
    assert tab.ask("document.documentElement.scrollWidth") <= PHONE[0]
    assert tab.ask(CUT_TABLES) == []


def test_in_print_the_atlas_fits_one_page_or_two(visit, market, report):
    command = [find_program("pdftotext"), "-", "-"]
    printed = subprocess.check_output(command, input=visit(report).pdf())
    pages = printed.decode().split("\f")[:-1]
    captions = [page.count("Each cell's mean") + page.count("Geometric mean") for page in pages]
    assert sum(captions) == len(market.chain().features)
    assert np.count_nonzero(captions) <= 2
    assert min(map(len, pages[:-1])) > 500, "a page is nearly blank"
    assert "how often it came" in printed.decode(), "a figure that was never on the screen"


@in_chromium
def test_a_gap_in_the_store_is_drawn_as_one(visit, history, tmp_path):
    kohmap.backfill(history, store=tmp_path, start=day(history, 520), end=day(history, 700))
    kohmap.backfill(store=tmp_path, start=day(history, 1300))
    tab = visit(kohmap.open(tmp_path).report())
    tab.press("[data-days='Infinity']")
    tab.until(f"{shown_dates('probabilities')}[0] < '{day(history, 521)}'")
    hover = f"{plot('probabilities')}.querySelector('.hoverlayer').textContent"
    tab.move(*spot(tab, "probabilities", 0.1))
    tab.until(f"{hover}.includes('calm')")
    tab.move(*spot(tab, "probabilities", 0.5))
    tab.until(hover, "")
    for name in ("probabilities", "cuts", "drift"):
        spot(tab, name)
        assert tab.of(f"#figure-{name} .trace:last-child .lines", "it.children.length") == 2


@in_chromium
def test_the_age_is_that_at_opening(visit, history, report):
    tab = visit(report)
    for days, age in {0: "today", 1: "1 day old", 1234: "1,234 days old"}.items():
        evening = history.index[-1].tz_localize("UTC") + timedelta(days, hours=17)
        tab.ask(f"void (Date.now = () => {1000 * evening.timestamp()})")
        tab.ask("dispatchEvent(new Event('visibilitychange'))")
        tab.until_text("header", f"{day(history, -1)} {age}")
        assert len(tab.visible(".stale")) == (days > 1)


@in_chromium
def test_the_users_text_stays_text(visit, history, tmp_path):
    symbol, label = "<I>S&P</I>", '"Газ" </script><b>x</b> &amp; %{x} $1$ {{7*7}}'
    bars, last = history[:900], day(history, 899)
    dates = [day(bars, 0), day(bars, 400), last]
    events = pd.DataFrame({"date": dates, "label": ["before the map", "calm", label]})
    (tmp_path / "own.toml").write_text('[regime]\nlabels = "labels.csv"\n')
    (tmp_path / "labels.csv").write_text(
        f"date,label\n{day(bars, 0)},<u>one</u>\n{day(bars, 500)},<u>two</u>\n"
    )
    kohmap.backfill(bars, store=tmp_path, symbol=symbol, config=tmp_path / "own.toml", start=last)
    market = kohmap.open(tmp_path)
    tab, card = visit(market.report(tmp_path / "r.html", events=events)), market.today()

    assert tab.ask("document.title").startswith(symbol)
    assert tab.visible(".source > b") == [symbol]
    tab.until_text("dl", card.label)
    assert label in tab.visible("#events td")
    tab.until_text("#events", "1 earlier event is left out")
    tab.move(*cell_spot(tab, "events", card.row, card.col))
    hover = f"{plot('events')}.querySelector('.hoverlayer').textContent"
    tab.until(f"{hover}.split('{last} ')[1]", label)
    assert tab.visible("u, td b:not(.chances b)") == []

    market.figures()["map"].write_html(tmp_path / "figure.html")
    assert symbol in visit(tmp_path / "figure.html").of(".g-gtitle", "it.textContent")


@in_chromium
@pytest.mark.parametrize(
    ("settings", "bars", "start"),
    [
        pytest.param("short", 120, None, id="the first snapshot of a short history"),
        pytest.param("textbook", 900, 890, id="a free map with no matured forecast"),
        pytest.param("[map]\nrows = 1\ncols = 30", 560, None, id="one row"),
        pytest.param("[map]\nrows = 2\ncols = 1", 560, None, id="one column"),
        pytest.param("[regime]\nhorizon = 120\n[features]\nwindow = 260", 900, None, id="a window"),
        pytest.param("[map]\nrows = 50\ncols = 50\n[features]\nlags = 30", 560, None, id="large"),
    ],
)
def test_every_kind_of_chain_has_a_working_page(visit, history, tmp_path, settings, bars, start):
    config = settings
    if "=" in settings:
        (config := tmp_path / "other.toml").write_text(settings)
    kohmap.backfill(
        history[:bars], store=tmp_path, config=config, start=start and day(history, start)
    )
    check_page(visit, kohmap.open(tmp_path), zones=settings != "textbook")


@in_chromium
def test_a_chain_of_format_1_has_a_page_without_zones_or_risk(visit, tmp_path):
    store = shutil.copytree(FORMAT_1 / "store", tmp_path / "store")
    tab = check_page(visit, kohmap.open(store, config="tiny"), zones=False)
    assert tab.visible("#figure-fan") == []
    assert "VaR" not in tab.visible("#forecast")[0]


def check_page(visit, market, zones):
    tab, (rows, cols) = visit(market.report()), market.chain().shape
    tab.click(*cell_spot(tab, "map", rows - 1, cols - 1, (rows, cols)))
    tab.until_text("#cell h2", f"Cell ({rows - 1}, {cols - 1})")
    assert tab.ask(DRAW_ALL) == len(tab.visible(".plot:has(.main-svg)")) + len(
        tab.visible(".vacant")
    )
    assert not re.findall(r"\b(?:nan|NaN|undefined|None(?! \w))\b", tab.visible("main")[0])
    assert len(tab.visible("#zones")) == zones
    check_cells(tab, market.chain())
    assert (tab.ask(places("map", "zones")) is not None) == zones
    return tab
