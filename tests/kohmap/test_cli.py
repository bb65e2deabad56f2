import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.cli import app
from kohmap.data import simulated
from kohmap.data.simulated import simulate_market
from tests.stores import day, files

NEED_A_STORE = ("today", "history", "bars", "runs", "evaluate", "report", "verify", "prune")
HISTORY = (
    "date,row,col,regime,p_calm,p_normal,p_stress,cut_low,cut_high,quantization_error,"
    "topographic_error,"
)


@pytest.fixture
def filled(cli, bars):
    bars.to_csv("imoex.csv")
    assert cli("backfill", "imoex.csv", "--direct").code == 0


def read(text, **options):
    return pd.read_csv(io.StringIO(text), index_col=0, parse_dates=True, **options)


def test_run_prints_the_card_and_logs_apart(cli, bars):
    bars.to_csv("imoex.csv")
    result = cli("run", "imoex.csv", "--direct")
    card = kohmap.open().today()
    for fact in (
        f"IMOEX on 2012-09-07 ({card.age_days:,} days old)",
        "Regime forecast",
        f"normal {card.p_normal:.0%}",
        f"below {card.cut_low:.1%}",
        f"({card.row}, {card.col})",
        str(card.analogues[0].date),
    ):
        assert fact in result.out
    assert " @=" in result.out.replace("\n", " ")
    assert "700 added" in result.err
    assert "added" not in result.out
    assert cli("today").out == result.out

    report = Path("kohmap-store/symbols/IMOEX/report-default.html")
    assert str(report) in result.err
    before = files(Path("kohmap-store"))
    assert cli("run", "imoex.csv", "--direct").out == result.out
    assert files(Path("kohmap-store")) == before
    simulate_market(701, seed=1).bars.to_csv("imoex.csv")
    cli("run", "imoex.csv", "--direct", "--no-report")
    assert "2012-09-10" not in report.read_text("utf-8")
    cli("run", "imoex.csv", "--direct")
    assert "2012-09-10" in report.read_text("utf-8")


def test_parquet_gives_the_same_card(cli, filled, bars):
    bars.to_parquet("imoex.parquet")
    result = cli("run", "imoex.parquet", "--direct", "--no-report", "--store", "other", "--json")
    assert result.out == cli("today", "--json").out


def test_the_card_counts_what_followed(cli, filled, bars):
    card, history = json.loads(cli("today", "--json").out), read(cli("history").out)
    squares = np.log(bars["close"]).diff() ** 2
    followed = np.sqrt(252 * squares.rolling(20).mean().shift(-20))[history.index]
    same = (history["regime"] == card["regime"]) & followed.notna()
    assert card["after_such_calls"]["calm"] == (followed < history["cut_low"])[same].sum()
    assert card["after_such_calls"]["stress"] == (followed >= history["cut_high"])[same].sum()
    assert card["after_such_calls"]["median_volatility"] == pytest.approx(followed[same].median())
    assert card["regime_days"] == (history["regime"] == card["regime"])[::-1].cummin().sum()


def test_as_of_takes_the_latest_day_on_or_before(cli, filled):
    for sunday in ("2012-06-03", "03.06.2012"):
        assert json.loads(cli("today", "--as-of", sunday, "--json").out)["date"] == "2012-06-01"
    assert cli("history", "--as-of", "2012-06-03").out.splitlines()[-1].startswith("2012-06-01")


def test_run_as_of_stops_there(cli, bars):
    bars.to_csv("imoex.csv")
    result = cli("run", "imoex.csv", "--direct", "--no-report", "--as-of", "2012-06-03")
    assert "on 2012-06-01" in result.out
    assert str(kohmap.open().today().date) == "2012-06-01"


def test_history_and_bars_are_csv_at_full_precision(cli, filled, bars):
    text = cli("history").out
    assert text.startswith(HISTORY)
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [float(row["p_calm"]) for row in rows] == kohmap.open().history()["p_calm"].tolist()
    assert cli("bars").out == bars.to_csv(lineterminator="\n")


def test_export_gives_prototypes_in_raw_units_and_their_days(cli, filled, bars):
    assert cli("export", "out/deep", "--as-of", day(bars, 650)).code == 0
    cells = pd.read_csv("out/deep/map.csv", index_col=["row", "col"])
    days = pd.read_csv("out/deep/assignments.csv", index_col="date")
    assert (len(cells), days.index[-1], list(days)) == (400, day(bars, 650), ["row", "col"])
    assert 30 < cells["rsi_14"].median() < 70

    chain = kohmap.open().chain(day(bars, 650))
    snapshot = chain.snapshot()
    assert (snapshot.cells == days["row"] * 20 + days["col"]).all()
    rsi = chain.inputs["rsi_14"].to_numpy()[snapshot.bars]
    errors = cells["rsi_14"].to_numpy()[snapshot.cells] - rsi
    assert np.abs(errors).mean() < rsi.std() / 2


