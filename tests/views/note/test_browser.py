"""The note in real browsers: on a phone, on a desktop and on paper."""

import re
import subprocess
from dataclasses import replace

import pytest

from tests.views.note.desks import CRASH, DATES
from tests.views.report.browsers import DESKTOP, PHONE, find_program, in_chromium

OUTSIDE = """[...document.querySelectorAll('body *:not(.ground, .ground *)')].filter(it => {
    const box = it.getBoundingClientRect();
    return box.width && (box.left < 0 || box.right > document.documentElement.clientWidth);
}).map(it => it.outerHTML.slice(0, 80))"""
COVERED = """(boxes => boxes.flatMap(([a, one], k) => boxes.slice(0, k).filter(([b]) =>
    a.left + 2 < b.right && b.left + 2 < a.right && a.top + 4 < b.bottom && b.top + 4 < a.bottom
).map(([, other]) => one + ' / ' + other)))(
    [...document.querySelectorAll('text:not(.count), td, dt, dd')]
    .map(it => [it.getBoundingClientRect(), it.textContent]))"""


@pytest.fixture(scope="module", params=[("AAA", "en"), ("AAA", "ru"), (None, "ru")], ids=str)
def page(request, desk, tmp_path_factory):
    symbol, lang = request.param
    out = tmp_path_factory.getbasetemp() / f"note-{symbol}-{lang}.html"
    return replace(desk, symbol=symbol, lang=lang).note(out, DATES[CRASH + 5])


def test_all_of_it_shows_at_both_widths_and_nothing_overlaps(open_page, page):
    phone, desktop = open_page(page, PHONE), open_page(page, DESKTOP)
    for tab in (phone, desktop):
        assert tab.ask("document.scripts.length") == 0
        assert tab.ask(OUTSIDE) == []
        assert tab.ask(COVERED) == []
        assert tab.of(".map", "it.getBoundingClientRect().width") > 300
    entries = [text for text in desktop.visible("td") if text]
    assert len(entries) >= 3
    assert [text for text in phone.visible("td") if text] == entries


@in_chromium
def test_on_a_phone_each_entry_of_the_desks_table_has_its_title(open_page, desk, tmp_path):
    tab = open_page(desk.note(tmp_path / "desk.html"), PHONE)
    titles = "[...it.cells].map(cell => getComputedStyle(cell, '::before').content.slice(1, -1))"
    header = tab.of("#symbols thead tr", "[...it.cells].map(cell => cell.textContent)")
    assert tab.of("#symbols tbody tr", titles)[1:] == header[1:]


@in_chromium
def test_the_days_move_is_on_a_phones_first_screen(open_page, desk, tmp_path):
    market, day = desk.choose("AAA"), DATES[CRASH + 5]
    tab = open_page(market.note(tmp_path / "note.html", day), PHONE)
    assert f"{market.today(day).day_change:+.1%} in a day" in tab.visible(".quote")[0]
    assert tab.of(".quote", "it.getBoundingClientRect().bottom") < PHONE[1] / 4


@in_chromium
def test_it_is_dark_on_a_dark_screen_but_for_the_map_and_in_print(open_page, desk, tmp_path):
    tab = open_page(desk.note(tmp_path / "desk.html"), DESKTOP)
    with tab.in_the_dark():
        assert tab.lightness("body", "backgroundColor") < 0.2
        assert min(tab.lightness("h1", "color"), tab.lightness(".timeline text", "fill")) > 0.6
        assert tab.lightness(".map", "backgroundColor") - tab.lightness(".zone", "fill") > 0.8
    with tab.in_the_dark("print"):
        assert tab.lightness("body", "backgroundColor") == 1
        assert tab.lightness("h1", "color") < 0.2


def test_it_prints_on_one_sheet_of_a4(open_page, page):
    tab = open_page(page, DESKTOP)
    command = [find_program("pdftotext"), "-enc", "UTF-8", "-", "-"]
    printed = subprocess.run(command, input=tab.pdf(), capture_output=True, check=True).stdout
    assert printed.count(b"\f") == 1
    text = re.sub(r"\s+", "", printed.decode())
    assert all(re.sub(r"\s+", "", part) in text for part in tab.visible("h1, footer"))
