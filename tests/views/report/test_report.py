import html
import json
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.features.settings import REGIMES
from kohmap.model.zones import ZONES, cell_zones
from kohmap.record import ChainRecord
from kohmap.views.blocks import Figure
from kohmap.views.names import name_of
from kohmap.views.palette import AMOUNT_COLOURS, REGIME_COLOURS
from kohmap.views.report.charts import extremes
from kohmap.views.report.page import report_panels
from kohmap.views.report.panel_falls import worst_falls
from kohmap.views.report.panel_past_maps import period_ends
from kohmap.views.text.card import risk_facts
from tests.stores import day

BARS = simulate_market(1500, seed=3).bars[:900]
"""The first of the fixture `history`."""
PAST = day(BARS, 700)


def embedded(page, panel):
    """What the page gives a panel's script, with its arrays unpacked."""
    packed = json.loads(re.search('id="content">(.*?)</script>', page.read_text("utf-8"))[1])

    def unpack(value):
        if not isinstance(value, dict) or "packed" not in value:
            return value
        kind, width, text = packed["arrays"][value["packed"]]
        values = np.frombuffer(b64decode(text), "i4" if kind == "D" else kind)
        return values.astype("M8[D]") if kind == "D" else values.reshape(-1, width or 1).squeeze()

    return {name: unpack(value) for name, value in packed["content"]["panels"][panel].items()}


def trace(figure, name):
    return next(one for one in figure.data if one.name == name)


def test_a_past_report_is_the_same_without_the_later_days(market, tmp_path):
    events = tmp_path / "events.csv"
    earlier = f"date,label,known\n{day(BARS, 600)},seen,\n"
    events.write_text(f"{earlier}{day(BARS, 690)},named later,{day(BARS, 710)}\n2030-01-01,x,\n")
    with_later = market.report(tmp_path / "a.html", PAST, events).read_text("utf-8")

    events.write_text(earlier)
    kohmap.run(BARS[:650], store=tmp_path / "then", report=False)
    kohmap.run(BARS[:701], store=tmp_path / "then", report=False)
    without = (
        kohmap.open(tmp_path / "then").report(tmp_path / "b.html", events=events).read_text("utf-8")
    )

    differing = set(with_later.splitlines()) ^ set(without.splitlines())
    assert not [line[:200] for line in differing]
    assert ">seen<" in without
    assert "The worst falls" in without


def test_only_the_latest_report_goes_to_the_store(cli, market, tmp_path):
    options = ("report", "--store", market.store.root)
    latest = Path(cli(*options).out.strip())
    page = latest.read_bytes()
    assert latest.is_relative_to(market.store.root)

    (tmp_path / "e.csv").write_text(f"date,label\n{PAST},rate cut\n")
    others = [("--as-of", PAST), ("--events", "e.csv"), ("--run", 2)]
    paths = {Path(cli(*options, *other).out.strip()) for other in others}
    assert paths == set(tmp_path.glob("*.html"))
    assert len(paths) == 3
    for other in others:
        assert cli(*options, *other, "--out", latest).code == 2
    assert latest.read_bytes() == page


def test_a_page_is_not_written_over_another_kind_of_file(cli, market, tmp_path):
    (tmp_path / "bars.csv").write_text("mine")
    refused = cli("report", "--store", market.store.root, "--out", "bars.csv")
    assert (refused.code, (tmp_path / "bars.csv").read_text("utf-8")) == (2, "mine")
    assert ".html" in refused.err


def test_a_missing_events_file_is_named(cli, market):
    refused = cli("report", "--store", market.store.root, "--events", "absent.csv")
    assert refused.code == 2
    assert "absent.csv" in refused.err


def test_a_run_refreshes_the_report_and_labels_simulated_data(market, tmp_path):
    kohmap.run(BARS[:600], store=tmp_path, symbol="SIMULATED")
    page = next(tmp_path.rglob("*.html")).read_text("utf-8")
    assert f'datetime="{day(BARS, 599)}"' in page
    assert "Simulated data" in page
    assert "Simulated data" not in market.report(tmp_path / "real.html").read_text("utf-8")


def test_bars_that_the_chain_has_not_seen_are_mentioned(tmp_path):
    kohmap.backfill(BARS, store=tmp_path, start=PAST, end=PAST)
    page = kohmap.open(tmp_path).report().read_text("utf-8")
    assert f'bars up to <span class="whole">{day(BARS, -1)}' in page


