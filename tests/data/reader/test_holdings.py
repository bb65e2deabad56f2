import pytest

from kohmap.data.reader.holdings import read_holdings
from kohmap.data.reader.reading import Remarks
from kohmap.errors import InputError

BROKER = """Отчет брокера за период 01.07.2026 - 27.07.2026
Дата отчета;27.07.2026

Наименование;ISIN;Код актива;Входящий остаток;Исходящий остаток;Цена, руб.
Акции;;;;;
Первая;RU000A000001;AAAA;5;1 200;301,5
Вторая;RU000A000002;BBBB;7;−30;6 100,0
Третья;RU000A000003;CCCC;100;0;3 000,0
Итого;;;112;1 170;
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "fund.csv").write_text(text, encoding)
        return [(h.symbol, h.amount) for h in read_holdings(tmp_path / "fund.csv", Remarks())]

    return read


@pytest.mark.parametrize(
    "text",
    [
        BROKER,
        "ticker,quantity\naaaa,1200\nBBBB.ME,-30\nTotal,1170\n",
        'Symbol,Opening quantity,Closing quantity,Price\nAAAA,1,"1,200",3.5\nBBBB,2,(30),4.25\n',
        "Тикер;Количество, лотов;Размер лота\nAAAA;120;10\nBBBB;-30;1\n",
        "Тикер;Количество (лоты);Количество, шт.\nAAAA;120;1200\nBBBB;-30;-30\n",
        "ticker,side,qty\nAAAA,long,1200\nBBBB,short,30\n",
        "date,ticker,quantity\n2026-07-27,AAAA,1200\n2026-07-27,BBBB,-30\n",
    ],
)
def test_brokers_tables_give_the_closing_quantities_in_shares(read, text):
    assert read(text) == [("AAAA", 1200), ("BBBB", -30)]


def test_a_quantity_may_look_like_a_date(read):
    text = "ticker,quantity\nAAAA,5\nBBBB,20240105\nCCCC,240105\n"
    assert read(text) == [("AAAA", 5), ("BBBB", 20240105), ("CCCC", 240105)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,quantity\nAAAA,1\nRU000A000002,5\n", "line 3: 'RU000A000002' is an ISIN"),
        ("ticker,quantity\nAAAA,1\nВторая,5\n", "line 3: 'Вторая' is no ticker"),
        ("ticker,quantity\nAAAA,1\n,5\n", "line 3: this holding has no ticker"),
        ("ticker,quantity\nAAAA,1\nBBBB,\n", "line 3: '' under 'quantity' is no number"),
        ("ticker,quantity\nAAAA,1\nBBBB,5 lots\n", "line 3: '5 lots'"),
        ("ticker,quantity\nAAAA,40%\nBBBB,60%\n", "line 2: '40%'"),
        ("ticker;quantity\nAAAA;1\nBBBB;1,500\n", "line 3: '1,500' may be a fraction or thousands"),
        ("ticker,quantity\nAAAA,1\nBBBB,1,500\n", "line 3"),
        ("Тикер;Количество, лотов\nAAAA;1\n", "line 1: 'Количество, лотов' counts lots"),
        ("Тикер;Входящий остаток\nAAAA;1\n", "line 1: it is not clear .*'Входящий остаток'"),
        ("Тикер;Количество;Количество\nAAAA;1;2\n", "line 1: it is not clear"),
        ("ticker,weight\nAAAA,60\nBBBB,40\n", "Weights go in the settings"),
        ("AAAA,60\nBBBB,40\n", "needs a header"),
        ("ticker,quantity\nAAAA,0\n", "nothing is held"),
    ],
)
def test_what_may_be_a_holding_is_never_left_out(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
