"""Reading a store from Python. Each method imports what it needs, so that `today` stays quick."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from kohmap.data.store.chain import ChainView, chain_name, choose_chain, open_chain
from kohmap.data.store.layout import DEFAULT_SYMBOL, SeriesStore, Store, file_name
from kohmap.data.store.manifest import State
from kohmap.views.language import _, use_language
from kohmap.views.reading import noticed_chain, with_chain
from kohmap.views.summary import COLUMNS, Summary, summarise

from .arguments import Day, Location, parse_day, parse_move
from .errors import InputError, NoSnapshotError
from .outputs import page_path, save_file, save_table
from .settings_check import settings_notices

if TYPE_CHECKING:
    from collections.abc import Callable
    from datetime import date

    import pandas as pd
    from plotly.graph_objects import Figure

    from kohmap.data.store.maps import Snapshot
    from kohmap.views.card import Card
    from kohmap.views.cell import Cell, Cells
    from kohmap.views.compare import Comparison, Pair
    from kohmap.views.report.events import Event
    from kohmap.views.runs import Run
    from kohmap.views.scorecard import Scorecard
    from kohmap.views.text.what_if import Scenario
    from kohmap.views.zones import Zones

_S = TypeVar("_S", bound=Summary)
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _worded(method: Callable[Concatenate[Market, _P], _R]) -> Callable[Concatenate[Market, _P], _R]:
    """For a method whose result holds words, which are then in the market's language."""

    @wraps(method)
    def spoken(market: Market, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        with use_language(market.lang):
            return method(market, *args, **kwargs)

    return spoken


@dataclass(frozen=True)
class Market:
    """One symbol and one chain of a store. Each call reads the store as it is then."""

    store: Store
    symbol: str | None = None
    config: str | None = None
    run: int | None = None
    lang: str | None = None

    @_worded
    def today(self, as_of: Day = None) -> Card:
        """The card of the last day, or of the last on or before `as_of`."""
        from kohmap.views.card import SNAPSHOTS, make_card

        return make_card(*self._noticed(as_of, stale=True, snapshots=SNAPSHOTS))

    @_worded
    def what_if(
        self, close: float | None = None, move: float | str | None = None
    ) -> Card | list[Scenario]:
        """The card if the next bar closed there or moved so much; else a ladder of moves."""
        from kohmap.flows.what_if import NextDay

        series, state = self._state()
        day = NextDay(series, state, self.config)
        name = choose_chain(series.symbol, list(state.chains), self.config)
        notices = settings_notices(self.config, name, state.chains[name])

        def warned(summary: _S) -> _S:
            return replace(summary, notices=(*notices, *summary.notices))

        if close is None and move is None:
            return [*map(warned, day.ladder())]
        return warned(day.card(close, parse_move(move)))

    def symbols(self) -> list[str]:
        """Those that have this chain; only the one, if a symbol or a run was chosen."""
        if self.symbol is not None or self.run is not None:
            return [self._state()[0].symbol]
        return [series.symbol for series in self._with_chain()]

    @_worded
    def cards(self, as_of: Day = None) -> list[Card]:
        """The card of each of `symbols`."""
        return self._of_each(lambda market: market.today(as_of))

    @_worded
    def summaries(self, as_of: Day = None) -> list[Summary]:
        """The cell and the forecasts of each of `symbols`, which are quicker to read than cards."""
        return self._of_each(lambda market: summarise(*market._noticed(as_of, True, 1, COLUMNS)))

    def bars(self) -> pd.DataFrame:
        from kohmap.data.store.bars import load_bars

        series = self.store.series(self.symbol or self.store.default_symbol())
        return load_bars(*replace(self, symbol=series.symbol)._state())

    def history(self, as_of: Day = None, as_published: bool = False) -> pd.DataFrame:
        """A row per snapshot. `as_published` gives the forecast that each day first got instead."""
        from kohmap.views.history import history_frame

        if not as_published:
            return history_frame(self.chain(as_of).days, with_runs=False)
        series, state = self._state()
        chain = state.chains[choose_chain(series.symbol, list(state.chains), self.config)]
        frame = history_frame(series.table(chain.published), with_runs=True)
        return frame if as_of is None else frame[frame.index <= str(parse_day(as_of))]

    def histories(
        self, as_of: Day = None, as_published: bool = False, out: Location | None = None
    ) -> pd.DataFrame:
        """The history of each of `symbols` as one long table, with what followed each day.

        With `out`, it is also written there, as CSV or Parquet.
        """
        import pandas as pd

        from kohmap.views.history import history_frame, with_outcomes

        day = parse_day(as_of)
        parts: list[pd.DataFrame] = []
        markets = [replace(self, symbol=symbol) for symbol in self.symbols()] or [self]
        for market in markets:
            chain = market.chain()
            begun = day is None or chain.days["date"][0].as_py() <= day
            if begun or (market is markets[-1] and not parts):  # then `as_of` says why not
                chain = chain.as_of(day)
                history = (
                    market.history(day, True) if as_published else history_frame(chain.days, False)
                )
                parts.append(with_outcomes(history, chain))
        table = pd.concat(parts, ignore_index=True)
        if out is not None:
            save_table(table, out)
        return table

    def snapshot(self, as_of: Day = None) -> Snapshot:
        return self.chain(as_of).snapshot()

    def prototypes(self, as_of: Day = None) -> pd.DataFrame:
        """By row and column, in raw units."""
        from kohmap.views.export import prototype_frame

        return prototype_frame(self._cells(as_of))

    def assignments(self, as_of: Day = None) -> pd.DataFrame:
        """The cell of each training day on one day's map."""
        from kohmap.views.export import assignment_frame

        return assignment_frame(self._cells(as_of))

    def export(self, folder: Location, as_of: Day = None) -> list[Path]:
        """Writes map.csv and assignments.csv."""
        from kohmap.views.export import assignment_frame, prototype_frame
        from kohmap.views.history import to_csv

        cells = self._cells(as_of)
        frames = {"map.csv": prototype_frame(cells), "assignments.csv": assignment_frame(cells)}
        return [save_file(Path(folder, name), to_csv(frame)) for name, frame in frames.items()]

    @_worded
    def cell(self, row: int, col: int, as_of: Day = None) -> Cell:
        """One cell's days, its profile, what followed and where the market went next."""
        return self._cells(as_of).describe(row, col)

    def cells(self, as_of: Day = None) -> pd.DataFrame:
        """The atlas, a row per cell: its days, what followed, the U-matrix and feature means."""
        from kohmap.views.export import atlas_frame

        return atlas_frame(self._cells(as_of))

    def zones(self, as_of: Day = None) -> Zones:
        """Each zone's share of days, usual stay, where the market went next and what followed."""
        from kohmap.views.zones import zone_statistics

        return zone_statistics(self._cells(as_of))

    @_worded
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

            save_file(page_path(out, pair.after.chain, is_latest=False), render_comparison(pair))
        return compare(pair)

    @_worded
    def comparison_figures(
        self, first: date | str, second: date | str, before: Market | None = None
    ) -> dict[str, Figure]:
        """The plotly figures of a comparison's page, by name."""
        from kohmap.views.report.comparison import illustrated_panels
        from kohmap.views.report.render import notebook_figures

        pair = self._pair(first, second, before)
        return notebook_figures(pair.later.chain, illustrated_panels(pair))

    @_worded
    def report(
        self,
        out: Location | None = None,
        as_of: Day = None,
        events: Location | pd.DataFrame | None = None,
        date_format: str | None = None,
    ) -> Path:
        """Writes the HTML report, and returns its path.

        Without `out`, the latest report is refreshed in the store, and any other (of a past day
        or run, or with events) is written to the current folder.
        """
        from kohmap.views.report.page import report_page

        chain, notices = self._noticed(as_of)
        is_latest = as_of is None and events is None and self.run is None
        if out is None and is_latest:
            out = chain.series.report_path(chain.name)
        elif out is None:
            parts = [chain.series.folder.name, file_name(chain.name), str(chain.day().date)]
            parts += [f"run{self.run}"] * (self.run is not None) + ["events"] * (events is not None)
            out = f"{'-'.join(parts)}.html"
        path = page_path(out, chain, is_latest)
        return save_file(
            path, report_page(chain, _events(events, date_format, chain, as_of), notices)
        )

    @_worded
    def note(self, out: Location | None = None, as_of: Day = None) -> Path:
        """Writes the morning note of `symbols`, and returns its path.

        Without `out`, the whole store's latest note is refreshed there, and any other (of a
        chosen symbol, a past day or a run) is written to the current folder.
        """
        from kohmap.views.note.page import make_note
        from kohmap.views.note.paths import choose_path

        is_whole = self.symbol is None and self.run is None
        all_series = (self._with_chain() or self.all_series()) if is_whole else [self._state()[0]]
        note = make_note(
            all_series, self.config, parse_day(as_of), self.run, self.settings_notices()
        )
        is_latest = is_whole and as_of is None
        return save_file(choose_path(self.store, note, out, self.run, is_latest), note.html)

    @_worded
    def figures(
        self,
        as_of: Day = None,
        events: Location | pd.DataFrame | None = None,
        date_format: str | None = None,
    ) -> dict[str, Figure]:
        """The report's plotly figures, by name."""
        from kohmap.views.report.page import report_panels
        from kohmap.views.report.render import notebook_figures

        chain = self.chain(as_of)
        panels = report_panels(chain, _events(events, date_format, chain, as_of))
        return notebook_figures(chain, panels)

    @_worded
    def evaluate(self, start: Day = None, end: Day = None) -> Scorecard:
        """The stored forecasts' record on matured days, beside the baselines'."""
        from kohmap.views.scorecard import score_chain

        series, state = self._state()
        chain = open_chain(series, state, self.config)
        names = [name for name in sorted(state.chains) if name.startswith(f"{chain.name}.")]
        variants = [open_chain(series, state, name) for name in names]
        return score_chain(chain, parse_day(start), parse_day(end), variants)

    def runs(self) -> list[Run]:
        """Of the chosen symbol, or of all."""
        from kohmap.views.runs import list_runs

        runs = [run for series in self.all_series() for run in list_runs(series)]
        return [
            run for run in runs if not self.config or run.chain in (None, chain_name(self.config))
        ]

    def chain(self, as_of: Day = None) -> ChainView:
        """The stored tables, as Arrow, with nothing that became known after `as_of`."""
        return open_chain(*self._state(), self.config).as_of(parse_day(as_of))

    @_worded
    def settings_notices(self) -> list[str]:
        """Warnings that the settings file is not the one that the chain was computed with."""
        name, notices = chain_name(self.config), []
        for symbol in self.symbols() if self.config else ():
            if chain := replace(self, symbol=symbol)._state()[1].chains.get(name):
                notices += settings_notices(self.config, name, chain)
        return list(dict.fromkeys(notices))

    def all_series(self) -> list[SeriesStore]:
        """The chosen symbol's part of the store, or all parts. Never none."""
        all_series = [self.store.series(self.symbol)] if self.symbol else self.store.all_series()
        if all_series and all_series[0].steps():
            return all_series
        if symbols := ", ".join(self.store.symbols()):
            raise InputError(
                f"The store {self.store.root} has no {all_series[0].symbol}. "
                f"Choose one with --symbol: {symbols}."
            )
        raise InputError(
            f"The store {self.store.root} is empty. Fill it with `kohmap run FILE`, or choose "
            "another with --store; `kohmap demo` shows what it would hold."
        )

    def _cells(self, as_of: Day) -> Cells:
        from kohmap.views.cell import Cells

        return Cells(self.chain(as_of))

    def _noticed(
        self,
        as_of: Day,
        stale: bool = False,
        snapshots: int | None = None,
        columns: tuple[list[str], list[str]] | None = None,
    ) -> tuple[ChainView, list[str]]:
        """The chain and its warnings. A page works out for itself whether it is `stale`."""
        series, state = self._state()
        chain, notices = noticed_chain(
            series, state, self.config, parse_day(as_of), stale, snapshots, columns
        )
        return chain, notices + settings_notices(self.config, chain.name, state.chains[chain.name])

    def _of_each(self, read: Callable[[Market], _S]) -> list[_S]:
        """A symbol that cannot be read is named in `left_out` of the first that can."""
        found, errors = [], {}
        for symbol in self.symbols():
            try:
                found.append(read(replace(self, symbol=symbol)))
            except InputError as error:
                errors[symbol] = error
        if not found:
            return [read(replace(self, symbol=next(iter(errors), self.symbol)))]
        left_out = tuple(
            _("{symbol} is left out: it has no snapshot by that day.", symbol=symbol)
            if isinstance(error, NoSnapshotError)
            else _("{symbol} is left out. {error}", symbol=symbol, error=str(error))
            for symbol, error in errors.items()
        )
        return [replace(found[0], left_out=left_out), *found[1:]]

    def _pair(self, first: date | str, second: date | str, before: Market | None) -> Pair:
        from kohmap.views.compare import Pair, setting_changes

        start, end = parse_day(first), parse_day(second)
        if start is None or end is None:
            raise InputError("A comparison needs two dates; they may be the same.")
        chain, before = self.chain(), before or self
        other = chain if before == self else before.chain()
        same = (other.series, other.name, before.run) == (chain.series, chain.name, self.run)
        if same:
            return Pair.of(chain, start, end, None)
        stored = before._state()[1].chains[other.name], self._state()[1].chains[chain.name]
        return replace(Pair.of(chain, start, end, other), settings=setting_changes(*stored))

    def _with_chain(self) -> list[SeriesStore]:
        return with_chain(self.all_series(), self.config)

    def _state(self) -> tuple[SeriesStore, State]:
        all_series = self.all_series()
        if len(all_series) > 1:
            # If no symbol has the chain, any one's error names the chains that it does have.
            symbols = [series.symbol for series in self._with_chain()] or self.store.symbols()[:1]
            symbol = symbols[0] if len(symbols) == 1 else DEFAULT_SYMBOL
            all_series = replace(self, symbol=symbol).all_series()
        state = all_series[0].state(self.run)
        if not state.bars:
            raise InputError(
                f"{all_series[0].symbol} was removed. Its earlier runs stay readable with --run "
                "until `kohmap prune`."
            )
        return all_series[0], state


def _events(
    events: Location | pd.DataFrame | None, date_format: str | None, chain: ChainView, as_of: Day
) -> list[Event] | None:
    from kohmap.views.report.events import read_events

    known_by = None if as_of is None else chain.day().date
    return None if events is None else read_events(events, date_format, known_by)
