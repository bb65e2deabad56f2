"""Breadth, `today` on many symbols, a group's page, and days like this."""

import io
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.data.store.groups import Group, write_group
from kohmap.data.store.layout import Store
from kohmap.model.zones import ZONES
from kohmap.views.desk import read_desk
from kohmap.views.text.desk import opening
from kohmap.views.text.symbols import footnotes
from tests.views.note.desks import BARS, CRASH, DATES, copies, make_note, words
from tests.views.test_russian import english

WEIGHTS = {"BIG": 0.7, "ONE": 0.1, "TWO": 0.1, "HALTED": 0.1}
DAYS = simulate_market(420).bars.index
HALT, BROAD, NARROW, ASTRAY = 300, 380, 395, 410
"""HALTED has no bar; all fall; BIG alone rises; the index falls without its members."""


def _bars():
    returns = pd.DataFrame(np.random.default_rng(0).normal(0, 0.005, (420, 4)), DAYS, [*WEIGHTS])
    returns.iloc[[BROAD, NARROW, ASTRAY]] = [[-0.08] * 4, [0.1, 0, -0.01, -0.01], [0.001] * 4]
    returns["INDEX"] = returns @ [*WEIGHTS.values()]
    returns.loc[DAYS[ASTRAY], "INDEX"] = -0.05
    closes = 100 * (1 + returns).cumprod()
    bars = {name: closes[name].to_frame("close") for name in closes}
    return bars | {"HALTED": bars["HALTED"].drop(DAYS[HALT])}


def fill(root, end=None):
    for symbol, bars in _bars().items():
        kohmap.backfill(bars[:end], store=root, symbol=symbol, config="short")
    kohmap.ingest(_bars()["ONE"][:30], store=root, symbol="YOUNG")
    members, weights = (*WEIGHTS, "YOUNG", "ABSENT"), (*WEIGHTS.values(), 0, 0)
    write_group(Store.at(root), Group("INDEX", members, weights, "INDEX"))
    return kohmap.open(root, group="index")


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    """Of the group INDEX. Tests must not change its store."""
    return fill(tmp_path_factory.mktemp("group"))


@pytest.fixture
def ask(cli, market):
    return lambda *arguments: cli(*arguments, "--store", market.store.root)


def table(shown):
    return pd.read_csv(io.StringIO(shown.out), index_col="date")


@pytest.mark.parametrize("options", [(), ("--as-of", DAYS[350].date()), ("--as-published",)])
def test_breadth_is_a_count_of_the_long_table(ask, options):
    history = ask("history", "--all", "--group", "INDEX", *options)
    assert "No rows for ABSENT, YOUNG" in history.err
    long = table(history).query("symbol != 'INDEX'")
    counts = pd.crosstab(long.index, long["zone"].to_numpy()).reindex(columns=ZONES, fill_value=0)
    shown = ask("breadth", "--group", "INDEX", *options)
    found = table(shown)
    assert [*found.columns] == ["members", *ZONES]
    assert found["members"].to_dict() == counts.sum(axis=1).to_dict()
    assert found[[*ZONES]].mul(found["members"], axis=0).to_numpy() == pytest.approx(counts.values)
    assert found["members"][str(DAYS[HALT - 1].date()) :][:3].tolist() == [4, 3, 4]
    assert "in the store: ABSENT." in shown.err
    assert "no snapshot yet: YOUNG." in shown.err


def test_breadth_is_the_same_in_a_file_in_python_and_without_the_group(ask, market, tmp_path):
    printed = ask("breadth", "--group", "INDEX").out
    assert ask("breadth").out == printed
    ask("breadth", "--out", "breadth.csv")
    assert (tmp_path / "breadth.csv").read_text() == printed
    assert market.breadth().to_csv(lineterminator="\n") == printed
    assert table(ask("breadth", "--symbol", "INDEX", "--symbol", "BIG"))["members"].max() == 2


def test_an_index_alone_stands_for_its_members_if_they_are_stored(ask, cli):
    alone, group = ask("breadth", "--symbol", "INDEX"), ask("breadth", "--group", "INDEX")
    assert (alone.out, alone.err) == (group.out, group.err)
    kohmap.backfill(_bars()["INDEX"][:130], symbol="INDEX", config="short")
    write_group(Store.at("kohmap-store"), Group("INDEX", ("ABSENT",), whole="INDEX"))
    assert "none of its members is here" in cli("breadth").err


def test_the_whole_store_counts_the_symbols_that_breadth_counts(market):
    whole = kohmap.open(market.store.root)
    desk = read_desk(whole, DAYS[BROAD + 2].date())
    assert "INDEX" in [one.day.symbol for one in desk.everyone]
    assert whole.breadth()["members"][DAYS[BROAD + 2]] == 4
    assert opening(desk)[0] == "4 of 4 symbols in turbulence"


