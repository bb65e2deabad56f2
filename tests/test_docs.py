"""Runs the manual's examples. `.ci/run` runs the README's two set-up commands."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import kohmap
from kohmap.cli import app
from kohmap.data.simulated import simulate_market
from kohmap.flows.settings import load_settings

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    text = "".join(blocks(page, "sh"))
    lines = re.findall(r"^(?:\.venv/bin/)?kohmap (.*)", text, re.M)
    return [shlex.split(line, comments=True) for line in lines]


def pages_with(find):
    return pytest.mark.parametrize("page", [*filter(find, PAGES)], ids=lambda page: page.name)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A simulated history that covers the manual's dates, and a store of it."""
    folder = tmp_path_factory.mktemp("desk")
    simulate_market(5340, start="2006-01-02").bars.to_csv(folder / "imoex.csv")
    for config in ("default", "short"):
        kohmap.backfill(folder / "imoex.csv", store=folder / "kohmap-store", config=config)
    return folder


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pages_with(lambda page: blocks(page, "toml"))
def test_settings_examples_load(page, tmp_path):
    for block in blocks(page, "toml"):
        (tmp_path / "desk.toml").write_text(block, "utf-8")
        assert "desk" in load_settings(tmp_path / "desk.toml").models


@pages_with(commands)
def test_commands_run(page, desk, cli, tmp_path, prefect_server):
    shutil.copytree(desk, tmp_path, copy_function=os.link, dirs_exist_ok=True)
    for table in blocks(page, "csv"):
        file_name = "dividends.csv" if page.name == "dividends.md" else "events.csv"
        Path(file_name).write_text(table, "utf-8")
    for name, *arguments in commands(page):
        context = app.get_command(None, name).make_context(name, list(arguments))
        if name == "serve" or (name == "run" and not context.params["data"]):
            continue  # these would call the exchange, so here they are only parsed
        for file in map(Path, context.params.get("data", ())):
            if not file.exists():
                os.link("imoex.csv", file)
        result = cli(name, *arguments)
        assert result.code == 0, (name, arguments, result.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
