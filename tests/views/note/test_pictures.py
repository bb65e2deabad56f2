import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kohmap.model.zones import ZONES, cell_zones
from kohmap.views.blocks import Curve, Timeline
from kohmap.views.breadth import Breadth
from kohmap.views.labels import MapLayout
from kohmap.views.map import MarketMap, Place
from kohmap.views.note.map_picture import picture
from kohmap.views.note.timeline import chart as draw
from tests.views.boxes import distance, overlap
from tests.views.note.desks import BARS, DATES

SHAPES = st.tuples(st.integers(1, 60), st.integers(1, 60))


@given(SHAPES, st.data())
def test_a_cell_is_drawn_inside_its_zone(shape, data):
    row, col = (data.draw(st.integers(0, side - 1)) for side in shape)
    zone = ZONES[cell_zones(shape)[row * shape[1] + col]]
    layout = MapLayout(shape, zoned=True)
    point = layout.point(row, col, shape)
    assert distance(layout.zone_boxes[zone], *point) == 0


def drawn_places(places):
    return picture(MarketMap((20, 20), True, "", [0] * 400, places=places))


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 60), st.integers(3, 20), st.booleans(), st.integers(0, 1000))
def test_no_label_or_line_covers_anything_or_points_at_another_dot(count, spread, weighted, seed):
    random = np.random.default_rng(seed)
    cells = random.integers(0, spread, (count, 2)).tolist()
    places = [
        Place(f"SYM{k}", 19 - row, col, (20, 20), False, weighted * random.random(), k < 9)
        for k, (row, col) in enumerate(cells)
    ]
    drawn = drawn_places(places)
    assert weighted or sum(int(dot.text or 1) for dot in drawn.dots) == count
    boxes, view = [one.box for one in (*drawn.labels, *drawn.names)], drawn.view
    assert drawn.labels or count > 16
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    assert all(view.left <= box.left and box.right <= view.right for box in boxes)
    assert all(view.top <= box.top and box.bottom <= view.bottom for box in boxes)
    for label in drawn.labels:
        others = [dot for dot in drawn.dots if dot != label.dot]
        assert not overlap(label.box, label.dot.box)
        assert all(distance(label.box, dot.x, dot.y) > dot.radius + 6 for dot in others)
        for x, y in np.linspace(label.start, label.leader, 60) if label.leader else ():
            assert all(distance(box, x, y) > 0 for box in boxes if box != label.box)
            assert all(np.hypot(x - dot.x, y - dot.y) > dot.radius for dot in others)


def test_in_a_crash_the_index_the_largest_and_an_outlier_are_named():
    crowd = [Place(f"S{k}", 19 - k % 3, k // 3 % 5, (20, 20), False, 0.01) for k in range(45)]
    drawn = drawn_places(
        [
            *crowd,
            Place("INDEX", 19, 0, (20, 20), False, whole=True),
            Place("BIG", 18, 0, (20, 20), False, 0.45, major=True),
            Place("GOLD", 5, 17, (20, 20), False, 0.03),
        ]
    )
    dots = {label.lines[0]: label.dot for label in drawn.labels}
    assert dots["INDEX"].ring
    assert (dots["BIG +3"].radius / dots["GOLD"].radius) ** 2 == pytest.approx(0.48 / 0.03)


def stacked(dates, falls):
    layers = Curve("fall", dates, falls), Curve("rise", dates, 1 - falls)
    return draw(Timeline("", "", Curve("INDEX", dates, np.full(len(dates), 5.0)), layers=layers))


def price_chart(dates, prices, shaded):
    return draw(Timeline("", "", Curve("", dates, prices), shaded))


def test_no_line_crosses_a_closure():
    dates = np.array(["2022-02-24", "2022-02-25", "2022-03-24", "2022-03-25"], "datetime64[D]")
    values = np.array([0.2, 0.4, 1, 1])
    chart = stacked(dates, values)
    assert [path.count("M") for path in (chart.line, *chart.areas.values())] == [2, 2, 2]
    assert price_chart(dates, values, values > 0.5).shade.startswith("M1054.3 14H1092.0V")


def test_each_layer_of_a_stack_stands_on_the_one_before():
    chart = stacked(np.array(["2022-02-24"], "datetime64[D]"), np.array([0.5]))
    levels = {tick.text: f"V{tick.at:.0f}H{chart.width}V" for tick in chart.up}
    assert [*chart.areas] == ["rise", "fall"]  # the later one is painted over the earlier
    assert levels["100%"] in chart.areas["rise"]
    assert levels["50%"] in chart.areas["fall"]


def test_a_pegged_price_and_a_single_day_can_be_drawn():
    dates = np.array(["2022-02-24", "2022-02-25"], "datetime64[D]")
    pegged = price_chart(dates, np.array([5.0, 5.0]), np.zeros(2, bool))
    assert "5" in [tick.text for tick in pegged.up]
    for chart in (pegged, stacked(dates[:1], np.ones(1))):
        assert re.fullmatch(r"M[\d. HV]+", chart.line)


def test_the_chart_counts_each_symbol_while_it_has_data(desk):
    markets = [replace(desk, symbol=symbol) for symbol in BARS]
    found = Breadth.standing([market.chain() for market in markets], np.datetime64(DATES[250]))
    assert found.dates.tolist() == DATES[250:].tolist()
    histories = [market.history()["zone"] for market in markets]
    for day, counts in zip(DATES[250:], found.counts.tolist(), strict=True):
        known = [zones[: str(day)] for zones in histories]
        fresh = [z.iloc[-1] for z in known if len(z) and (day - z.index[-1].date()).days <= 14]
        assert counts == [*map(fresh.count, ZONES)]
    assert found.members[[0, 65, -1]].tolist() == [3, 2, 3]
