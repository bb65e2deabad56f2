"""What the commands do, as functions. What is slow to import is imported on demand."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, get_args

from kohmap.data.instruments import SIMULATED, SIMULATED_PREFIX, Kind
from kohmap.data.store.groups import GroupRemoval, find_damaged_groups
from kohmap.data.store.layout import SeriesStore, Store, chain_name, file_name
from kohmap.flows.outcome import Outcome
from kohmap.flows.runtime.progress import log
from kohmap.flows.steps import NO_DIVIDENDS, Files, Request, locate_dividends

from .arguments import Day, Location, local_path, parse_day
from .errors import InputError, KohmapError
from .settings_check import settings_language

if TYPE_CHECKING:
    import pandas as pd

    from kohmap.data.merge import MergeMode
    from kohmap.data.store.removal import Removal
    from kohmap.data.store.upkeep import Pruning
    from kohmap.flows.settings import Settings
    from kohmap.flows.steps.ingest import Ingested, PendingBars
    from kohmap.flows.verify import Verified

    from .market import Market

    Data = pd.DataFrame | Location | Sequence[Location] | None


class FileOptions(TypedDict, total=False):
    """How to read and merge `data`, for the functions that take it."""

    date_format: str | None
    columns: str | None
    mode: MergeMode
    splits: Mapping[Any, float | str] | None
    dividends: Location | None
    kind: Kind | None


def open(
    store: Location | None = None,
    *,
    symbol: str | Sequence[str] | None = None,
    group: str | None = None,
    config: Location | None = None,
    run: int | None = None,
    lang: str | None = None,
) -> Market:
    """A store, for reading: as it is, or as it stood after `run`."""
    from .market import Market

    settings = None if config is None else os.fspath(config)
    target = Store.at(store)
    market = Market(target, None, settings, run, lang or settings_language(settings))
    if group is None:
        return market if symbol is None else market.choose(symbol)
    if symbol is not None:
        raise InputError("--group and --symbol exclude each other. Choose one.")
    return market.choose_group(group)


def ingest(
    data: Data = None,
    *,
    store: Location | None = None,
    symbol: str | None = None,
    config: Location | None = None,
    **options: Unpack[FileOptions],
) -> list[Ingested]:
    """Stores the bars of files, folders or a DataFrame; with none, only what is declared."""
    from kohmap.flows.settings import load_settings
    from kohmap.flows.steps.ingest import plan_files

    target, settings, outcome = Store.at(store), load_settings(config), Outcome()
    with _files(data, _symbol(target, symbol), options) as (files, symbol):
        if files.paths:
            plans = plan_files(target, files, symbol, settings)
        else:
            plans = _plan_stored(target, symbol, files, settings)
        for name, make_plan in plans.items():
            try:
                outcome.ingested.append(make_plan().save())
            except (KohmapError, OSError) as error:
                outcome.failures[name] = error
    outcome.raise_failures()
    return outcome.ingested


def run(
    data: Data = None,
    *,
    store: Location | None = None,
    symbol: str | None = None,
    config: Location | None = None,
    members: bool = False,
    as_of: Day = None,
    report: bool = True,
    direct: bool = True,
    lang: str | None = None,
    **options: Unpack[FileOptions],
) -> Outcome:
    """The daily job. With no data, bars come from the settings' source, by default the exchange."""
    with _files(data, symbol, options) as (files, symbol):
        request = _request(store, symbol, config, lang, members)
        return _execute(replace(request, files=files, end=parse_day(as_of), report=report), direct)


def backfill(
    data: Data = None,
    *,
    store: Location | None = None,
    symbol: str | None = None,
    config: Location | None = None,
    members: bool = False,
    start: Day = None,
    end: Day = None,
    rebuild: bool = False,
    direct: bool = True,
    lang: str | None = None,
    **options: Unpack[FileOptions],
) -> Outcome:
    """Stores the missing or outdated snapshots from `start` to `end`; with `rebuild`, all anew."""
    with _files(data, symbol, options) as (files, symbol):
        request = _request(store, symbol, config, lang, members)
        request = replace(request, kind="backfill", files=files)
        first, last = parse_day(start), parse_day(end)
        return _execute(replace(request, start=first, end=last, rebuild=rebuild), direct)


def demo(
    *,
    store: Location | None = None,
    config: Location | None = None,
    direct: bool = True,
    lang: str | None = None,
) -> Outcome:
    """The daily job on a seeded simulated market. The outcome is that of its index."""
    from kohmap.flows.demo import mapping_market

    with mapping_market(_request(store, None, config, lang)) as bars:
        return run(bars, store=store, symbol=SIMULATED, config=config, direct=direct, lang=lang)


def serve(
    *,
    store: Location | None = None,
    symbol: str | None = None,
    config: Location | None = None,
    members: bool = False,
    cron: Sequence[str] = (),
    port: int | None = None,
    report: bool = True,
    lang: str | None = None,
) -> None:
    """Runs the daily schedule until it is stopped."""
    from kohmap.flows import serve

    serve.serve(replace(_request(store, symbol, config, lang, members), report=report), cron, port)


def verify(
    *,
    store: Location | None = None,
    symbol: str | None = None,
    config: Location | None = None,
    sample: int = 0,
) -> list[Verified]:
    """Checks every file's checksum, and recomputes `sample` random snapshots of each chain."""
    from kohmap.flows.verify import Verified, verify_each

    market = open(store, symbol=symbol, config=config)
    results = verify_each(market.all_series(), sample, market.config)
    damaged = {} if symbol else find_damaged_groups(market.store)
    return results + [Verified(f"The group {name}", 1, 0, (why,)) for name, why in damaged.items()]


