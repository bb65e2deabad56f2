"""What the product promises on real shares, and on files modelled on real faults."""

import pandas as pd
import pytest
import trustme

import kohmap
from kohmap.data.breaks.adjust import adjust_bars
from kohmap.data.reader import ReadOptions, read_bars
from tests.iss_server import IssServer, certified
from tests.stores import snapshots


@pytest.fixture(scope="module")
def prices(real_data):
    if not (real_data / "market").is_dir():
        pytest.skip("the real market data has no market/")
    return real_data / "market" / "prices"


def test_every_share_is_stored_and_only_real_splits_are_named(prices, tmp_path):
    splits = {}
    for one in kohmap.ingest(prices, store=tmp_path):
        rows = pd.read_csv(prices / f"{one.symbol}.csv.gz")
        assert one.added == ((rows["board"] != "SMAL") & (rows["close"] > 0)).sum()
        adjusted = adjust_bars(kohmap.open(tmp_path, symbol=one.symbol).bars(), one.symbol)
        for bar in (adjusted.breaks == "split").nonzero()[0]:
            splits[one.symbol] = adjusted.adjustment[bar] / adjusted.adjustment[bar - 1]
    assert len(kohmap.open(tmp_path).store.symbols()) == len(list(prices.iterdir()))
    expected = {"GMKN": 100, "TRNFP": 100, "PHOR": 10, "PLZL": 10, "T": 10, "SBER": 1000}
    assert splits == pytest.approx(expected | {"IRAO": 1 / 100, "VTBR": 1 / 5000})


@pytest.mark.parametrize(
    ("symbol", "day", "ratio"), [("GMKN", "2024-04-08", 100), ("PLZL", "2025-03-27", 10)]
)
def test_a_split_gives_the_regimes_of_adjusted_prices(real_data, tmp_path, symbol, day, ratio):
    bars = read_bars([real_data / "faults" / f"real-{symbol}.csv"], ReadOptions()).bars["2020":]
    adjusted = bars.copy()
    adjusted.iloc[bars.index < day, :4] /= ratio
    for name, frame in (("traded", bars), ("adjusted", adjusted)):
        kohmap.backfill(frame, store=tmp_path / name, symbol=symbol)
    one, other = (kohmap.open(tmp_path / name).history() for name in ("traded", "adjusted"))
    assert one["regime"].equals(other["regime"])


def test_the_exchange_gives_over_tls_what_the_file_gives(prices, cli, tmp_path, monkeypatch):
    root = trustme.CA()
    root.cert_pem.write_to_path(tmp_path / "root.pem")
    monkeypatch.setattr("kohmap.data.iss.EXCHANGE_ROOT", tmp_path / "root.pem")
    monkeypatch.setattr("kohmap.data.iss.time.sleep", lambda _: None)
    with IssServer(tls=certified("iss.moex.com", root)) as server:
        server.publish_folder(prices)
        monkeypatch.setenv("https_proxy", server.proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert cli("run", "--symbol", "T", "--direct", "--no-report").code == 0
    assert any("TCSG" in path for path, _ in server.requests)
    kohmap.backfill(prices / "T.csv.gz", store="file")
    assert snapshots("kohmap-store") == snapshots("file")


def test_files_that_were_misread(real_data):
    def read(name):
        return read_bars([real_data / "faults" / name], ReadOptions())

    assert read("bond-indicative.xlsx").bars["close"].tolist() == [96.35, 95.5, 94.8, 95.25]
    futures = read("futures-results.csv").bars
    assert (len(futures), futures.iloc[0, :4].tolist()) == (3, [1000, 1020, 990, 1012])
    assert read("transaq-candles.xml").symbol == "ABCD"
    thin = read("thin-board-days.csv")
    assert (len(thin.bars), thin.dropped[0].rows) == (20, 10)
    with pytest.raises(kohmap.InputError, match="list of dividends"):
        read("dividends-as-prices.csv")


def test_files_that_were_misjudged(real_data, tmp_path):
    def run(name):
        path = real_data / "faults" / name
        return kohmap.run(path, store=tmp_path / name, symbol="ABCD", report=False)

    assert run("crisis-rebound.csv").ingested[0].added == 140
    with pytest.raises(kohmap.InputError, match="--from 2023-10-27 --to 2023-10-27") as refusal:
        run("split-one-day-early.csv")
    assert "2023-10-30" not in str(refusal.value)
    halted = run("halt-filled.csv").card
    assert (str(halted.date), halted.var_1 > 0.02) == ("2024-10-04", True)
    assert "no trades since 2024-10-04" in halted.notices[0]
    filled = run("weekends-filled.csv").card
    bars = kohmap.open(tmp_path / "weekends-filled.csv").bars()
    weekdays = kohmap.run(bars[bars.index.weekday < 5], store=tmp_path, symbol="ABCD", report=False)
    assert (filled.volatility, filled.var_1) == (weekdays.card.volatility, weekdays.card.var_1)
