import pytest

from kohmap.data.reader import ReadOptions, read_bars


@pytest.fixture
def path(tmp_path):
    return tmp_path / "prices.csv"


@pytest.fixture
def read(path):
    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_bars([path], ReadOptions(**options))

    return read
