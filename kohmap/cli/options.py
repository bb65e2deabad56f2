"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Store = Annotated[
    Path | None,
    Option(metavar="DIR", help="The store. [default: $KOHMAP_STORE, else ./kohmap-store]"),
]
Symbol = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The series. [default: the file's ticker, else the store's only symbol, else IMOEX]",
    ),
]
Config = Annotated[
    str | None,
    Option(
        metavar="FILE|PRESET",
        help="A TOML settings file, or a preset: default, short, textbook. It names the chain.",
    ),
]
AsOf = Annotated[
    str | None, Option(metavar="DATE", help="Stop at the latest day on or before this YYYY-MM-DD.")
]
Start = Annotated[str | None, Option("--from", metavar="DATE", help="The first day, YYYY-MM-DD.")]
End = Annotated[str | None, Option("--to", metavar="DATE", help="The last day, YYYY-MM-DD.")]
Run = Annotated[
    int | None, Option(metavar="ID", help="Read the store as it stood after this run; see `runs`.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Direct = Annotated[
    bool, Option("--direct", help="Do the same work without Prefect, which starts much sooner.")
]
NoReport = Annotated[bool, Option("--no-report", help="Do not refresh the HTML report.")]

Files = Annotated[
    list[Path] | None,
    Argument(
        metavar="[FILE...]", help="Files or folders of bars: CSV, Parquet, JSON or workbooks."
    ),
]
DateFormat = Annotated[
    str | None, Option(metavar="FORMAT", help="For dates that are ambiguous, such as %d/%m/%y.")
]
Columns = Annotated[
    str | None,
    Option(metavar="LIST", help="For columns that are not recognised, such as date=Day,close=Px."),
]
Replace = Annotated[
    bool,
    Option("--replace", help="Take these bars even if they differ much from the stored ones."),
]
Append = Annotated[bool, Option("--append", help="Take only the dates that the store lacks.")]
