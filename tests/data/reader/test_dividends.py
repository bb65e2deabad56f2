from datetime import date

import pandas as pd
import pytest

from kohmap import InputError
from kohmap.data.dividends import Dividend
from kohmap.data.reader import read_dividends

DAY = date(2024, 7, 18)


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="dividends.csv", encoding="utf-8", date_format=None):
        (tmp_path / name).write_text(text, encoding)
        return read_dividends(tmp_path / name, date_format)

    return write_and_read


@pytest.mark.parametrize(
    ("text", "ticker", "is_ex_day"),
    [
        ("secid,isin,registryclosedate,value,currencyid\nABCD,RU1,2024-07-18,12.5,SUR", "ABCD", 0),
        ("ticker,registry_close,amount\nabcd.me,2024-07-18,12.5", "ABCD", 0),
        ("close_date,dividend\n2024-07-18,12.5", "", 0),
        ("ticker,date,dividends,currency\nABCD,2024-07-18,12.5,RUB", "ABCD", 0),
        ("ABCD;18.07.2024;12,5;RUB", "ABCD", 0),
        ("2024-07-18,12.5", "", 0),
        ("Дней до отсечки;Дата отсечки;Дивиденд\n7;18.07.2024;12,5", "", 0),
        ("name,date,amount\nСбербанк,2024-07-18,12.5\nИтого,,12.5", "", 0),
        ("Ex-Dividend Date,Dividend Yield,Cash Amount\n07/18/2024,5%,12.5", "", 1),
        ("Date,Dividends\n2024-07-18 00:00:00+03:00,12.5", "", 1),
        (
            "Дата объявления дивиденда;Дата закрытия реестра;Дивиденд, %;Дивиденд (руб.)\n"
            "20.05.2024;18.07.2024;5;12,5 руб.",
            "",
            0,
        ),
    ],
)
def test_dialects(read, text, ticker, is_ex_day):
    ((name, own),) = read(text, encoding="cp1251").items()
    assert (name, own.dividends) == (ticker, [Dividend(DAY, 12.5, "RUB", is_ex_day)])


def test_rows_that_are_no_dividends_are_named(read):
    rows = "09.07.2025 (прогноз);9;|18.07.2024;10;|18.07.2024;2,5;₽|18.07.2024;0,14;USD|"
    rows += "01.01.2111;5;|10.10.2023;0;|10.10.2022;нет;|18.07.2024;10;|Источник: сайт;;"
    own = read("Дата закрытия реестра;Дивиденд;Валюта\n" + rows.replace("|", "\n"))[""]
    assert own.dividends == [Dividend(DAY, 0.14, "USD"), Dividend(DAY, 12.5)]
    lines = {one.where.split()[-1]: reason for reason, one in own.remarks.dropped.items()}
    words = {"2": "forecast", "6": "no real date", "7": "no amount", "8": "unread", "9": "twice"}
    assert lines.keys() == words.keys()
    assert all(word in lines[line] for line, word in words.items())


def test_a_currency_may_stand_beside_the_amount(read):
    for text in ("date,amount\n2024-07-18,$0.2", "date,amount (USD)\n2024-07-18,0.2"):
        assert read(text)[""].dividends == [Dividend(DAY, 0.2, "USD")]


def test_a_files_or_a_sheets_name_may_be_the_ticker(read, tmp_path):
    text = "date,amount\n2024-07-18,1"
    assert [*read(text, "ABCD_DIV.csv"), *read(text, "DIVS.csv")] == ["ABCD", ""]
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for sheet in ("ABCD", "EFGH"):
            frame = pd.DataFrame({"Record date": [DAY], "Amount": [16665.2]})
            frame.to_excel(book, sheet_name=sheet, index=False)
    found = {name: own.dividends for name, own in read_dividends(tmp_path / "book.xlsx").items()}
    assert found == {name: [Dividend(DAY, 16665.2)] for name in ("ABCD", "EFGH")}


def test_the_date_format_settles_only_a_doubt(read):
    for day in ("07/08/2024", "07.08.2024"):
        own = read(f"date,amount\n{day},1", date_format="%d/%m/%Y")[""]
        assert own.dividends[0].day == date(2024, 8, 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,close,value\n2024-07-18,100,5000", "no column of amounts"),
        ("Дата объявления дивиденда;Дивиденд\n20.05.2024;5", "no column of record dates"),
        ("date,amount\n07/08/2024,1", "ambiguous"),
        ('date,amount\n2024-07-18,"1,250"', "line 2: the comma"),
        ("date,amount\n2023-07-18,1\n2022-07-18,1\n2024-07-18,1,25", "line 4"),
        ("ticker,date,amount\nABCD,2023-07-18,1\n,2024-07-18,1", "line 3: .* no ticker"),
        ("2024-05-20,2024-07-18,1", "add a header"),
        ("date,amount", "no rows"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
