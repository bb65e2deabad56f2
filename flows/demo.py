"""Stores and maps the simulated market around the demo's index."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module

import pandas as pd

from kohmap.data.bars import mark_bars
from kohmap.data.instruments import SIMULATED, SIMULATED_PREFIX, Basket, ReferenceData
from kohmap.data.reader.reading import Remarks
from kohmap.data.simulated import SimulatedAsset, simulate_assets, simulate_market
from kohmap.data.store.bars import add_bars, fingerprint_bars
from kohmap.data.store.draft import drafting
from kohmap.data.store.groups import Group, write_group
from kohmap.data.store.layout import SeriesStore, Store
from kohmap.data.store.manifest import Action
from kohmap.record import ChainRecord, Selection
from kohmap.views.card import make_card
from kohmap.views.language import use_language

from .runtime.progress import log
from .runtime.workers import Workers
from .settings import Settings, load_settings
from .steps import Request
from .steps.baskets import BasketPlan
from .steps.ingest import make_jobs
from .steps.pages import write_note, write_symbol_note
from .steps.update import Updated, update_chain

ASSETS, FUND = f"{SIMULATED_PREFIX}ASSETS", f"{SIMULATED_PREFIX}FUND"
_SEED, _INDEX_DAYS = 7, 3000
_DAYS = 520
"""Far fewer than the index has, so that the demo stays quick."""
_HOLDINGS = {
    "SIM-OIL": 25e3,
    "SIM-BANK": 30e3,
    "SIM-TECH": 15e3,
    "SIM-GOLD": 10e3,
    "SIM-BONDS": 20e3,
}


@contextmanager
def mapping_market(request: Request) -> Iterator[pd.DataFrame]:
    """Yields the index's bars for its daily job, and maps the other symbols on a second core."""
    index = simulate_market(_INDEX_DAYS, _SEED)
    store, given = Store.at(request.store), load_settings(request.config)
    assets, settings = simulate_assets(index, _DAYS, _SEED), Settings(models=given.models)
    request = replace(request, lang=request.lang or given.lang)
    # The groups come first, so that the index's pages lead to them.
    weights = {one.symbol: one.weight for one in assets if one.weight}
    others = [one.symbol for one in assets if not one.weight]
    write_group(store, Group(SIMULATED, (*weights,), (*weights.values(),), whole=SIMULATED))
    write_group(store, Group(ASSETS, (SIMULATED, *others)))
    import_module("kohmap.model.chain")  # once, for both processes
    with Workers(given.run) as workers:
        workers.expect(2)
        wait = workers.start(partial(_map_assets, request, settings, assets))
        yield index.bars
        wait()
    held = {one.symbol: _HOLDINGS[one.symbol] for one in assets if one.symbol in _HOLDINGS}
    BasketPlan(store.series(FUND), Basket(held, is_held=True), {}, Remarks()).build()
    _map(request, settings, store.series(FUND))
    with use_language(request.lang):
        write_note(Selection(store, config=request.config))
    log.info(
        "Also simulated: the index's %s shares (--group %s), bonds and a currency (--group %s), "
        "and a basket (--symbol %s).",
        *(len(weights), SIMULATED, ASSETS, FUND),
    )


def _map_assets(request: Request, settings: Settings, assets: list[SimulatedAsset]) -> None:
    for one in assets:
        series = Store.at(request.store).series(one.symbol)
        _store_asset(series, one)
        _map(request, settings, series)


def _map(request: Request, settings: Settings, series: SeriesStore) -> None:
    for job in make_jobs(request, settings, series):
        if isinstance(update_chain(replace(job, alone=False)), Updated):
            chain = ChainRecord.open(series, series.state(), job.chain)
            with use_language(request.lang):
                write_symbol_note(series, chain, make_card(chain))


def _store_asset(series: SeriesStore, asset: SimulatedAsset) -> None:
    """In place of any that an earlier demo stored, which a merge would keep."""
    bars, reference = mark_bars(asset.bars), ReferenceData(asset.kind, asset.dividends)
    stored = series.state()
    if (stored.bars_fingerprint, stored.reference) != (fingerprint_bars(bars), reference):
        with drafting(series) as draft:
            state = replace(add_bars(draft, bars), reference=reference)
            draft.commit(Action("ingest", f"bars: {len(bars):,} simulated"), state)