def test_runs_lists_what_was_stored(cli, filled):
    ingest, backfill = json.loads(cli("runs", "--json").out)
    assert (ingest["kind"], backfill["kind"], backfill["run"]) == ("ingest", "backfill", 2)
    assert backfill["settings"]["map"]["rows"] == 20
    assert backfill["version"] == kohmap.__version__
    assert backfill["bars_fingerprint"] == ingest["bars_fingerprint"] != ""
    assert "581 snapshots, 2010-06-18 to 2012-09-07" in cli("runs").out


def test_the_chain_is_default_else_the_only_one_else_a_choice(cli, bars):
    def chain():
        return json.loads(cli("today", "--json").out)["chain"]

    kohmap.backfill(bars, config="short")
    assert chain() == "short"
    kohmap.backfill(config="textbook")
    assert "Choose one with --config: short, textbook" in cli("today").err
    kohmap.backfill()
    assert chain() == "default"


def test_another_vendors_file_needs_a_choice(cli, bars):
    kohmap.ingest(bars[:600])
    other = bars.copy()
    other.iloc[:, :4] *= 1.01
    other.to_csv("export.csv")
    refusal = cli("ingest", "export.csv")
    assert refusal.code == 2
    assert all(word in refusal.err for word in ("--replace", "--append"))
    assert "100 added, 0 revised" in cli("ingest", "export.csv", "--append").out
    assert "600 revised" in cli("ingest", "export.csv", "--replace").out
    assert cli("bars", "--run", 1).out == bars[:600].to_csv(lineterminator="\n")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run absent.csv", "absent.csv"),
        ("run ~$absent.xlsx", "absent.xlsx"),
        ("run empty.csv", "empty"),
        ("run no-close.csv", "--columns"),
        ("run short.csv --symbol NEW", "it has 100 bar.*needs 120"),
        ("backfill short.csv --symbol NEW", "too short"),
        ("run more.csv --config wrong.toml", "unknown setting 'map.size'"),
        ("run more.csv --config absent.toml", "no settings file"),
        ("run more.csv --config ~nobody-here.toml", "no settings file"),
        ("today --config ~nobody-here.toml", "nobody-here"),
        ("run more.csv --config labels.toml", "absent-labels.csv"),
        ("run more.csv --config second.toml", "ingest FILE --symbol RVI"),
        ("run more.csv --config indicator.toml", "(?i)nonesuch"),
        ("run more.csv --as-of 2010-06-01", "before the first snapshot"),
        ("run more.csv --replace --append", "Choose one"),
        ("run more.csv --split 2011-04-08=10 --no-split 08.04.2011", "08.04.2011 twice"),
        ("backfill more.csv --from 2012-05-01 --to 2012-04-01", "is after --to"),
        ("backfill more.csv --from 2030-01-01", "no bar from 2030"),
        ("backfill --symbol NEW --direct", "no bars of NEW"),
        ("ingest", "nothing to ingest"),
        ("today --as-of 2010-06-01", "the first is of 2010-06-18"),
        ("today --as-of yesterday", "YYYY-MM-DD"),
        ("today --as-of 2012-02-30", "not a date"),
        ("today --symbol NEW", "Choose one with --symbol: IMOEX"),
        ("today --config short", "no chain named 'short'"),
        ("today --run 9", "no run 9"),
        ("today --run 1", "no snapshots yet"),
        ("today --store imoex.csv", "must be a folder"),
        ("export imoex.csv", "Cannot write"),
        *((f"{name} --store none", "is empty") for name in NEED_A_STORE),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(cli, filled, tmp_path, command, message):
    simulate_market(710, seed=1).bars.to_csv("more.csv")
    simulate_market(100).bars.to_csv("short.csv")
    simulate_market(700).bars[["high", "low"]].to_csv("no-close.csv")
    for name, text in {
        "empty.csv": "",
        "wrong.toml": "[map]\nsize = 3",
        "labels.toml": "[regime]\nlabels = 'absent-labels.csv'",
        "second.toml": "[features]\nindicators = ['RVI:close']",
        "indicator.toml": "[features]\nindicators = ['nonesuch(3)']",
    }.items():
        Path(name).write_text(text)
    before = files(tmp_path)
    result = cli(*command.split())
    assert (result.code, result.out) == (2, "")
    assert re.search(message, result.err), result.err
    assert "Prefect" not in result.err
    assert files(tmp_path) == before


