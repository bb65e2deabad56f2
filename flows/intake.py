"""A run's first stage: finds which symbols are meant, and stores their new bars."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from kohmap.data.reader.reading import list_some
from kohmap.data.source import SourceSettings
from kohmap.data.store.archive import SIMULATED, Archive, Store
from kohmap.errors import InputError

from .runtime.progress import log
from .runtime.stages import Stages
from .runtime.workers import Stage
from .settings import Settings
from .steps import Files, Request
from .steps.fetch import (
    ListedSplits,
    check_bars,
    fetch_bars,
    find_unfilled,
    make_jobs,
    with_formats,
)
from .steps.ingest import Ingested, PendingBars, plan_merges, read_files, read_nothing
from .steps.inputs import Inputs


@dataclass(frozen=True)
class Intake:
    request: Request
    settings: Settings
    stages: Stages
    ingested: list[Ingested] = field(default_factory=list)
    prepared: dict[str, Inputs] = field(default_factory=dict)
    """By job: what was computed to check the bars, and need not be computed again."""
    listed: ListedSplits = field(default_factory=ListedSplits)

    @cached_property
    def store(self) -> Store:
        return Store.at(self.request.store)

    def take(self) -> list[Archive]:
        """Returns the symbols whose bars are ready."""
        files = self.request.files if self.request.files.paths else self._source_as_files()
        symbols = self._ingest_files(files) if files else self._ingest_sources()
        return [self.store.archive(symbol) for symbol in symbols]

    def plan_files(self, files: Files) -> list[PendingBars]:
        readings = read_files(self.store, files, self.request.symbol, self.settings.symbols)
        plans = plan_merges(self.store, readings, files, self.settings.splits)
        # Among several symbols, one whose history is too short fails alone, in its own job.
        if len(plans) == 1:
            jobs = make_jobs(self.request, self.settings, plans[0].archive)
            self.prepared.update(check_bars(jobs, plans[0].merge))
        return plans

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
            return [self._record(plan.save(request.prefect_run)) for plan in self.plan_files(files)]

        subject = request.symbol or list_some([path.name for path in files.paths], 3)
        inputs = vars(files) | {"paths": ", ".join(map(str, files.paths))}
        return self.stages.workers.run(Stage("ingest", subject, inputs), ingest)

    def _ingest_sources(self) -> list[str]:
        """Second series come first, since features need them."""
        request, settings, others = self.request, self.settings, self.settings.other_symbols
        named = [request.symbol] if request.symbol else list(settings.symbols)
        named = named or [self.store.default_symbol(for_new_bars=request.kind == "daily")]
        self._check_file_options({*others, *named})
        self.stages.workers.expect(len(named) * len(settings.models))
        for symbols in (others, [symbol for symbol in named if symbol not in others]):
            archives = [self.store.archive(symbol) for symbol in symbols]
            fetched = [archive for archive in archives if self._reads_source(archive)]
            self._fetch(fetched)
            for archive in archives:
                if archive not in fetched:
                    self._declare_splits(archive)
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

    def _reads_source(self, archive: Archive) -> bool:
        """A backfill replays the stored bars, and turns to a source only for what they lack."""
        request, files = self.request, self.request.files
        if request.kind == "daily":
            return True
        # The exchange is a source by default only where a schedule already downloads from it.
        has_source = self.settings.source_of(archive.symbol) != SourceSettings()
        return (has_source or self.stages.workers.scheduled) and bool(
            not archive.has_bars()
            or files.date_format
            or files.columns
            or find_unfilled(archive, request.start, request.end)
        )

    def _fetch(self, archives: list[Archive]) -> None:
        fetch = partial(fetch_bars, self.request, self.settings, self.listed)
        parts = {archive.symbol: partial(fetch, archive) for archive in archives}
        paths = {symbol: self.settings.source_of(symbol).path for symbol in parts}
        inputs = {symbol: path or "the exchange" for symbol, path in paths.items()}
        stage = Stage("ingest", list_some(list(parts), 3), inputs)
        downloads = {symbol for symbol, path in paths.items() if not path}
        for fetched in self.stages.as_one_task(stage, parts, downloads):
            self._record(fetched.ingested)
            self.prepared.update(fetched.prepared)

    def _declare_splits(self, archive: Archive) -> None:
        """Of bars that are replayed as they are stored."""
        files, declared = self.request.files, self.settings.splits
        if (files.splits or archive.symbol in declared) and archive.has_bars():
            with self.stages.guard(archive.symbol):
                (plan,) = plan_merges(self.store, [read_nothing(archive)], files, declared)
                plan.save(self.request.prefect_run)

    def _record(self, ingested: Ingested) -> str:
        log.info("%s", ingested)
        self.ingested.append(ingested)
        return ingested.symbol
