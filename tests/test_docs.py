"""Runs the manual's examples. `.ci/run` runs the README's two set-up commands."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import kohmap
from docs.make_examples import PAGES, has_examples, renew, run_demo
from kohmap.cli import app
from kohmap.data.simulated import simulate_market
from kohmap.flows.settings import load_settings


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    """Those of each block of shell."""
    found = (re.findall(r"^(?:\.venv/bin/)?kohmap (.*)", text, re.M) for text in blocks(page, "sh"))
    return [[shlex.split(line, comments=True) for line in lines] for lines in found if lines]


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


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return run_demo(tmp_path_factory.mktemp("demo"))


@pages_with(has_examples)
def test_examples_print_what_the_page_shows(page, demo, tmp_path):
    hint = "`python -m docs.make_examples` renews the pages"
    assert renew(page, tmp_path, demo) == page.read_text("utf-8"), hint


@pages_with(lambda page: blocks(page, "toml"))
def test_settings_examples_load(page, tmp_path):
    for block in blocks(page, "toml"):
        (tmp_path / "desk.toml").write_text(block, "utf-8")
        assert "desk" in load_settings(tmp_path / "desk.toml").models


@pages_with(commands)
def test_commands_run(page, desk, cli, tmp_path, prefect_server):
    shutil.copytree(desk, tmp_path, copy_function=os.link, dirs_exist_ok=True)
    for block in commands(page):
        downloads = False
        for name, *arguments in block:
            context = app.get_command(None, name).make_context(name, list(arguments))
            downloads |= name == "serve" or (name == "run" and not context.params["data"])
            if downloads:
                continue  # it would call the exchange, or read what that gave, so it is only parsed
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