def test_each_past_day_is_its_own_card(market, tmp_path):
    shown = embedded(market.report(tmp_path / "r.html"), "past_maps")
    stored = market.history()
    assert (shown["dates"] == stored.index).all()
    assert shown["cells"].tolist() == (20 * stored.row + stored.col).tolist()
    assert [ZONES[number] for number in shown["zones"]] == stored.zone.tolist()
    assert [REGIMES[number] for number in shown["regimes"]] == stored.regime.tolist()
    assert shown["chances"][:, 2] / 100 == pytest.approx(stored.p_stress, abs=0.01)
    for stop, shades in zip(shown["kept"], shown["shades"], strict=True):
        levels = np.array(market.today(stored.index[stop]).levels, float)
        assert np.where(shades > 100, np.nan, shades / 100) == pytest.approx(
            levels, abs=0.006, nan_ok=True
        )


def test_a_refreshed_report_reads_only_the_past_maps_that_changed(tmp_path, monkeypatch):
    read, snapshots = [], ChainRecord.snapshots

    def noting(chain, indices, prototypes=True):
        read.extend(chain.by_day["date"].item(k) for k in indices if not prototypes)
        return snapshots(chain, indices, prototypes)

    def years_read(bars):
        kohmap.backfill(bars, store=tmp_path)
        read.clear()
        path = kohmap.open(tmp_path).report()
        page, years = path.read_bytes(), [date.year for date in read]
        path.unlink()
        assert kohmap.open(tmp_path).report().read_bytes() == page
        return years

    monkeypatch.setattr(ChainRecord, "snapshots", noting)
    revised = BARS.copy()
    revised.iloc[650, :4] *= 1.03
    assert years_read(BARS[:-1]) == [2010, 2010, 2011, 2012]
    assert years_read(BARS) == []
    assert years_read(revised) == [2012]


def test_bare_snapshots_equal_whole_ones_across_runs_revisions_and_a_moving_window(tmp_path):
    (config := tmp_path / "window.toml").write_text("[features]\nwindow = 300\n")
    revised = BARS.copy()
    revised.iloc[750, :4] *= 1.03
    for bars in (BARS[:700], BARS[:701], revised):
        kohmap.backfill(bars, store=tmp_path, config=config)
    chain = kohmap.open(tmp_path).chain()
    for step in (7, 100):
        chosen = range(0, len(chain.days), step)
        for bare, whole in zip(
            chain.snapshots(chosen, prototypes=False), map(chain.snapshot, chosen), strict=True
        ):
            assert (bare.date, bare.first_bar) == (whole.date, whole.first_bar)
            assert np.array_equal(bare.cells, whole.cells)


def test_the_price_is_shaded_by_the_stored_forecasts_and_not_across_a_gap(tmp_path):
    kohmap.backfill(BARS, store=tmp_path, start=day(BARS, 520), end=PAST)
    kohmap.backfill(store=tmp_path, start=day(BARS, 800))
    market = kohmap.open(tmp_path)
    shading = market.figures()["calls"].data[0]
    dates = BARS.index[520:]
    shown = shading.z[0][np.searchsorted(shading.x, dates) - 1]
    forecasts = market.history().regime.reindex(dates).fillna("none")
    assert np.array(["calm", "normal", "stress", "none"])[shown].tolist() == forecasts.tolist()


def test_no_line_crosses_years_without_bars(history, tmp_path):
    bars = history[:800].copy()
    bars.index = bars.index[:650].append(bars.index[650:] + pd.Timedelta(weeks=600))
    kohmap.backfill(bars, store=tmp_path)
    figures = kohmap.open(tmp_path).figures()
    for name in ("calls", "probabilities", "cuts", "drift", "past_price"):
        line = figures[name].data[-1]
        drawn = np.diff(line.x)[~np.isnan(line.y[1:] + line.y[:-1])]
        assert drawn.max() < np.timedelta64(45, "D"), name
    shading = figures["calls"].data[0]
    assert shading.z[0][np.searchsorted(shading.x, np.datetime64("2020-01-01")) - 1] == len(REGIMES)


def test_the_released_names_of_figures_stay(market, history):
    events = pd.DataFrame({"date": [PAST], "label": ["x"]})
    assert market.figures(events=events).keys() >= {
        *("map", "cell_days", "calls_year", "probabilities", "calls", "cuts", "falls", "events"),
        *("hits", "u_matrix", "past_map", "past_price", "reliability", "drift", "moved_share"),
    }
    compared = market.comparison_figures(PAST, day(history, -1))
    assert compared.keys() >= {"calls", "move", "shifts", "before", "after"}


def test_every_map_has_its_axes_and_zones(market, history):
    figures = market.figures() | market.comparison_figures(PAST, day(history, -1))
    maps = {
        name: figure
        for name, figure in figures.items()
        if figure.layout.yaxis.range == (19.5, -0.5)
    }
    assert len(maps) > 20
    for figure in maps.values():
        assert re.fullmatch("fall .* rise", figure.layout.xaxis.title.text)
        assert re.fullmatch("turbulent .* quiet", figure.layout.yaxis.title.text)
        assert np.isnan(trace(figure, "borders").x).sum() == 4
    names = trace(maps["map"], "zones")
    beside = cell_zones((20, 20))[(20 * names.y.round() + names.x.round()).astype(int)]
    assert [text.replace("<br>", " ") for text in names.text] == [name_of(ZONES[k]) for k in beside]
    assert len(beside) == 9


