"""The store's pages as a site: what leads where, and that no link is ever dead."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.data.store.groups import Group, write_group
from kohmap.data.store.layout import Store
from tests.stores import day

ODD = 'СБЕР #1?"<I>'
BARS = simulate_market(140, seed=1).bars


def targets(page):
    text = page.read_text("utf-8").partition("<body>")[2]
    text = re.sub(r"<script>.*?</script>", "", text, flags=re.S)
    found = re.findall(r'<(?:a|script)\b[^>]* (?:href|src)="([^"#?]+)"', text)
    return {(page.parent / unquote(address)).resolve() for address in found}


def reached_from(page):
    """Fails at a dead link."""
    seen, waiting = set(), {page.resolve()}
    while waiting:
        seen.add(page := waiting.pop())
        assert page.is_file()
        waiting |= targets(page) - seen if page.suffix == ".html" else set()
    return seen


def assert_all_linked(store):
    pages = {page.resolve() for page in store.root.rglob("*.html")}
    for page in pages:
        assert reached_from(page) - {store.library_path.resolve()} == pages


@pytest.fixture(scope="module")
def _site(tmp_path_factory):
    store = Store.at(tmp_path_factory.mktemp("site"))
    write_group(store, Group("БАНКИ & CO", ("AAA", ODD)))
    for symbol in ("AAA", ODD):
        kohmap.run(BARS, store=store.root, symbol=symbol)
    return store


@pytest.fixture
def store(cli, _site):
    """A copy, so its links are tried in another place than they were made."""
    return Store.at(shutil.copytree(_site.root, "kohmap-store"))


def test_every_page_leads_to_every_other_and_the_reports_share_their_library(store):
    assert len(store.pages()) == 6
    assert_all_linked(store)
    for series in store.all_series():
        report = series.report_path("default")
        assert store.library_path.resolve() in targets(report)
        assert store.note_path("default", "БАНКИ & CO").resolve() in targets(report)
        assert report.stat().st_size < store.library_path.stat().st_size / 5


def test_a_page_made_with_out_stands_alone(store):
    assert targets(kohmap.open().note("note.html")) == set()
    report = kohmap.open(symbol="AAA").report("report.html")
    assert targets(report) == set()
    assert store.library_path.read_bytes() in report.read_bytes()


def test_a_symbol_is_linked_once_it_has_pages(store):
    kohmap.ingest(BARS[:30], symbol="WAITS")
    kohmap.run(BARS, symbol="NEW", report=False)
    assert "NEW" in kohmap.open().note().read_text("utf-8")
    assert_all_linked(store)
    assert kohmap.open(symbol="NEW").report() == store.series("NEW").report_path("default")
    assert len(store.pages()) == 8
    assert_all_linked(store)


@pytest.mark.parametrize(("removed", "left"), [({"symbol": ODD}, 4), ({"group": "банки & co"}, 5)])
def test_what_is_removed_takes_its_pages_and_their_links_along(store, removed, left):
    kohmap.remove(**removed)
    assert len(store.pages()) == left
    assert_all_linked(store)


def test_links_to_pages_that_wait_for_a_run_come_back_with_them(store):
    kohmap.remove(symbol="AAA", start=day(BARS, 130), end=day(BARS, 130))
    report = store.series(ODD).report_path("default")
    assert len(store.pages()) == 2
    assert_all_linked(store)
    kohmap.run(BARS[-1:], symbol="AAA")
    assert store.note_path("default").resolve() in targets(report)


def test_a_lost_library_is_written_again(store):
    store.library_path.unlink()
    kohmap.open(symbol="AAA").report()
    assert_all_linked(store)


def test_another_language_gets_its_own_file_with_a_readable_name(cli, store):
    before, last = [*map(Path.read_bytes, store.pages())], day(BARS, -1)
    odd = "СБЕР%20%231%3F%22%3CI%3E"
    for command, name in {
        ("note", "--lang", "ru"): f"note-{last}-ru.html",
        (
            "note",
            "--lang",
            "ru",
            "--group",
            "банки & co",
        ): f"note-group-БАНКИ%20%26%20CO-{last}-ru.html",
        ("note", "--symbol", ODD): f"{odd}-note-{last}.html",
        ("note", "--symbol", ODD, "--lang", "ru"): f"{odd}-note-{last}-ru.html",
        ("report", "--symbol", ODD, "--lang", "ru"): f"{odd}-default-{last}-ru.html",
    }.items():
        assert cli(*command).out == f"{Path(name).absolute()}\n"
    assert [*map(Path.read_bytes, store.pages())] == before
