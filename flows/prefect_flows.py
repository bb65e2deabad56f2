"""The daily and the backfill flow. Their parameters are plain, and none holds a secret."""

import kohmap.flows.runtime.prefect_defaults  # noqa: F401

# isort: split

import hashlib
import io
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec

from prefect import Flow, get_client
from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogHandler
from prefect.runtime import deployment, flow_run, task_run
from pydantic import Field, WithJsonSchema

from kohmap.arguments import Day, local_path, parse_day
from kohmap.data.breaks.declared import parse_splits
from kohmap.data.instruments import Kind
from kohmap.data.merge import MergeMode
from kohmap.data.store.layout import chain_name
from kohmap.errors import InputError, KohmapError, explain
from kohmap.views.language import _, use_language
from kohmap.views.text.card import describe_card
from kohmap.views.text.markdown import to_markdown
from kohmap.views.text.symbols import describe_symbols

from .outcome import Outcome, PartialFailure
from .pipeline import execute
from .runtime.processes import SERVE_PID, exit_with
from .runtime.progress import log, show_log
from .runtime.tasks import PrefectWorkers
from .steps import Files, Request, locate_dividends

_P = ParamSpec("_P")
_MOST_CARDS = 10
"""More are shown as one table."""

# The UI's date picker silently drops a date that it cannot read, so the forms take text.
_Day = Annotated[Day, WithJsonSchema({"type": ["string", "null"]})]
_Days = Sequence[Annotated[Day, WithJsonSchema({"type": "string"})]] | None
_Splits = Annotated[
    str | Mapping[Any, float | str] | None, WithJsonSchema({"type": ["string", "object", "null"]})
]
# The dates lead their forms. Prefect takes a position only from a default.
_FIRST, _SECOND = (Field("", json_schema_extra={"position": place}) for place in (-2, -1))

_DAY_FORMATS = "Write 2008-10-24 or 24.10.2008."
_HELP = {
    "as_of": f"Stop at this day, and show its card. By default, the last. {_DAY_FORMATS}",
    "start": f"The first day to fill. By default, the earliest possible. {_DAY_FORMATS}",
    "end": f"The last day to fill. By default, the last bar's. {_DAY_FORMATS}",
    "store": "The store's folder, as an absolute path.",
    "config": "A settings file's absolute path, or a preset: default, short, textbook.",
    "symbol": "One symbol, such as IMOEX. By default, all in the settings.",
    "members": "With an index as the symbol, take its members too.",
    "report": "Refresh the reports and the note.",
    "rebuild": "Compute these days again, even those that are up to date.",
    "lang": "Of cards and messages: en or ru.",
    "files": "Files or folders of bars, by absolute path, in place of the source.",
    "date_format": "For ambiguous dates in files, such as DD/MM/YYYY.",
    "columns": "For unrecognised columns in files, such as date=Day,close=Px.",
    "mode": "merge adds new days and revises a few stored ones; append only adds; replace revises "
    "any number.",
    "splits": "New shares to old, by their first day, such as 2024-04-08=100, 15.07.2024=1:5000. "
    "A ratio of 1 says that a jump was no split.",
    "unfinished": f"Days whose bars in the files were not over yet. {_DAY_FORMATS}",
    "dividends": "A list of dividends, by absolute path. The word none drops the stored one.",
    "kind": "What the symbol is, if its name misleads. The store remembers.",
}
"""By the field of a form."""
_FIELDS = {f"--{name.replace('_', '-')}": f"`{name}`" for name in _HELP} | {
    "--from": "`start`",
    "--to": "`end`",
    "--append": "`mode` append",
    "--replace": "`mode` replace",
    "--split": "`splits`",
    "--no-split": "a ratio of 1 in `splits` for",
}
"""What a form has in place of each of the command's options."""


def _form(function: Callable[_P, Outcome]) -> Flow[_P, Outcome]:
    """Makes it a flow. Prefect takes the help of a form's fields from the docstring."""
    description, fields = function.__doc__, (f"    {name}: {text}" for name, text in _HELP.items())
    function.__doc__ = "\n".join([f"{description}\n\nArgs:", *fields])
    name = f"kohmap-{function.__name__}"
    return Flow(function, name=name, description=description, persist_result=False)


@_form
def daily(
    store: str,
    config: str | None = None,
    symbol: str | None = None,
    files: list[str] | None = None,
    as_of: _Day = _SECOND,
    report: bool = True,
    date_format: str | None = None,
    columns: str | None = None,
    mode: MergeMode = "merge",
    splits: _Splits = "",
    unfinished: _Days = None,
    lang: str | None = None,
    dividends: str | None = None,
    kind: Kind | None = None,
    members: bool | None = None,
) -> Outcome:
    """Ingests the files or the source, stores every missing snapshot, and shows today's card."""
    return _run("daily", locals())


@_form
def backfill(
    store: str,
    config: str | None = None,
    symbol: str | None = None,
    files: list[str] | None = None,
    start: _Day = _FIRST,
    end: _Day = _SECOND,
    rebuild: bool = False,
    date_format: str | None = None,
    columns: str | None = None,
    mode: MergeMode = "merge",
    splits: _Splits = "",
    unfinished: _Days = None,
    dividends: str | None = None,
    kind: Kind | None = None,
    members: bool | None = None,
) -> Outcome:
    """Stores the missing or outdated snapshots from `start` to `end`."""
    return _run("backfill", locals())


