"""The store's linked pages, and comparisons, in real browsers."""

import shutil
from pathlib import Path

import pytest

import kohmap
from tests.stores import day
from tests.views.report.browsers import PHONE, in_chromium
from tests.views.report.scripts import CUT_TABLES, DRAW_ALL, places


@pytest.fixture(scope="session")
def site(history, tmp_path_factory):
    store = tmp_path_factory.mktemp("site")
    for symbol in ("AAA", "СБЕР #1"):
        kohmap.run(history[:130], store=store, symbol=symbol)
    return store


def test_a_reader_gets_from_the_front_page_to_a_report_and_back(open_page, site):
    tab = open_page(site / "note.html", PHONE)
    for link, arrived in {
        "#symbols a[href*='%25']": "document.title.startsWith('СБЕР #1')",
        ".site a[href^=report]": "!!document.querySelector('.main-svg')",
        ".site a": "!!document.querySelector('#symbols')",
    }.items():
        tab.follow(link)
        tab.until(arrived)


@in_chromium
def test_a_report_that_is_copied_out_of_its_store_says_so(open_page, site, tmp_path):
    tab = open_page(Path(shutil.copy(site / "symbols/AAA/report-default.html", tmp_path)), PHONE)
    tab.until_text("#no-library", "--out")
    tab.faults.clear()


@in_chromium
def test_charts_are_dark_on_a_dark_screen_and_light_in_print(open_page, site):
    tab = open_page(site / "symbols/AAA/report-default.html", PHONE)
    ground, line = "#figure-fan .bg", "#figure-fan .js-line"
    tab.ask("Promise.all(['fan', 'map'].map(plotOf).map(drawn)).then(() => 0)")
    with tab.in_the_dark():
        assert tab.lightness(ground, "fill") < 0.2
        assert min(tab.lightness(line, "stroke"), tab.lightness(".xtick text", "fill")) > 0.6
        assert tab.lightness("#figure-map .bg", "fill") == 1
    with tab.in_the_dark("print"):
        assert tab.lightness(ground, "fill") == 1
        assert tab.lightness(line, "stroke") < 0.5


@in_chromium
def test_a_comparisons_settings_fit_a_phone(open_page, site, history, tmp_path):
    store, last = shutil.copytree(site, tmp_path / "store"), day(history, 129)
    (config := tmp_path / "settings_of_the_rates_desk.toml").write_text("[map]\nrows = 10")
    kohmap.backfill(
        store=store, symbol="AAA", config=config, start=last, end=last, data=history[:130]
    )
    before = kohmap.open(store, symbol="AAA", config=config)
    kohmap.open(store, symbol="AAA").compare(last, last, before, tmp_path / "c.html")
    assert open_page(tmp_path / "c.html", PHONE).ask(CUT_TABLES) == []


def test_the_page_of_a_comparison_draws_both_days_on_the_later_map(
    visit, market, history, tmp_path
):
    first, second = history.index[[880, -1]]
    comparison = market.compare(first, second, out=tmp_path / "c.html")
    tab = visit(tmp_path / "c.html", PHONE)
    assert tab.ask(DRAW_ALL) == 5
    tab.until_text("#move", comparison.maps.features[0].title)
    cells = market.assignments()
    assert tab.ask(places("move", "start")) == [cells.loc[first].tolist()]
    assert tab.ask(places("move", "here")) == [cells.loc[second].tolist()]
    assert tab.ask("document.documentElement.scrollWidth") <= PHONE[0]
