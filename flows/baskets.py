"""A run's intake with its baskets: their members come in like other symbols, and then they do."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from kohmap.data.instruments import foremost, is_simulated
from kohmap.data.reader.reading import list_some
from kohmap.data.store.layout import Store

from .intake import Intake
from .outcome import Failed, attempt, only
from .runtime.progress import log
from .runtime.stages import as_one_task
from .runtime.workers import Stage, Workers
from .settings import Settings
from .steps import Request
from .steps.baskets import BasketPlan
from .steps.ingest import Stored, make_jobs


def take_with_baskets(
    request: Request, settings: Settings, workers: Workers
) -> list[Stored | Failed]:
    store = Store.at(request.store)
    read = [
        attempt(name, partial(BasketPlan.read, store.series(name), settings.baskets.get(name)))
        for name in _baskets_meant(store, request, settings)
    ]
    if not read:
        return Intake(request, settings, workers).take()
    plans = only(BasketPlan, read)
    members = _unique(symbol for plan in plans for symbol in plan.basket.amounts)
    # The demo's symbols have no source.
    held = [symbol for symbol in members if not is_simulated(symbol)]
    own = replace(request, members=False)  # a basket's are no index's, to be downloaded
    taken = Intake(own, settings, workers, held).take()

    if request.symbol and not request.members:  # then only the basket is mapped
        taken = [replace(one, jobs=[]) if isinstance(one, Stored) else one for one in taken]
    else:
        seen = {one.symbol if isinstance(one, Stored) else one.subject for one in taken}
        rest = (store.series(symbol) for symbol in members if symbol not in seen)
        taken += [
            Stored(one.symbol, None, make_jobs(request, settings, one))
            for one in rest
            if one.has_bars() and not one.is_basket()
        ]
    parts = {plan.series.symbol: partial(_build, request, settings, plan) for plan in plans}
    stage = Stage("baskets", list_some(list(parts), 3), {"members": list_some(list(members))})
    built = as_one_task(workers, stage, parts)
    for one in only(Stored, built):
        log.info("%s", one.ingested)
    return [*only(Failed, read), *built, *taken]


def _baskets_meant(store: Store, request: Request, settings: Settings) -> tuple[str, ...]:
    """Those of the settings, and the stored ones among the symbols that the run is of."""
    if request.symbol:
        series = store.series(request.symbol)
        is_basket = series.symbol in settings.baskets or series.is_basket()
        # A file under a basket's name is refused where bars are merged.
        return (series.symbol,) if is_basket and not request.files.paths else ()
    named = settings.symbols
    if request.kind == "backfill" and not (named or settings.baskets or request.files.paths):
        named = tuple(foremost(store.symbols()))
    return _unique([*settings.baskets, *(one for one in named if store.series(one).is_basket())])


def _build(request: Request, settings: Settings, plan: BasketPlan) -> Stored:
    ingested = plan.build(request.prefect_run)
    return Stored(plan.series.symbol, ingested, make_jobs(request, settings, plan.series))


def _unique(symbols: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(symbols))
