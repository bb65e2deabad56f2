import pytest

import kohmap
from tests.views.note.desks import BARS


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    """A store of `BARS`, which tests must not change."""
    store = tmp_path_factory.mktemp("noted")
    for symbol, bars in BARS.items():
        kohmap.backfill(bars, store=store, symbol=symbol, config="short")
    return kohmap.open(store)