def test_the_demo_says_that_it_is_simulated_and_finds_the_true_regimes(cli, monkeypatch):
    # A third of the market, in this process, is quicker.
    few = {name: simulated._ASSETS[name] for name in ("OIL", "BANK", "BONDS", "FX")}
    monkeypatch.setattr(simulated, "_ASSETS", few)
    monkeypatch.setattr("kohmap.flows.runtime.workers.thread_count", lambda: 1)
    shown = cli("demo")
    assert "SIMULATED (simulated data)" in shown.out
    page = Path(re.search(r"the market's page, (.*?), or", shown.err)[1])
    assert page.samefile("kohmap-store/note-group-SIMULATED.html")
    assert cli("breadth").out == cli("breadth", "--group", "SIMULATED").out != ""
    calls = kohmap.open().history()["regime"]
    market = simulate_market(3000, seed=7)
    truth = pd.Series(market.regimes, market.bars.index)[calls.index]
    assert (calls[truth == 2] == "stress").mean() > 0.55
    assert (calls[truth == 0] == "stress").mean() < 0.05
    assert "demo's market" in cli("run", "--direct", "--symbol", "simulated").err
    assert "up to date" in cli("backfill", "--direct").err
    cards = {card.symbol: card for card in kohmap.open(group="SIMULATED").summaries()}
    assert [*cards] == ["SIMULATED", "SIM-OIL", "SIM-BANK"]
    assert "went ex-dividend" in cards.pop("SIM-OIL").notices[0]
    assert "stale" not in str(cards)
    assert kohmap.open(group="SIM-ASSETS").symbols() == ["SIMULATED", "SIM-BONDS", "SIM-FX"]
    assert re.search(r"SIM-FUND \(simulated.*RUB", cli("today", "--symbol", "SIM-FUND").out, re.S)

    market.bars[:600].to_csv("mine.csv")
    assert cli("run", "mine.csv", "--direct", "--no-report", "--config", "short").code == 0
    assert cli("today").out.startswith("MINE (short) on")
    assert len(cli("history").out.splitlines()) == 482
    assert "simulated data" in cli("today", "--symbol", "simulated").out


@pytest.mark.parametrize("command", app.list_commands(None))
def test_every_command_has_help_and_the_common_options(cli, command):
    assert command in cli("--help").out
    text = cli(command, "--help").out
    assert all(option in text for option in ("--store", "--config", "--symbol"))


@pytest.mark.parametrize(
    ("command", "heavy"),
    [
        ("today", "pandas numba scipy sklearn prefect plotly pydantic pyarrow.compute babel"),
        ("run imoex.csv --direct --no-report", "sklearn prefect plotly scipy.stats httpx"),
    ],
)
def test_quick_commands_import_nothing_heavy(filled, command, heavy):
    simulate_market(701, seed=1).bars.to_csv("imoex.csv")
    script = (
        "import sys\nfrom kohmap.cli import main\ntry: main()\n"
        f"finally: print([m for m in {heavy.split()} if m in sys.modules])"
    )
    output = subprocess.check_output([sys.executable, "-c", script, *command.split()], text=True)
    assert output.splitlines()[-1] == "[]"


def test_a_run_and_its_workers_need_nowhere_to_print(cli, bars):
    bars.to_csv("AAA.csv")
    bars.to_csv("BBB.csv")
    command = [sys.executable, "-m", "kohmap", "run", "--direct", "AAA.csv", "BBB.csv"]
    subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *command], check=True)
    assert len([*Path("kohmap-store").glob("symbols/*/report*.html")]) == 2


def test_a_label_stays_text_in_csv_and_in_the_terminal(cli, bars):
    Path("mine.toml").write_text("[regime]\nlabels = 'labels.csv'")
    Path("labels.csv").write_text(f"date,label\n{day(bars, 300)},=1+[b]x[/b]\n")
    kohmap.backfill(bars, config="mine.toml", symbol="[red]a")
    assert set(read(cli("history").out)["label"].dropna()) == {"'=1+[b]x[/b]"}
    card = cli("today").out
    assert "=1+[b]x[/b]" in card
    assert "[RED]A" in card


def test_today_as_json_is_a_list_for_several_symbols_on_any_day(cli, bars):
    kohmap.backfill(bars[:200], symbol="OLD")
    kohmap.backfill(bars[100:250], symbol="NEW")
    for row, symbols in ((-1, ["NEW", "OLD"]), (150, ["OLD"])):
        cards = json.loads(cli("today", "--json", "--as-of", day(bars, row)).out)
        assert [card["symbol"] for card in cards] == symbols
    assert json.loads(cli("today", "--json", "--symbol", "OLD").out)["symbol"] == "OLD"


@pytest.mark.parametrize("command", ["demo", "today", "backfill --direct", "verify"])
@pytest.mark.parametrize("store", ["s3://bucket/x", "https://example.org/store", ""])
def test_a_store_is_a_local_folder(cli, tmp_path, command, store):
    result = cli(*command.split(), "--store", store)
    assert (result.code, "store" in result.err.lower()) == (2, True)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("write", [kohmap.ingest, kohmap.run, kohmap.backfill])
def test_a_mistyped_mode_or_argument_revises_no_bar(cli, bars, write):
    kohmap.ingest(bars, symbol="A")
    with pytest.raises(kohmap.InputError, match="one of merge, replace, append, not 'Append'"):
        write(bars * 1.01, symbol="A", mode="Append")
    with pytest.raises(TypeError, match="mod"):
        write(bars * 1.01, symbol="A", mod="append")
    with pytest.raises(TypeError, match="paths"):
        write(symbol="A", paths=["bars.csv"])
    assert kohmap.open().bars().equals(bars)
