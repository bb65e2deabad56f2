"""What each run did."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from kohmap.data.store.layout import MANIFEST, SeriesStore, run_of


@dataclass(frozen=True)
class Run:
    symbol: str
    run: int
    created: str
    kind: str
    chain: str | None
    summary: str
    version: str
    bars_fingerprint: str
    prefect_run: str | None
    settings: dict[str, Any] | None


def list_runs(series: SeriesStore) -> Iterator[Run]:
    # A step without a manifest is one whose damaged manifest was pruned.
    recorded = (step for step in series.steps() if (series.runs / step / MANIFEST).exists())
    for run, steps in groupby(sorted(recorded, key=run_of), run_of):
        manifests = [series.manifest(step) for step in steps]
        action, state = manifests[-1].action, manifests[-1].state
        chain = (state.chains | state.unfinished).get(action.chain or "")
        summary = action.summary
        if spans := [manifest.action.span for manifest in manifests if manifest.action.span]:
            count, first, last = sum(span.days for span in spans), spans[0].first, spans[-1].last
            summary = (
                f"1 snapshot, {last}" if count == 1 else f"{count:,} snapshots, {first} to {last}"
            )
        yield Run(
            series.symbol,
            run,
            manifests[-1].created,
            action.kind,
            action.chain,
            summary,
            manifests[-1].version,
            (chain or state).bars_fingerprint,
            action.prefect_run,
            chain.settings if chain else None,
        )
