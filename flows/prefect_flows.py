"""The daily and the backfill flow. Their parameters are plain, and none holds a secret."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from prefect import flow, get_client
from prefect.artifacts import create_markdown_artifact
from prefect.logging.handlers import APILogHandler
from prefect.runtime import deployment, flow_run
from prefect.settings import get_current_settings

from kohmap.data.merge import MergeMode
from kohmap.errors import InputError, KohmapError, explain
from kohmap.views.card import Card
from kohmap.views.text.card import card_markdown, lines_markdown

from .pipeline import Outcome, PartialFailure, execute
from .runtime.progress import log, show_log
from .runtime.tasks import PrefectWorkers
from .steps import Files, Request

_MOST_CARDS = 10
"""More are shown as one table."""


@flow(name="kohmap-daily", persist_result=False)
def daily(
    store: str,
    config: str | None = None,
    symbol: str | None = None,
    files: list[str] | None = None,
    as_of: date | None = None,
    report: bool = True,
    date_format: str | None = None,
    columns: str | None = None,
    mode: MergeMode = "merge",
) -> Outcome:
    """Ingests the files or the source, stores every missing snapshot, and shows today's card."""
    bars = Files(tuple(map(Path, files or ())), date_format, columns, mode)
    return _execute(Request("daily", Path(store), config, symbol, bars, None, as_of, report))


@flow(name="kohmap-backfill", persist_result=False)
def backfill(
    store: str,
    config: str | None = None,
    symbol: str | None = None,
    files: list[str] | None = None,
    start: date | None = None,
    end: date | None = None,
    rebuild: bool = False,
    date_format: str | None = None,
    columns: str | None = None,
    mode: MergeMode = "merge",
) -> Outcome:
    """Stores the missing or outdated snapshots from `start` to `end`."""
    bars = Files(tuple(map(Path, files or ())), date_format, columns, mode)
    request = Request("backfill", Path(store), config, symbol, bars, start, end, rebuild=rebuild)
    return _execute(request)


def run_as_flow(request: Request) -> Outcome:
    check_server()
    files = request.files
    where = (str(request.store), request.config, request.symbol, list(map(str, files.paths)))
    reading = (files.date_format, files.columns, files.mode)
    if request.kind == "daily":
        return daily(*where, request.end, request.report, *reading)
    return backfill(*where, request.start, request.end, request.rebuild, *reading)


def check_server() -> None:
    if not get_current_settings().api.url:
        log.info("Starting a temporary Prefect server. --direct does the same work without one.")
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            address = client.api_url.copy_with(userinfo=b"")
            raise KohmapError(
                f"The Prefect server at {address} does not answer. Start it, or unset "
                "PREFECT_API_URL; `run` and `backfill` also work without one, with --direct."
            ) from error


def _execute(request: Request) -> Outcome:
    if deployment.id:
        show_log()
        request = replace(request, config=request.config or None)  # a blank in Prefect's form
        if not request.store.is_absolute():
            raise InputError(
                f"A deployment's store must be an absolute path, not '{request.store}': a worker "
                "runs in a temporary folder, where it would be lost."
            )
    handler = APILogHandler()
    log.addHandler(handler)
    try:
        outcome = execute(replace(request, prefect_run=flow_run.id), PrefectWorkers)
    except Exception as error:
        if deployment.id:  # a command shows its error itself
            log.error("Error: %s", explain(error))
        if isinstance(error, PartialFailure):
            _show_cards(error.outcome.cards)
        raise
    finally:
        log.removeHandler(handler)
    _show_cards(outcome.cards)
    return outcome


def _show_cards(cards: Sequence[Card]) -> None:
    if len(cards) > _MOST_CARDS:
        create_markdown_artifact(lines_markdown(cards), "cards", "Today's calls")
        return
    for card in cards:
        words = "".join(
            c if c.isascii() and c.isalnum() else " " for c in f"{card.symbol} {card.chain}"
        )
        key = "-".join(["card", *words.lower().split()])
        create_markdown_artifact(card_markdown(card), key, "Today's card")