def test_the_opening_tells_a_broad_move_from_a_narrow_one(market):
    title, lead = opening(read_desk(market, DAYS[BROAD].date()))
    assert title == "INDEX -8.0% in a day: a broad fall"
    assert lead.startswith("Of 4 members, 0 rose and 4 fell; the median move was -8.0%.")
    title, lead = opening(read_desk(market, DAYS[NARROW].date()))
    assert title == "INDEX +6.8% in a day: led by a few large members"
    assert "The strongest pull came from BIG." in lead
    assert "in a week: a broad fall" in opening(read_desk(market, DAYS[BROAD + 2].date()))[0]
    assert opening(read_desk(market, DAYS[ASTRAY].date()))[0] == "INDEX -5.0% in a day"


def test_an_index_that_lags_its_members_is_dated(market, tmp_path):
    store = Store.at(shutil.copytree(market.store.root, tmp_path / "store"))
    kohmap.remove(store=store.root, symbol="INDEX", start=DAYS[BROAD + 1].date())
    desk = read_desk(kohmap.open(store.root, group="INDEX"), DAYS[BROAD + 2].date())
    title, lead = opening(desk)
    assert title == "INDEX -8.0% in a day: a broad fall"
    assert lead.startswith(f"That was on {DAYS[BROAD].date()}")


def test_a_short_position_weighs_by_its_size_and_the_move_gets_no_verdict(market):
    group = Group("INDEX", ("BIG", "ONE"), (1.5, -0.5), "INDEX")
    desk = read_desk(replace(market, among=group.symbols, group=group), DAYS[BROAD].date())
    assert sorted(desk.weight_share([one]) for one in desk.members) == [0.25, 0.75]
    assert opening(desk)[0] == "INDEX -8.0% in a day"


def test_today_counts_by_weight_and_sorts_by_the_chance_of_stress(ask, market):
    day = DAYS[NARROW].date()
    shown = ask("today", "--group", "INDEX", "--as-of", day).out
    days = sorted(market.summaries(day)[1:], key=lambda one: -one.p_stress)
    rows = shown.partition(f"On {day}\n")[2].splitlines()
    names = [row.split()[0].rstrip("*") for row in rows if re.match(r"[A-Z]+\*? ", row)]
    assert names[:5] == ["INDEX", *(one.symbol for one in days)]
    for zone in {one.zone for one in days}:
        inside = [WEIGHTS[one.symbol] for one in days if one.zone == zone]
        row = f"{zone.replace('-', ' ').capitalize()} {len(inside)} ({len(inside) / 4:.0%})"
        assert f"{row} {sum(inside):.0%}" in " ".join(shown.split())
    assert "in the store: ABSENT." in shown
    assert "no snapshot yet: YOUNG." in shown


def test_the_commonest_footnotes_are_kept_and_the_others_share_one(market):
    day = replace(market.summaries()[0], unfamiliar=False)
    days = [replace(day, symbol=name, notices=(f"Of {name}.",)) for name in "ABC"]
    days += [replace(day, symbol=name, notices=("Common.",)) for name in "DE"]
    texts = [note.text for note in footnotes(days, 2)]
    assert texts[:2] == ["* D, E: Common.", "* A: Of A."]
    assert [text[:13] for text in texts[2:]] == ["* B, C: Other"]


