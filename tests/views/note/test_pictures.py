import re
from dataclasses import replace
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kohmap.model.zones import ZONES, cell_zones
from kohmap.views.labels import MapLayout
from kohmap.views.map import MarketMap, Place
from kohmap.views.note.desk import Turbulence
from kohmap.views.note.map_picture import picture
from kohmap.views.note.timeline import price_chart, share_chart
from tests.views.note.desks import BARS, DATES

SHAPES = st.tuples(st.integers(1, 60), st.integers(1, 60))


@given(SHAPES, st.data())
def test_a_cell_is_drawn_inside_its_zone(shape, data):
    row, col = (data.draw(st.integers(0, side - 1)) for side in shape)
    zone = ZONES[cell_zones(shape)[row * shape[1] + col]]
    layout = MapLayout(shape, zoned=True)
    point = layout.point(row, col, shape)
    assert layout.zone_boxes[zone].nearest(*point) == point


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=60))
def test_every_symbol_is_counted_and_no_label_covers_anything(cells):
    places = [Place(f"SYM{k}", *cell, (20, 20), False) for k, cell in enumerate(cells)]
    drawn = picture(MarketMap((20, 20), True, "", [0] * 400, places=places))
    assert sum(int(dot.text or 1) for dot in drawn.dots) == len(cells)
    boxes, frame = [label.box for label in drawn.labels], drawn.layout.frame
    assert boxes
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert not any(box.overlaps(dot.box) for box in boxes for dot in drawn.dots)
    assert all(frame.left <= box.left and box.right <= frame.right for box in boxes)
    assert all(frame.top <= box.top and box.bottom <= frame.bottom for box in boxes)


def test_no_line_crosses_a_closure():
    dates = np.array(["2022-02-24", "2022-02-25", "2022-03-24", "2022-03-25"], "datetime64[D]")
    values = np.array([0.2, 0.4, 1, 1])
    assert share_chart(dates, values).line.count("M") == 2
    assert price_chart(dates, values, values > 0.3).line.count("M") == 2


def test_a_pegged_price_and_a_single_day_can_be_drawn():
    dates = np.array(["2022-02-24", "2022-02-25"], "datetime64[D]")
    pegged = price_chart(dates, np.array([5.0, 5.0]), np.zeros(2, bool))
    assert "5" in [tick.text for tick in pegged.up]
    for chart in (pegged, share_chart(dates[:1], np.ones(1))):
        assert re.fullmatch(r"M[\d. HV]+", chart.line)


def test_turbulence_counts_each_symbol_while_it_has_data(desk):
    markets = [replace(desk, symbol=symbol) for symbol in BARS]
    found = Turbulence.of([market.chain() for market in markets], np.datetime64(DATES[250]))
    assert found.dates.tolist() == DATES[250:].tolist()
    histories = [market.history()["zone"] for market in markets]
    for day, turbulent, counted in zip(DATES[250:], found.turbulent, found.counted, strict=True):
        known = [zones[: str(day)] for zones in histories]
        fresh = [z.iloc[-1] for z in known if len(z) and (day - z.index[-1].date()).days <= 14]
        assert (turbulent, counted) == (sum("turbulent" in zone for zone in fresh), len(fresh))
    assert found.counted[[0, 65, -1]].tolist() == [3, 2, 3]