def plan_pruning(
    *, store: Location | None = None, symbol: str | None = None, config: Location | None = None
) -> list[Pruning]:
    """What is superseded, for each symbol that has any. A plan's `carry_out` deletes it."""
    from kohmap.data.store.upkeep import Pruning

    chain = None if config is None else chain_name(config)
    plans = (Pruning.plan(series, chain) for series in open(store, symbol=symbol).all_series())
    return [plan for plan in plans if plan.files]


def plan_removal(
    *,
    store: Location | None = None,
    symbol: str | None = None,
    config: Location | None = None,
    start: Day = None,
    end: Day = None,
    group: str | None = None,
) -> Removal | GroupRemoval:
    """The bars from `start` to `end`; with `config`, a chain; with neither, the symbol.

    With `group`, only that group is meant. The plan's `carry_out` withdraws them.
    """
    from kohmap.flows.removal import GroupRemovalWithPages, RemovalWithPages

    if group is not None:
        if any(option is not None for option in (symbol, config, start, end)):
            raise InputError("--group deletes only the group. Leave out the other options.")
        return GroupRemovalWithPages.plan(Store.at(store), group)
    series = _one_series(Store.at(store), symbol)
    chain = None if config is None else chain_name(config)
    return RemovalWithPages.plan(series, parse_day(start), parse_day(end), chain)


def remove(
    *,
    store: Location | None = None,
    symbol: str | None = None,
    config: Location | None = None,
    start: Day = None,
    end: Day = None,
    group: str | None = None,
) -> Removal | GroupRemoval:
    """Withdraws what `plan_removal` finds. Earlier runs stay readable until they are pruned."""
    plan = plan_removal(
        store=store, symbol=symbol, config=config, start=start, end=end, group=group
    )
    plan.carry_out()
    return plan


def _plan_stored(
    store: Store, symbol: str | None, files: Files, settings: Settings
) -> dict[str, Callable[[], PendingBars]]:
    """A list with tickers is for each stored symbol that it names, and all else for one."""
    from kohmap.flows.steps.declare import Declarations
    from kohmap.flows.steps.ingest import plan_declared

    declared = Declarations.read(files, settings)
    if files.splits or files.kind or files.dividends == NO_DIVIDENDS or "" in declared.listed:
        meant = [_one_series(store, symbol)]
    elif not declared.listed:
        raise InputError("There is nothing to ingest. Give a file, a folder or a DataFrame.")
    else:
        stored = [one for one in open(store.root, symbol=symbol).all_series() if one.has_bars()]
        if not (meant := [one for one in stored if declared.listed_for(one.symbol)]):
            raise InputError(
                f"The list has dividends of {declared.tickers}, but none of "
                f"{symbol or 'a stored symbol'}. Check its tickers, or give the prices too."
            )
    return {one.symbol: partial(plan_declared, declared.of(one)) for one in meant}


def _one_series(store: Store, symbol: str | None) -> SeriesStore:
    """What is changed is never a guess among several."""
    symbols = store.symbols() if symbol is None else [symbol]
    symbols = [one for one in symbols if not one.startswith(SIMULATED_PREFIX)] or symbols
    if len(symbols) > 1:
        raise InputError(f"Say which series with --symbol: {', '.join(symbols)}.")
    return open(store.root, symbol=next(iter(symbols), None)).all_series()[0]


def _symbol(store: Store, symbol: str | None) -> str | None:
    """As the store spells it. A blank one, as from an unset variable, is refused."""
    return symbol if symbol is None else store.series(symbol).symbol


def _request(
    store: Location | None,
    symbol: str | None,
    config: Location | None,
    lang: str | None,
    members: bool = False,
) -> Request:
    from kohmap.flows.settings import locate_settings

    target, settings = Store.at(store), locate_settings(config)
    symbol = _symbol(target, symbol)
    return Request("daily", target.root, settings, symbol, lang=lang, members=members)


def _execute(request: Request, direct: bool) -> Outcome:
    if direct:
        from kohmap.flows.pipeline import execute

        return execute(request)
    from kohmap.flows.launch import run_as_flow

    return run_as_flow(request)


@contextmanager
def _files(
    data: Data, symbol: str | None, options: FileOptions
) -> Iterator[tuple[Files, str | None]]:
    """Flows take paths, not frames, so a DataFrame's bars pass through a temporary file."""
    import pandas as pd

    from kohmap.data.breaks.declared import parse_splits
    from kohmap.data.merge import MergeMode
    from kohmap.data.reader import ReadOptions, read_frame

    for name in options.keys() - FileOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    parsed: dict[str, Any] = {
        **options,
        "splits": parse_splits(options.get("splits") or {}),
        "dividends": locate_dividends(options.get("dividends")),
    }
    files = Files(**parsed)
    if files.mode not in get_args(MergeMode):
        raise InputError(f"`mode` is one of {', '.join(get_args(MergeMode))}, not {files.mode!r}.")
    if not isinstance(data, pd.DataFrame):
        given = [data] if isinstance(data, str | os.PathLike) else data or ()
        paths = tuple(local_path(path, "A file of bars") for path in given)
        yield replace(files, paths=paths), symbol
        return
    if symbol is not None:
        file_name(symbol)
    reading = read_frame(data, ReadOptions(symbol, files.date_format, files.columns))
    for dropped in reading.dropped:
        log.warning("Dropped %s row(s): %s (%s)", dropped.rows, dropped.reason, dropped.where)
    with TemporaryDirectory() as folder:
        path = Path(folder, "bars.parquet")
        reading.bars.to_parquet(path)
        files = replace(files, paths=(path,), date_format=None, columns=None)
        yield replace(files, unfinished=reading.unfinished), reading.symbol
