import json

import pandas as pd
import pytest

from kohmap.data.reader.members import read_members
from kohmap.errors import InputError

PLAIN = {"": {"SBER": None, "T": None, "X5": None}}
WEIGHED = {"SBER": pytest.approx(0.145), "T": pytest.approx(0.05)}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "members.csv").write_text(text, encoding)
        return read_members(tmp_path / "members.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "SBER\nT\nX5\n",
        "sber\r\n\r\nMOEX:T\r\nX5.ME\r\nSBER",
        "SBER, T, X5",
        "SBER T\nX5\n",
        "SBER\nT, X5\n",
        "Tickers\nSBER\nT\nX5\n",
        "Название;Тикер\nСбербанк;SBER\nТ-Технологии;T\nКорп. центр;X5\n",
    ],
)
def test_a_plain_list(read, text):
    assert read(text) == PLAIN


@pytest.mark.parametrize("per_line", [1, 7])
def test_a_long_list_loses_nobody(read, per_line):
    tickers = [f"S{number}X" for number in range(250)]
    lines = (", ".join(tickers[i : i + per_line]) for i in range(0, 250, per_line))
    assert list(read("\n".join(lines))[""]) == tickers


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ticker,weight\nSBER,14.5\nT,5\n", "utf-8-sig"),
        ("ticker,weight\nSBER,0.145\nT,0.05\n", "utf-8"),
        ("SBER\t14.5%\nT\t5%\n", "utf-16"),
        ("База расчёта\n№;Код;Вес, %\n1;SBER;14,500\n2;T;5,000\n;Итого;19,5\n", "cp1251"),
        ("date,secid,weight\n30.06.2026,SBER,14.5\n30.06.2026,T,5\n31.03.2026,OLD,9\n", "utf-8"),
    ],
)
def test_weights_become_fractions(read, text, encoding):
    assert read(text, encoding) == {"": WEIGHED}


def test_several_indices_as_text_as_a_workbook_and_as_the_exchanges_reply(read, tmp_path):
    rows = [("IMOEX", "SBER", 14.5), ("IMOEX", "T", 5), ("MOEXFN", "T", 100)]
    data = [[index, "2026-07-27", ticker, "Имя", weight] for index, ticker, weight in rows]
    columns = ["indexid", "tradedate", "ticker", "shortnames", "weight"]
    table, expected = pd.DataFrame(data, columns=columns), {"IMOEX": WEIGHED, "MOEXFN": {"T": 1}}
    assert read(table.to_csv(index=False)) == expected
    cursor = {"columns": ["INDEX", "TOTAL", "PAGESIZE"], "data": [[0, 3, 20]]}
    reply = {"analytics.cursor": cursor, "analytics": {"columns": columns, "data": data}}
    assert read(json.dumps(reply)) == expected
    table.to_excel(tmp_path / "members.xlsx")
    assert read_members(tmp_path / "members.xlsx") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ticker,weight\n", "no tickers"),
        ("SBER\nГазпром\n", "line 2: 'Газпром' is not a ticker"),
        ("ticker\nRU0009029540\n", "line 2: 'RU0009029540' is not a ticker"),
        ("ticker,weight\nSBER,14\nT,\n", "line 3: the weight of T is ''"),
        ("ticker,weight\nSBER,-14\n", "line 2: the weight of SBER is '-14'"),
        ("ticker,weight\nSBER,14\nSBER,3\n", "line 3: SBER is listed twice"),
        ("ticker,weight\nSBER,14,5\nT,5\nX5,3\n", "line 2: this row has more fields"),
        ("index,ticker\nIMOEX,SBER\n,T\n", "line 3: this row names no index"),
    ],
)
def test_a_row_is_never_silently_left_out(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
