from functools import cache

import pytest

from tests.views.report.browsers import chromium, find_program, firefox

BROWSERS = {"chromium": chromium, "firefox-esr": firefox}


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    """The tab of some size, in each browser in turn. A new tab is slow, so tests share them."""
    launch, program = BROWSERS[request.param], find_program(request.param)
    with launch(program, tmp_path_factory.mktemp("profile")) as new_tab:
        yield cache(new_tab)


@pytest.fixture
def open_page(browser):
    """Opens a file in the tab of some size. Any console error, or any request, fails the test."""
    tabs = set()

    def open_page(path, size):
        tabs.add(tab := browser(size))
        tab.open(path)
        return tab

    yield open_page
    faults = []
    for tab in tabs:
        tab.ask("0")  # Firefox's events are read along with a reply
        faults += tab.faults
        tab.faults.clear()
    assert faults == []
