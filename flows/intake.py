"""A run's first stage: finds which symbols are meant, and stores their new bars."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from kohmap.data.instruments import DEFAULT_SYMBOL, SIMULATED, foremost
from kohmap.data.reader.reading import list_some
from kohmap.data.source import SourceSettings
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.errors import InputError

from .outcome import Failed, attempt, only
from .runtime.progress import log
from .runtime.stages import as_one_task
from .runtime.workers import Stage, Workers
from .settings import Settings
from .steps import Files, Request
from .steps.declare import Declarations
from .steps.fetch import fetch_bars, with_formats
from .steps.ingest import (
    PendingBars,
    Stored,
    make_jobs,
    plan_declared,
    plan_files,
    prepare_jobs,
    store_bars,
)
from .steps.plan import find_unfilled


@dataclass(frozen=True)
class Intake:
    request: Request
    settings: Settings
    workers: Workers

    def take(self) -> list[Stored | Failed]:
        files = self.request.files if self.request.files.paths else self._source_as_files()
        return self._from_files(files) if files else self._from_sources()

    def check_files(self) -> None:
        """Raises what would end the whole run, and writes nothing."""
        if not self.request.files.paths:
            Declarations.read(self.request.files, self.settings)
            return
        (first, *others) = self._plan(self.request.files).values()
        if not others:
            prepare_jobs(self.request, self.settings, first())

    @cached_property
    def _store(self) -> Store:
        return Store.at(self.request.store)

    @cached_property
    def _stored_symbols(self) -> list[str]:
        """Without the baskets, which have no source, and the demo's market beside real ones."""
        return [s for s in foremost(self._store.symbols()) if not self._is_basket(s)]

    def _is_basket(self, symbol: str) -> bool:
        return symbol in self.settings.baskets or self._store.series(symbol).is_basket()

    def _plan(self, files: Files) -> dict[str, Callable[[], PendingBars]]:
        stored = [] if self.request.symbol else self._stored_symbols
        return plan_files(self._store, stored, files, self.request.symbol, self.settings)

    def _source_as_files(self) -> Files | None:
        """If neither the request, the settings nor the store names a symbol, the files do."""
        request, settings = self.request, self.settings
        source = with_formats(settings.source, request.files)
        if not source.path or request.symbol or settings.symbols or settings.other_symbols:
            return None
        if len(set(self._stored_symbols) - {SIMULATED}) == 1:
            return None
        files = replace(request.files, date_format=source.date_format, columns=source.columns)
        return replace(files, paths=(Path(source.path),))

    def _from_files(self, files: Files) -> list[Stored | Failed]:
        def store(make_plan: Callable[[], PendingBars], alone: bool) -> Stored:
            return _logged(store_bars(self.request, self.settings, make_plan(), alone))

        def ingest() -> list[Stored | Failed]:
            plans = self._plan(files)
            if len(plans) == 1:  # its failure is the task's, which Prefect may try again
                return [store(plan, True) for plan in plans.values()]
            self.workers.expect(len(plans) * len(self.settings.models))
            return [attempt(name, partial(store, plan, False)) for name, plan in plans.items()]

        subject = self.request.symbol or list_some([path.name for path in files.paths], 3)
        inputs = vars(files) | {"paths": ", ".join(map(str, files.paths))}
        return self.workers.run(Stage("ingest", subject, inputs), ingest)

    def _from_sources(self) -> list[Stored | Failed]:
        """Second series come first, since features need them."""
        named, others = self._named_symbols(), self.settings.other_symbols
        self._check_file_options({*others, *named})
        own = Declarations.read(self.request.files, self.settings).among(len(named))
        declared = dict.fromkeys(others, own.for_second_series()) | dict.fromkeys(named, own)
        self.workers.expect(len(named) * len(self.settings.models))
        results: list[Stored | Failed] = []
        for symbols in (others, [symbol for symbol in named if symbol not in others]):
            all_series = [self._store.series(s) for s in symbols if not self._is_basket(s)]
            fetched = [series for series in all_series if self._reads_source(series)]
            results += self._fetch(fetched, declared, alone=len(named) == 1 and symbols != others)
            replayed = (series for series in all_series if series not in fetched)
            results += [
                attempt(one.symbol, partial(self._replay, one, declared[one.symbol]))
                for one in replayed
            ]
        # A second series gets chains of its own only if it is named too.
        return [
            replace(one, jobs=[]) if isinstance(one, Stored) and one.symbol not in named else one
            for one in results
        ]

    def _named_symbols(self) -> list[str]:
        request, others = self.request, self.settings.other_symbols
        if request.symbol:
            return [self._store.series(request.symbol).symbol]
        if self.settings.symbols:
            return list(self.settings.symbols)
        real = [symbol for symbol in self._stored_symbols if symbol != SIMULATED]
        if request.kind == "backfill":
            return [s for s in real if s not in others] or self._stored_symbols or [DEFAULT_SYMBOL]
        return real if len(real) == 1 else [DEFAULT_SYMBOL]

    def _check_file_options(self, symbols: set[str]) -> None:
        files, paths = self.request.files, [self.settings.source_of(s).path for s in symbols]
        if (files.date_format or files.columns) and not (any(paths) or files.dividends):
            raise InputError(
                "--date-format and --columns say how to read a file, and there is none to read. "
                "Give a file, or leave them out."
            )
        if files.splits and len(symbols) > 1:
            raise InputError(
                "A split is one instrument's, and this run reads several. Add --symbol, or "
                "declare it under [splits.NAME] in the settings."
            )

    def _reads_source(self, series: SeriesStore) -> bool:
        """A backfill spares the source only a closed range that is simply to be replayed."""
        request, files = self.request, self.request.files
        if request.kind == "daily":
            return True
        # The exchange is a source by default only where a schedule already downloads from it.
        has_source = self.settings.source_of(series.symbol) != SourceSettings()
        declared = Files(splits=files.splits, dividends=files.dividends, kind=files.kind)
        is_replay = request.end and not request.rebuild and files == declared
        return (has_source or self.workers.scheduled) and not (
            is_replay
            and series.has_bars()
            and not find_unfilled(series, request.start, request.end)
        )

    def _fetch(
        self, all_series: list[SeriesStore], declared: Mapping[str, Declarations], alone: bool
    ) -> list[Stored | Failed]:
        paths = {one.symbol: self.settings.source_of(one.symbol).path for one in all_series}
        downloads, lists = {symbol for symbol, path in paths.items() if not path}, None
        if downloads:
            from kohmap.data.exchange_lists import ExchangeLists  # which imports httpx

            lists = ExchangeLists()
        fetch = partial(fetch_bars, self.request, self.settings, alone=alone)
        parts = {
            one.symbol: partial(
                fetch, declared[one.symbol], one, lists if one.symbol in downloads else None
            )
            for one in all_series
        }
        inputs = {symbol: path or "the exchange" for symbol, path in paths.items()}
        stage = Stage("ingest", list_some(list(parts), 3), inputs)
        results = as_one_task(self.workers, stage, parts, downloads)
        for stored in only(Stored, results):
            _logged(stored)
        return results

    def _replay(self, series: SeriesStore, declarations: Declarations) -> Stored:
        """The bars as they are stored, with whatever is declared now."""
        request, settings, symbol = self.request, self.settings, series.symbol
        has_splits, ingested = request.files.splits or symbol in settings.splits, None
        if (has_splits or declarations.concern(symbol)) and series.has_bars():
            saved = plan_declared(series, declarations, settings).save(request.prefect_run)
            ingested = saved if saved.remarks else None
        return _logged(Stored(symbol, ingested, make_jobs(request, settings, series)))


def _logged(stored: Stored) -> Stored:
    """Rows that were dropped may be the very ones that were wanted, so they are a warning."""
    if ingested := stored.ingested:
        (log.warning if ingested.dropped else log.info)("%s", ingested)
    return stored
