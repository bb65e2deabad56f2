"""One instrument is never stored under another's name."""

import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from kohmap.data.reader import ReadOptions, read_bars, read_symbols
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError

ONE, OTHER = simulate_market(40).bars, simulate_market(40, seed=1).bars * 3


@pytest.fixture
def folder(tmp_path):
    def fill(files):
        for name, content in files.items():
            text = content if isinstance(content, str) else content.to_csv()
            (tmp_path / name).write_bytes(text.encode())
        return [tmp_path]

    return fill


def read(paths, symbol=None, **options):
    return read_bars(paths, ReadOptions(symbol, **options))


def read_each(paths, *options, **named):
    return [one.read() for one in read_symbols(paths, ReadOptions(*options, **named)).values()]


def test_a_file_of_several_tickers_needs_a_symbol(folder):
    paths = folder({"all.csv": pd.concat({"MOEX": ONE, "IMOEX2": OTHER}, names=["ticker"])})
    assert_frame_equal(read(paths, "imoex2").bars, OTHER)
    for symbol in (None, "IMOEX"):
        with pytest.raises(InputError, match="IMOEX2, MOEX"):
            read_each(paths, symbol)


def test_closes_side_by_side_are_picked_by_symbol(folder):
    paths = folder({"all.csv": pd.DataFrame({"AAA": ONE["close"], "BBB": OTHER["close"]})})
    assert read(paths, "BBB").bars["close"].equals(OTHER["close"])
    with pytest.raises(InputError, match="--symbol"):
        read(paths)


@pytest.mark.parametrize("alias", ["^MOEX", "IMOEX.ME", "MICEXINDEXCF", "MOEX:IMOEX", "imoex"])
def test_aliases(folder, alias):
    paths = folder({"data.csv": ONE.assign(ticker=alias)})
    assert read(paths).symbol == read(paths, "IMOEX", must_match=True).symbol == "IMOEX"
    assert read(paths, "MINE").notes == ("the file's ticker is IMOEX",)
    for other in ("MOEX", "IMOEX2"):
        with pytest.raises(InputError, match=f"no {other} here, only IMOEX"):
            read(paths, other, must_match=True)


def test_files_named_after_instruments_are_kept_apart(folder):
    files = {"AAA_2010.csv": ONE[:20], "AAA_new.csv": ONE[20:], "MOEX_BBB, 1D.csv": OTHER}
    paths = folder(files | {"sources.json": "{}", "notes.md": "", "~$AAA.xlsx": ""})
    first, second = read_each(paths)
    assert (first.symbol, second.symbol) == ("AAA", "BBB")
    assert_frame_equal(first.bars, ONE)
    assert_frame_equal(read(paths, "BBB", must_match=True).bars, OTHER)
    for symbol in (None, "MOEX"):
        with pytest.raises(InputError, match="AAA, BBB"):
            read(paths, symbol)


def test_names_in_lower_case_are_not_blended(folder):
    paths = folder({"aaa.csv": ONE[:20], "bbb.csv": OTHER[20:]})
    assert_frame_equal(read(paths, "BBB").bars, OTHER[20:])
    with pytest.raises(InputError, match="different instruments"):
        read(paths)


def test_a_nameless_file_matches_no_symbol(folder):
    with pytest.raises(InputError, match="named after its instrument"):
        read(folder({"data.csv": ONE}), "AAA", must_match=True)


def test_a_broken_file_stops_only_its_own_instrument(folder):
    paths = folder({"AAA.csv": ONE, "BBB.csv": OTHER, "BBB_2.csv": "<html>"})
    assert_frame_equal(read(paths, "AAA", must_match=True).bars, ONE)
    readers = read_symbols(paths, ReadOptions())
    assert_frame_equal(readers["AAA"].read().bars, ONE)
    for read_other in (readers["BBB"].read, lambda: read(paths, "BBB", must_match=True)):
        with pytest.raises(InputError, match=r"BBB_2\.csv.*HTML"):
            read_other()


def test_a_nameless_file_belongs_to_the_only_instrument_or_to_none(folder):
    paths = folder({"AAA.csv": ONE[:20], "data.csv": ONE[20:]})
    assert_frame_equal(read_each(paths)[0].bars, ONE)
    readers = read_symbols(folder({"BBB.csv": OTHER}), ReadOptions())
    assert [len(readers[name].read().bars) for name in ("AAA", "BBB")] == [20, 40]
    with pytest.raises(InputError, match=r"data\.csv: neither a ticker"):
        readers["no name"].read()


def test_a_later_file_finishes_the_last_bar_of_an_earlier_one(folder):
    unfinished = ONE[:30].copy()
    unfinished.iloc[-1, 3] *= 1.01
    assert_frame_equal(read(folder({"2.csv": unfinished, "1.csv": ONE[25:]})).bars, ONE)


def test_a_day_may_span_two_intraday_files(folder):
    header = "date,open,high,low,close,volume\n"
    first = header + "2024-03-14 22:00,5,6,4,5,1\n2024-03-14 23:00,5,7,5,6,1\n"
    second = header + "2024-03-15 00:00,6,8,6,7,1\n2024-03-15 11:00,7,9,7,8,1\n"
    bars = read(folder({"1.csv": first, "2.csv": second})).bars
    assert bars.to_numpy().tolist() == [[5, 8, 4, 7, 3], [7, 9, 7, 8, 1]]