@pytest.mark.parametrize("horizon", [5, 20])
def test_the_fan_runs_from_the_close_to_the_cards_range(tmp_path, horizon):
    (config := tmp_path / "own.toml").write_text(f"[regime]\nhorizon = {horizon}")
    kohmap.backfill(BARS, store=tmp_path, config=config, start=day(BARS, -1))
    market = kohmap.open(tmp_path)
    card, stored, page = market.today(), market.chain().day(), market.report().read_text("utf-8")
    past, low, high = market.figures()["fan"].data
    assert (past.x[-1], low.x.tolist()) == (0, [*range(horizon + 1)])
    assert [past.y[-1], low.y[0], high.y[0]] == pytest.approx([card.close] * 3)
    assert [low.y[-1], high.y[-1]] == pytest.approx([card.price_low, card.price_high])
    assert low.y[1] == pytest.approx(card.close * stored.ratio_low_1)
    assert (np.diff(high.y - low.y) > 0).all()
    assert len(facts := risk_facts(card)) == 6
    assert all(fact.text in html.unescape(page) for fact in facts)


def test_the_trail_runs_in_order_and_is_dated(market):
    card, figure = market.today(), market.figures()["map"]
    visited = [(visit.row, visit.col) for visit in card.trail]
    days, dates = trace(figure, "trail"), trace(figure, "dates")
    assert list(zip(days.y, days.x, strict=True)) == visited
    assert (np.diff(days.marker.size) > 0).all()
    assert dates.text[1] == str(card.date)
    where = {str(visit.date): (visit.row, visit.col) for visit in card.trail}
    assert [where[text] for text in dates.text[1::3]] == [
        *zip(dates.y[::3], dates.x[::3], strict=True)
    ]


def test_among_many_marks_the_zones_are_named_outside_the_cells(market):
    figures = market.figures()
    for figure in (figures["falls"], figures["past_map"]):
        assert "zones" not in [one.name for one in figure.data]
        names = figure.layout.annotations
        assert [(one.text, one.y) for one in names if one.xref == "paper"] == [
            *(("quiet", 3), ("ordinary", 10), ("turbulent", 16.5))
        ]
        assert [(one.text, one.x) for one in names if one.yref == "paper"] == [
            *(("fall", 3), ("range", 9), ("rise", 15.5))
        ]


def test_an_event_drawn_outside_its_named_zone_says_so(market, tmp_path):
    days = market.assignments().join(market.history().zone, how="inner")
    days["drawn"] = np.array(ZONES)[cell_zones((20, 20))[20 * days.row + days.col]]
    apart, alike = (days[(days.zone == days.drawn) == same].iloc[-1] for same in (False, True))
    events = pd.DataFrame({"date": [apart.name, alike.name], "label": "a meeting"})
    page = market.report(tmp_path / "r.html", events=events).read_text("utf-8")
    text = re.sub(r"</td>", "|", page[page.index('id="events"') :])
    text = re.sub(r"<[^>]*>", "", text[: text.index("</section>")]).replace("\xa0", " ")
    assert f"{name_of(alike.zone)} ({alike.row}, {alike.col})|" in text
    assert f"({apart.row}, {apart.col}), drawn in {name_of(apart.drawn)}|" in text
    assert page.count("The zone is the one named at the time") == 2, "and under Worst falls"


def test_events_mark_the_cell_of_their_last_trading_day_or_are_counted(market, tmp_path):
    friday = next(date for date in BARS.index[600:] if date.day_of_week == 4)
    dates = [*BARS.index[:2], friday + pd.Timedelta(days=2), pd.Timestamp("2062-06-01")]
    events = pd.DataFrame({"date": dates, "label": ["early", "too", "on a Sunday", "a slip"]})
    figure, (row, col) = market.figures(events=events)["events"], market.assignments().loc[friday]
    assert [[*trace(figure, "events").y], [*trace(figure, "events").x]] == [[row], [col]]
    assert "on a Sunday" in figure.data[0].text[row][col]
    page = market.report(tmp_path / "r.html", events=events).read_text("utf-8")
    assert "1 event lies within" in page
    assert "2 earlier events are left out. 1 event is left out as it came" in page


