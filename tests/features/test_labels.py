import pandas as pd
import pytest

from kohmap.errors import InputError
from kohmap.features.labels import place_labels

DATES = pd.bdate_range("2024-01-01", periods=60)


def place(*lines):
    frame = pd.DataFrame(lines, columns=["date", "label", "known"])
    labels = place_labels(frame.astype({"date": "M8[s]", "known": "M8[s]"}), DATES, 2, delay=20)
    names = [labels.names[code] for code in labels.classes]
    return list(zip(labels.rows, names, labels.known, strict=True))


def test_a_label_without_a_known_date_waits_for_the_delay():
    assert place(("2024-01-04", "rally", None)) == [(3, "rally", 23)]


@pytest.mark.parametrize("known", ["2023-06-01", "2024-01-04"])
def test_a_label_never_trains_its_own_day(known):
    assert place(("2024-01-04", "rally", known)) == [(3, "rally", 4)]


def test_a_weekend_counts_once_for_its_friday_and_is_known_on_monday():
    lines = [(f"2024-01-0{day}", "panic", "2024-01-13") for day in (7, 5, 6)]
    assert place(*lines) == [(4, "panic", 10)]


def test_labels_before_the_features_exist_are_left_out():
    assert place(("2020-01-01", "old", None), ("2024-01-02", "old", None)) == []


def test_free_text_is_refused():
    with pytest.raises(InputError, match="101 different labels"):
        place(*[("2024-01-04", f"note {number}", None) for number in range(101)])
