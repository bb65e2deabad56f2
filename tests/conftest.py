import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real market data, which is not part of the project."""
    folder = Path(os.environ.get("KOHMAP_REAL_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "series").is_dir():
        pytest.skip("no real market data: set KOHMAP_REAL_DATA to a folder with series/ and exports/")
    return folder
