import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.views.palette import AMOUNT_COLOURS, REGIME_COLOURS
from kohmap.views.report.charts import extremes
from kohmap.views.report.page import report_panels
from kohmap.views.report.panel_risk import worst_falls
from kohmap.views.report.panel_snapshots import choose_snapshots
from tests.stores import day

BARS = simulate_market(900, seed=3).bars
PAST = day(BARS, 700)


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    store = tmp_path_factory.mktemp("reported")
    kohmap.backfill(BARS, store=store)
    return kohmap.open(store)


def embedded(page, name):
    return json.loads(re.search(f'id="{name}">(.*?)</script>', page)[1])


def test_a_past_report_is_the_same_without_the_later_days(market, tmp_path):
    events = tmp_path / "events.csv"
    earlier = f"date,label,known\n{day(BARS, 600)},seen,\n"
    events.write_text(f"{earlier}{day(BARS, 690)},named later,{day(BARS, 710)}\n2030-01-01,x,\n")
    with_later = market.report(tmp_path / "a.html", PAST, events).read_text()

    events.write_text(earlier)
    kohmap.run(BARS[:650], store=tmp_path / "then", report=False)
    kohmap.run(BARS[:701], store=tmp_path / "then", report=False)
    without = kohmap.open(tmp_path / "then").report(tmp_path / "b.html", events=events).read_text()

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
    assert (refused.code, (tmp_path / "bars.csv").read_text()) == (2, "mine")
    assert ".html" in refused.err


def test_a_missing_events_file_is_named(cli, market):
    refused = cli("report", "--store", market.store.root, "--events", "absent.csv")
    assert refused.code == 2
    assert "absent.csv" in refused.err


def test_a_run_refreshes_the_report_and_labels_simulated_data(market, tmp_path):
    kohmap.run(BARS[:600], store=tmp_path, symbol="SIMULATED")
    page = next(tmp_path.rglob("*.html")).read_text()
    assert f'datetime="{day(BARS, 599)}"' in page
    assert "Simulated data" in page
    assert "Simulated data" not in market.report(tmp_path / "real.html").read_text()


def test_bars_that_the_chain_has_not_seen_are_mentioned(tmp_path):
    kohmap.backfill(BARS, store=tmp_path, start=PAST, end=PAST)
    assert f"has bars up to {day(BARS, -1)}" in kohmap.open(tmp_path).report().read_text()


def test_each_frame_of_the_slider_is_the_card_of_its_day(market, tmp_path):
    frames = embedded(market.report(tmp_path / "r.html").read_text(), "frames")
    dates = market.history().index
    month_ends = dates.to_series().groupby(dates.to_period("M")).last()
    wanted = sorted({dates[0], *month_ends, *dates[-20:]})
    assert [frame["date"] for frame in frames] == [str(date.date()) for date in wanted]
    for frame in frames:
        card = market.today(frame["date"])
        assert frame["shades"].translate(str.maketrans("0123", "cns ")) == "".join(card.grid)
        assert frame["trail"] == [20 * visit.row + visit.col for visit in card.trail]
        assert frame["regime"] == card.regime


def test_bare_snapshots_equal_whole_ones_across_runs_revisions_and_a_moving_window(tmp_path):
    (config := tmp_path / "window.toml").write_text("[features]\nwindow = 300\n")
    revised = BARS.copy()
    revised.iloc[750, :4] *= 1.03
    for bars in (BARS[:700], BARS[:701], BARS[:800], revised):
        kohmap.backfill(bars, store=tmp_path, config=config)
    chain = kohmap.open(tmp_path).chain()
    for step in (1, 7, 100):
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
    shading = market.figures()["forecasts"].data[0]
    dates = BARS.index[520:]
    shown = shading.z[0][np.searchsorted(shading.x, dates) - 1]
    forecasts = market.history().regime.reindex(dates).fillna("none")
    assert np.array(["calm", "normal", "stress", "none"])[shown].tolist() == forecasts.tolist()


def test_events_mark_the_cell_of_their_last_trading_day(market):
    friday = next(date for date in BARS.index[600:] if date.day_of_week == 4)
    dates = [BARS.index[0], friday + pd.Timedelta(days=2)]
    events = pd.DataFrame({"date": dates, "label": ["too early", "on a Sunday"]})
    marks = market.figures(events=events)["events"].data[-1]
    assert [[*marks.y], [*marks.x]] == [[place] for place in market.assignments().loc[friday]]
    assert "on a Sunday" in marks.text[0]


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


def test_every_figure_and_table_says_how_to_read_it(market):
    blocks = [block for panel in report_panels(market.chain()) for block in panel.blocks]
    assert len(blocks) > 25
    assert all(
        block.title and block.reading.endswith(".") for block in blocks if hasattr(block, "title")
    )


def test_the_marked_days_are_the_week_before_the_worst_fall(tmp_path):
    bars = BARS.copy()
    bars.iloc[760:, :4] *= 0.7
    bars.iloc[779:, :4] *= 0.7
    kohmap.backfill(bars, store=tmp_path, start=day(bars, -1))
    market = kohmap.open(tmp_path)
    marks = market.figures()["falls"].data[-1]
    week = market.assignments().loc[bars.index[755:760]]
    assert set(zip(week.row, week.col, strict=True)) <= set(zip(marks.y, marks.x, strict=True))
    assert any(day(bars, 759) in text for text in marks.text)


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
    chosen, months = choose_snapshots(closes.index.to_numpy(), 2500)
    assert len(chosen) <= 421
    assert (chosen[0], chosen[-20:], months) == (0, [*range(71_980, 72_000)], 9)


def test_the_colours_differ_in_lightness_alone():
    def lightness(colour):
        channels = np.array([*bytes.fromhex(colour[1:])]) / 255
        return 116 * (channels**2.2 @ [0.2126, 0.7152, 0.0722]) ** (1 / 3) - 16

    for colours in (REGIME_COLOURS.values(), AMOUNT_COLOURS):
        assert np.diff(sorted([*map(lightness, colours), 100])).min() > 8


def test_the_report_needs_no_compiler_and_no_scikit_learn(market, tmp_path):
    code = (
        "import sys, kohmap; kohmap.open(sys.argv[1]).report(sys.argv[2]);"
        "print(*{'numba', 'sklearn', 'scipy', 'prefect'} & sys.modules.keys())"
    )
    command = [sys.executable, "-P", "-c", code, market.store.root, tmp_path / "r.html"]
    assert subprocess.check_output(command, text=True).strip() == ""
