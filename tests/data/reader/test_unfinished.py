"""Days that are not over are told apart, and days that have not come are refused."""

from datetime import date, datetime

import pandas as pd
import pytest

from kohmap.data.clock import moscow_now
from kohmap.data.reader import ReadOptions, read_bars
from kohmap.errors import InputError

WEEK = [f"2024-03-{day}" for day in range(11, 16)]


def rows(day, first="10:00", last="18:00", step="1h"):
    stamps = pd.date_range(f"{day} {first}", f"{day} {last}", freq=step)
    return "".join(f"{stamp},{100 + stamp.hour / 10}\n" for stamp in stamps)


def days(*spans, **usual):
    return "".join(rows(day, **usual | span) for day, span in zip(WEEK, spans, strict=False))


WHOLE, MORNING = {}, {"last": "11:00"}
DAILY = "".join(f"{day},100\n" for day in WEEK[:4])
CASES = {
    "whole days": (days(*[WHOLE] * 5), []),
    "one whole day": (days(WHOLE), []),
    "two morning rows": (days(MORNING), [11]),
    "only mornings": (days(*[MORNING] * 5), [11, 12, 13, 14, 15]),
    "an hour short": (days(*[WHOLE] * 4, {"last": "17:00"}), [15]),
    "minutes short of the close": (rows(WEEK[0], last="18:20", step="1min"), [11]),
    "cut inside the file": (days(WHOLE, WHOLE, MORNING, WHOLE, WHOLE), [13]),
    "begun late": (days({"first": "16:00"}, *[WHOLE] * 4), [11]),
    "no evening yet": (days(*[WHOLE] * 4, {"last": "19:00"}, last="23:00"), [15]),
    "a weekend has no evening": (days(*[WHOLE] * 5, last="23:00") + rows("2024-03-16"), []),
    "utc without a zone": (days(*[WHOLE] * 5, first="07:00", last="15:00"), []),
    "daily": (DAILY, []),
    "daily, stamped at the open": (DAILY.replace(",", " 10:00,"), []),
    "daily, then a live quote": (DAILY + "2024-03-15 11:20,101\n", [15]),
    "daily, then a morning": (DAILY + rows(WEEK[4], last="13:00"), [15]),
}


@pytest.mark.parametrize("name", CASES)
def test_unfinished_days(read, name):
    text, expected = CASES[name]
    assert [day.day for day in read("date,close\n" + text).unfinished] == expected


def test_a_whole_day_in_another_file_wins(tmp_path):
    (tmp_path / "1.csv").write_text(DAILY)
    (tmp_path / "2.csv").write_text(rows(WEEK[3], last="11:00"))
    reading = read_bars([tmp_path], ReadOptions())
    assert (reading.bars["close"].tolist(), reading.unfinished) == ([100] * 4, ())


@pytest.mark.parametrize(("hour", "expected"), [(18, (date(2024, 3, 14),)), (19, ())])
def test_todays_bar_is_unfinished_until_the_close(read, monkeypatch, hour, expected):
    now = datetime(2024, 3, 14, hour)
    monkeypatch.setattr("kohmap.data.reader.unfinished.moscow_now", lambda: now)
    assert read(DAILY).unfinished == expected


def test_the_future_begins_at_midnight_in_moscow(read):
    today = pd.Timestamp.now("Europe/Moscow").date()
    assert moscow_now().date() == today
    assert len(read(f"date,close\n{today},100\n").bars) == 1
    tomorrow = today + pd.Timedelta(days=1)
    for text in (f"{today},100\n{tomorrow},101\n", f"\n{tomorrow},101\n"):
        with pytest.raises(InputError, match=f"line 3: the date {tomorrow} is in the future"):
            read("date,close\n" + text)