def call_flow(request: Request) -> Outcome:
    """A flow's parameters are named after the fields of a request and of its `Files`."""
    run: Flow[..., Outcome] = daily if request.kind == "daily" else backfill
    paths = {"store": str(request.store), "files": [*map(str, request.files.paths)]}
    given = vars(request) | vars(request.files) | paths | {"as_of": request.end}
    return run(**{name: given[name] for name in run.parameters.properties})


def _run(kind: Literal["daily", "backfill"], parameters: dict[str, Any]) -> Outcome:
    with _reporting():
        # A schedule that is saved in the UI overrides its deployment's parameters with blanks.
        given = _drop_blanks(_deployment_parameters()) | _drop_blanks(parameters)
        files = Files(
            paths=tuple(local_path(path, "A file of bars") for path in given.get("files", ())),
            date_format=given.get("date_format"),
            columns=given.get("columns"),
            mode=given["mode"],
            splits=_parse_splits(given.get("splits", {})),
            unfinished=tuple(filter(None, map(parse_day, given.get("unfinished", ())))),
            dividends=locate_dividends(given.get("dividends")),
            kind=given.get("kind"),
        )
        request = Request(
            kind,
            store=_store_folder(given.get("store", "")),
            config=given.get("config"),
            symbol=given.get("symbol"),
            files=files,
            start=parse_day(given.get("start")),
            end=parse_day(given.get("as_of", given.get("end"))),
            report=given.get("report", False),
            rebuild=given.get("rebuild", False),
            prefect_run=flow_run.id,
            lang=given.get("lang"),
            members=given.get("members", False),
        )
        return _execute(request)


def _deployment_parameters() -> dict[str, Any]:
    """Of this run's own deployment: `prefect.runtime` would also give that of a calling flow."""
    context = FlowRunContext.get()
    if not (context and context.flow_run and context.flow_run.deployment_id):
        return {}
    with get_client(sync_client=True) as client:
        return client.read_deployment(context.flow_run.deployment_id).parameters


def _drop_blanks(parameters: dict[str, Any]) -> dict[str, Any]:
    def tidy(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(filter(None, map(tidy, value))) or None
        return (value.strip() or None) if isinstance(value, str) else value

    tidied = {name: tidy(value) for name, value in parameters.items()}
    return {name: value for name, value in tidied.items() if value is not None}


def _parse_splits(splits: str | Mapping[Any, float | str]) -> dict[date, float]:
    if isinstance(splits, str):
        entries = filter(None, map(str.strip, re.split("[,;\n]", splits)))
        splits = dict(entry.partition("=")[::2] for entry in entries)
    return parse_splits(splits)


def _store_folder(store: str) -> Path:
    folder = local_path(store, "The store")
    if deployment.id and not Path(store).is_absolute():
        raise InputError(
            f"A deployment's store must be an absolute path, not '{store}': a worker "
            "runs in a temporary folder, where it would be lost."
        )
    return folder


def _execute(request: Request) -> Outcome:
    try:
        outcome = execute(request, PrefectWorkers)
    except PartialFailure as failure:
        _show_cards(request, failure.outcome)
        raise
    _show_cards(request, outcome)
    return outcome


@contextmanager
def _reporting() -> Iterator[None]:
    """Sends kohmap's log to the flow run. A deployment has no command to explain its errors."""
    handler, run = APILogHandler(), flow_run.id

    def address(record: logging.LogRecord) -> bool:
        # A thread that a step started, such as the one that compiles, knows of no flow run.
        vars(record).update(flow_run_id=run, task_run_id=task_run.id)
        return True

    handler.addFilter(address)
    log.addHandler(handler)
    if deployment.id:
        show_log()
        if serve := os.environ.pop(SERVE_PID, None):
            exit_with(int(serve))
            sys.excepthook = lambda *error: None  # the run's page has the traceback
            if isinstance(sys.stderr, io.TextIOWrapper):
                sys.stderr.reconfigure(newline="\n")  # `serve` adds Windows' own line end
    try:
        yield
    except Exception as error:
        if deployment.id:
            message = _name_fields(explain(error))
            log.error("Error: %s", message)
            if isinstance(error, KohmapError):
                error.args = (message,)
        raise
    finally:
        log.removeHandler(handler)


def _name_fields(message: str) -> str:
    """Options become the form's fields, except in a command that is quoted whole."""
    return re.sub(
        r"`[^`]*`|(?<!\w)--[a-z-]+", lambda found: _FIELDS.get(found[0], found[0]), message
    )


def _show_cards(request: Request, outcome: Outcome) -> None:
    """Prefect shows a key's newest artifact as the current one, so a past day's has no key."""
    days, past = outcome.summaries, request.end
    with use_language(outcome.lang):
        if len(days) > _MOST_CARDS:
            pages = {_artifact_key("cards", chain_name(request.config)): describe_symbols(days)}
        else:
            cards = outcome.cards
            pages = {_artifact_key("card", c.symbol, c.chain): describe_card(c) for c in cards}
        title = _("The card as of {day}", day=past) if past else _("Today's card")
        for key, page in pages.items():
            create_markdown_artifact(to_markdown(page), None if past else key, title)


def _artifact_key(*names: str) -> str:
    """Keys take only Latin letters, digits and dashes. A hash stands for whatever else is lost."""
    words = re.findall(r"[a-z0-9]+", " ".join(names).lower())
    if words != [name.lower() for name in names]:
        words.append(hashlib.sha256(repr(names).encode()).hexdigest()[:6])
    return "-".join(words)
