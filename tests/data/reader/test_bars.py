import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from kohmap.data.reader import Dropped, ReadOptions, read_bars, read_frame
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError

BARS = simulate_market(60, start="2024-01-09").bars
TWO_DAYS = {"2024-03-14": 101.5, "2024-03-15": 102.25}


def closes(reading):
    return {f"{day:%Y-%m-%d}": close for day, close in reading.bars["close"].items()}


def test_real_exports(real_data):
    for entry in json.loads((real_data / "exports/expected.json").read_text()):
        paths, options = [real_data / "exports" / entry["file"]], ReadOptions(entry["symbol"])
        if entry["expect"] == "refuse":
            with pytest.raises(InputError, match="monthly"):
                read_bars(paths, options)
            continue
        close = read_bars(paths, options).bars["close"]
        span = [f"{day:%Y-%m-%d}" for day in close.index[[0, -1]]]
        assert [len(close), *span] == [entry[key] for key in ("bars", "first_date", "last_date")]
        expected = [entry[key] for key in ("first_close", "last_close", "close_sum")]
        assert [close.iloc[0], close.iloc[-1], close.sum()] == pytest.approx(expected, rel=1e-8)


SPELLINGS = {
    "quik": "<TICKER>,<PER>,<DATE>,<TIME>,<CLOSE>\nAB [TQBR],D,20240314,000000,101.5\n"
    "AB [TQBR],D,20240315,000000,102.25",
    "index archive": "ID;NAME;TRADEDATE;CLOSE;VALUE\nAB;Индекс;14.03.2024;101,5;9\n"
    "AB;Индекс;15.03.2024;102,25;8",
    "central bank": "nominal;data;curs;cdx\n1;15.03.2024;102,25;Евро\n1;14.03.2024;101,5;Евро",
    "metatrader 5": "<DATE>\t<CLOSE>\t<TICKVOL>\n2024.03.14\t101.5\t5\n2024.03.15\t102.25\t6",
    "lone number": ",Day,Px\n0,2024-03-14,101.5\n1,2024-03-15,102.25",
    "r": '"date" "close"\n"1" 2024-03-14 101.5\n"2" 2024-03-15 102.25',
    "t-invest archive": "e61-23a;2024-03-14T07:00:00Z;100;101.5;103;99;7;\n"
    "e61-23a;2024-03-15T07:00:00Z;101;102.25;103;99;7;",
    "spaces, no header": "AB; D; 240314; 000000; 101.5\nAB; D; 240315; 000000; 102.25",
    "unix time, blank end": "1710374400,101.5\n1710460800,102.25\n\n\n\n",
    "stamps of two shapes": "date,close\n2024-03-14,101.5\n2024-03-15 18:50,102.25\nИтого:,3",
    "aligned": "date         close\n2024-03-14   101.5\n2024-03-15  102.25\n",
    "markdown": "| date | close |\n|--|--|\n| 2024-03-14 | 101.5 |\n| 2024-03-15 | 102.25 |",
    "one excel column": '"Дата,""Цена""";\n"14.03.2024,""101,5""";\n"15.03.2024,""102,25""";',
    "short months": "Дата;Значение\n14 мар. 24;101,50 ₽\n15.мар.24;102,25 ₽",
    "currency": "Date,Close/Last\n03/14/2024,$101.50\n03/15/2024,$102.25",
    "mixed dates": "date,close\n2024-03-14,101.5\n15.03.2024,102.25",
    "twelve hours": "date,close\n3/14/2024 6:00 PM,101.5\n3/14/2024 11:00 AM,99\n"
    "3/15/2024 1:00 PM,102.25\n3/15/2024 12:30 PM,99",
    "times without zeros": "date;time;close\n20240314;95900;99\n20240314;235900;99\n"
    "20240315;0;101,5\n20240315;100000;102,25",
    "named utc": "Gmt time,close\n2024-03-13 22:00,99\n2024-03-14 10:00,101.5\n"
    "2024-03-14 21:30,102.25",
    "sessions": "TRADEDATE,CLOSE,TRADINGSESSION\n2024-03-14,101.5,3\n2024-03-14,99,1\n"
    "2024-03-15,102.25,3",
    "quantmod": "Index,AB.Open,AB.High,AB.Close\n2024-03-14,99,103,101.5\n2024-03-15,99,103,102.25",
    "pasted pages": "date,close\n2024-03-14,101.5\ndate,close\n2024-03-14,101.5\n2024-03-15,102.25",
    "no trailing volume": "date,close,volume\n2024-03-14,101.5\n2024-03-15,102.25,7\n",
    "exchange xml": '<?xml version="1.0"?><document><data><rows><row TRADEDATE="2024-03-14" '
    'CLOSE="101.5"/><row TRADEDATE="2024-03-15" CLOSE="102.25"/></rows></data></document>',
    "json lines": '{"date":"2024-03-14","close":101.5}\n{"date":"2024-03-15","close":102.25}',
    "json by column": '{"close":{"1710374400000":101.5,"1710460800000":102.25}}',
    "json arrays": '{"s":"ok","t":[1710374400,1710460800],"c":[101.5,102.25]}',
    "roubles in short utf-8": "date,close\n2024-03-14,101.5 ₽\n2024-03-15,102.25 ₽",
    "bid and ask": "Date,Ask,Bid,High\n2024-03-14,102,101.5,103\n2024-03-15,103,102.25,104",
    "both sides' bars": "Date,AskOpen,AskClose,BidOpen,BidClose\n2024-03-14,99,102,98,101.5\n"
    "2024-03-15,102,103,101,102.25",
    "letters": "t,o,h,l,c,v,n\n2024-03-14,99,103,98,101.5,7,3\n2024-03-15,99,103,98,102.25,7,3",
    "nominal": "Дата;Единиц;Курс\n14.03.2024;100;10150\n15.03.2024;10;1022,5",
    "nominal as a quantity": "Дата;Кол-во;Курс\n14.03.2024;100;10150\n15.03.2024;10;1022,5",
    "a quantity traded": "Дата;Кол-во;Курс\n14.03.2024;170;101,5\n15.03.2024;35;102,25",
    "constant nominal": "date,nominal,JPY\n2024-03-14,100,10150\n2024-03-15,100,10225",
    "a bond's nominal": "Дата;Цена;Номинал\n14.03.2024;101,5;1000\n15.03.2024;102,25;1000",
    "split date": "Год;Месяц;День;Цена;Объём\n2024;3;14;101,5;120110\n2024;3;15;102,25;120111",
    "split date under details": "# Exported: 2024-03-16 by me\nyear,month,day,close\n"
    "2024,3,14,101.5\n2024,3,15,102.25",
    "split date, month names": "Day,Month,Year,Px\n14,March,2024,101.5\n15,March,2024,102.25",
    "split stamp": "year,month,day,hour,minute,close\n2024.0,3,14,18,5,99\n"
    "2024.0,3,14,18,45,101.5\n2024.0,3,15,18,5,99\n2024.0,3,15,18,45,102.25",
    "parts beside a date": "year,month,day,date,hour,close\n2024,3,14,2024-03-14 18:45,18,101.5\n"
    "2024,3,15,2024-03-15 18:45,18,102.25",
    "dates as row names": '"Px","Volume"\n"2024-03-14",101.5,7.5\n"2024-03-15",102.25,7.5',
    "summary without dates": "Open,High,Low,Close\n99,103,98,102\n\nWhen,Px\n2024-03-14,101.5\n"
    "2024-03-15,102.25",
    "summary with the last quote": "Date,Open,High,Low,Close\n2024-03-15,99,103,98,102\n\n"
    "Date,Close\n2024-03-14,101.5\n2024-03-15,102.25",
    "xml without a declaration": '<!-- saved --><a xmlns="urn:x"><about/><r><date>2024-03-14</date>'
    "<bar><close>101.5</close></bar></r><r><date>2024-03-15</date><bar><close>102.25</close></bar>"
    "</r></a>",
    "xml rates": '<ValCurs><Record Date="14.03.2024"><Nominal>10</Nominal><Value>1015</Value>'
    '<VunitRate>101,5</VunitRate></Record><Record Date="15.03.2024"><Nominal>10</Nominal>'
    "<Value>1022,5</Value><VunitRate>102,25</VunitRate></Record></ValCurs>",
    "json with lists": '[{"date":"2024-03-14","close":101.5,"paid":[{"date":"2024-01-09",'
    '"sum":3}]},{"date":"2024-03-15","close":102.25,"paid":[]}]',
    "json with blocks": '[{"at":{"date":"2024-03-14"},"bar":{"open":99,"close":{"raw":101.5}}},'
    '{"at":{"date":"2024-03-15"},"bar":{"open":99,"close":{"raw":102.25}}}]',
    "json in a wrapper": '[{"date":"2024-03-16","price":7,"bars":[{"date":"2024-03-14",'
    '"close":101.5},{"date":"2024-03-15","close":102.25}]}]',
    "json under dates": '{"About":{"1. Symbol":"AB"},"Daily":{"2024-03-14":{"1. open":"99",'
    '"4. close":"101.5"},"2024-03-15":{"1. open":"99","4. close":"102.25"}}}',
    "json series": '{"2024-03-14":101.5,"2024-03-15":102.25}',
    "json rows": '{"set":{"column_names":["Date","Low","Close"],"data":[["2024-03-14",99,101.5],'
    '["2024-03-15",99,102.25]]}}',
    "yahoo": '{"chart":{"result":[{"meta":{"symbol":"AB.ME","period":{"start":1710460800},"ranges":'
    '["1d"]},"timestamp":[1710374400,1710460800],'
    '"indicators":{"quote":[{"close":[101.5,102.25]}]}}]}}',
    "t-invest": '{"candles":[{"close":{"units":"101","nano":500000000},"time":"2024-03-14T07:00Z"},'
    '{"close":{"units":"102","nano":250000000},"time":"2024-03-15T07:00Z"}]}',
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(read, name):
    assert closes(read(SPELLINGS[name])) == TWO_DAYS


def series(*lines, header="date,close"):
    return "\n".join([header, "2024-03-13,100", *lines, "2024-03-18,103\n"])


REFUSALS = [
    (series("2024-03-14,1O1"), "line 3: the close '1O1'"),
    (series("", " ", "2024-03-14,-5"), "line 5: the close '-5'"),
    (series("2024-02-31,101"), "line 3: '2024-02-31' is not a date"),
    (series("2024-03-14,101", "2024-03-14,102"), "line 4: .* conflicts .* line 3"),
    ("ticker,date,dividends\nAB,2019-07-15,9\nAB,2020-11-09,9.5", "list of dividends"),
    ("secid,registryclosedate,value\nAB,2019-07-15,9\nAB,2020-11-09,9.5", "list of dividends"),
    ("Дата закрытия реестра;Дивиденд;Цена\n15.07.2019;9;100", "list of dividends"),
    (series("2024-03-14,101,5"), "line 3: this row has 3 fields"),
    (series('2024-03-14,"101', "2024-03-15,102"), "line 3: a quotation mark"),
    (series("2204-03-14,101"), "line 3: .* future"),
    (series(header="date,volume"), "--columns"),
    ("date,close\n2024-03-13,100,5\n2024-03-14,101,5\n", "line 2: this row has 3 fields"),
    ("date,a,b\n2024-03-13,100,200\n", "--columns"),
    ("TRADEDATE,OPEN,VALUE\n2024-03-13,100,2000\n", "--columns"),
    ("date,close,close\n2024-03-13,100,200\n", "both called"),
    ("date,close\n03/04/2024,100\n", "line 2: .* ambiguous.*--date-format"),
    ("date,close\n" + "".join(f"{m:02}/01/2023,100\n" for m in range(1, 13)), "ambiguous"),
    ("date,close\n" + "".join(f"01.{m:02}.2023,100\n" for m in range(1, 13)), "monthly"),
    ("date,close\nJan 2024,100\nFeb 2024,101\n", "monthly"),
    ("AB,W,20240311,000000,100\n", "weekly or monthly"),
    (BARS[::5].to_csv(), "weekly"),
    (BARS[["close", "high", "low", "open"]].to_csv(header=False), "more like the close"),
    (BARS.rename(columns={"high": "low", "low": "high"}).to_csv(), "high is below the low"),
    ('date,close\n2024-03-13,"2,632"\n2024-03-14,"2,641"\n', "line 2: .* decimals or thousands"),
    ("date,time,close\n2024-03-13,10:00,1\n2024-03-13,1o:00,2\n2024-03-13,12:00,2", "line 3"),
    (
        "time,close\n" + "".join(f"2024-03-13 1{i // 2}:00,{1 + i % 2}\n" for i in range(6)),
        "conflicts",
    ),
    ("<!DOCTYPE html><html>Too many requests</html>", "HTML"),
    ("date,close\n2024-03-13,0\n", "has a close"),
    ("", "empty"),
    (bytes(range(256)), "not text"),
    ("DT,ruo,vol,T,C\n2024-03-13,15.9,400,50,20\n", "2: 'ruo'"),
    ("DT,vol,C\n2024-03-13,400,20\n", "3: 'C'"),
    ("When,Aa,Bb,Cc,,\n\n2024-03-13,100,103,99,101,7\n", "2: 'Aa'"),
    ("date,paid\n" + "2023-07-11,25\n" * 6 + BARS["close"].to_csv(), "line 8: another table"),
    ("date,rate,L,C\n2024-03-13,15.9,3,20\n", "2: 'rate'"),
    ("When,Buy,Sell,Top,,\n2024-03-13,100,103,99,101,7\n", "2: 'Buy'"),
    (BARS[["volume", "close"]].set_axis(["VALUE", "WAPRICE"], axis=1).to_csv(), "3: 'WAPRICE'"),
    ("When,Px\n2024-03-13,100,5\n2024-03-14,101,5\n", "line 2: this row has 3 fields"),
    ("date,nominal,curs\n2024-03-13,10,100\n2024-03-14,,101\n", "line 3: the nominal"),
    ("year,month,close\n2024,1,100\n2024,2,101\n", "monthly"),
    ("year,month,day,close\n2024,2,28,100\n2024,2,30,101\n2024,3,1,99", "line 3: '2024-2-30'"),
    (BARS["close"].to_csv() + "\ndate,dividend\n2023-07-11,25\n", "line 63: another table"),
    (BARS[["close"]].assign(**{"close.1": 7}).to_csv(), "both called"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_refusals_name_the_file_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=f"prices.csv.*{cause}"):
        read(text)


def test_options_settle_what_the_file_does_not(read):
    text = "When,A,B\n03/04/2024,100,200\n"
    by_name = read(text, date_format="%d/%m/%Y", columns="date=when, close=B")
    assert closes(by_name) == {"2024-04-03": 200}
    assert closes(read(text, date_format="MM/DD/YYYY", columns="close=2")) == {"2024-03-04": 100}
    for wrong in ({"columns": "close=C"}, {"columns": "shut=A"}, {"date_format": "%Q"}):
        with pytest.raises(InputError, match=r"--columns|date format"):
            read(text, **{"columns": "close=A"} | wrong)


def test_dropped_rows_are_reported(read, path):
    reading = read(series("2024-03-14,0", "2024-03-15,-", ",7", "2024-03-13,100"))
    assert set(reading.dropped) == {
        Dropped("no close", 2, f"{path}, line 3"),
        Dropped("no date", 1, f"{path}, line 5"),
        Dropped("repeated", 1, f"{path}, line 2"),
    }


def test_rows_of_minor_boards_and_above_the_header_are_counted(read, path):
    rows = ["2024-03-13,100,9000,TQBR", "2024-03-14,101,1,SMAL", "2024-03-15,102,9000,TQBR"]
    header = "date,close,volume,board"
    reading = read("\n".join([header, *rows, "2024-03-15,109,1,SMAL"]))
    assert closes(reading) == {"2024-03-13": 100, "2024-03-15": 102}
    assert [(d.rows, d.where) for d in reading.dropped] == [(1, f"{path}, line 3")]
    assert "1 rows of other boards or sessions left out" in reading.notes
    above = read(SPELLINGS["summary with the last quote"]).dropped
    assert above == (Dropped("above the header", 1, f"{path}, line 2"),)


def test_a_sheet_that_gives_no_bars_is_reported(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        BARS[:30].to_excel(book, sheet_name="Winter")
        BARS[30:].rename(columns={"close": "Shut"}).to_excel(book, sheet_name="Spring")
    reading = read((tmp_path / "book.xlsx").read_bytes())
    assert len(reading.bars) == 30
    assert "sheet Spring: no column is recognisable as the close" in reading.notes[0]


@pytest.mark.parametrize("days", [3, 60])
@pytest.mark.parametrize("header", [["Exchange Date", "Close"], ["When", "Px"]])
def test_a_summary_above_the_header_is_passed_over(read, days, header):
    summary = "Price,Volume,Share\n" + "".join(
        f"{p} - {p + 2},1201{p},0.1\n" for p in range(10, 20)
    )
    summary += "\nHigh,102.8,2024-03-14,Max,900,2024-03-18\nAvg,100.9,,Avg,500\n\nHistory\n"
    close = BARS["close"][:days]
    text = close.rename_axis(header[0]).rename(header[1]).to_csv()
    reading = read(summary + text)
    assert reading.bars["close"].equals(close) and not reading.dropped


def test_a_line_cut_short_is_not_taken_for_a_bar(read):
    reading = read(BARS.to_csv().rpartition(",")[0][:-3])
    assert_frame_equal(reading.bars, BARS[:-1])
    assert [dropped.reason for dropped in reading.dropped] == ["the line is cut short"]


def test_intraday_bars_merge_by_moscow_date(read):
    reading = read(
        "time,open,high,low,close,volume\n2024-03-14T21:00Z,12,15,11,14,2\n"
        "2024-03-14T08:00Z,10,13,9,12,1\n2024-03-14T22:00Z,14,16,13,15,4\n"
        "2024-03-14T22:00Z,14,16,13,15,4\n2024-03-15T09:00Z,15,17,14,16,\n"
    )
    assert reading.bars.to_numpy().tolist() == [[10, 15, 9, 14, 3], [14, 17, 13, 16, 4]]
    assert reading.notes == ("4 intraday rows merged into 2 days",)


@pytest.mark.parametrize("step", [1, -1])
def test_trades_within_a_second_keep_their_order(read, step):
    trades = [("100000", 500), ("100000", 503), ("180000", 499), ("180000", 501)][::step]
    text = "".join(f"AB;0;20240314;{time};{price}.0;5\n" for time, price in trades)
    assert read(text).bars.to_numpy().tolist() == [[500, 503, 499, 501, 20]]


def test_live_rows_among_daily_bars_move_no_close_to_another_day(read):
    live = BARS.iloc[[20, 30]].shift(18, freq="h")
    assert read(pd.concat([BARS, live]).to_csv()).bars["close"].equals(BARS["close"])


def test_utc_stamps_without_a_zone_do_not_land_on_sundays(read):
    assert_frame_equal(read(BARS.shift(-3, freq="h").to_csv()).bars, BARS)


def test_volumes_take_suffixes_and_the_prices_decimal_mark(read):
    text = "date;close;vol\n14.03.2024;1,5;{}\n15.03.2024;1,6;{}"
    assert read(text.format("83,42B", "1,5K")).bars["volume"].tolist() == [83.42e9, 1500]
    assert read(text.format("12.345", "987")).bars["volume"].tolist() == [12345, 987]


def test_a_stray_low_is_kept_as_traded(read):
    bars = BARS.copy()
    bars.iloc[7, 2] /= 100
    assert_frame_equal(read(bars.to_csv()).bars, bars)


NAMED_OTHERWISE = {
    "indicative": "Дата,Bid,Ask,Indicative\n2024-03-18,,,12\n2024-03-19,9,15,12",
    "with dividends": "Date,Close,Dividends\n2024-03-18,12,0\n2024-03-19,12,1",
    "futures": "Дата,Расчетная цена,Цена первой сделки,Максим. цена,Миним. цена,"
    "Цена последней сделки\n2024-03-18,9,11,14,10,12\n2024-03-19,9,11,14,10,12",
}


@pytest.mark.parametrize("name", NAMED_OTHERWISE)
def test_the_close_among_other_prices(read, name):
    bars = read(NAMED_OTHERWISE[name]).bars
    assert bars["close"].tolist() == [12, 12]
    if name == "futures":
        assert bars.iloc[-1, :3].tolist() == [11, 14, 10]


@pytest.mark.parametrize("mark", ".,")
def test_whole_prices_that_cross_a_thousand_show_the_thousands_mark(read, mark):
    reading = read(f"date;close\n2024-03-14;990\n2024-03-15;1{mark}012")
    assert reading.bars["close"].tolist() == [990, 1012]


def test_an_internal_number_is_no_ticker(read):
    candles = "".join(f'<candle date="{day}.03.2024" close="101"/>' for day in (14, 15))
    assert read(f'<candles secid="17" seccode="ABCD">{candles}</candles>').symbol == "ABCD"


def test_workbook_with_notes_and_dates_that_excel_swapped(read, tmp_path):
    frame = BARS.reset_index().astype({"date": object})
    frame["date"] = [
        day.replace(month=day.day, day=day.month) if day.day <= 12 else f"{day:%m/%d/%Y}"
        for day in frame["date"]
    ]
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"note": ["by hand"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Prices", startrow=3, startcol=1, index=False)
    assert_frame_equal(read((tmp_path / "book.xlsx").read_bytes()).bars, BARS)


FAULTS = [
    *("summary-above-bid-ask.xlsx", "summary-above-close-only.xlsx", "zip-time-mismatch.xlsx"),
    *("two-securities-px-last.xlsx", "nominal-changes.csv"),
    *("r-row-names.csv", "year-month-day.csv", "no-declaration.xml", "records-with-a-list.json"),
]


@pytest.mark.parametrize("name", FAULTS)
def test_files_modelled_on_vendors(real_data, name):
    options = ReadOptions("MOEX" if name.startswith("r-") else "IMOEX")
    close = read_bars([real_data / "faults" / name], options).bars["close"]
    assert close.index.equals(pd.bdate_range("2024-03-11", "2024-04-19"))
    assert close.sum() == pytest.approx(302.674 if "nominal" in name else 3026.74)


FRAMES = {
    "index": BARS,
    "column": BARS.reset_index()[::-1],
    "zone": BARS.tz_localize("Europe/Moscow").tz_convert("UTC"),
    "eastern midnight": BARS.tz_localize("Asia/Tokyo"),
    "objects": BARS.set_axis(BARS.index.date).astype(object),
    "periods": BARS.to_period("D"),
    "integers": BARS.set_axis(BARS.index.strftime("%Y%m%d").astype(int)),
    "yfinance": pd.concat({"AB.ME": BARS, "CD.ME": BARS * 2}, axis=1).swaplevel(axis=1),
    "by ticker": pd.concat({"AB": BARS, "CD": BARS * 2}, axis=1),
    "long": pd.concat({"AB": BARS, "CD": BARS * 2}, names=["ticker"]),
}


@pytest.mark.parametrize("name", FRAMES)
def test_frames(name):
    assert_frame_equal(read_frame(FRAMES[name], ReadOptions("AB")).bars, BARS, check_exact=True)


@pytest.mark.parametrize("frame", [pd.DataFrame(), BARS[:0], BARS.reset_index(drop=True)])
def test_a_frame_without_dates_is_refused(frame):
    with pytest.raises(InputError, match="DataFrame"):
        read_frame(frame, ReadOptions())
