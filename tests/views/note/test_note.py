import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.data.store.layout import Store
from kohmap.views.text.card import card_facts, similar_days_table, state_in_words
from kohmap.views.text.symbols import symbols_table
from kohmap.views.track_record import record_sentence
from tests.views.note.desks import BARS, CRASH, DATES, copies, make_note, words

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1"
IN_CRASH = DATES[CRASH + 9]


def test_one_symbol_says_what_its_card_says(desk):
    market = replace(desk, symbol="AAA")
    card, shown = market.today(IN_CRASH), words(make_note(market, IN_CRASH).html)
    assert "AAA now: turbulent fall zone." in shown
    assert state_in_words(card) in shown
    facts = card_facts(card).without("chances", "record").rows
    assert {"volatility", "price", "var", "es_short", "why"} <= {fact.name for fact in facts}
    assert [fact.name for fact in facts if fact.text not in shown] == []
    assert record_sentence(card.record) in shown
    assert f"{card.es_1:.1%} in a day" in shown
    assert all(" ".join(row) in shown for row in similar_days_table(card).rows)


def test_a_desk_has_the_rows_of_today(desk):
    shown = words(make_note(desk, IN_CRASH).html)
    rows = symbols_table(desk.summaries(IN_CRASH)).rows
    assert len(rows) == 4
    # A warning that all share, as that of a short history, stands once and stars no row.
    assert all(
        " ".join(filter(None, row)).replace("*", "") in shown.replace("*", "") for row in rows
    )


def test_a_desk_names_the_symbols_without_skill(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.01, 1400).cumsum()
    regimes = simulate_market(1400, seed=1).bars[["close"]]
    for symbol, bars in {"NOISE": regimes.assign(close=np.exp(noise)), "SKILL": regimes}.items():
        kohmap.backfill(bars, store=tmp_path, symbol=symbol, config="short")
    weak = [card.symbol for card in kohmap.open(tmp_path).cards() if not card.record.has_skill]
    assert "NOISE" in weak
    assert f"own record: {', '.join(weak)}." in make_note(kohmap.open(tmp_path)).html


def test_a_warning_about_every_symbol_stands_once_at_the_top(desk, tmp_path):
    made = make_note(kohmap.open(copies(desk, Store.at(tmp_path), ["AAA", "BBB"]).root))
    assert made.text.startswith("Settings: short\nThe data is stale")
    assert made.html.count("The data is stale") == 1


def test_a_symbol_that_ended_is_drawn_hollow_and_not_counted(desk):
    made = make_note(desk, IN_CRASH)
    assert made.title == f"3 of 3 symbols in turbulence ({IN_CRASH})"
    assert "Not counted, for lack of recent data: ENDED." in made.text
    assert made.html.count('class="hollow"') == 1


def test_the_weeks_changes_are_those_of_the_history(desk):
    day, week_ago = DATES[CRASH + 3], DATES[CRASH - 2]
    text = make_note(desk, day).text
    listed = text.partition("New zone in a week\n")[2].partition("\n\n")[0]
    zones = {name: replace(desk, symbol=name).history()["zone"] for name in ("AAA", "BBB", "LATE")}
    changed = {name for name, zone in zones.items() if zone[str(day)] != zone[str(week_ago)]}
    assert changed
    assert set(re.findall(r"[A-Z]{3,}", listed)) == changed


@pytest.mark.parametrize("symbol", [None, "AAA"])
def test_a_past_note_is_the_note_of_that_day(desk, tmp_path, symbol):
    day = DATES[310]
    for name in ("AAA", "BBB", "ENDED"):  # LATE has no snapshot yet
        kohmap.backfill(BARS[name][: str(day)], store=tmp_path, symbol=name, config="short")
    then = make_note(kohmap.open(tmp_path, symbol=symbol), day)
    now = make_note(replace(desk, symbol=symbol), day)
    assert (now.text, now.html) == (then.text, then.html)


