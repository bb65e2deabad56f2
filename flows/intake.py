"""A run's first stage: stores the new bars of its symbols, and builds its baskets from them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from kohmap.data.instruments import is_simulated
from kohmap.data.reader.paths import list_files
from kohmap.data.reader.reading import list_some
from kohmap.data.reader.tickers import title_name
from kohmap.data.source import SourceSettings
from kohmap.data.store.groups import Group
from kohmap.data.store.layout import SeriesStore
from kohmap.errors import InputError, NotInSourceError

from .outcome import Failed, attempt, only
from .run_log import logging_results
from .runtime.progress import log
from .runtime.stages import as_one_task
from .runtime.workers import Stage, Workers
from .scope import Scope
from .steps import Files
from .steps.baskets import BasketPlan
from .steps.declare import Declarations, Declared
from .steps.fetch import plan_paths
from .steps.groups import download_group, load_groups, store_group
from .steps.ingest import (
    Ingested,
    Plan,
    Stored,
    make_jobs,
    plan_declared,
    plan_files,
    prepare_jobs,
    store_bars,
)
from .steps.plan import find_unfilled

Results = list[Stored | Failed]
_FEW_NAMES = 10
"""Files with more names than this are of many symbols, and are worth opening in the workers."""


@dataclass(frozen=True)
class Intake(Scope):
    workers: Workers

    def take(self) -> Results:
        store, given = self.store, self.settings.baskets
        baskets = [
            attempt(name, partial(BasketPlan.read, store.series(name), given.get(name)))
            for name in self.baskets
        ]
        plans, groups = only(BasketPlan, baskets), self._store_groups()
        held = [*dict.fromkeys(symbol for plan in plans for symbol in plan.basket.amounts)]
        members = [symbol for group in only(Group, groups) for symbol in group.symbols]
        members += [symbol for symbol in held if not is_simulated(symbol)]  # which has no source
        members = [symbol for symbol in dict.fromkeys(members) if not self.is_basket(symbol)]

        taken = self._from_files(self.files, members) if self.files else self._from_sources(members)
        failed = only(Failed, [*baskets, *groups])
        if not (taken or failed or baskets):
            raise InputError(
                f"There are no bars of {list_some(members)}. Give their files, or name a source "
                "that has them."
            )
        seen = {one.symbol if isinstance(one, Stored) else one.subject for one in taken}
        if lacking := [s for s in members if s not in seen and not store.series(s).has_bars()]:
            log.warning("No bars were found of %s. The others go on.", ", ".join(lacking))
        rest = (store.series(symbol) for symbol in held if symbol not in seen)
        taken += [Stored(s.symbol, None, []) for s in rest if s.has_bars() and not s.is_basket()]
        results = [*failed, *self._build_baskets(plans, held, only(Failed, taken)), *taken]
        return self._add_jobs(results, members)

    def check_files(self) -> None:
        """Raises what would end the whole run, and writes nothing."""
        request = self.request
        load_groups(self.groups)
        if not request.files.paths or request.members:
            Declarations.read(request.files, self.settings)
            return
        first, *others = plan_files(
            self.store, request.files, request.symbol, self.settings
        ).values()
        if not others:
            prepare_jobs(request, self.settings, first())

    def _store_groups(self) -> list[Group | Failed]:
        """They are stored first, so that a download that is cut off can go on without the list."""
        groups: list[Group | Failed] = [*load_groups(self.groups)]
        parts = {
            f"the group {name}": partial(
                download_group, self.store, name, one.index, self.settings.source_of(one.index)
            )
            for name, one in self.groups.items()
            if one.index and one.is_downloaded
        }
        groups += as_one_task(self.workers, Stage("members", ", ".join(parts), {}), parts, parts)
        for group in only(Group, groups):
            store_group(self.store, group)
        return groups

    def _from_files(self, files: Files, members: Sequence[str]) -> Results:
        request, settings, workers = self.request, self.settings, self.workers

        def plan(symbol: str | None) -> dict[str, Plan]:
            names = {title_name(file.stem) for path in files.paths for file in list_files(path)}
            if not symbol and len(names) > _FEW_NAMES:
                workers.expect(len(names) * len(settings.models))
            return plan_files(self.store, files, symbol, settings, workers.start)

        wanted = {*members}
        plans = {s: one for s, one in plan(None).items() if s in wanted} if request.members else {}
        plans = plans or plan(request.symbol)
        if not (alone := len(plans) == 1):
            workers.expect(len(plans) * len(settings.models))
        parts = {name: partial(self._storing(alone), one) for name, one in plans.items()}
        subject = request.symbol or list_some([path.name for path in files.paths], 3)
        inputs = vars(files) | {"paths": ", ".join(map(str, files.paths))}
        with logging_results("Bars", len(parts)) as on_result:
            return as_one_task(workers, Stage("ingest", subject, inputs), parts, (), on_result)

    def _from_sources(self, members: Sequence[str]) -> Results:
        """Second series come first, since features need them. A mere member may have no bars."""
        files, settings, second = self.request.files, self.settings, self.settings.other_symbols
        named = [*dict.fromkeys([*self.symbols, *members])]
        everyone, optional = {*second, *named}, {*members} - {*self.symbols, *second}
        has_files = files.dividends or any(settings.source_of(s).path for s in everyone)
        if (files.date_format or files.columns) and not has_files:
            raise InputError(
                "--date-format and --columns say how to read a file, and there is none to read. "
                "Give a file, or leave them out."
            )
        own = Declarations.read(files, settings).among(len(everyone if files.splits else named))
        declarations = dict.fromkeys(second, own.for_second_series()) | dict.fromkeys(named, own)
        served = everyone if optional else {*settings.symbols, *second}
        self.workers.expect(len(named) * len(settings.models))
        results: Results = []
        for symbols in (second, [symbol for symbol in named if symbol not in second]):
            declared = {
                symbol: declarations[symbol].of(self.store.series(symbol))
                for symbol in symbols
                if not self.is_basket(symbol)
            }
            alone = len(named) == 1 and symbols != second
            fetched = [one for one in declared.values() if self._reads_source(one.series)]
            found = self._fetch(fetched, served, optional, alone)
            rest = [one for symbol, one in declared.items() if symbol not in found]
            rest = [d for d in rest if d.series.symbol not in optional or d.series.has_bars()]
            results += [*found.values(), *self._replay(rest)]
        return results

    def _reads_source(self, series: SeriesStore) -> bool:
        """A backfill spares the source only a closed range that is simply to be replayed."""
        request, files = self.request, self.request.files
        if request.kind == "daily":
            return True
        # The exchange is a source by default only where a schedule or a group downloads from it.
        has_source = self.settings.source_of(series.symbol) != SourceSettings() or any(
            group.is_downloaded for group in self.groups.values()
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
        wanted: Sequence[Declared],
        served: Collection[str],
        optional: Collection[str],
        alone: bool,
    ) -> Mapping[str, Stored | Failed]:
        """By symbol, without the optional ones that the source lacks."""
        settings, store = self.settings, self._storing(alone)
        paths = {one.series.symbol: settings.source_of(one.series.symbol).path for one in wanted}
        downloads = {one.series.symbol: one for one in wanted if not paths[one.series.symbol]}
        plans = plan_paths([one for one in wanted if paths[one.series.symbol]], served, settings)
        work = {symbol: partial(store, plan) for symbol, plan in plans.items()}
        if downloads:
            from .steps.download import Downloader, store_download  # which imports httpx

            exchange = Downloader(self.request, settings, [d.series for d in downloads.values()])

            def download(one: Declared) -> Stored:
                found = exchange.download(one.series)
                return self.workers.start(partial(store_download, one, found, store))()

            work |= {symbol: partial(download, one) for symbol, one in downloads.items()}
        parts = {s: partial(_if_present, work[s]) if s in optional else work[s] for s in paths}
        inputs = {symbol: path or "the exchange" for symbol, path in paths.items()}
        stage = Stage("ingest", list_some(list(parts), 3), inputs)
        with logging_results("Downloads" if downloads else "Bars", len(parts)) as on_result:
            results = as_one_task(self.workers, stage, parts, downloads, on_result)
        found = {symbol: result for symbol, result in zip(parts, results, strict=True) if result}
        if absent := [s for s in parts if s not in found and self.store.series(s).has_bars()]:
            log.warning("The source lacks %s. The stored bars serve.", ", ".join(absent))
        return found

    def _storing(self, alone: bool) -> Callable[[Plan], Stored]:
        """A run's only symbol is stored only if a model can use it. Among others, it can wait."""
        prepare = partial(prepare_jobs, self.request, self.settings) if alone else None
        return partial(store_bars, prefect_run=self.request.prefect_run, prepare=prepare)

    def _replay(self, wanted: Sequence[Declared]) -> Results:
        """The bars as they are stored, with whatever is declared now."""
        run, results = self.request.prefect_run, Results()
        waits = [self.workers.start(partial(_store_declared, one, run)) for one in wanted]
        with logging_results("Stored bars", len(wanted)) as on_result:
            for one, wait in zip(wanted, waits, strict=True):
                results.append(attempt(one.series.symbol, wait))
                on_result(results[-1])
        return results

    def _build_baskets(
        self, plans: Sequence[BasketPlan], held: list[str], failed: Sequence[Failed]
    ) -> Results:
        run, unread = self.request.prefect_run, {one.subject for one in failed}
        parts = {one.series.symbol: partial(one.build, run, unread) for one in plans}
        stage = Stage("baskets", list_some(list(parts), 3), {"members": list_some(held)})
        built = as_one_task(self.workers, stage, parts)
        for ingested in only(Ingested, built):
            log.info("%s", ingested)
        return [one if isinstance(one, Failed) else Stored(one.symbol, one, []) for one in built]

    def _add_jobs(self, results: Results, members: Sequence[str]) -> Results:
        """A second series is mapped only if it is named too, and so are the members of a basket
        that is the run's symbol."""
        request, settings = self.request, self.settings
        unmapped = set() if self.files else {*settings.other_symbols} - {*self.symbols, *members}
        if request.symbol and self.baskets and not request.members:
            unmapped = {one.symbol for one in only(Stored, results)} - {*self.baskets}
        return [
            replace(one, jobs=make_jobs(request, settings, self.store.series(one.symbol)))
            if isinstance(one, Stored) and not (one.jobs or one.symbol in unmapped)
            else one
            for one in results
        ]


def _store_declared(declared: Declared, prefect_run: str | None) -> Stored:
    if declared.is_empty or not declared.series.has_bars():
        return Stored(declared.series.symbol, None, [])
    saved = plan_declared(declared).save(prefect_run)
    return Stored(saved.symbol, saved if saved.remarks else None, [])


def _if_present(fetch: Callable[[], Stored]) -> Stored | None:
    try:
        return fetch()
    except NotInSourceError:
        return None
