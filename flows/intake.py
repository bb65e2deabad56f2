"""A run's first stage: finds which symbols are meant, and stores their new bars."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from kohmap.data.reader.reading import list_some
from kohmap.data.source import SourceSettings
from kohmap.data.store.layout import SIMULATED, SeriesStore, Store
from kohmap.errors import InputError

from .runtime.progress import log
from .runtime.stages import Stages
from .runtime.workers import Stage
from .settings import Settings
from .steps import Files, Request
from .steps.fetch import check_bars, fetch_bars, find_unfilled, make_jobs, with_formats
from .steps.ingest import Ingested, PendingBars, plan_files, plan_splits
from .steps.inputs import Inputs


@dataclass(frozen=True)
class Intake:
    request: Request
    settings: Settings
    stages: Stages
    ingested: list[Ingested] = field(default_factory=list)
    prepared: dict[str, Inputs] = field(default_factory=dict)
    """By job: what was computed to check the bars, and need not be computed again."""

    @cached_property
    def store(self) -> Store:
        return Store.at(self.request.store)

    def take(self) -> list[SeriesStore]:
        """Returns the symbols whose bars are ready."""
        files = self.request.files if self.request.files.paths else self._source_as_files()
        symbols = self._ingest_files(files) if files else self._ingest_sources()
        return [self.store.series(symbol) for symbol in symbols]

    def check_files(self) -> None:
        """Raises what would end the whole run, and writes nothing."""
        plans = plan_files(self.store, self.request.files, self.request.symbol, self.settings)
        if len(plans) == 1:
            self._plan_alone(*plans.values())

    def _plan_alone(self, make_plan: Callable[[], PendingBars]) -> PendingBars:
        """A run's only symbol is stored only if a model can use it."""
        plan = make_plan()
        jobs = make_jobs(self.request, self.settings, plan.series)
        self.prepared.update(check_bars(jobs, plan))
        return plan

    def _source_as_files(self) -> Files | None:
        """If neither the request, the settings nor the store names a symbol, the files do."""
        request, settings = self.request, self.settings
        source = with_formats(settings.source, request.files)
        if not source.path or request.symbol or settings.symbols or settings.other_symbols:
            return None
        stored = set(self.store.symbols()) - {SIMULATED}
        if len(stored) == 1 or (stored and request.kind == "backfill"):
            return None
        files = replace(request.files, date_format=source.date_format, columns=source.columns)
        return replace(files, paths=(Path(source.path),))

    def _ingest_files(self, files: Files) -> list[str]:
        request = self.request

        def ingest() -> list[str]:
            plans, symbols = plan_files(self.store, files, request.symbol, self.settings), []
            if len(plans) == 1:
                return [self._record(self._plan_alone(*plans.values()).save(request.prefect_run))]
            self.stages.workers.expect(len(plans) * len(self.settings.models))
            for name, make_plan in plans.items():
                with self.stages.guard(name):
                    symbols.append(self._record(make_plan().save(request.prefect_run)))
            return symbols

        subject = request.symbol or list_some([path.name for path in files.paths], 3)
        inputs = vars(files) | {"paths": ", ".join(map(str, files.paths))}
        return self.stages.workers.run(Stage("ingest", subject, inputs), ingest)

    def _ingest_sources(self) -> list[str]:
        """Second series come first, since features need them."""
        request, settings, others = self.request, self.settings, self.settings.other_symbols
        named = [request.symbol] if request.symbol else list(settings.symbols)
        if not named and request.kind == "backfill":
            named = [s for s in self.store.symbols() if s not in (SIMULATED, *others)]
        named = named or [self.store.default_symbol(for_new_bars=request.kind == "daily")]
        self._check_file_options({*others, *named})
        self.stages.workers.expect(len(named) * len(settings.models))
        for symbols in (others, [symbol for symbol in named if symbol not in others]):
            all_series = [self.store.series(symbol) for symbol in symbols]
            fetched = [series for series in all_series if self._reads_source(series)]
            self._fetch(fetched, alone=len(named) == 1)
            for series in all_series:
                if series not in fetched:
                    self._declare_splits(series)
        return [symbol for symbol in named if symbol not in self.stages.failures]

    def _check_file_options(self, symbols: set[str]) -> None:
        files, paths = self.request.files, [self.settings.source_of(s).path for s in symbols]
        if (files.date_format or files.columns) and not any(paths):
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
        """A backfill replays the stored bars, and turns to a source only for what they lack."""
        request, files = self.request, self.request.files
        if request.kind == "daily":
            return True
        # The exchange is a source by default only where a schedule already downloads from it.
        has_source = self.settings.source_of(series.symbol) != SourceSettings()
        return (has_source or self.stages.workers.scheduled) and bool(
            not series.has_bars()
            or files.date_format
            or files.columns
            or find_unfilled(series, request.start, request.end)
        )

    def _fetch(self, all_series: list[SeriesStore], alone: bool) -> None:
        paths = {one.symbol: self.settings.source_of(one.symbol).path for one in all_series}
        lists = None
        if not all(paths.values()):
            from kohmap.data.exchange_lists import ExchangeLists  # which imports httpx

            lists = ExchangeLists()
        fetch = partial(fetch_bars, self.request, self.settings, alone=alone)
        parts = {
            one.symbol: partial(fetch, one, None if paths[one.symbol] else lists)
            for one in all_series
        }
        inputs = {symbol: path or "the exchange" for symbol, path in paths.items()}
        stage = Stage("ingest", list_some(list(parts), 3), inputs)
        downloads = {symbol for symbol, path in paths.items() if not path}
        for fetched in self.stages.as_one_task(stage, parts, downloads):
            self._record(fetched.ingested)
            self.prepared.update(fetched.prepared)

    def _declare_splits(self, series: SeriesStore) -> None:
        """Of bars that are replayed as they are stored."""
        files = self.request.files
        if (files.splits or series.symbol in self.settings.splits) and series.has_bars():
            with self.stages.guard(series.symbol):
                plan_splits(series, files, self.settings).save(self.request.prefect_run)

    def _record(self, ingested: Ingested) -> str:
        log.info("%s", ingested)
        self.ingested.append(ingested)
        return ingested.symbol
