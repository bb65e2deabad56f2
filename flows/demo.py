"""Stores and maps the simulated market around the demo's index."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from kohmap.data.instruments import SIMULATED, SIMULATED_PREFIX, Basket
from kohmap.data.reader import Reading, SymbolDividends
from kohmap.data.reader.reading import Remarks
from kohmap.data.simulated import SimulatedAsset, SimulatedMarket, simulate_assets
from kohmap.data.store.groups import Group, write_group
from kohmap.data.store.layout import Store

from .runtime.progress import log
from .runtime.workers import Workers
from .settings import Settings, load_settings
from .steps import Files, Request
from .steps.baskets import BasketPlan
from .steps.declare import Declarations
from .steps.ingest import make_jobs, plan_merge
from .steps.train import update_chain

ASSETS, FUND = f"{SIMULATED_PREFIX}ASSETS", f"{SIMULATED_PREFIX}FUND"
_DAYS = 520
"""Far fewer than the index has, so that the demo stays quick."""
_HOLDINGS = {"BANK": 30_000, "BONDS": 20_000, "GOLD": 10_000, "OIL": 25_000, "TECH": 15_000}


@contextmanager
def mapping_market(request: Request, index: SimulatedMarket, seed: int) -> Iterator[None]:
    """Maps the other symbols on a second core, while the block runs the index's daily job."""
    store, given = Store.at(request.store), load_settings(request.config)
    assets = simulate_assets(index, _DAYS, seed)
    with Workers(given.run) as workers:
        workers.expect(2)
        wait = workers.start(partial(_map_assets, request, Settings(models=given.models), assets))
        yield
        wait()
    weights = {one.symbol: one.weight for one in assets if one.weight}
    others = [one.symbol for one in assets if not one.weight]
    write_group(store, Group(SIMULATED, (*weights,), (*weights.values(),), whole=SIMULATED))
    write_group(store, Group(ASSETS, (SIMULATED, *others)))
    log.info(
        "Also simulated: the index's %s shares (--group %s), bonds and a currency (--group %s), "
        "and a basket (--symbol %s).",
        *(len(weights), SIMULATED, ASSETS, FUND),
    )


def _map_assets(request: Request, settings: Settings, assets: list[SimulatedAsset]) -> None:
    store = Store.at(request.store)
    for one in assets:
        listed = {one.symbol: SymbolDividends([*one.dividends])} if one.dividends else {}
        declared = Declarations(Files(mode="replace", kind=one.kind), listed)
        plan_merge(
            store.series(one.symbol), Reading(one.symbol, one.bars), declared, settings
        ).save()
    held = {SIMULATED_PREFIX + name: float(quantity) for name, quantity in _HOLDINGS.items()}
    BasketPlan(store.series(FUND), Basket(held, is_held=True), {}, Remarks()).build()
    for symbol in (*(one.symbol for one in assets), FUND):
        for job in make_jobs(request, settings, store.series(symbol)):
            update_chain(replace(job, alone=False))
