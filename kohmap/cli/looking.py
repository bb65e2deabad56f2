"""The commands that look into the map."""

import typer

commands = typer.Typer()
