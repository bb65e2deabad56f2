"""A run's first stage: finds which symbols are meant, and stores their new bars."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from kohmap.data.instruments import DEFAULT_SYMBOL, SIMULATED, foremost
from kohmap.data.reader.reading import list_some
from kohmap.data.source import SourceSettings
from kohmap.data.store.groups import Group
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.errors import InputError, NotInSourceError

from .outcome import Failed, attempt, only
from .run_log import logging_results
from .runtime.progress import log
from .runtime.stages import as_one_task
from .runtime.workers import Stage, Workers
from .settings import Settings
from .steps import Files, Request
from .steps.declare import Declarations
from .steps.fetch import fetch_bars, with_formats
from .steps.groups import choose_groups, download_group, load_groups, store_group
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
    held: Sequence[str] | None = None
    """The members of the run's baskets, if it has any. They come in as a group's do."""

    def take(self) -> list[Stored | Failed]:
        files = self.request.files if self.request.files.paths else self._source_as_files()
        groups, failed = only(Group, self._groups), only(Failed, self._groups)
        members = [symbol for group in groups for symbol in group.symbols] + [*(self.held or ())]
        members = [symbol for symbol in dict.fromkeys(members) if not self._is_basket(symbol)]
        results = self._from_files(files, members) if files else self._from_sources(members)
        if not (results or failed) and self.held is None:
            raise InputError(
                f"There are no bars of {list_some(members)}. Give their files, or name a source "
                "that has them."
            )
        tried = {one.subject for one in only(Failed, results)}
        if lacking := [s for s in members if s not in tried and not self._has_bars(s)]:
            log.warning("No bars were found of %s. The others go on.", ", ".join(lacking))
        return [*failed, *results]

    def check_files(self) -> None:
        """Raises what would end the whole run, and writes nothing."""
        load_groups(choose_groups(self.request, self.settings))
        if not self.request.files.paths or self.request.members:
            Declarations.read(self.request.files, self.settings)
            return
        (first, *others) = self._plan(self.request.files, []).values()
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

    @cached_property
    def _groups(self) -> list[Group | Failed]:
        """They are stored first, so that a download that is cut off can go on without the list."""
        chosen = choose_groups(self.request, self.settings)
        groups: list[Group | Failed] = [*load_groups(chosen)]
        parts = {
            f"the group {name}": partial(
                download_group, self._store, name, one.index, self.settings.source_of(one.index)
            )
            for name, one in chosen.items()
            if one.index and one.is_downloaded
        }
        groups += as_one_task(self.workers, Stage("members", ", ".join(parts), {}), parts, parts)
        for group in only(Group, groups):
            store_group(self._store, group)
        return groups

    def _has_bars(self, symbol: str) -> bool:
        return self._store.series(symbol).has_bars()

    def _plan(self, files: Files, members: list[str]) -> dict[str, Callable[[], PendingBars]]:
        if self.request.members:
            plans = plan_files(self._store, self._stored_symbols, files, None, self.settings)
            if wanted := {name: plan for name, plan in plans.items() if name in members}:
                return wanted
        stored = [] if self.request.symbol else self._stored_symbols
        return plan_files(self._store, stored, files, self.request.symbol, self.settings)

    def _source_as_files(self) -> Files | None:
        """If neither the request, the settings nor the store names a symbol, the files do."""
        request, settings = self.request, self.settings
        source = with_formats(settings.source, request.files)
        if not source.path or request.symbol or settings.symbols or settings.other_symbols:
            return None
        if settings.groups or settings.baskets or len({*self._stored_symbols} - {SIMULATED}) == 1:
            return None
        files = replace(request.files, date_format=source.date_format, columns=source.columns)
        return replace(files, paths=(Path(source.path),))

    def _from_files(self, files: Files, members: list[str]) -> list[Stored | Failed]:
        def store(make_plan: Callable[[], PendingBars], alone: bool) -> Stored:
            return store_bars(self.request, self.settings, make_plan(), alone)

        def ingest() -> list[Stored | Failed]:
            plans, results = self._plan(files, members), list[Stored | Failed]()
            if not (alone := len(plans) == 1):
                self.workers.expect(len(plans) * len(self.settings.models))
            with logging_results("Bars", len(plans)) as on_result:
                for name, plan in plans.items():
                    work = partial(store, plan, alone)
                    # The only symbol's failure is the task's, which Prefect may try again.
                    results.append(work() if alone else attempt(name, work))
                    on_result(results[-1])
            return results

        subject = self.request.symbol or list_some([path.name for path in files.paths], 3)
        inputs = vars(files) | {"paths": ", ".join(map(str, files.paths))}
        return self.workers.run(Stage("ingest", subject, inputs), ingest)

    def _from_sources(self, members: list[str]) -> list[Stored | Failed]:
        """Second series come first, since features need them. A mere member may have no bars."""
        required, others = self._named_symbols(), self.settings.other_symbols
        named = [*dict.fromkeys([*required, *members])]
        optional = {*members} - {*required, *others}
        self._check_file_options({*others, *named})
        own = Declarations.read(self.request.files, self.settings).among(len(named))
        declared = dict.fromkeys(others, own.for_second_series()) | dict.fromkeys(named, own)
        self.workers.expect(len(named) * len(self.settings.models))
        results: list[Stored | Failed] = []
        for symbols in (others, [symbol for symbol in named if symbol not in others]):
            all_series = [self._store.series(s) for s in symbols if not self._is_basket(s)]
            fetched = [series for series in all_series if self._reads_source(series)]
            alone = len(named) == 1 and symbols != others
            found = self._fetch(fetched, declared, optional, alone)
            absent = [one.symbol for one in fetched if one.symbol not in found and one.has_bars()]
            if absent:
                log.warning("The source lacks %s. The stored bars serve.", ", ".join(absent))
            results += found.values()
            replayed = [one for one in all_series if one.symbol not in found]
            replayed = [one for one in replayed if one.symbol not in optional or one.has_bars()]
            with logging_results("Stored bars", len(replayed)) as on_result:
                for one in replayed:
                    replay = partial(self._replay, one, declared[one.symbol])
                    results.append(attempt(one.symbol, replay))
                    on_result(results[-1])
        # A second series gets chains of its own only if it is named too.
        return [
            replace(one, jobs=[]) if isinstance(one, Stored) and one.symbol not in named else one
            for one in results
        ]

    def _named_symbols(self) -> list[str]:
        request, others = self.request, self.settings.other_symbols
        if request.symbol:
            return [self._store.series(request.symbol).symbol]
        if self.settings.symbols or self.settings.groups or self.settings.baskets:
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
        # The exchange is a source by default only where a schedule or a group downloads from it.
        has_source = self.settings.source_of(series.symbol) != SourceSettings() or any(
            group.is_downloaded for group in choose_groups(request, self.settings).values()
        )
        declared = Files(splits=files.splits, dividends=files.dividends, kind=files.kind)
        is_replay = request.end and not request.rebuild and files == declared
        return (has_source or self.workers.scheduled) and not (
            is_replay
            and series.has_bars()
            and not find_unfilled(series, request.start, request.end)
        )

    def _fetch(
        self,
        all_series: list[SeriesStore],
        declared: Mapping[str, Declarations],
        optional: Collection[str],
        alone: bool,
    ) -> dict[str, Stored | Failed]:
        """By symbol, without the optional ones that the source lacks."""
        request, settings = self.request, self.settings
        if optional:  # members, which then share the source
            settings = replace(settings, symbols=tuple(declared))
        paths = {one.symbol: settings.source_of(one.symbol).path for one in all_series}
        downloads = {one.symbol: one for one in all_series if not paths[one.symbol]}
        downloader = None
        if downloads:
            from .steps.download import Downloader  # which imports httpx

            downloader = Downloader(request, settings, [*downloads.values()])
        parts: dict[str, Callable[[], Stored | None]] = {}
        for one in all_series:
            own = downloader if one.symbol in downloads else None
            fetch = partial(fetch_bars, request, settings, declared[one.symbol], one, own, alone)
            parts[one.symbol] = partial(_if_present, fetch) if one.symbol in optional else fetch
        inputs = {symbol: path or "the exchange" for symbol, path in paths.items()}
        stage = Stage("ingest", list_some(list(parts), 3), inputs)
        with logging_results("Downloads" if downloads else "Bars", len(parts)) as on_result:
            results = as_one_task(self.workers, stage, parts, downloads, on_result)
        return {symbol: result for symbol, result in zip(parts, results, strict=True) if result}

    def _replay(self, series: SeriesStore, declarations: Declarations) -> Stored:
        """The bars as they are stored, with whatever is declared now."""
        request, settings, symbol = self.request, self.settings, series.symbol
        has_splits, ingested = request.files.splits or symbol in settings.splits, None
        if (has_splits or declarations.concern(symbol)) and series.has_bars():
            saved = plan_declared(series, declarations, settings).save(request.prefect_run)
            ingested = saved if saved.remarks else None
        return Stored(symbol, ingested, make_jobs(request, settings, series))


def _if_present(fetch: Callable[[], Stored]) -> Stored | None:
    try:
        return fetch()
    except NotInSourceError:
        return None