def test_events_are_read_as_a_spreadsheet_saves_them_and_may_share_a_date(market, tmp_path):
    date = BARS.index[600].strftime("%d.%m.%Y")
    text = f"Дата;Событие\r\n{date};Повышение ставки\r\n{date};Новые санкции\r\n"
    (tmp_path / "events.csv").write_bytes(text.encode("cp1251"))
    page = market.report(tmp_path / "r.html", events=tmp_path / "events.csv").read_text("utf-8")
    assert ">Повышение ставки<" in page
    assert ">Новые санкции<" in page


def test_the_atlas_has_each_feature_in_its_units_and_leaves_empty_cells_blank(market):
    figures, cells = market.figures(), market.cells()
    assert {f"feature_{f.name}" for f in market.chain().features} <= figures.keys()
    for name, expected in {
        "feature_return_0": 100 * np.expm1(cells.return_0),
        "feature_volatility_20": 100 * np.exp(cells.volatility_20),
        "hits": cells.days.where(cells.days > 0),
        "u_matrix": cells.u_matrix,
    }.items():
        assert figures[name].data[0].z.ravel() == pytest.approx(expected, 1e-5, nan_ok=True)


def test_every_figure_says_how_to_read_it(market):
    blocks = [block for panel in report_panels(market.chain()) for block in panel.blocks]
    figures = [block for block in blocks if isinstance(block, Figure)]
    assert len(figures) > 25
    assert all(figure.title and figure.caption.endswith(".") for figure in figures)


def test_the_week_before_the_worst_fall_is_marked(tmp_path):
    bars = BARS.copy()
    bars.iloc[760:, :4] *= 0.7
    bars.iloc[779:, :4] *= 0.7
    kohmap.backfill(bars, store=tmp_path, start=day(bars, -1))
    market = kohmap.open(tmp_path)
    figure, week = market.figures()["falls"], market.assignments().loc[bars.index[755:760]]
    marks = trace(figure, "falls")
    assert set(zip(week.row, week.col, strict=True)) <= set(zip(marks.y, marks.x, strict=True))
    assert "before a fall of" in figure.data[0].text[week.row.iloc[-1]][week.col.iloc[-1]]


def test_a_split_is_no_fall_and_closes_are_quoted_as_traded(tmp_path):
    bars = BARS.copy()
    bars.iloc[:880, :4] *= 100
    kohmap.backfill(bars, store=tmp_path, symbol="SHARE", start=day(bars, 870))
    market = kohmap.open(tmp_path)
    price = market.figures()["calls_year"].data[-1]
    assert price.customdata == pytest.approx(bars["close"][-252:], 1e-6)
    assert price.y == pytest.approx(BARS["close"][-252:], 1e-6)
    assert "-99." not in market.report().read_text("utf-8").partition("<footer>")[0]


@given(st.integers(0, 1000), st.integers(2, 60), st.integers(30, 3000))
def test_the_worst_falls_are_falls_and_do_not_overlap(seed, horizon, count):
    closes = np.exp(np.random.default_rng(seed).normal(0, 0.01, count).cumsum())
    starts = worst_falls(closes, horizon)
    changes = [closes[start + horizon] / closes[start] - 1 for start in starts]
    every = closes[horizon:] / closes[:-horizon] - 1
    assert changes == sorted(changes)
    assert changes[:1] == sorted(every[every < 0])[:1]
    assert (np.diff(sorted(starts)) >= horizon + 5).all()


def test_long_histories_are_thinned_and_keep_their_ends_and_extremes():
    closes = simulate_market(72_000).bars["close"]
    kept = extremes(closes.to_numpy())
    assert len(kept) < 10_100
    assert {0, 71_999, closes.argmin(), closes.argmax()} <= set(kept)
    assert kept[-1260:].tolist() == [*range(70_740, 72_000)]
    stops = period_ends(closes.index.to_numpy(), "M", np.array([500]))
    assert len(stops) <= 63
    assert {0, 501, 71_999} <= set(stops)


def test_the_colours_differ_in_lightness_alone():
    def lightness(colour):
        channels = np.array([*bytes.fromhex(colour[1:])]) / 255
        return 116 * (channels**2.2 @ [0.2126, 0.7152, 0.0722]) ** (1 / 3) - 16

    for colours in (REGIME_COLOURS.values(), AMOUNT_COLOURS):
        assert np.diff(sorted([*map(lightness, colours), 100])).min() > 8


def test_the_report_and_the_scorecard_need_no_slow_library(market, tmp_path):
    code = (
        "import sys, kohmap; market = kohmap.open(sys.argv[1]);"
        "market.report(sys.argv[2]); market.evaluate();"
        "print(*{'numba', 'prefect', 'plotly', 'sklearn', 'scipy'} & sys.modules.keys())"
    )
    command = [sys.executable, "-P", "-c", code, market.store.root, tmp_path / "r.html"]
    assert subprocess.check_output(command, text=True).strip() == ""
