"""The pages that a run leaves in the store."""

import html
import re
import subprocess
import sys

import pytest

import kohmap
from kohmap.data.store.groups import Group, write_group
from kohmap.data.store.layout import Store
from kohmap.flows.steps import pages
from kohmap.record import Selection
from kohmap.views.language import use_language
from tests.stores import day


def words(page):
    text = page.read_text("utf-8").partition('<script type="application/json"')[0]
    text = re.sub(r'<p class="notice" id="no-library".*?</p>', "", text.partition("<header>")[2])
    return html.unescape(" ".join(re.sub(r"<[^>]*>", "", text).split()))


@pytest.fixture
def store(cli, bars):
    """Of AAA and BBB, with their reports and the note."""
    for symbol, count in (("AAA", 200), ("BBB", 190)):
        kohmap.run(bars[:count], symbol=symbol)
    return Store.at("kohmap-store")


@pytest.mark.parametrize("page", ["report", "note"])
def test_a_page_that_cannot_be_written_fails_the_run_and_keeps_the_snapshots(cli, bars, page):
    store = Store.at("kohmap-store")
    kohmap.backfill(bars[:199], symbol="A")
    path = (store.series("A").report_path if page == "report" else store.note_path)("default")
    (path / "in-the-way").mkdir(parents=True)
    bars[:200].to_csv("A.csv")
    result = cli("run", "A.csv", "--symbol", "A", "--direct")
    assert (result.code, f"the {page}" in result.err) == (1, True)
    assert f"A on {day(bars, 199)}" in result.out
    assert str(kohmap.open().today().date) == day(bars, 199)


def test_a_runs_report_has_the_warnings_that_the_command_shows(cli, bars):
    bars = bars[:200]
    bars.iloc[-3:, :4] /= 10
    kohmap.run(bars, symbol="A", splits={day(bars, -3): 10})
    own = words(Store.at("kohmap-store").series("A").report_path("default"))
    assert own == words(kohmap.open().report("asked.html"))
    (split,) = (notice for notice in kohmap.open().today().notices if "split" in notice)
    assert split in own


def test_a_removed_symbol_leaves_the_pages(store):
    assert "BBB" in words(store.note_path("default"))
    kohmap.remove(symbol="BBB")
    assert not store.series("BBB").report_path("default").exists()
    assert "AAA" in words(store.note_path("default"))
    assert "BBB" not in words(store.note_path("default"))
    kohmap.remove(symbol="AAA")
    assert not [*store.root.rglob("*.html")]


def test_removed_last_bars_leave_the_pages(store, bars):
    kohmap.remove(symbol="AAA", start=day(bars, 195))
    for page in (store.series("AAA").report_path("default"), store.note_path("default")):
        assert day(bars, 194) in page.read_text("utf-8")
        assert day(bars, 199) not in page.read_text("utf-8")


def test_pages_that_rest_on_removed_bars_wait_for_the_next_run(store, bars):
    kohmap.remove(symbol="AAA", start=day(bars, 150), end=day(bars, 150))
    pages = store.series("AAA").report_path("default"), store.note_path("default")
    assert not any(page.exists() for page in pages)
    kohmap.run(bars[199:200], symbol="AAA")
    assert all(page.exists() for page in pages)


def test_a_page_keeps_its_language_when_it_is_drawn_again(cli, bars):
    kohmap.run(bars[:200], symbol="A", lang="ru")
    kohmap.remove(start=day(bars, 195))
    pages = [*Store.at("kohmap-store").root.rglob("*.html")]
    assert ['<html lang="ru"' in page.read_text("utf-8") for page in pages] == [True] * 3


def test_a_group_without_the_runs_chain_has_no_page_and_no_warning(cli, store, bars):
    for name, symbol in (("OTHER", "BBB"), ("UNSTORED", "CCC"), ("OWN", "AAA"), ("BROKEN", "AAA")):
        write_group(store, Group(name, (symbol,)))
    (store.root / "groups/BROKEN.json").write_text("{")
    bars[:200].to_csv("AAA.csv")
    shown = cli("run", "AAA.csv", "--symbol", "AAA", "--config", "short", "--direct")
    assert re.findall(r"The group (\w+) has no page", shown.err) == ["BROKEN"]
    assert store.group_notes("short") == [store.note_path("short", "OWN")]


def test_with_nothing_new_a_note_is_drawn_again_only_if_it_is_gone_or_has_aged(store, monkeypatch):
    drawn, note = [], store.series("AAA").note_path("default")
    draw = pages.draw_note
    monkeypatch.setattr(pages, "draw_note", lambda *given: drawn.append(1) or draw(*given))
    pages.write_symbol_pages(store.series("AAA"), "default")
    assert not drawn
    note.unlink()
    pages.write_symbol_pages(store.series("AAA"), "default")
    assert note.is_file()
    monkeypatch.setattr("kohmap.views.notices.age_in_days", lambda day: 77)
    pages.write_symbol_pages(store.series("AAA"), "default")
    assert "77 days ago" in words(note)


def test_with_nothing_new_the_front_page_is_left_and_nothing_is_imported_to_draw_it(store):
    code = (
        "import sys; from kohmap.flows.steps.pages import *;"
        "write_note(Selection(Store.at('kohmap-store')));"
        "print(*{'jinja2', 'babel'} & sys.modules.keys())"
    )
    before = store.note_path("default").stat().st_ino
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == ""
    assert store.note_path("default").stat().st_ino == before


def test_the_front_page_is_drawn_again_for_all_that_it_shows(store, monkeypatch):
    def front(lang="en"):
        with use_language(lang):
            return pages.write_note(Selection(store)).path.read_text("utf-8")

    assert '<html lang="ru"' in front("ru")
    assert '<html lang="en"' in front()
    write_group(store, Group("BANKS", ("AAA",)))
    assert 'href="note-group-BANKS.html"' in front()
    monkeypatch.setattr("kohmap.views.notices.age_in_days", lambda day: 77)
    assert "77 days ago" in (before := front())
    monkeypatch.setattr(pages, "VERSION", "99")
    assert front() != before


def test_the_front_page_takes_each_verdict_on_skill_from_a_note_of_the_same_days(
    store, bars, monkeypatch
):
    monkeypatch.setattr("kohmap.record.chain.judge_skill", lambda _days: (None, False))
    assert "own record" not in words(kohmap.open().note())
    kohmap.backfill(bars[:201], symbol="AAA")
    assert "No clear skill on their own record: AAA." in words(kohmap.open().note())
