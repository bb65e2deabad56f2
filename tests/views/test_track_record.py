from dataclasses import replace
from datetime import date

import pytest

from kohmap.model.evaluation.record import TrackRecord
from kohmap.views.track_record import accuracy_sentence, record_sentence, warnings_sentence

RECORD = TrackRecord(
    600, date(2020, 1, 3), 0.5, 0.25, (0.1, 0.4), True, 0.66, 0.58, 0.48, 400, 40, 10, 7, 0.01, 0.8
)


@pytest.mark.parametrize(
    ("has_skill", "words"),
    [
        (True, "has a skill of 0.25"),
        (False, "no clear skill: 0.25"),
        (None, "600 days is too short"),
    ],
)
def test_skill_is_claimed_only_where_it_is_clear(has_skill, words):
    assert words in record_sentence(replace(RECORD, has_skill=has_skill))


def test_each_figure_comes_with_its_yardstick():
    assert all(share in accuracy_sentence(RECORD) for share in ("66%", "58%", "48%"))
    warnings = warnings_sentence(RECORD)
    assert all(part in warnings for part in ("followed 10%", "25% of those", "7 false alarms"))
    assert "7 false alarms" in warnings_sentence(replace(RECORD, before_stress=0, warned=0))
