"""Turns a table's cells into dated rows of numbers, and drops or refuses what is not one."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kohmap.errors import InputError

from ..bars import COLUMNS
from .boards import choose_boards
from .cells import as_text, encode, tidy
from .date_columns import refuse_dates
from .dates import Floats
from .layout import Layout
from .names import bare_name, find_columns, is_known
from .numbers import Numbers, find_decimal_mark, looks_like_number, parse_numbers
from .reading import Remarks
from .roles import PRICES
from .stamps import Stamps, is_among, parse_stamps
from .tables import RawCells, RawTable
from .tickers import canonical, title_ticker

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
_Column = TypeVar("_Column", NDArray[Any], pa.ChunkedArray)

_LONG_PERIOD = re.compile(r"1?(w|wk|week|weekly|mn|mo|month|monthly)1?|m|q|неделя|месяц")
# More rows than this with prices and no date are no footer: the dates changed their format.
_MOST_STRAY_ROWS = 3
_SPLIT = {"date": (("year", "month", "date"), "-"), "time": (("time", "minute"), ":")}
_RATES = ("curs", "курс", "value", "rate", "значение")


@dataclass(frozen=True)
class Rows:
    """Rows of one instrument, each with a stamp and a close."""

    stamps: Stamps
    values: dict[str, NDArray[np.float64]]
    lines: NDArray[np.int32]
    origins: NDArray[np.int32]
    """Which of `tables` each row comes from."""
    tables: tuple[RawTable, ...]
    by_board: bool = False
    """Whether they are the exchange's results by board, which are daily however rare."""

    def __len__(self) -> int:
        return len(self.stamps)

    def place(self, row: int) -> str:
        return self.tables[int(self.origins[row])].place(self.lines[row])

    def take(self, which: Mask | Positions | slice) -> "Rows":
        if isinstance(which, np.ndarray) and which.dtype == bool and which.all():
            return self
        return replace(
            self,
            stamps=self.stamps[which],
            values={name: column[which] for name, column in self.values.items()},
            lines=self.lines[which],
            origins=self.origins[which],
        )


