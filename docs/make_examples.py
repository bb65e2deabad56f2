"""Renews the manual's outputs and pictures, from the demo's simulated market.

    python -m docs.make_examples [PAGE.md ...]

With no page named, it renews them all and takes the pictures, which needs chromium on PATH.
Each page runs from top to bottom in a folder of its own, which holds the demo's store:

    ```console                 Each `$ ` line is run, and its output is written under it. A command
                               may fail only in a block that already shows an `Error:`.
    ```python                  It is run, and what it prints goes into an ```output block after it.
    <!-- file: NAME -->        The next block is saved as that file.
    <!-- message -->           The next block gets the last notification that was sent.
    <!-- show: A | B ... C --> The next block keeps only some of its last command's output: from
                               the line that starts with A to the end of that paragraph, and from
                               the line that starts with B to the one that starts with C.

tests/test_docs.py holds the pages to what this gives, except for the output of `kohmap serve`.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

from kohmap.cli import execute
from tests.inboxes import webhook

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
TUTORIAL = ROOT / "docs/tutorial.md"
STORE = "kohmap-store"

_BLOCK = re.compile(r"^(?:<!-- (\w+):? ?([^\n]*?) ?-->\n)?```(\w+)\n(.*?)^```", re.S | re.M)
_ENVIRONMENT = {"COLUMNS": "105", "KOHMAP_STORE": STORE, "KOHMAP_LANG": "en"}
# What differs between machines, days and runs, and what the pages show in its place.
_CHANGING = {
    r"\([\d,]+ days old\)": "(N days old)",
    r"\([\d\s]+ \w+ назад\)": "(N дней назад)",
    r"(?m)^Compiling the engine.*\n": "",
    r"127\.0\.0\.1:\d+": "127.0.0.1:4200",
    r"(?<=/desk-)[0-9a-f]{6}": "1a2b3c",
    r"(?<=next run is at )[\d-]+ [\d:]+": "YYYY-MM-DD HH:MM",
    r"(?m) +$": "",
}


@dataclass(frozen=True)
class Demo:
    """`kohmap demo` is run once, for all the pages."""

    store: Path
    output: str


def run_demo(folder: Path) -> Demo:
    with _working_in(folder):
        return Demo(folder / STORE, _steady(_run_kohmap(["demo"])))


def renew(page: Path, folder: Path, demo: Demo, serve: bool = False) -> str:
    """The page's text, with the outputs that its examples give in that empty folder."""
    shutil.copytree(demo.store, folder / STORE)
    with (
        _working_in(folder),
        webhook() as inbox,
        patch.dict(os.environ, KOHMAP_NOTIFY=inbox.url),
    ):
        session = _Session(page.name, demo, inbox.messages, serve)
        return _BLOCK.sub(session.renew_block, page.read_text("utf-8"))


@dataclass
class _Session:
    page: str
    demo: Demo
    messages: list[dict[str, str]]
    serve: bool
    names: dict[str, object] = field(default_factory=dict)
    printed: str = ""
    """By the last block of Python."""

    def renew_block(self, block: re.Match[str]) -> str:
        mark, argument, language, text = block.groups()
        if mark == "file":
            Path(argument).write_text(text, "utf-8")
        elif mark == "message":
            text = _steady("{title}\n\n{message}\n".format(**self.messages[-1]))
        elif language == "python":
            with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
                exec(compile(text, self.page, "exec"), self.names)
            self.printed = _steady(printed.getvalue())
        elif language == "output":
            text = self.printed
        elif language == "console" and (self.serve or "$ kohmap serve" not in text):
            commands = re.findall(r"^\$ (.*)", text, re.M)
            outputs = [self._run(command) for command in commands]
            if ("Error:" in "".join(outputs)) != ("Error:" in text):
                raise RuntimeError(f"{self.page}: {commands} gave:\n{''.join(outputs)}")
            if mark == "show":
                outputs[-1] = _excerpt(outputs[-1], argument)
            text = "".join(map("$ {}\n{}".format, commands, outputs))
        return f"{block.string[block.start() : block.start(4)]}{text}```"

    def _run(self, command: str) -> str:
        match shlex.split(command):
            case ["kohmap", "demo"]:
                return self.demo.output
            case ["kohmap", "serve", *options]:
                return _steady(_serve(options))
            case ["kohmap", *arguments, ">", file]:
                Path(file).write_text(_run_kohmap(arguments), "utf-8")
            case ["kohmap", *arguments]:
                return _steady(_run_kohmap(arguments))
            case ["echo", line, ">>", file]:
                with Path(file).open("a") as opened:
                    print(line, file=opened)
            case _:
                raise ValueError(f"{self.page}: cannot run `{command}`")
        return ""


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    with chdir(folder), patch.dict(os.environ, _ENVIRONMENT):
        os.environ.pop("KOHMAP_NOTIFY", None)
        yield


