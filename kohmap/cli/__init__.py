"""The `kohmap` command: thin over the Python API."""

import io
import os
import sys
from collections.abc import Iterator
from importlib import import_module

import click

from kohmap.flows.runtime.processes import quick_exit, set_up_process

from ..errors import KohmapError, explain
from ..version import VERSION

_MODULES = ("writing", "reading", "looking", "upkeep")


class _Commands(click.Group):
    """Imports the modules of commands in turn, only as far as the one that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for group in self._groups() for name in group.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return next((g.commands[cmd_name] for g in self._groups() if cmd_name in g.commands), None)

    def _groups(self) -> Iterator[click.Group]:
        for name in _MODULES:
            group = import_module(f"{__name__}.{name}").commands
            self.commands.update(group.commands)  # from which click suggests a mistyped one
            yield group


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, message="kohmap %(version)s")
def app() -> None:
    """Maps the state of the stock market and forecasts its risk, using nothing from the future.

    Start with `kohmap demo`, then `kohmap run FILE` on your own history.
    """


def main() -> None:
    """The command's own process."""
    set_up_process()
    # Looking for them would read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    with quick_exit():
        execute(sys.argv[1:])


def execute(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(arguments, prog_name="kohmap")
    except (KohmapError, OSError) as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
