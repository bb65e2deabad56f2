"""Tells which instrument a ticker, or a file's name, stands for."""

import re
import unicodedata
from functools import cache, lru_cache

from ..instruments import SIMULATED_PREFIX

# MOEX itself is the exchange's share, and IMOEX2 another index: neither is an alias of IMOEX.
_ALIASES = {
    "IMOEX": (
        *("^MOEX", "MICEX", "MICEXINDEXCF", "INDEXCF", "MOEX RUSSIA INDEX", "MOEX RUSSIA"),
        *("MOEX INDEX", "ИНДЕКС МОСБИРЖИ", "ИНДЕКС ММВБ"),
    ),
    "RTSI": ("^RTS", "RTS.RS", "IRTS", "RTSI$", "RTS INDEX", "ИНДЕКС РТС"),
}
_CODES = {alias: code for code, aliases in _ALIASES.items() for alias in aliases}
# These are tickers in a file's name even in lower case.
_CODES |= {code: code for code in ("IMOEX", "IMOEX2", "RTSI", "MCFTR", "RGBI", "RVI")}
_ALIAS = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, _CODES))})(?![^\W_])", re.IGNORECASE)
# As in MOEX:SBER, TQBR.SBER, SBER.ME, SBER@MISX, SBER [TQBR], .IMOEX and SBER RM Equity.
_VENUE = re.compile(
    r"^\w+:|^(TQ[A-Z]{2}|SNDX|INDX|RI)?\.|\.(ME|MM|MCX)$|@\w+$|[ _]*\[.*\]$|\.$"
    r"|( [A-Z]{2})? (EQUITY|INDEX|CURNCY|COMDTY)$"
)
_PLAIN_WORDS = re.compile(
    r"""(data(set|frame)?|history|historical|daily|day|hourly|intraday|min|export|quote|\w*price|bar
    |candle|part|page|file|copy|old|new|latest|update|full|all|security|index|sheet|book|table|test
    |sample|te?mp|input|output|stdin|download|untitled|result|market|stock|share|series|chart|close
    |rate|yield|level|value|adj|rub|csv|tsv|txt|json|xlsx?|utf|ticker|ohlcv?|tq[a-z]{2}|sndx|[mhq]
    |iss|finam|mfd|quik|yahoo|yfinance|investing|tradingview|stooq|bloomberg|refinitiv|tinvest|cbr
    |mon|tue|wed|thu|fri|sat|sun|(mon|tues|wednes|thurs|fri|satur|sun|to|yester)day
    |jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|данные|прошлые|котировки|цены|курсы?|выгрузка
    |экспорт|история|архив|итоги|индекс|акции|книга|лист|таблица|копия|файл|новый)s?\d*""",
    re.IGNORECASE | re.VERBOSE,
)
# Elsewhere in a name, such words are a period, a part's number or a plain word.
_LEADING_TICKER = re.compile(r"(DATA|(?![MHQ]\d)[A-Z][A-Z0-9]?)(?![^\W_])")


@lru_cache(maxsize=8192)
def canonical(ticker: str) -> str:
    """The exchange's code for a vendor's spelling of it."""
    code = " ".join(unicodedata.normalize("NFKC", ticker).upper().strip("\"'\0+ ").split())
    code = _CODES.get(code) or _VENUE.sub("", code)
    return _CODES.get(code, code.removeprefix("^"))


def is_code(ticker: str) -> bool:
    """Whether a ticker is a code, rather than a name such as МосЭнерго or a FIGI."""
    return re.fullmatch(r"(?!BBG|RU000)[A-Z0-9_.=/-]+", ticker) is not None


@cache
def title_words(title: str) -> tuple[str, ...]:
    """The words of a file's name that may be a ticker, in their own case."""
    title = _ALIAS.sub(lambda alias: _CODES.get(alias[0].upper(), alias[0]), title)
    # TradingView puts the venue first, as in MOEX_SBER.
    title = re.sub(r"^(MOEX|RUS|FX_IDC)(_DLY)?_(?=[A-Z]{3}|\w\w?,)|\.ME\b", "", title)
    # A year may be joined to the ticker, and a currency's settlement day is a part of it.
    word = rf"(?:{SIMULATED_PREFIX})?[^\W_]+(?:_TO[DM](?![A-Z]))?"
    words = re.findall(word, re.sub(r"\d{4,}(?![^\W_])", "", title))
    words = [w for w in words if len(w) > 2 and w[0].isalpha() and not _PLAIN_WORDS.fullmatch(w)]
    leading = None if any(map(str.isupper, words)) else _LEADING_TICKER.match(title)
    return (leading[0], *words) if leading else tuple(words)


def title_ticker(title: str) -> str | None:
    """The ticker that a file is named after: the one word in capitals, as in SBER_2024.csv."""
    capitals = {word for word in title_words(title) if word.isupper() and is_code(word)}
    return capitals.pop() if len(capitals) == 1 else None


def title_name(title: str) -> str:
    """The ticker in a file's name, else its telling words, as in aeroflot_2024.csv, else ""."""
    return title_ticker(title) or " ".join(title_words(title)).upper()


def is_ticker(word: str) -> bool:
    """Whether a key or a column's name is one. There, T and DATA are likelier to be plain words."""
    return title_ticker(word) == canonical(word) and not _LEADING_TICKER.fullmatch(word)


def title_names(title: str, symbol: str) -> bool:
    """Whether a file is named after the symbol."""
    code = canonical(symbol)
    if canonical(title) == code or title_ticker(title) == code:
        return True
    words = [word.upper() for word in title_words(title)]
    # In moex_sber.csv the first word is the venue, not the exchange's share.
    return title_ticker(title) is None and code in words and (code != "MOEX" or len(words) == 1)