NAMES = {
    "SBER_2024.csv": ("SBER", True),
    "SIM-OIL.csv": ("SIM-OIL", True),
    "SBER2024.csv": ("SBER", True),
    "real-GMKN.csv": ("GMKN", True),
    "CNYRUB_TOM_2024.csv": ("CNYRUB_TOM", True),
    "imoex.csv": ("IMOEX", True),
    "imoex2 (1).csv": ("IMOEX2", True),
    "Прошлые данные - Индекс РТС.csv": ("RTSI", True),
    **dict.fromkeys(["T.csv", "T_240101_241231.csv", "MOEX_T, 1D.csv"], ("T", True)),
    "X5.csv": ("X5", True),
    "DATA.csv": ("DATA", True),
    "DATA_SBER.csv": ("SBER", True),
    "sber_daily.csv": ("SBER", False),
    "Аэрофлот.csv": ("АЭРОФЛОТ", False),
    **dict.fromkeys(
        [
            "data.csv",
            "export (1).csv",
            "2024.csv",
            "FY2024.csv",
            "Книга1.csv",
            "Q1.csv",
            "monday.csv",
        ],
        (None, False),
    ),
}


@pytest.mark.parametrize("name", NAMES)
def test_a_files_name_gives_the_symbol(tmp_path, name):
    ONE.to_csv(tmp_path / name)
    (found,) = read_symbols([tmp_path / name], ReadOptions()).values()
    assert (found.read().symbol, found.has_ticker) == NAMES[name]


@pytest.mark.parametrize(("name", "symbol"), [("SBER", "SBER"), ("incoming", None)])
def test_yearly_files_take_only_a_ticker_from_their_folder(tmp_path, name, symbol):
    (tmp_path / name).mkdir()
    ONE[:20].to_csv(tmp_path / name / "2009.csv")
    ONE[20:].to_csv(tmp_path / name / "2010.csv")
    assert read([tmp_path / name]).symbol == symbol
    assert read([shutil.make_archive(tmp_path / name, "zip", tmp_path / name)]).symbol == symbol


@pytest.mark.parametrize(
    "content",
    [
        ONE.assign(secid="AAA"),
        ONE["close"].rename("AAA"),
        "Security,AAA RM Equity\nPeriod,D\n\n" + ONE.to_csv(),
        "Тикер: AAA\n" + ONE.to_csv(),
        f'{{"symbol": "AAA", "bars": {ONE.to_json(orient="split", date_format="iso")}}}',
    ],
    ids=["column", "column's name", "details", "title", "json"],
)
def test_the_option_comes_before_the_ticker_and_the_ticker_before_the_name(folder, content):
    paths = folder({"BBB.csv": content})
    for given, expected in ((None, "AAA"), ("CCC", "CCC")):
        reading = read(paths, given)
        assert reading.symbol == expected
        assert (reading.ticker, reading.file_ticker) == ("AAA", "BBB")


SIDE_BY_SIDE = {
    "tickers above": "Start Date,2024-03-14\n\n,RTSI$ Index,IMOEX Index\n,Last Price,Last Price\n"
    "Dates,PX_LAST,PX_LAST\n2024-03-14,1,11\n2024-03-15,2,12",
    "merged cells": ",RTSI,,IMOEX,\nDate,Open,Close,Open,Close\n2024-03-14,1,1,9,11\n"
    "2024-03-15,2,2,9,12",
    "own dates": "RTSI Index,,,IMOEX Index,\nDate,PX_LAST,,Date,PX_LAST\n"
    "2024-03-12,1,,2024-03-14,11\n2024-03-13,2,,2024-03-15,12\n2024-03-14,2,,,",
    "own dates, named closes": "Date,RTSI,Date,IMOEX\n2024-03-12,1,2024-03-14,11\n"
    "2024-03-13,2,2024-03-15,12",
    "in brackets": "Date,Close (RTSI),Close (IMOEX)\n2024-03-14,1,11\n2024-03-15,2,12",
    "row names": '"date","RTSI","IMOEX","oil"\n"1","2024-03-14",1,11,7\n"2","2024-03-15",2,12,7',
    "dates as row names": '"RTSI" "IMOEX"\n"2024-03-14" 1.0 11.0\n"2024-03-15" 2.0 12.0',
    "json": '{"RTSI":[{"date":"2024-03-14","close":1}],"IMOEX":[{"date":"2024-03-14","close":11},'
    '{"date":"2024-03-15","close":12}]}',
}


@pytest.mark.parametrize("name", SIDE_BY_SIDE)
def test_securities_side_by_side(folder, name):
    paths = folder({"all.csv": SIDE_BY_SIDE[name]})
    close = read(paths, "IMOEX").bars["close"]
    assert (close.index.day.tolist(), close.tolist()) == ([14, 15], [11, 12])
    for symbol in (None, "SBER"):
        with pytest.raises(InputError, match=r"RTSI.*symbol"):
            read(paths, symbol)


def test_a_column_named_after_the_symbol_comes_before_a_general_close(folder):
    paths = folder({"all.csv": pd.DataFrame({"price": ONE["close"], "BBB": OTHER["close"]})})
    assert read(paths, "BBB").bars["close"].equals(OTHER["close"])
