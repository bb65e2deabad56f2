"""Which of a store's chains a view reads, and with what warnings."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import accumulate

from kohmap.data.store.chain import ChainView, chain_name, open_chain
from kohmap.data.store.layout import SIMULATED, SeriesStore
from kohmap.data.store.manifest import Chain, State
from kohmap.errors import StoreError

from .notices import last_stored_day, release_notices, stale_notices, unseen_notices


def with_chain(all_series: Sequence[SeriesStore], config: str | None) -> list[SeriesStore]:
    """Symbols with this chain. Mere second series are left out, and so is the demo's market
    once there are real ones."""
    name, found = chain_name(config), []
    for series in all_series:
        try:
            chains = series.state().chains
        except StoreError:  # reading it will say so, without hiding the other symbols
            found.append(series)
            continue
        if name in chains or (chains and config is None):
            found.append(series)
    return [series for series in found if series.symbol != SIMULATED] or found


def noticed_chain(
    series: SeriesStore,
    state: State,
    config: str | None,
    as_of: date | None,
    stale: bool = False,
    snapshots: int | None = None,
    columns: tuple[list[str], list[str]] | None = None,
) -> tuple[ChainView, list[str]]:
    """The chain and its warnings. The report works out for itself whether it is `stale`.

    A view that needs only the last `snapshots`, or some `columns`, is spared the rest.
    """
    read = state if as_of or snapshots is None else _latest(state, snapshots)
    chain = open_chain(series, read, config, columns)
    chain = chain.as_of(as_of) if as_of else chain
    last = last_stored_day(series, state)
    notices = unseen_notices(state, chain, last, as_of) + release_notices(state.chains[chain.name])
    if stale and as_of is None:
        notices += stale_notices(chain.symbol, last, chain.stale_after_days)
    return chain, notices


def _latest(state: State, snapshots: int) -> State:
    """Without the pieces of `days` that end before the last `snapshots`."""

    def shortened(chain: Chain) -> Chain:
        later = accumulate((piece.rows for piece in reversed(chain.days)), initial=0)
        return replace(chain, days=chain.days[-sum(rows < snapshots for rows in later) :])

    return replace(state, chains={name: shortened(one) for name, one in state.chains.items()})
