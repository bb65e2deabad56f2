import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import kohmap.flows.runtime.prefect_defaults  # noqa: F401
from kohmap.cli import execute
from kohmap.data.simulated import simulate_market

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# Tests must not touch the developer's own store, Prefect server or notification targets.
_PREFECT_HOME = tempfile.TemporaryDirectory(prefix="kohmap-prefect-")
os.environ["PREFECT_HOME"] = _PREFECT_HOME.name
for _name in ("PREFECT_API_URL", "PREFECT_API_KEY", "KOHMAP_STORE", "KOHMAP_NOTIFY", "KOHMAP_LANG"):
    os.environ.pop(_name, None)


def _stay_on_this_machine(event, details):
    if event == "socket.getaddrinfo" and details[0] not in (None, "127.0.0.1", "::1", "localhost"):
        raise RuntimeError(f"a test tried to reach {details[0]}")


sys.addaudithook(_stay_on_this_machine)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real market data, which is not part of the project."""
    folder = Path(os.environ.get("KOHMAP_REAL_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "series").is_dir():
        pytest.skip("no real market data: set KOHMAP_REAL_DATA to a folder with series/, exports/")
    return folder.absolute()


@pytest.fixture(scope="session")
def _market():
    return simulate_market(700, seed=1).bars


@pytest.fixture
def bars(_market):
    """700 simulated bars, from 2010-01-04 to 2012-09-07."""
    return _market.copy()


@dataclass(frozen=True)
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            execute([str(argument) for argument in arguments])
        return Finished(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def _prefect_address():
    from kohmap.flows.runtime.server import local_server

    with local_server(0) as address:
        yield address


@pytest.fixture
def prefect_server(_prefect_address, monkeypatch):
    """A client of the one real Prefect server, which this test and its subprocesses use."""
    from prefect.client.base import PrefectHttpxSyncClient
    from prefect.settings import PREFECT_API_URL, temporary_settings

    api = f"{_prefect_address}/api"
    monkeypatch.setenv("PREFECT_API_URL", api)
    # Prefect's own client tries again when the server's database is busy.
    client = PrefectHttpxSyncClient(base_url=api, raise_on_all_errors=False, timeout=60)
    with temporary_settings({PREFECT_API_URL: api}), client:
        yield client
