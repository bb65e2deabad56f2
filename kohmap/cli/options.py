"""Options that several commands share. Their names are those of the Python API's parameters."""

from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import Any, get_args

import click
from click import option

import kohmap
from kohmap.data.instruments import Kind
from kohmap.views.language import use_language

from ..arguments import parse_day
from ..errors import InputError

Command = Callable[..., None]


def _only_symbol(context: click.Context, _parameter: object, names: tuple[str, ...]) -> str | None:
    """Click alone would drop all but the last."""
    if len(names) > 1:
        raise InputError(
            f"`kohmap {context.info_name}` takes one --symbol, not {', '.join(names)}. "
            "Run it for each."
        )
    return names[0] if names else None


store = option(
    "--store", metavar="DIR", help="The store. [default: $KOHMAP_STORE, else ./kohmap-store]"
)
symbol = option(
    "--symbol",
    metavar="NAME",
    multiple=True,
    callback=_only_symbol,
    help="The series. [default: a file's ticker or name; else the store's only symbol, or IMOEX]",
)
symbols = option(
    "--symbol",
    metavar="NAME",
    multiple=True,
    callback=lambda _context, _parameter, names: names or None,
    help="The series; may be repeated. [default: all in the store]",
)
group = option("--group", metavar="NAME", help="A group's symbols, in place of --symbol.")
members = option(
    "--members", is_flag=True, help="With an index as --symbol, its members too, as a group."
)
config = option(
    "--config",
    metavar="FILE|PRESET",
    help="A TOML settings file, or a preset: default, short, textbook. It names the chain.",
)
as_of = option("--as-of", metavar="DATE", help="The latest day on or before this YYYY-MM-DD.")
start = option("--from", "start", metavar="DATE", help="The first day, YYYY-MM-DD.")
end = option("--to", "end", metavar="DATE", help="The last day, YYYY-MM-DD.")
as_json = option("--json", "as_json", is_flag=True, help="Print JSON.")
table_out = option(
    "--out", metavar="FILE", help="Write a .csv, .parquet or .xlsx file, and print its path."
)
direct = option("--direct", is_flag=True, help="Do the same without Prefect, and start sooner.")
report = option("--report/--no-report", default=True, help="Whether to refresh the HTML report.")
lang = option(
    "--lang", metavar="CODE", help="The language: en, ru. [default: $KOHMAP_LANG, else en]"
)
date_format = option(
    "--date-format", metavar="FORMAT", help="For dates that are ambiguous, such as %d/%m/%y."
)


def place(command: Command) -> Command:
    """Adds the options that every command takes."""
    return store(symbol(config(command)))


def market(command: Command, symbol: Callable[[Command], Command] = symbol) -> Command:
    """Gives the command, as its first argument, the `Market` that its options choose."""

    @store
    @symbol
    @config
    @option("--run", type=int, metavar="ID", help="Read the store as it stood after this run.")
    @lang
    @wraps(command)
    def opened(**options: Any) -> None:
        choice = {name: options.pop(name) for name in ("store", "symbol", "config", "run", "lang")}
        market = kohmap.open(**choice, group=options.pop("group", None))
        with use_language(market.lang):
            command(market, **options)

    return opened


def markets(command: Command) -> Command:
    """Likewise, for a command that takes several symbols."""
    return group(market(command, symbols))


def files(command: Command) -> Command:
    """Adds files of bars, as `data`, and the options for reading and merging them."""

    @click.argument("data", nargs=-1, metavar="[FILE]...")
    @date_format
    @option("--columns", metavar="LIST", help="By name or position from 1: date=Day,close=5.")
    @option("--replace", is_flag=True, help="Take bars that differ much from the stored ones.")
    @option("--append", is_flag=True, help="Take only the dates that the store lacks.")
    @option(
        "--split",
        multiple=True,
        metavar="DATE=RATIO",
        help="Declare a split: the first day of the new shares, and new to old (10:1, 1:5000).",
    )
    @option("--no-split", multiple=True, metavar="DATE", help="That day's jump is a real move.")
    @option(
        "--dividends",
        metavar="FILE",
        help="A list of record dates and amounts, which the store remembers; `none` drops it.",
    )
    @option(
        "--kind",
        type=click.Choice(get_args(Kind), case_sensitive=False),
        help="What the symbol is; the store remembers. [default: by its name]",
    )
    @wraps(command)
    def merging(
        replace: bool, append: bool, split: list[str], no_split: list[str], **options: Any
    ) -> None:
        if replace and append:
            raise InputError("--replace and --append exclude each other. Choose one.")
        declared = [text.partition("=")[::2] for text in split] + [(day, "1") for day in no_split]
        splits: dict[date | None, str] = {}
        for day, ratio in declared:
            if splits.setdefault(parse_day(day), ratio) != ratio:
                raise InputError(f"--split or --no-split names {day} twice. Choose one.")
        mode = "replace" if replace else "append" if append else "merge"
        command(mode=mode, splits=splits, **options)

    return merging
