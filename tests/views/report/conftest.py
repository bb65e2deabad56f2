import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from tests.views.report.browsers import DESKTOP


@pytest.fixture(scope="session")
def history():
    """Six years of simulated bars. Tests must not change them."""
    return simulate_market(1500, seed=3).bars


@pytest.fixture(scope="session")
def market(tmp_path_factory, history):
    store = tmp_path_factory.mktemp("reported")
    kohmap.backfill(history, store=store)
    return kohmap.open(store)


@pytest.fixture
def visit(open_page):
    def visit(path, size=DESKTOP):
        tab = open_page(path, size)
        tab.until("!!document.querySelector('.main-svg')")
        return tab

    return visit