def test_other_grids_share_the_map_and_free_maps_stay_off_it(desk, tmp_path):
    store = copies(desk, Store.at(tmp_path / "store"), ["AAA"])
    for symbol, table in {"FINE": "rows = 45\ncols = 41", "FREE": "pull = 0.0"}.items():
        (settings := tmp_path / f"{symbol.lower()}.toml").write_text(
            f'preset = "short"\n[map]\n{table}'
        )
        start = DATES[CRASH]
        kohmap.backfill(BARS["AAA"], store=store.root, symbol=symbol, config=settings, start=start)
    made = make_note(kohmap.open(store.root), IN_CRASH)
    assert made.title.startswith("2 of 2 symbols in turbulence")
    assert "Not shown, as their maps have no zones: FREE." in made.html
    places = re.findall(r'cx="(.*?)" cy="(.*?)" r="[58]', made.html)
    assert places
    assert all(float(x) < 150 and float(y) > 245 for x, y in places)  # turbulent fall

    free, fine = (make_note(kohmap.open(store.root, symbol=name)) for name in ("FREE", "FINE"))
    assert 'class="zone"' not in free.html
    assert fine.html.count('class="zone"') == 9
    assert len(fine.html.encode()) < 100_000


def test_format_1_has_a_note_without_zones_or_risk_figures(tmp_path):
    shutil.copytree(FORMAT_1 / "store", tmp_path, dirs_exist_ok=True)
    one = words(make_note(kohmap.open(tmp_path, config="tiny")).html)
    assert "SIMULATED. Next 20 days:" in one
    assert "Simulated data" in one
    for symbol in ("ONE", "OTHER"):
        shutil.copytree(tmp_path / "symbols" / "SIMULATED", tmp_path / "symbols" / symbol)
    two = words(make_note(kohmap.open(tmp_path, config="tiny")).html)
    assert re.search(r"Stress is forecast for [02] of 2 symbols", two)
    assert not re.search("None|nan|VaR|turbulen", one + two)


def test_fifty_symbols_in_one_cell_stay_small_and_legible(desk, tmp_path):
    store = copies(desk, Store.at(tmp_path), [f"TICKER{k:02}" for k in range(50)])
    page = kohmap.open(store.root, lang="ru").note(tmp_path / "desk.html", IN_CRASH).read_bytes()
    assert len(page) < 200_000
    assert b"<script" not in page
    assert b"TICKER00 +49" in page
    assert len(make_note(kohmap.open(store.root)).text) <= 900


def test_a_symbols_name_stays_text(desk, tmp_path):
    store = copies(desk, Store.at(tmp_path), ['<B>"{N}&', "AAA"])
    for symbol in (None, '<B>"{N}&'):
        page = make_note(kohmap.open(store.root, symbol=symbol)).html
        assert "<B>" not in page
        assert '<B>"{N}&' in words(page)


def test_a_damaged_symbol_is_named_and_the_others_are_shown(desk, tmp_path):
    store = copies(desk, Store.at(tmp_path), ["AAA", "BAD", "CCC"])
    for file in store.series("BAD").runs.glob("*/days.parquet"):
        file.write_bytes(b"spoilt")
    made = make_note(kohmap.open(store.root))
    assert made.symbols == ("AAA", "CCC")
    assert "Could not be read: BAD." in made.text
    assert "Could not be read: BAD." in made.html


def test_only_the_latest_note_of_all_symbols_goes_into_the_store(desk, cli, tmp_path):
    copies(desk, Store.at(), ["AAA", "BBB"])
    latest, day = tmp_path / "kohmap-store" / "note-short.html", DATES[-1]
    for options, path in {
        (): latest,
        ("--symbol", "aaa"): tmp_path / f"AAA-note-short-{day}.html",
        ("--as-of", "2062-06-01"): tmp_path / f"note-short-{day}.html",
        ("--out", "sent/today.html", "--lang", "ru"): tmp_path / "sent" / "today.html",
    }.items():
        assert cli("note", *options).out == f"{path}\n"
    assert 'lang="ru"' in path.read_text("utf-8")
    kept = latest.read_bytes()
    for options, cause in {
        ("--symbol", "AAA", "--out", latest): "where the store keeps",
        ("--out", "kohmap-store/symbols/AAA/report-short.html"): "where the store keeps",
        ("--out", "note.pdf"): "print the page from a browser",
        ("--as-of", "1999-01-01"): "no snapshot on or before",
        ("--lang", "de"): "Choose one of: en, ru",
    }.items():
        refused = cli("note", *options)
        assert refused.code == 2
        assert cause in refused.err
    assert latest.read_bytes() == kept
