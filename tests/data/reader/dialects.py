"""Writes bars in the ways that vendors, spreadsheets and people do."""

import csv
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from hypothesis import strategies as st

MONTHS = ["января", "февраля", "марта", "апреля", "мая", "июня"]
MONTHS += ["июля", "августа", "сентября", "октября", "ноября", "декабря"]
HEADERS = [
    ("date", "open", "high", "low", "close", "volume"),
    ("<DATE>", "<OPEN>", "<HIGH>", "<LOW>", "<CLOSE>", "<VOL>"),
    ("TRADEDATE", "OPEN", "HIGH", "LOW", "CLOSE", "VALUE"),
    ("Дата", "Откр.", "Макс.", "Мин.", "Цена", "Объём"),
    ("Дата торгов", "Открытие", "Максимум", "Минимум", "Закрытие, руб.", "Объем торгов (шт.)"),
    ("time", "open_price", "high_price", "low_price", "close_price", "Volume"),
]
PATTERNS = ["%Y-%m-%d", "%Y%m%d", "%y%m%d", "%d%m%y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y"]
PATTERNS += ["%d.%m.%y", "%m/%d/%Y", "%Y.%m.%d", "%d-%b-%y", "%b %d, %Y", "%A, %d %B %Y"]
PATTERNS += ["%Y-%m-%d 00:00:00", "%d.%m.%Y 0:00", "%Y-%m-%dT18:50:00+03:00", "%Y%m%d185000"]
DATES = {pattern: lambda day, pattern=pattern: day.strftime(pattern) for pattern in PATTERNS} | {
    "russian": lambda day: f"{day.day} {MONTHS[day.month - 1]} {day.year} г.",
    "unpadded": lambda day: f"{day.month}/{day.day}/{day.year}",
    "zeros lost": lambda day: str(int(f"{day:%d%m%y}")),
    "serial": lambda day: str((day - pd.Timestamp("1899-12-30")).days),
    "unix": lambda day: str(int(day.tz_localize("Europe/Moscow").timestamp())),
    "unix ms": lambda day: str(int(day.timestamp() * 1000)),
    "utc": lambda day: day.tz_localize("Europe/Moscow").tz_convert("UTC").isoformat(),
}


@dataclass(frozen=True)
class Dialect:
    header: tuple[str, ...] | None = HEADERS[0]
    dates: str = "%Y-%m-%d"
    separator: str = ","
    decimal: str = "."
    thousands: str = ""
    encoding: str = "utf-8"
    line_end: str = "\n"
    quoting: int = csv.QUOTE_MINIMAL
    title: str = ""
    footer: str = ""
    missing: str = ""
    shuffle: int | None = None
    """The seed of the order of rows and, under a header, of columns."""

    def spell(self, number):
        if np.isnan(number):
            return self.missing
        marks = {ord(","): self.thousands, ord("."): self.decimal}
        return f"{number:,.4f}".translate(marks)

    def write(self, bars):
        rows = [[DATES[self.dates](day), *map(self.spell, row)] for day, *row in bars.itertuples()]
        order = range(6)
        if self.shuffle is not None:
            random = np.random.default_rng(self.shuffle)
            random.shuffle(rows)
            order = random.permutation(6) if self.header else order
        text = io.StringIO()
        csv.writer(
            text, delimiter=self.separator, quoting=self.quoting, lineterminator="\n"
        ).writerows([row[i] for i in order] for row in [self.header, *rows] if row)
        whole = self.title + text.getvalue() + self.footer
        return whole.replace("\n", self.line_end).encode(self.encoding)


@st.composite
def dialects(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    decimal, thousands = pick((".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"))
    return Dialect(
        header=pick(*HEADERS, None),
        dates=pick(*DATES),
        separator=pick(",", ";", "\t", "|"),
        decimal=decimal,
        thousands=thousands,
        encoding=pick("utf-8", "utf-8-sig", "utf-16", "cp1251", "cp866"),
        line_end=pick("\n", "\r\n", "\r"),
        quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        title=pick("", "history\n\n", "Котировки индекса\nВыгружено: 01.02.2024\n\n"),
        footer=pick("", "\n\n", "\nhistory.cursor\n\nINDEX;TOTAL;PAGESIZE\n0;60;100\n"),
        missing=pick("", "0", "-", "null", "NaN", "#N/A"),
        shuffle=draw(st.none() | st.integers(0, 99)),
    )
