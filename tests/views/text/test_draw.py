from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from kohmap.views.blocks import Fact, Facts, Panel, Remark, Table
from kohmap.views.text.markdown import to_markdown
from kohmap.views.text.terminal import to_terminal

texts = st.lists(st.text("abя1.%", min_size=1, max_size=30), max_size=6).map(" ".join)
rows = st.lists(st.tuples(texts, texts, texts, texts), min_size=2, max_size=4)


@given(rows, texts, st.integers(20, 120))
def test_the_terminal_gets_every_character_within_its_width(rows, text, width):
    table = Table(text, text, rows[0], rows[1:])
    panel = Panel("", "T", text, [table, Facts([Fact("", "F", text)]), Remark(text)])
    drawn = to_terminal(panel, width=width)
    assert max(map(len, drawn.splitlines())) <= width
    given = "TF" + 5 * text + "".join(map("".join, rows))
    assert Counter("".join(drawn.split())) == Counter(given.replace(" ", ""))


def test_numbers_are_set_right_and_dates_and_names_left():
    rows = [("a", "-1.5%", "2020-03-06", "20-day"), ("b", ">99%", "06.03.2020", "5-day")]
    panel = Panel("", "", "", [Table("", "", ("", "Chance", "Day", "Span"), rows)])
    assert to_terminal(panel).splitlines() == [
        "   Chance  Day         Span",
        "a   -1.5%  2020-03-06  20-day",
        "b    >99%  06.03.2020  5-day",
    ]
    assert "| --- | --: | --- | --- |" in to_markdown(panel)


def test_a_users_label_cannot_steer_the_terminal():
    panel = Panel("", "", "", [Facts([Fact("label", "Your label", "up\x1b]0;title\x07\ndown")])])
    assert to_terminal(panel) == "Your label  up ]0;title  down\n"