class DatedTable:
    """A table whose rows have dates and tickers. Prices are read for one instrument at a time."""

    def __init__(self, table: RawTable, layout: Layout, date_format: str | None) -> None:
        self.table, self.layout, self._date_format = table, layout, date_format

    # Nothing is loaded until it is needed: most files of a shared folder are other instruments'.
    @cached_property
    def _cells(self) -> RawCells:
        roles = self.layout.roles
        numbers = {i for role, i in roles.items() if role in COLUMNS} | {*self.layout.spare_volumes}
        texts = {i for role, i in roles.items() if role not in (*COLUMNS, "period")}
        cells = self.table.load(texts, numbers - texts)
        if len(cells.lines) == 0:
            raise InputError(f"{self.table.source}: there are no rows of data. Export it again.")
        return cells

    @cached_property
    def _stamps(self) -> Stamps:
        roles = self.layout.roles
        names = " ".join(self.table.names[roles[role]] for role in {"date", "time"} & {*roles})
        stamps = parse_stamps(
            self._column("date"),
            self._column("time") if "time" in roles else None,
            self._place,
            self._date_format,
            utc=re.search(r"(utc|gmt)(?! ?\+)", names, re.IGNORECASE) is not None,
        )
        if np.isnat(stamps).all():
            raise refuse_dates(self.table, roles["date"])
        return stamps

    @cached_property
    def _dated(self) -> Mask:
        return ~np.isnat(self._stamps)

    @cached_property
    def tickers(self) -> list[str]:
        """The instruments that the table itself names."""
        if self.layout.ticker:
            return [canonical(self.layout.ticker)]
        if "ticker" not in self.layout.roles:
            return []
        names, codes = self._words["ticker"]
        # Footers and repeated headers put words in this column too, but have no date.
        if len(set(names) - {""}) > 1:
            names = names[np.flatnonzero(np.bincount(codes[self._dated]))]
        return sorted(set(names.tolist()) - {""})

    @property
    def file_ticker(self) -> str | None:
        return title_ticker(self.table.title.rpartition("/")[2]) or title_ticker(self.table.title)

    @property
    def instruments(self) -> list[str]:
        """Its tickers or, for lack of them, the one in its name."""
        return self.tickers or [*filter(None, [self.file_ticker])]

    @cached_property
    def _words(self) -> dict[str, tuple[NDArray[np.str_], NDArray[np.int32]]]:
        """For each role that holds words: the distinct ones, and each row's position among them."""
        words = {}
        for role in self.layout.roles.keys() & {"ticker", "board", "session"}:
            distinct, codes = encode(self._column(role))
            names = [canonical(word or "")[:80] for word in tidy(distinct).to_pylist()]
            words[role] = np.array(names), codes
        return words

    @cached_property
    def _rows_by_ticker(self) -> dict[str, Positions]:
        spellings, codes = self._words["ticker"]
        names, of_spelling = np.unique(spellings, return_inverse=True)
        owners = of_spelling[codes]
        ends = np.bincount(owners, minlength=len(names)).cumsum()
        return dict(zip(names.tolist(), np.split(owners.argsort(stable=True), ends), strict=False))

    def read_rows(self, ticker: str | None, remarks: Remarks) -> Rows:
        """The rows of one of `tickers`, or all rows if there is only one instrument."""
        self._refuse_long_period()
        if len(self.tickers) > 1:
            nameless = self._rows_by_ticker[""]
            own = self._rows_by_ticker.get(ticker or "", nameless[:0])
            dated = self._dated[nameless]
            remarks.drop_where("no ticker", dated, lambda row: self._place(nameless[row]))
            remarks.note(f"{ticker} picked from {len(self.tickers):,} tickers")
        else:
            own = np.arange(len(self._dated))
        if above := self.table.head.above:
            remarks.drop("above the header", len(above), self.table.place(above[0]))
        rows = self._drop_ragged(self._drop_undated(own, remarks), remarks)
        stamps, lines = _pick(self._stamps, rows), _pick(self._cells.lines, rows)
        values, origins = self._read_values(rows, remarks), np.zeros(len(rows), np.int32)
        found = Rows(stamps, values, lines, origins, (self.table,), "board" in self.layout.roles)
        priced = ~np.isnan(found.values["close"])
        main = self._choose_main_rows(found, rows, priced)
        remarks.drop_where("no close", main & ~priced, found.place)
        if (others := priced & ~main).any():
            lost = others & ~is_among(found.stamps, found.stamps[main & priced])
            remarks.drop_where(
                "only odd lots, other side deals or a part of the day", lost, found.place
            )
            if doubled := (others & ~lost).sum():
                remarks.note(f"{doubled:,} rows of other boards or sessions left out")
        return found.take(main & priced)

    def _column(self, role: str) -> pa.ChunkedArray:
        """A role's cells. A date or a time that is split over columns is joined."""
        roles, columns = self.layout.roles, self._cells.columns
        parts, mark = _SPLIT.get(role, ((role,), ""))
        if len(parts) == 1 or not roles.keys() >= set(parts):
            return columns[roles[role]]
        texts = [tidy(as_text(columns[roles[part]])) for part in parts]
        texts = [pc.replace_substring_regex(text, r"[.,]0+$", "") for text in texts]
        return pc.binary_join_element_wise(*texts, mark)

    def _place(self, row: int) -> str:
        return self.table.place(self._cells.lines[row])

    def _cell(self, role: str, row: int) -> str:
        value = self._column(role)[row].as_py()
        return "" if value is None else str(value).strip()[:40]

    def _refuse_long_period(self) -> None:
        if "period" in self.layout.roles:
            periods = self.table.values(self.layout.roles["period"])
            if periods and all(_LONG_PERIOD.fullmatch(period.lower()) for period in periods):
                raise InputError(
                    f"{self._place(0)}: the period is {periods[0]!r}, so these are weekly or "
                    "monthly bars. Export daily or intraday bars."
                )

    def _drop_undated(self, rows: Positions, remarks: Remarks) -> Positions:
        undated = rows[~_pick(self._dated, rows)]
        if len(undated) == 0:
            return rows
        dates, closes = (
            tidy(as_text(self._column(role).take(undated))).fill_null("").to_pylist()
            for role in ("date", "close")
        )
        filled = [i for i, cells in enumerate(zip(dates, closes, strict=True)) if any(cells)]
        mistyped = [
            undated[i]
            for i in filled
            if looks_like_number(closes[i])
            and re.search(r"\d|^#", dates[i])
            and undated[i] not in self._cells.ragged
        ]
        first, last = np.flatnonzero(self._dated)[[0, -1]]
        header = bare_name(self.table.names[self.layout.roles["close"]])
        for i in filled:
            are_closes = len(find_columns([closes[i], header or "close"], "close")) == 2
            is_other = bare_name(closes[i]) != header and not are_closes
            is_header = is_known(dates[i]) and closes[i][:1].isalpha()
            if is_header and is_other and first < undated[i] < last:
                raise InputError(
                    f"{self._place(undated[i])}: another table begins here, with {closes[i]!r} in "
                    "the column of closes. Give each table its own file or sheet."
                )
        inside = [row for row in mistyped if first < row < last]
        if inside or len(mistyped) > _MOST_STRAY_ROWS:
            row = (inside or mistyped)[0]
            raise InputError(
                f"{self._place(row)}: {self._cell('date', row)!r} is not a date of the kind that "
                f"the other rows have ({self._cell('date', first)!r}). Correct it, or give "
                "--date-format."
            )
        if filled:
            remarks.drop("no date", len(filled), self._place(undated[filled[0]]))
        return rows[self._dated[rows]]

    def _drop_ragged(self, rows: Positions, remarks: Remarks) -> Positions:
        """Refuses rows whose cells may have moved to other columns, and drops a cut end."""
        if not self._cells.ragged:
            return rows
        ragged = rows[np.isin(rows, [*self._cells.ragged])].tolist()
        last, width = np.flatnonzero(self._dated)[-1], len(self.table.names)
        # Spreadsheets leave out the empty cells at the end of a row, and Stooq a missing volume.
        least = 0.9 * len(self.table.sample) - 1
        usual = {i for i in range(width) if len(self.table.values(i)) > least}
        needed = max(usual - {self.layout.roles.get("volume", -1)}, default=0) + 1
        for row in ragged:
            fields = self._cells.ragged[row]
            if fields < width and row == last and len(ragged) == 1:
                remarks.drop("the line is cut short", 1, self._place(row))
                return rows[:-1]
            if fields > width or self.layout.roles["close"] < fields < needed:
                raise refuse_ragged(self.table, self._cells, row)
        return rows

    def _read_values(self, rows: Positions, remarks: Remarks) -> dict[str, Floats]:
        roles, table = self.layout.roles, self.table
        prices = [roles[role] for role in PRICES if role in roles]
        mark = find_decimal_mark(cell for i in prices for cell in table.values(i))
        mark = mark or (
            "," if table.decimal_comma and "," in "".join(table.values(roles["close"])) else None
        )

        def parse(position: int, scaled: bool) -> Numbers:
            return parse_numbers(_pick(self._cells.columns[position], rows), mark, scaled)

        def quote(role: str, row: int) -> str:
            return f"{self._place(rows[row])}: the {role} {self._cell(role, rows[row])!r}"

        values = {}
        for role in (role for role in COLUMNS if role in roles):
            numbers = parse(roles[role], scaled=role == "volume")
            for spare in self.layout.spare_volumes if role == "volume" else ():
                if np.isnan(numbers.values).all():
                    numbers = parse(spare, scaled=True)
            if numbers.ambiguous is not None and role != "volume":
                raise InputError(
                    f"{quote(role, numbers.ambiguous)} is ambiguous: its comma may mark decimals "
                    "or thousands, and no other price tells. Save the file with decimal points."
                )
            bad = np.flatnonzero(numbers.unreadable)
            if role == "close" and len(bad):
                inside = bad[(bad > 0) & (bad < len(rows) - 1)]
                if len(inside) or len(bad) == len(rows):
                    raise InputError(
                        f"{quote(role, (inside if len(inside) else bad)[0])} is not a positive "
                        "number. Correct it, or leave the cell empty to drop that row."
                    )
            if len(bad):
                more = f", like {len(bad) - 1:,} more" if len(bad) > 1 else ""
                remarks.note(f"{quote(role, bad[0])} is unreadable and counts as missing{more}")
            values[role] = numbers.values
        if "nominal" in roles and not roles.keys() & {"open", "high", "low"}:
            nominal = parse(roles["nominal"], scaled=False).values
            values["close"] = self._per_unit(values["close"], nominal, rows, remarks)
        return values

    def _per_unit(
        self, close: Floats, nominal: Floats, rows: Positions, remarks: Remarks
    ) -> Floats:
        """A rate is quoted for 1, 10 or 100 units. A bond's nominal is no such count."""
        name = bare_name(self.table.names[self.layout.roles["close"]])
        # Where the name does not say that it is a rate, the close must jump with the nominal.
        steps = np.abs(np.diff(np.log([close, close / nominal])))
        jumps_along = (steps[0] - steps[1] > np.log(5)).any()
        are_counts = (nominal > 1).any() and np.isin(nominal, 10 ** np.arange(8)).mean() >= 0.5
        if not are_counts or not (name in _RATES or self.layout.guessed or jumps_along):
            return close
        for row in rows[np.isnan(nominal) & ~np.isnan(close)].tolist():
            raise InputError(f"{self._place(row)}: the nominal is missing. Fill it in.")
        remarks.note("closes were divided by the nominal, to give the price of one unit")
        return close / nominal

    def _choose_main_rows(self, found: Rows, rows: Positions, priced: Mask) -> Mask:
        """The exchange lists a day once for each board, and may list each session too."""
        main = np.ones(len(found), dtype=bool)
        if "session" in self.layout.roles:
            names, codes = self._words["session"]
            whole_day = np.isin(names, ["3", "3.0", "TOTAL"])[codes[rows]]
            main = whole_day | ~is_among(found.stamps, found.stamps[whole_day])
        if "board" not in self.layout.roles:
            return main
        (names, codes), own = self._words["board"], main & priced
        turnover = found.values.get("volume", np.zeros(len(found)))
        main[own] = choose_boards(names, codes[rows[own]], found.stamps[own], turnover[own])
        # A day without trades on another board is nothing that the series lacks.
        main[~priced] &= ~is_among(found.stamps[~priced], found.stamps[main & priced])
        return main


def _pick(column: _Column, rows: Positions) -> _Column:
    """Takes ascending rows. All of them, which may be millions, need no copy."""
    return column if len(rows) == len(column) else column.take(rows)


def refuse_ragged(table: RawTable, cells: RawCells, row: int) -> InputError:
    return InputError(
        f"{table.place(cells.lines[row])}: this row has {cells.ragged[row]} fields, but the table "
        f"has {len(table.names)} columns. Correct it; a value that contains the separator needs "
        "quotation marks."
    )
