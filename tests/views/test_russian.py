"""Every catalogue is whole, and no wording gets past the catalogues."""

import base64
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.views.catalogues import faults, source_messages, updated
from kohmap.views.language import languages
from tests.inboxes import webhook
from tests.views.note.desks import words

BARS = simulate_market(800, seed=3).bars
FIRST, SECOND = (str(BARS.index[row].date()) for row in (-200, -1))
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
NAMES = {
    "kohmap",
    "backfill",
    "cell",
    "evaluate",
    "short",
    "textbook",
    "tiny",
    "week",
    "default",
    "VaR",
}
"""Of commands and chains. Symbols and abbreviations are in capitals."""
SHOWN_BY_PLOTLY = {"text", "hovertext", "hovertemplate", "ticktext"}


def english(text):
    """Its English words, ISO dates and decimal points."""
    text = re.sub(r"`.*?`|%?\{.*?\}|<.*?>|&#?\w+;|\d\d\.\d\d\.\d{4}|kohmap [\d.]+", " ", text)
    found = re.findall(r"[A-Za-z]*[a-z][A-Za-z]+|[A-Z][a-z]|\d{4}-\d\d-\d\d|\d+\.\d+", text)
    return set(found) - NAMES


def phrases(data, shown=False):
    """The strings of a page's JSON that are meant for its reader."""
    if isinstance(data, dict):
        parts = (item for item in data.items() if item[0] not in ("textposition", "shadow"))
        return [p for key, part in parts for p in phrases(part, key in SHOWN_BY_PLOTLY)]
    if isinstance(data, list):
        return [phrase for part in data for phrase in phrases(part, shown)]
    is_worded = isinstance(data, str) and (shown or re.search(r"[a-z] [a-z]|[а-я]", data))
    return [data] if is_worded else []


def on_page(path):
    page = path.read_text("utf-8")
    assert '<html lang="ru"' in page
    islands = re.findall(r'<script[^>]*type="application/json"[^>]*>(.*?)</script>', page, re.S)
    return " ".join([words(page), *phrases([*map(json.loads, islands)])])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("russian")
    shutil.copytree(FORMAT_1 / "store", store, dirs_exist_ok=True)
    for config in ("short", "textbook"):
        kohmap.backfill(BARS, store=store, symbol="AAA", config=config)
    kohmap.backfill(BARS[:200], store=store, symbol="BBB", config="short")
    return store


@pytest.mark.parametrize("lang", languages()[1:])
def test_no_catalogue_lacks_a_message_or_breaks_a_field(lang):
    """`python -m kohmap.views.catalogues` adds the new messages to each file."""
    source = source_messages()
    assert {Path(file).suffix for one in source for file, _ in one.locations} >= {".py", ".html"}
    assert [*faults(updated(lang, source))] == []


def test_english_is_found_where_it_is(store, cli):
    shown = cli("today", "--store", store, "--symbol", "AAA", "--config", "short").out
    assert {"Close", "calm", SECOND} <= english(shown)


@pytest.mark.parametrize(
    "command",
    [
        "today --config short",
        "today --config short --symbol AAA",
        "today --config textbook",
        "today --config tiny",
        "cell 5 5 --config short --symbol AAA",
        "zones --config short --symbol AAA",
        "evaluate --config short",
        "evaluate --config short --symbol AAA",
        "what-if --config short --symbol AAA",
        "what-if --move -9% --config short --symbol AAA",
        f"compare {FIRST} {SECOND} --config short --symbol AAA",
        f"compare {FIRST} {SECOND} --config short --before-config textbook --symbol AAA",
    ],
)
def test_no_english_is_left_in_the_terminal(store, cli, command):
    result = cli(*command.split(), "--store", store, "--lang", "ru")
    assert result.code == 0, result.err
    assert re.search("[а-я]{5}", result.out)
    # Settings are quoted as their file has them.
    shown = re.sub(r"Различия в настройках\n(.+\n)+", "", result.out)
    assert english(shown.replace("\n", " ")) == set()


@pytest.mark.parametrize("config", ["short", "textbook", "tiny"])
def test_no_english_is_left_on_a_page(store, tmp_path, config):
    desk = kohmap.open(store, config=config, lang="ru")
    market = replace(desk, symbol=desk.symbols()[0])
    days = market.history().index
    events = pd.DataFrame({"date": [days[0], days[-1], "1990-01-01"], "label": "ЦБ"})
    market.compare(days[0], days[-1], out=(comparison := tmp_path / "comparison.html"))
    pages = [
        desk.note(tmp_path / "desk.html"),
        market.note(tmp_path / "note.html"),
        market.report(tmp_path / "report.html", events=events),
        comparison,
    ]
    assert {page.name: left for page in pages if (left := english(on_page(page)))} == {}


def test_the_language_changes_no_code_and_no_number(store, cli, monkeypatch):
    place = ("--store", store, "--symbol", "AAA", "--config", "short")
    history, card = cli("history", *place).out, json.loads(cli("today", "--json", *place).out)
    monkeypatch.setenv("KOHMAP_LANG", "ru")
    assert cli("history", *place).out == history
    russian = json.loads(cli("today", "--json", *place).out)
    assert {key for key in card if card[key] != russian[key]} == {"traits", "notices"}
    assert "has no snapshot" in cli("today", "--as-of", "1990-01-01", *place).err


def test_a_settings_file_makes_a_run_and_its_readers_russian(cli, monkeypatch, tmp_path, caplog):
    Path("short.toml").write_text(
        'preset = "short"\nlang = "ru"\nsend_note = true\n[source]\nstale_after_days = 30000'
    )
    place = ("--symbol", "AAA", "--config", "short.toml")
    kohmap.backfill(BARS[:200], symbol="AAA", config="short.toml")
    BARS[:200].pipe(lambda known: pd.concat([known, BARS[200:201] * 0.6])).to_csv("bars.csv")
    with webhook() as inbox:
        monkeypatch.setenv("KOHMAP_NOTIFY", inbox.url)
        ran = cli("run", "bars.csv", *place, "--direct", "--no-split", BARS.index[200].date())
    assert "Прогноз режима" in ran.out
    assert not re.search("[а-я]", ran.err + caplog.text)
    assert len(inbox.messages) >= 2
    assert english(" ".join(f"{m['title']} {m['message']}" for m in inbox.messages)) == set()
    (attached,) = (file for message in inbox.messages for file in message["attachments"])
    assert "Утренний обзор" in base64.b64decode(attached["base64"]).decode()
    assert len([*map(on_page, tmp_path.rglob("*.html"))]) == 3
    assert "Прогноз режима" in cli("today", *place).out
    assert "Regime forecast" in cli("today", *place, "--lang", "en").out
