from dataclasses import replace

import numpy as np
import pytest

from kohmap.model.evaluation.breaches import basel_colour, count_breaches, list_breaches
from kohmap.model.evaluation.stored import History, StoredForecasts
from kohmap.views.blocks import Panel
from kohmap.views.text.breaches import basel_tables
from kohmap.views.text.terminal import to_terminal

DATES = np.busday_offset("2020-01-01", np.arange(400))


def forecasts(moves, gaps=()):
    """A VaR of 3% long and 4% short on each day. The price is flat but for `moves`, by bar."""
    changes, untraded = np.zeros((2, 400))
    changes[[*moves]] = [*moves.values()]
    for bar, gap in gaps:
        untraded[bar] = np.log1p(gap)
    unused = dict.fromkeys(StoredForecasts.__dataclass_fields__, np.zeros(400))
    return replace(
        StoredForecasts(**unused),
        history=History(DATES, np.cumprod(1 + changes), untraded, np.zeros(400), 20),
        dates=DATES,
        days=np.arange(400),
        var=np.full((400, 3, 3), 0.03),
        var_short=np.full((400, 2, 1), 0.04),
    )


def test_the_colours_are_those_of_basels_table():
    colours = [basel_colour(breaches, 250) for breaches in range(12)]
    assert colours == ["green"] * 5 + ["yellow"] * 5 + ["red"] * 2
    assert [basel_colour(breaches, 100) for breaches in (2, 3, 6)] == ["green", "yellow", "red"]
    assert basel_colour(0, 1) == "green"


def test_the_light_counts_the_last_250_losses_of_its_side():
    stored = forecasts(dict.fromkeys([149, 150, 200, 201, 300, 399], -0.05) | {9: 0.05, 250: 0.035})
    long, short = count_breaches(stored, "long"), count_breaches(stored, "short")
    light = long.traffic_light
    assert (long.days, long.breaches, light.breaches, light.colour) == (399, 6, 5, "yellow")
    assert (light.start, light.end, light.days) == (DATES[150], DATES[399], 250)
    assert (short.breaches, short.traffic_light.breaches) == (1, 0)
    young = count_breaches(stored.take(np.arange(140, 160)), "long").traffic_light
    assert (young.days, young.breaches, young.colour) == (20, 2, "yellow")
    assert count_breaches(replace(stored, var_short=np.nan * stored.var_short), "short") is None


def test_a_breach_has_its_date_and_is_marked_if_a_gap_alone_caused_it():
    moves = {100: -0.04, 200: -0.12, 210: 0.05, 220: -0.12, 230: -0.02}
    stored = forecasts(moves, [(200, -0.1), (220, -0.05), (230, -0.02)])
    breaches = list_breaches(stored)
    assert [(one.date, one.side, one.loss, one.var, one.by_gap) for one in breaches] == [
        (DATES[100], "long", pytest.approx(0.04), 0.03, False),
        (DATES[200], "long", pytest.approx(0.12), 0.03, True),
        (DATES[210], "short", pytest.approx(0.05), 0.04, False),
        (DATES[220], "long", pytest.approx(0.12), 0.03, False),
    ]
    tables = basel_tables(count_breaches(stored, "long"), count_breaches(stored, "short"), breaches)
    shown = " ".join(to_terminal(Panel("", "", "", tables)).split())
    assert "long 2 of 250 green 0.75% short 1 of 250 green 0.25%" in shown
    assert f"VaR {DATES[200]}* long 12.00% 3.00% {DATES[210]} short 5.00% 4.00%" in shown
    assert "never traded back" in shown
