"""The snapshot of a day depends on the settings and on the bars up to that day, and on no more."""

import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.flows.steps import train
from tests.stores import KOHMAP, day, files, snapshots

# A sliding window, a second series, own labels, priors and costs: every part that keeps state.
EVERYTHING = """
[features]
window = 300
min_rows = 200
refit_every = 10
indicators = ["RSI(14)", "volatility(20)", "sma_distance(200)", "OTHER:volatility(20)"]
[map]
rows = 7
cols = 11
[regime]
horizon = 10
labels = "labels.csv"
priors = [0.3, 0.4, 0.3]
costs = [[0, 1, 1], [1, 0, 1], [4, 2, 0]]
"""


class Setting:
    """Settings, with whatever else they read, as it was known on some day."""

    def __init__(self, name, folder, bars):
        self.name, self.folder = name, folder
        self.config = folder / "everything.toml" if name == "everything" else name
        self.other = simulate_market(len(bars), seed=2).bars.iloc[::2]
        dates = bars.index[100::3]
        names = np.where(np.arange(len(dates)) % 40 < 20, "up", "down").astype(object)
        names[-12::2] = "new"
        self.labels = pd.DataFrame({"date": dates, "label": names, "known": dates.shift(9, "D")})

    def __call__(self, command, store, bars, **options):
        if self.name == "everything":
            self.config.write_text(EVERYTHING)
            known = self.labels[self.labels["known"] <= bars.index[-1]]
            known.to_csv(self.folder / "labels.csv", index=False)
            kohmap.ingest(self.other[: bars.index[-1]], store=self.folder / store, symbol="OTHER")
        if command is kohmap.run:
            options["report"] = False
        return command(bars, store=self.folder / store, symbol="A", config=self.config, **options)

    def stored(self, store):
        return snapshots(self.folder / store, symbol="A")


@pytest.fixture(params=["default", "short", "textbook", "everything"])
def setting(request, tmp_path, bars):
    return Setting(request.param, tmp_path, bars)


def test_daily_runs_equal_a_backfill(setting, bars):
    setting(kohmap.backfill, "whole", bars)
    # A day at a time across a New Year, scaler refits and the first calls to mature; then leaps.
    for count in [*range(519, 545), 560, 561, 640, 690, 700]:
        setting(kohmap.run, "daily", bars[:count])
    assert len(setting.stored("whole")) >= 180
    assert setting.stored("daily") == setting.stored("whole")


def with_break(bars, kind):
    """The market of the first 160 bars, with a break after the 150th."""
    before, after = bars[:150], bars[150:160].copy()
    if kind == "halt":
        after.iloc[:4] = [np.nan, np.nan, np.nan, before["close"].iloc[-1], np.nan]
    elif kind == "stray":
        after.iloc[0, 2] *= 0.6
    elif kind == "spike":
        after.iloc[0, :4] *= 0.6
    else:
        after.iloc[:, :4] *= {"split": 0.01, "gap": 0.4, "hole": 0.7}[kind]
    return pd.concat([before, after.shift(70 * (kind == "hole"), freq="D")])


@pytest.mark.parametrize("kind", ["split", "gap", "hole", "halt", "stray", "spike"])
def test_daily_runs_equal_a_backfill_across_a_break(tmp_path, bars, kind):
    bars = with_break(bars, kind)
    kohmap.backfill(bars, store=tmp_path / "whole", symbol="A")
    for piece in [bars[:149], *(bars[row : row + 1] for row in range(149, 160))]:
        card = kohmap.run(piece, store=tmp_path / "daily", symbol="A", report=False).card
        assert card.var_1 == kohmap.open(tmp_path / "whole").today(piece.index[-1]).var_1
    assert snapshots(tmp_path / "daily") == snapshots(tmp_path / "whole")


def test_filled_weekends_and_holidays_change_no_figure(tmp_path, bars):
    closes = bars[["close"]].drop(bars.index[300:303])
    kohmap.backfill(closes, store=tmp_path / "plain")
    kohmap.backfill(closes.asfreq("D").ffill(), store=tmp_path / "filled")
    assert snapshots(tmp_path / "filled") == snapshots(tmp_path / "plain")