def test_today_and_breadth_of_a_group_import_nothing_heavy(market):
    script = (
        "import sys\nfrom kohmap.cli import app\nfor name in ('today', 'breadth'):\n"
        "    app([name, '--group', 'INDEX', '--store', sys.argv[1]], standalone_mode=False)\n"
        "print({'pandas', 'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, market.store.root]
    assert subprocess.run(command, capture_output=True).stdout.split()[-1] == b"set()"


def test_a_groups_past_page_is_the_page_of_that_day(market, tmp_path):
    day = DAYS[BROAD].date()
    page = make_note(market, day)
    assert page.html == make_note(fill(tmp_path, str(day)), day).html
    assert words(page.html).count("Past breadth") == 1
    assert page.html.count('class="ring"') == 1


def test_a_groups_page_and_summary_are_all_in_russian(ask, market, tmp_path):
    for day in DAYS[[BROAD, NARROW]].date:
        page = replace(market, lang="ru").note(tmp_path / "page.html", day).read_text("utf-8")
        shown = ask("today", "--group", "INDEX", "--lang", "ru", "--as-of", day).out
        assert "По весу" in page
        assert english(words(page) + shown.replace("\n", " ")) == set()


def test_a_run_keeps_each_groups_page_and_a_removal_mends_it(market, tmp_path):
    store = Store.at(shutil.copytree(market.store.root, tmp_path / "store"))
    write_group(store, Group("../<B>", ("ONE", "TWO")))
    write_group(store, Group("EMPTY", ("ABSENT",)))
    store.note_path("short", "GONE").write_text("of a group that is no more")
    kohmap.run(_bars()["ONE"], store=store.root, symbol="ONE", config="short")
    odd, page = (store.note_path("short", name) for name in ("../<B>", "INDEX"))
    assert {*store.root.glob("*.html")} == {odd, page, store.note_path("short")}
    assert "<B>" not in odd.read_text("utf-8")
    assert "../<B>: " in words(odd.read_text("utf-8"))
    written = page.read_bytes()
    assert kohmap.open(store.root, group="INDEX").note() == page
    assert page.read_bytes() == written
    kohmap.remove(store=store.root, symbol="TWO")
    assert "no bars in the store: TWO, ABSENT." in page.read_text("utf-8")


def test_days_like_this_are_those_of_a_plain_search(market):
    pair, day = market.choose(["ONE", "HALTED"]), DAYS[370]
    long = pair.histories(day.date()).pivot(index="date", columns="symbol")
    cells = long[["row", "col"]]
    side = pair.choose("ONE").chain().shape[0]
    distances = ((cells - cells.iloc[-1]).pow(2).sum(axis=1, skipna=False) / 2) ** 0.5 * 20 / side
    left, expected = distances[: day - timedelta(90)].dropna(), {}
    while len(left) and len(expected) < 3 and left.min() <= 4:
        expected[best := left.idxmin()] = left.min()
        left = left[abs(left.index - best) >= timedelta(90)]
    found = pair.days_like_this(day.date())
    assert expected
    assert {pd.Timestamp(x.date): x.distance for x in found.episodes} == pytest.approx(expected)
    for episode in found.episodes:
        changes = {name: after.change for name, after in episode.outcomes.items()}
        assert changes == long["outcome_change"].loc[str(episode.date)].to_dict()


def test_only_days_with_a_known_outcome_are_like_this(market, monkeypatch):
    monkeypatch.setattr("kohmap.views.days_like_this._APART", np.timedelta64(1, "D"))
    found = market.days_like_this(DAYS[BROAD + 3].date())
    assert found.nearest.date <= DAYS[BROAD + 3 - market.choose("BIG").chain().horizon].date()
    assert [*found.nearest.outcomes] == ["INDEX", *WEIGHTS]


def test_a_first_crash_has_no_day_like_it_and_a_young_pair_no_past(ask, desk, market):
    assert market.days_like_this(DAYS[BROAD + 1].date()).episodes == ()
    shown = ask("today", "--group", "INDEX", "--as-of", DAYS[BROAD + 1].date()).out
    assert "No days like this: in no earlier episode" in shown
    assert "share too short a history" in make_note(desk.choose(["AAA", "LATE"])).html
    with pytest.raises(kohmap.InputError, match="here there are 1"):
        desk.choose(["AAA", "ENDED"]).days_like_this()


def test_free_maps_have_no_breadth_and_say_so(desk, cli):
    store = copies(desk, Store.at(), ["AAA"])
    for symbol in ("FREE", "LOOSE"):
        kohmap.backfill(BARS["AAA"], symbol=symbol, config="textbook", start=DATES[-3])
    write_group(store, Group("FREE", ("LOOSE",), None, "FREE"))
    refused = cli("breadth", "--group", "FREE")
    assert (refused.code, "their maps are free" in refused.err) == (2, True)
    assert "no zones: LOOSE." in cli("breadth").err
    assert "there is no breadth" in " ".join(cli("today", "--group", "FREE").out.split())
    assert "there is no breadth" in make_note(kohmap.open(group="FREE")).html


def test_an_old_change_of_a_symbol_that_ended_is_not_this_weeks_news(desk, tmp_path):
    store = copies(desk, Store.at(tmp_path), ["AAA"])
    kohmap.backfill(BARS["BBB"][: CRASH + 4], store=tmp_path, symbol="BBB", config="short")
    then, later = (read_desk(kohmap.open(store.root), DATES[CRASH + k]) for k in (3, 9))
    news = [one.changed("zone") for one in (*then.fresh, *later.fresh) if one.day.symbol == "BBB"]
    assert news == [True, False]


def test_a_desk_whose_data_is_all_old_says_so_once_though_it_ends_on_different_days(desk):
    page = words(make_note(desk.choose(["ENDED", "AAA"])).html)
    assert re.findall(r"The data is stale: it ends on ([\d-]+)", page) == [str(DATES[-1])]
    assert page.index("The data is stale") < page.index("On the map")


def test_a_desk_names_the_day_s_breaches_and_dates_last_week_s_count(desk):
    pair = desk.choose(["AAA", "BBB", "ENDED"])
    crash, before = (make_note(pair, DATES[row]).text for row in (CRASH, CRASH - 1))
    broke = [one.day.symbol for one in read_desk(pair, DATES[CRASH]).fresh if one.day.var_breach]
    assert f"A fall broke the previous day's 99% VaR: {', '.join(broke)}." in crash
    assert "broke" not in before
    assert re.search(r"A week ago it was \d of 2\.", crash)
