"""Reading a store from Python. What is slow to import is imported on demand."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from kohmap.data.store.layout import chain_name, readable_name
from kohmap.record import DEFAULT_CHAIN, ChainRecord, Run, Selection, Snapshot
from kohmap.record.runs import list_runs
from kohmap.views.breadth import read_breadth
from kohmap.views.card import Card, make_card
from kohmap.views.cell import Cell, Cells
from kohmap.views.days_like_this import DaysLikeThis, find_days_like_this
from kohmap.views.desk import read_desk
from kohmap.views.language import ENGLISH, current_language, use_language
from kohmap.views.notices import outdated_notices
from kohmap.views.summary import Summary, summarise, summarise_each
from kohmap.views.text.what_if import Scenario
from kohmap.views.zones import Zones, zone_statistics

from .arguments import Day, Location, local_path, parse_day, parse_move
from .errors import InputError
from .outputs import PAGE, Table, check_out, save_file, save_table, save_workbook, writing
from .settings_check import check_settings

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from kohmap.views.compare import Comparison, Pair
    from kohmap.views.evaluations import Evaluation
    from kohmap.views.scorecard import Scorecard

    Events = Location | pd.DataFrame | None

_P = ParamSpec("_P")
_R = TypeVar("_R")
_T = TypeVar("_T", bound=Table)


def _translated(
    method: Callable[Concatenate[Market, _P], _R],
) -> Callable[Concatenate[Market, _P], _R]:
    """For a method whose result holds words, which are then in the market's language."""

    @wraps(method)
    def translated(market: Market, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        with use_language(market.lang):
            return method(market, *args, **kwargs)

    return translated


@dataclass(frozen=True)
class Market(Selection):
    """One chain of a store's chosen symbols. Each call reads the store as it is then.

    A method that is given `out` also writes its result there. Unless it says otherwise, that is a
    table in CSV, Parquet or .xlsx.
    """

    lang: str | None = None

    def open(self) -> ChainRecord:
        return check_settings(super().open(), self.config)

    def chain(self, as_of: Day = None) -> ChainRecord:
        """The stored tables, with nothing that became known after `as_of`."""
        return self.open().as_of(parse_day(as_of))

    @_translated
    def today(self, as_of: Day = None, out: Location | None = None) -> Card:
        """The card of the last day, or of the last on or before `as_of`."""
        return self._saved([make_card(self.chain(as_of))], out, "today")[0]

    @_translated
    def cards(self, as_of: Day = None) -> list[Card]:
        """The card of each of `symbols`."""
        return summarise_each(self, parse_day(as_of), make_card)

    @_translated
    def summaries(self, as_of: Day = None, out: Location | None = None) -> list[Summary]:
        """The cell and the forecasts of each of `symbols`, which are quicker to read than cards."""
        return self._saved(summarise_each(self, parse_day(as_of), summarise), out, "today")

    @_translated
    def notices(self, as_of: Day = None) -> list[str]:
        """Why the chain is not the latest word, if it is not. Cards and pages carry these too."""
        return outdated_notices(self.chain(as_of))

    @_translated
    def what_if(
        self, close: float | None = None, move: float | str | None = None
    ) -> Card | list[Scenario]:
        """The card if the next bar closed there or moved so much; else a ladder of moves."""
        from kohmap.flows.what_if import NextDay

        day = NextDay(self)
        return day.ladder() if close is None and move is None else day.card(close, parse_move(move))

    def bars(self) -> pd.DataFrame:
        from kohmap.data.store.bars import load_bars

        return load_bars(*self.choose(self.chosen or self.store.default_symbol()).locate())

    def history(
        self, as_of: Day = None, as_published: bool = False, out: Location | None = None
    ) -> pd.DataFrame:
        """A row per snapshot. `as_published` gives the forecast that each day first got instead."""
        from kohmap.views.history import history_frame

        table = history_frame(self.open(), parse_day(as_of), as_published)
        return self._saved(table, out, "history")

    def histories(
        self, as_of: Day = None, as_published: bool = False, out: Location | None = None
    ) -> pd.DataFrame:
        """The history of each of `symbols` as one long table, with what followed each day."""
        from kohmap.views.history import long_table

        return self._saved(long_table(self, parse_day(as_of), as_published), out, "history")

    def breadth(
        self, as_of: Day = None, as_published: bool = False, out: Location | None = None
    ) -> pd.DataFrame:
        """By date: how many members had a snapshot, and the share of them in each zone."""
        table = read_breadth(self, parse_day(as_of), as_published).to_frame()
        return self._saved(table, out, "breadth")

    def days_like_this(self, as_of: Day = None) -> DaysLikeThis:
        """The past episodes in which two to ten symbols all stood nearest to their cells."""
        return find_days_like_this(read_desk(self, parse_day(as_of), brief=True))

    def snapshot(self, as_of: Day = None) -> Snapshot:
        return self.chain(as_of).snapshot()

    def prototypes(self, as_of: Day = None) -> pd.DataFrame:
        """By row and column, in raw units."""
        from kohmap.views.export import prototype_frame

        return prototype_frame(Cells(self.chain(as_of)))

    def assignments(self, as_of: Day = None) -> pd.DataFrame:
        """The cell of each training day on one day's map."""
        from kohmap.views.export import assignment_frame

        return assignment_frame(Cells(self.chain(as_of)))

    def export(self, folder: Location, as_of: Day = None) -> list[Path]:
        """Writes map.csv and assignments.csv."""
        place = local_path(folder, "The folder")
        frames = {"map": self.prototypes(as_of), "assignments": self.assignments(as_of)}
        return [save_table(frames[name], place / f"{name}.csv", self.store) for name in frames]

    @_translated
    def cell(self, row: int, col: int, as_of: Day = None) -> Cell:
        """One cell's days, its profile, what followed and where the market went next."""
        return Cells(self.chain(as_of)).describe(row, col)

    def cells(self, as_of: Day = None) -> pd.DataFrame:
        """The atlas, a row per cell: its days, what followed, the U-matrix and feature means."""
        from kohmap.views.export import atlas_frame

        return atlas_frame(Cells(self.chain(as_of)))

    def zones(self, as_of: Day = None) -> Zones:
        """Each zone's share of days, usual stay, where the market went next and what followed."""
        return zone_statistics(Cells(self.chain(as_of)))

    @_translated
    def compare(
        self,
        first: date | str,
        second: date | str,
        before: Market | None = None,
        out: Location | None = None,
    ) -> Comparison:
        """Two days' snapshots. `first` is read from `before`, if given: another run or settings.

        With `out`, the comparison is also written there as an HTML page.
        """
        from kohmap.views.compare import compare

        pair = self._pair(first, second, before)
        if out is not None:
            from kohmap.views.report.comparison import render_comparison

            save_file(check_out(out, PAGE, self.store), render_comparison(pair))
        return compare(pair)

    @_translated
    def comparison_figures(
        self, first: date | str, second: date | str, before: Market | None = None
    ) -> dict[str, Figure]:
        """The plotly figures of a comparison's page, by name."""
        from kohmap.views.report.comparison import comparison_figures

        return comparison_figures(self._pair(first, second, before))

    @_translated
    def report(
        self,
        out: Location | None = None,
        as_of: Day = None,
        events: Events = None,
        date_format: str | None = None,
    ) -> Path:
        """Writes the HTML report, and returns its path.

        Without `out`, the latest report is refreshed in the store. Any other (of a past day or
        run, with events, or in another language) is written to the current folder.
        """
        from kohmap.flows.steps.pages import write_symbol_pages
        from kohmap.views.report.events import read_events
        from kohmap.views.report.page import report_page

        chain = self.chain(as_of)
        series = self.store.series(chain.symbol)
        is_latest = as_of is None and events is None and self.run is None
        own = series.report_path(chain.name) if is_latest else None
        write = partial(write_symbol_pages, series, chain.name, check=chain.settings_check)
        if own and not out and self._refresh(own, chain.name, write):
            return own
        name = self._page_name([chain.symbol, chain.name], chain.date, events is not None)
        path = check_out(out or name, PAGE, self.store, own)
        return save_file(path, report_page(chain, events=read_events(events, date_format, chain)))

    @_translated
    def note(self, out: Location | None = None, as_of: Day = None) -> Path:
        """Writes the morning note of `symbols`, and returns its path.

        Without `out`, the latest note of the whole store or of a group is refreshed there. Any
        other (of chosen symbols, a past day or a run, or in another language) is written to the
        current folder.
        """
        from kohmap.flows.steps.pages import read_note_desk, write_desk_note
        from kohmap.views.note.page import chain_of, draw_note

        desk = read_note_desk(self, parse_day(as_of))
        chain, group = chain_of(desk), self.group.name if self.group else ""
        is_latest = self.run is None and as_of is None and (group or not self.chosen)
        own = self.store.note_path(chain, group) if is_latest else None
        write = partial(write_desk_note, self.store, desk)
        if own and not out and self._refresh(own, chain, write):
            return own
        note = draw_note(desk)
        parts = [*note.symbols] if len(note.symbols) == 1 and not group else []
        parts += ["note", *[chain] * (chain != DEFAULT_CHAIN), *["group", group] * bool(group)]
        name = self._page_name(parts, note.date)
        return save_file(check_out(out or name, PAGE, self.store, own), note.html)

    @_translated
    def figures(
        self, as_of: Day = None, events: Events = None, date_format: str | None = None
    ) -> dict[str, Figure]:
        """The report's plotly figures, by name."""
        from kohmap.views.report.events import read_events
        from kohmap.views.report.page import report_panels
        from kohmap.views.report.render import notebook_figures

        chain = self.chain(as_of)
        panels = report_panels(chain, events=read_events(events, date_format, chain))
        return notebook_figures(chain, panels)

    @_translated
    def evaluate(
        self, start: Day = None, end: Day = None, out: Location | None = None
    ) -> Scorecard:
        """The stored forecasts' record on matured days, beside the baselines'.

        With `out`, it is also written there as .xlsx, with a sheet for each of its tables.
        """
        from kohmap.views.export import scorecard_frames
        from kohmap.views.scorecard import score_chain

        chain = self.open()
        scorecard = score_chain(chain, parse_day(start), parse_day(end), self.open_variants(chain))
        if out is not None:
            save_workbook(scorecard_frames(scorecard), out, self.store)
        return scorecard

    @_translated
    def evaluations(
        self, start: Day = None, end: Day = None, out: Location | None = None
    ) -> list[Evaluation]:
        """The skill and the VaR's breaches of each of `symbols`, without the baselines."""
        from kohmap.views.evaluations import evaluate_each

        rows = evaluate_each(self, parse_day(start), parse_day(end))
        return self._saved(rows, out, "evaluations")

    def runs(self) -> list[Run]:
        """Of the chosen symbol, or of all."""
        runs = (run for series in self.all_series() for run in list_runs(series))
        chains = None, chain_name(self.config)
        return [run for run in runs if not self.config or run.chain in chains]

    def _saved(self, table: _T, out: Location | None, name: str) -> _T:
        if out is not None:
            save_table(table, out, self.store, name)
        return table

    def _refresh(self, page: Path, chain: str, write: Callable[[], object]) -> bool:
        """Whether it wrote the store's own page. Only a run changes the language of those."""
        from kohmap.flows.site import language_of, update_links

        if language_of(page, self.store.note_path(chain)) not in (None, current_language()):
            return False
        with writing(page):
            write()
            update_links(self.store)
        return True

    def _page_name(self, subject: list[str], day: date, has_events: bool = False) -> str:
        """Of a page in the current folder."""
        parts = [*map(readable_name, subject), str(day)]
        parts += [f"run{self.run}"] * (self.run is not None) + ["events"] * has_events
        parts += [current_language()] * (current_language() != ENGLISH)
        return f"{'-'.join(parts)}.html"

    def _pair(self, first: date | str, second: date | str, before: Market | None) -> Pair:
        from kohmap.views.compare import Pair

        start, end = parse_day(first), parse_day(second)
        if start is None or end is None:
            raise InputError("A comparison needs two dates; they may be the same.")
        before = before or self
        chain, other = self.open(), before.open()
        sources = {(m.store, m.run, c.symbol, c.name) for m, c in ((self, chain), (before, other))}
        return Pair.of(chain, start, end, other if len(sources) > 1 else None)