def test_a_stray_low_hardly_changes_the_risk(tmp_path, bars):
    clean = kohmap.run(bars, store=tmp_path / "clean", report=False).card
    bars.iloc[-1, 2] *= 0.6
    stray = kohmap.run(bars, store=tmp_path / "stray", report=False).card
    assert stray.var_1 == pytest.approx(clean.var_1, rel=0.15)


def test_a_sub_range_equals_its_part_of_a_backfill_and_stores_no_more(setting, bars):
    setting(kohmap.backfill, "whole", bars)
    whole, asked = setting.stored("whole"), set()
    for first, last in [(600, 620), (650, 655), (530, 530), (615, 652)]:
        setting(kohmap.backfill, "part", bars, start=day(bars, first), end=day(bars, last))
        asked |= {day(bars, row) for row in range(first, last + 1)}
        assert setting.stored("part") == {date: whole[date] for date in asked}
    setting(kohmap.backfill, "part", bars)
    assert list(setting.stored("part").items()) == list(whole.items())


def test_other_later_bars_change_no_earlier_snapshot(setting, bars):
    changed = bars.copy()
    changed.iloc[600:, :4] *= np.exp(np.random.default_rng(0).normal(0, 0.05, (100, 1)).cumsum(0))
    setting(kohmap.backfill, "one", bars)
    setting(kohmap.backfill, "other", changed)
    one, other = setting.stored("one"), setting.stored("other")
    assert [date for date in one if one[date] == other[date]] == [
        date for date in one if date < day(bars, 600)
    ]


def test_a_second_run_writes_nothing(setting, bars, tmp_path):
    setting(kohmap.run, "store", bars)
    before = files(tmp_path / "store")
    assert setting(kohmap.run, "store", bars).updated[0].snapshots == 0
    setting(kohmap.backfill, "store", bars[650:])
    assert files(tmp_path / "store") == before


def test_one_thread_and_two_agree(tmp_path, bars):
    bars.to_csv(tmp_path / "bars.csv")
    for threads in "12":
        command = [*KOHMAP, "backfill", "bars.csv", "--direct", "--store", threads]
        environment = os.environ | {"NUMBA_NUM_THREADS": threads}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert snapshots(tmp_path / "1") == snapshots(tmp_path / "2")


def test_the_length_of_segments_changes_nothing(tmp_path, bars, monkeypatch):
    kohmap.backfill(bars, store=tmp_path / "long")
    monkeypatch.setattr(train, "_SEGMENT_DAYS", 17)
    kohmap.backfill(bars, store=tmp_path / "short")
    assert len(kohmap.open(tmp_path / "short").all_series()[0].steps()) > 10
    assert snapshots(tmp_path / "short") == snapshots(tmp_path / "long")


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(130, 200), st.integers(0, 30), st.booleans()), max_size=5))
def test_any_order_of_ranges_and_revisions_ends_in_the_same_chain(tmp_path_factory, steps):
    folder, bars = tmp_path_factory.mktemp("stores"), simulate_market(231, seed=3).bars
    for first, length, revise in steps:
        bars.iloc[first + length // 2, :4] *= 1.01 if revise else 1
        span = {"start": day(bars, first), "end": day(bars, first + length)}
        kohmap.backfill(bars, store=folder / "pieces", config="short", **span)
    for store in ("pieces", "whole"):
        kohmap.backfill(bars, store=folder / store, config="short")
    assert snapshots(folder / "pieces") == snapshots(folder / "whole")


def test_a_card_of_a_past_day_is_the_card_of_that_day(tmp_path, bars):
    kohmap.backfill(bars, store=tmp_path / "later")
    kohmap.backfill(bars[:600], store=tmp_path / "then")
    later, then = (kohmap.open(tmp_path / name).today(day(bars, 599)) for name in ("later", "then"))
    assert later == then
