"""What vendors call their columns. To teach the reader a new dialect, add its names here."""

import re
import unicodedata
from functools import lru_cache

# Where a table has several columns of one role, the name listed first wins.
_NAMES = {
    "date": """tradedate, date, dates, exchange date, дата, дата торгов, торговая дата,
        trade day, trading date, datetime, дата и время, дата время, дата/время, dtyyyymmdd,
        dtyymmdd, yyyymmdd, data, datum, fecha, 日期, day, день, dt, ds, begin, начало, timestamp,
        time, время, open time, gmt time, local time, utc, ts, t, end, close time, период,
        period, дата события, event date, start, from""",
    "time": "time, время, tradetime, время сделки, время торгов, hhmmss, czas, zeit, hour, час",
    "year": "year, yyyy, yr, год, y",
    "month": "month, mm, mon, месяц, m",
    "day": "day, dd, день, число, d",
    "minute": "minute, минута",
    "open": """open, pr open, open price, opening price, price open, открытие, откр, цена открытия,
        цена откр, цена open, значение открытия, значение на открытие, первая, первое значение,
        цена первой сделки, первая сделка, первая цена, курс открытия, откр цена, first price,
        first, otwarcie, eröffnung, eröffn, apertura, 开盘, px open, bid open, open bid, o""",
    "high": """high, pr high, high price, price high, max, maximum, max price, максимум, макс,
        цена max, макс цена, цена макс, максимальная цена, цена максимальная, максимальная,
        максимальное значение, максим цена, цена максим, максим, максимальный курс, макс значение,
        максимальная цена сделки, наибольшая цена, highest, highest price, day high,
        наибольшая, najwyzszy, najwyższy, hoch, máximo, 高, px high,
        bid high, high bid, h""",
    "low": """low, pr low, low price, price low, min, minimum, min price, минимум, мин, цена min,
        мин цена, цена мин, минимальная цена, цена минимальная, минимальная, минимальное значение,
        миним цена, цена миним, миним, минимальный курс, мин значение, минимальная цена сделки,
        наименьшая цена, lowest, lowest price, day low,
        наименьшая, najnizszy, najniższy, tief, mínimo, 低, px low, bid low, low bid, l""",
    "close": """close, pr close, close price, closing price, price close, close/last, закрытие,
        закр, закрытия, цена закрытия, цена закр, цена close, значение закрытия,
        значение на закрытие, last, last price, px last, цена last, последняя, посл, цена посл,
        последняя цена, цена последней сделки, последнее значение, zamkniecie, zamknięcie,
        schluss, schlusskurs, zuletzt, último, cierre, 收盘, adj close, adjusted close,
        legalcloseprice, price, цена, значение индекса, index value, currentvalue, значение,
        курс, curs, котировка, last trade,
        trade close, trade price, settle, settle price, indicative, indicative price,
        индикативная цена, mid, mid price,
        px mid, bid close, close bid, bid, bid price, px bid, c""",
    "volume": """volume, vol, объем, объем торгов, объем сделок, wolumen, volumen, 交易量,
        real volume, px volume, value, turnover, оборот, voltoday, valtoday, quantity, qty,
        количество, кол-во, tickvol, tick volume, v""",
    "ticker": """secid, ticker, тикер, symbol, символ, код инструмента, код бумаги, код индекса,
        seccode, indexid, code, код, instrument, инструмент, бумага, tic, id, figi, isin, name,
        shortname, index, индекс, наименование, название, код актива, торговый код,
        код ценной бумаги, актив, ценная бумага, security""",
    "board": "boardid, board, режим, режим торгов, код класса, class code",
    "nominal": "nominal, номинал, единиц, количество единиц, unit, units, количество, кол-во",
    "session": "tradingsession",
    "period": "per, period, период, interval, интервал, timeframe",
    "label": """label, метка, event, событие, regime, режим, class, класс, phase, фаза, state,
        состояние, title, name, название, description, описание, text, comment, комментарий""",
    "known": """known, known on, known at, known from, known since, known date, date known,
        confirmed, available, published, известно, известна, известно с, дата известности,
        стало известно, подтверждено, дата подтверждения, дата публикации""",
    "ex date": """ex date, ex day, ex dividend date, ex div date, ex dividend, ex/eff date,
        экс-дивидендная дата, экс-дата, экс-див дата, дата экс-дивиденда, дата гэпа""",
    "amount": """dividend, dividends, dividend per share, dividend amount, dividend net, div, dps,
        дивиденд, дивиденды, дивиденд на акцию, размер дивиденда, amount, cash amount, value,
        на акцию, выплата на акцию, размер выплаты, выплата, сумма, размер""",
    "currency": "currency, currencyid, ccy, валюта, валюта выплаты",
}

TICKER_KEYS = ("ticker", "symbol", "secid", "seccode", "security", "ric", "тикер", "символ")
"""What a ticker is called where it stands outside the table."""

# Units, and the numbers that some writers give to columns, as in `4. close` and `Close.1`.
_UNITS = re.compile(r"\(.*?\)|\[.*?\]|,.*|^\d\. |\.\d$")
_QUALIFIED = re.compile(
    r"(?<![^\W_])(?:(open|high|low|volume)|close|px.last|last.price|цена.закрытия|закрытие)"
    r"(?![^\W_])",
    re.IGNORECASE,
)
_DIVIDEND = re.compile("^div$|dividend|дивиденд")
_QUANTITY = re.compile(
    "quantity|qty|shares|lots|количеств|колво|остаток|шт$|лоты|лотов|^(position|позиция|units)$"
)
_RECORD_DATE = re.compile("regist(ry|er)clos|^closedate|recorddate|dateofrecord|реестр|отсечк")


@lru_cache(maxsize=4096)
def spell(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", name).lower().replace("ё", "е"))


_RANKS = {
    role: {spell(name): rank for rank, name in enumerate(names.split(","))}
    for role, names in _NAMES.items()
}
_KNOWN = {name for ranks in _RANKS.values() for name in ranks}


@lru_cache(maxsize=4096)
def bare_name(name: str) -> str:
    """A name without a unit such as `, руб.` or `(RUB)`."""
    return spell(name if spell(name) in _KNOWN or name[:1] in "([" else _UNITS.sub("", name))


def is_known(name: str) -> bool:
    return bare_name(name) in _KNOWN or is_record_date(name)


def is_dividend(name: str) -> bool:
    return _DIVIDEND.search(spell(name)) is not None


def is_quantity(name: str) -> bool:
    """Whether it may count shares or lots. Brokers add many words to such a name."""
    return _QUANTITY.search(spell(name)) is not None


def is_record_date(name: str) -> bool:
    return _RECORD_DATE.search(spell(name)) is not None


def find_columns(names: list[str], role: str) -> list[int]:
    """The positions of the columns that may have the role, the likeliest first."""
    ranks = _RANKS[role]
    found = [(ranks.get(bare_name(name)), position) for position, name in enumerate(names)]
    return [position for _, position in sorted(pair for pair in found if pair[0] is not None)]


def split_qualified(name: str) -> tuple[str, str] | None:
    """The instrument and the role in a name such as `SBER.Close` or `close_sber`."""
    match = _QUALIFIED.search(name)
    rest = _QUALIFIED.sub("", name, count=1).strip(" _.,:-()'\"")
    return (rest, (match[1] or "close").lower()) if match and rest else None