def _run_kohmap(arguments: list[str]) -> str:
    """Both streams, as a terminal shows them."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output), suppress(SystemExit):
        execute(arguments)
    return output.getvalue()


def _serve(options: list[str]) -> str:
    """What `serve` says until it has named its schedule and begun to catch up."""
    command = [sys.executable, "-m", "kohmap", "serve", *options]
    environment = {k: v for k, v in os.environ.items() if k != "PREFECT_API_URL"}
    environment["PREFECT_HOME"] = str(Path("prefect-home").absolute())
    said = ""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        watch = threading.Timer(300, process.terminate)
        watch.start()
        try:
            for line in process.stderr:
                said += line
                if "The next run is at" in said and "Catching up" in said:
                    return said
        finally:
            watch.cancel()
            process.terminate()
            process.communicate()
    raise RuntimeError(f"kohmap serve did not start:\n{said}")


def _steady(output: str) -> str:
    output = output.replace(str(Path.cwd()), "/home/you/tutorial")
    for pattern, shown in _CHANGING.items():
        output = re.sub(pattern, shown, output)
    return output


def _excerpt(output: str, parts: str) -> str:
    """`...` stands for the lines that are left out."""
    lines, kept, done = [*output.splitlines(), ""], [], 0

    def find(beginning: str, start: int) -> int:
        for row in range(start, len(lines)):
            if lines[row].lstrip().startswith(beginning):
                return row
        raise ValueError(f"No line starts with {beginning!r} in:\n{output}")

    for part in parts.split(" | "):
        first, _, last = part.partition(" ... ")
        start = find(first, done)
        kept += ["..."] if any(lines[done:start]) else lines[done:start]
        done = find(last, start) + 1 if last else lines.index("", start)
        kept += lines[start:done]
    return "\n".join([*kept, *["..."] * any(lines[done:]), ""])


def take_pictures(demo: Demo, tutorial: Path) -> None:
    """Of the demo's store, and of the folder that the tutorial has left."""
    from PIL import Image
    from playwright.sync_api import sync_playwright

    from tests.views.report.browsers import QUIET_CHROMIUM

    with _working_in(demo.store.parent):
        russian = _run_kohmap(["note", "--group", "SIMULATED", "--lang", "ru"]).strip()
    # A note is cut above its last heading, or shown whole. The report shows its first screen.
    above = "[...document.querySelectorAll('h2')].at(-1).getBoundingClientRect().top - 8"
    whole, screen = "document.documentElement.scrollHeight", "innerHeight"
    pictures = {
        "market": (demo.store / "note-group-SIMULATED.html", 960, above),
        "market-ru": (Path(russian), 960, above),
        "note": (demo.store / "note.html", 960, whole),
        "report": (demo.store / "symbols/SIMULATED/report-default.html", 1100, screen),
        "basket": (tutorial / STORE / "symbols/SIM-MINE/note-desk.html", 960, whole),
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM
        )
        for name, (page, width, height) in pictures.items():
            tab = browser.new_page(viewport={"width": width, "height": 980})
            tab.clock.set_fixed_time("2021-07-02T18:00:00Z")  # the evening of the demo's last day
            tab.goto(page.as_uri())
            if name == "report":
                tab.wait_for_function("document.querySelectorAll('.js-plotly-plot').length > 1")
                tab.wait_for_timeout(2000)
            area = {"x": 0, "y": 0, "width": width, "height": int(tab.evaluate(height))}
            picture = Image.open(io.BytesIO(tab.screenshot(full_page=height != screen, clip=area)))
            small = picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
            small.save(ROOT / f"docs/images/{name}.png", optimize=True)


def has_examples(page: Path) -> bool:
    return bool(re.search(r"^```(console|python)$", page.read_text("utf-8"), re.M))


def main(names: list[str]) -> None:
    pages = [page for page in PAGES if has_examples(page) and (page.name in names or not names)]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        demo = run_demo(folder)
        for page in pages:
            text = renew(page, folder / page.stem, demo, serve=True)
            print(page.name, "is unchanged" if text == page.read_text("utf-8") else "was renewed")
            page.write_text(text, "utf-8")
        if not names:
            take_pictures(demo, folder / TUTORIAL.stem)


if __name__ == "__main__":
    main(sys.argv[1:])
