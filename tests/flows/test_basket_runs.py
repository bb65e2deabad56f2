import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.data.store.groups import group_names, read_group
from kohmap.data.store.layout import Store
from kohmap.errors import InputError
from kohmap.flows.basket_settings import BasketSettings
from kohmap.flows.steps.baskets import BasketPlan

HELD = '[baskets.fund]\nholdings = "fund.csv"\n'
PLACE = {"symbol": "FUND", "config": "desk.toml"}
SHARES = {"AAAA": simulate_market(150, 1).bars, "BBBB": simulate_market(150, 2).bars[30:]}
DAYS = SHARES["AAAA"].index


def write_settings(text, folder=Path()):
    (folder / "desk.toml").write_text(f"[run]\nworkers = 1\n{text}")


def write_prices(folder, **stops):
    (folder / "prices").mkdir(exist_ok=True)
    for name, bars in SHARES.items():
        bars.loc[: DAYS[stops.get(name, 147)]].to_csv(folder / f"prices/{name}.csv")


@pytest.fixture(scope="module")
def _desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baskets")
    write_prices(folder)
    write_settings(f'{HELD}[source]\npath = "prices"', folder)
    (folder / "fund.csv").write_text("ticker,quantity\nAAAA,300\nBBBB,-100\n")
    kohmap.run(store=folder / "kohmap-store", config=folder / "desk.toml", report=False)
    return folder


@pytest.fixture
def desk(_desk, cli, tmp_path):
    shutil.copytree(_desk, tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_the_card_has_the_members_and_the_losses_in_roubles(desk, cli):
    values = np.array([300, -100]) * [bars["close"][DAYS[147]] for bars in SHARES.values()]
    gross = np.abs(values).sum()
    card = json.loads(cli("today", "--symbol", "fund", "--json").out)
    basket = card["basket"]
    assert basket["roubles"]["value"] == pytest.approx(gross)
    assert basket["roubles"]["es_10"] == pytest.approx(gross * card["es_10"])
    assert (basket["incomplete"], basket["complete_since"]) == (30 / 148, str(DAYS[30].date()))
    shown = cli("today", "--symbol", "fund").out
    assert f"({gross * card['var_1']:,.0f} RUB) in a day" in shown
    assert f"positions worth {gross:,.0f} RUB gross (longs plus shorts);" in shown

    moves = pd.DataFrame({name: bars["close"].pct_change() for name, bars in SHARES.items()})[:148]
    gains = moves.fillna(0) * values
    worst = basket["worst_days"][0]
    assert worst["date"] == str(gains.sum(axis=1).idxmin().date())
    assert worst["roubles"] == pytest.approx(-gains.sum(axis=1).min())
    parts = gains.mul(gains.sum(axis=1), axis=0).sum() / [148, 118]
    shares = {one["symbol"]: one["risk_share"] for one in basket["members"]}
    assert shares == pytest.approx(dict(parts / parts.sum()), abs=0.02)

    group = read_group(Store.at(), "FUND")
    assert (group.whole, group.members) == ("FUND", ("AAAA", "BBBB"))
    assert group.weights == pytest.approx(values / gross)


def test_its_pages_show_the_shares_of_risk_and_the_worst_days(desk):
    market = kohmap.open(symbol="FUND")
    worst = f"{market.today().basket.worst_days[0].roubles:,.0f}"
    for command in (market.report, market.note):
        command("page.html")
        page = Path("page.html").read_text("utf-8")
        assert "Share of risk" in page and worst in page and "RUB) in a day" in page
    assert page.index("2 members") < page.index("<h2>Next 20 days")


def test_the_store_counts_the_members_and_not_their_basket(desk, cli):
    shown = cli("today").out  # BBBB is too young for a snapshot
    assert "of 1 symbol in turbulence" in shown
    assert "\nFUND" in shown
    assert "of 1 symbol in turbulence" in kohmap.open().note().read_text("utf-8")


def test_daily_runs_equal_a_backfill_and_add_only_their_days(desk):
    before = kohmap.open(**PLACE).today()
    write_prices(desk, AAAA=148)
    late = kohmap.run(**PLACE, report=False)
    assert [one.snapshots for one in late.updated] == [1]
    assert late.card.provisional and "has not come yet" in str(late.card.notices)
    assert f"last close, so their risk is understated: BBBB ({DAYS[147].date()})" in str(
        late.card.notices
    )
    write_prices(desk, AAAA=149, BBBB=149)
    assert [one.snapshots for one in kohmap.run(**PLACE, report=False).updated] == [2]

    kohmap.backfill(store="other", **PLACE)
    daily, whole = (kohmap.open(store, **PLACE) for store in (None, "other"))
    pd.testing.assert_frame_equal(daily.history(), whole.history(), check_exact=True)
    assert daily.history(as_published=True)["close"].equals(whole.history()["close"])
    assert whole.today(before.date).basket == before.basket
    assert kohmap.verify(symbol="FUND", sample=1)[0].problems == ()
    assert daily.what_if(move=-0.6).day_change == pytest.approx(-0.6)


def test_a_halted_member_holds_up_the_published_days_and_the_note_only_for_a_while(
    cli, inbox, monkeypatch
):
    write_settings(f'{HELD}[source]\npath = "prices"\nstale_after_days = 30000')
    Path("desk.toml").write_text("send_note = true\n" + Path("desk.toml").read_text())
    Path("fund.csv").write_text("ticker,quantity\nAAAA,300\nBBBB,100\n")

    def published_after(last, hours):
        now = DAYS[last].to_pydatetime() + pd.Timedelta(hours=hours)
        monkeypatch.setattr("kohmap.flows.steps.announce.moscow_now", lambda: now)
        write_prices(Path(), AAAA=last, BBBB=140)
        kohmap.run(**PLACE, report=False)
        return kohmap.open(**PLACE).history(as_published=True).index

    def notes():
        return [message for message in inbox.messages if message["attachments"]]

    assert (published_after(143, hours=20)[-1], len(notes())) == (DAYS[140], 0)
    assert (published_after(143, hours=31)[-1], len(notes())) == (DAYS[140], 1)
    assert published_after(144, hours=20)[-5:].equals(DAYS[140:145])
    assert not kohmap.open(**PLACE).today().provisional


def test_it_is_rebuilt_when_a_member_or_the_holdings_change(desk):
    close = SHARES["AAAA"]["close"][145:146] * 1.001
    kohmap.ingest(close.to_frame(), symbol="AAAA")
    assert "members or their bars changed" in str(kohmap.open(**PLACE).today().notices)
    shutil.rmtree("prices")
    write_settings(HELD)
    assert kohmap.backfill(**PLACE).updated[0].first == DAYS[145].date()
    assert "changed" not in str(kohmap.open(**PLACE).today().notices)

    write_settings("[baskets.fund]\nweights = {aaaa = 0.5}")
    assert kohmap.backfill(**PLACE).updated[0].snapshots == 29
    assert kohmap.open(**PLACE).today().basket.roubles is None
    write_settings("")  # the store remembers the basket
    assert kohmap.backfill(**PLACE).ingested[0].unchanged == 148


def build(quantity, bars, saved=None, beside=None):
    """The value of the basket at the last bar, and what is said of it.

    With the bars `beside`, it also holds one share of BBBB.
    """
    other = "" if beside is None else "BBBB,1\n"
    Path("fund.csv").write_text(f"ticker,quantity\nAAAA,{quantity}\n{other}")
    if other:
        kohmap.ingest(beside, symbol="BBBB")
    if saved:
        os.utime("fund.csv", (saved.timestamp() + 43_200,) * 2)
    kohmap.ingest(bars, symbol="AAAA")
    series = Store.at().series("FUND")
    ingested = BasketPlan.read(series, BasketSettings(holdings="fund.csv")).build()
    return series.table(series.state().bars)["value"][-1].as_py(), ingested


@pytest.mark.parametrize(
    ("ratio", "updated_at"), [(100, None), (0.1, None), (100, 100), (2, 100), (2, 101), (0.1, 110)]
)
def test_a_split_leaves_the_stake_as_it_is_whenever_the_file_is_updated(cli, ratio, updated_at):
    whole, bars = SHARES["AAAA"], SHARES["AAAA"].copy()
    bars.iloc[100:, :4] /= ratio
    build(300, bars[:90])
    for end in (100, 101, 110, 120):
        is_updated = updated_at is not None and end >= updated_at
        value, ingested = build(300 * ratio if is_updated else 300, bars[:end])
        if end > 100:
            assert value == pytest.approx(300 * whole["close"].iloc[end - 1], rel=1e-9)
            assert (f"counts as {300 * ratio:,g}" in str(ingested)) != is_updated
        if end > 101:
            assert ingested.revised == 0


@pytest.mark.parametrize(
    ("ratio", "restated"), [(100, 30_300), (2, 606), (0.1, 30), (1, 3030), (1, 400)]
)
def test_a_quantity_that_is_restated_during_the_halt_waits_for_the_new_price(cli, ratio, restated):
    bars = SHARES["AAAA"].copy()
    bars.iloc[104:, :4] /= ratio
    bars = bars.drop(DAYS[100:104])

    def held_on(last, quantity):
        """The number of shares of AAAA that the value implies, at its last close."""
        own, other = bars.loc[: DAYS[last]], SHARES["BBBB"].loc[: DAYS[last]]
        value, ingested = build(quantity, own, beside=other)
        return (value - other["close"].iloc[-1]) / own["close"].iloc[-1], str(ingested)

    held_on(100, 303)
    is_split_like = restated != 400
    for last in (101, 103):
        held, said = held_on(last, restated)
        assert held == pytest.approx(303 if is_split_like else 400)
        assert ("counts as 303 until it trades again" in said) == is_split_like
    assert held_on(104, restated)[0] == pytest.approx(restated)


def test_a_purchase_before_a_halt_counts_and_a_long_halt_hides_none(cli):
    bars, other = SHARES["AAAA"][:100], SHARES["BBBB"]

    def held_on(last, quantity):
        value, _ = build(quantity, bars, beside=other.loc[: DAYS[last]])
        return round((value - other["close"][DAYS[last]]) / bars["close"].iloc[-1])

    steps = [(99, 30), (99, 300), (101, 300), (102, 3000), (140, 3000)]
    assert [held_on(*step) for step in steps] == [30, 300, 300, 300, 3000]


@pytest.mark.parametrize(
    ("saved", "stake"), [(DAYS[99], 300), (DAYS[100], 3), (pd.Timestamp("1980"), 3)]
)
def test_a_file_from_before_a_split_counts_the_old_shares(cli, saved, stake):
    bars = SHARES["AAAA"].copy()
    bars.iloc[100:, :4] /= 100
    assert build(300, bars, saved)[0] == pytest.approx(stake * SHARES["AAAA"]["close"].iloc[-1])


def test_an_unknown_member_is_named_with_its_row(desk):
    Path("fund.csv").write_text("ticker,quantity\nAAAA,300\nZZZZ,5\n")
    before = kohmap.open(**PLACE).runs()
    with pytest.raises(InputError, match=r"no bars of ZZZZ \(.*fund.csv, line 3\)"):
        kohmap.run("prices/AAAA.csv", config="desk.toml", report=False)
    assert kohmap.open(**PLACE).runs() == before


def test_baskets_and_real_symbols_leave_each_others_bars_alone(desk):
    before = kohmap.open().runs()
    with pytest.raises(InputError, match="FUND is a basket"):
        kohmap.ingest(SHARES["AAAA"], symbol="FUND", mode="replace")
    with pytest.raises(InputError, match="FUND is a basket"):
        kohmap.remove(symbol="FUND", start=DAYS[140].date())
    for text, message in (
        ("[baskets.AAAA]\nweights = {BBBB = 1}", "AAAA has bars of its own"),
        ("[baskets.OUTER]\nweights = {FUND = 1}", "a basket cannot hold one"),
    ):
        write_settings(text)
        with pytest.raises(InputError, match=message):
            kohmap.backfill(config="desk.toml")
    assert kohmap.open().runs() == before
    kohmap.remove(symbol="FUND")
    assert kohmap.ingest(SHARES["AAAA"], symbol="FUND")[0].added == 150
    assert group_names(Store.at()) == []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("weights = {AAAA = 60, BBBB = 40}", "if AAAA = 60 is in percent, write 0.6"),
        ("weights = {AAAA = '60%'}", "the weight of AAAA must be a fraction"),
        ("weights = {AAAA = 0}", "nothing is held"),
        ("weight = {AAAA = 1}", "this one has weight."),
        ("weights = {AAAA = 1}\nholdings = 'fund.csv'", "this one has weights, holdings"),
    ],
)
def test_bad_settings_are_refused(cli, table, message):
    write_settings(f"[baskets.FUND]\n{table}")
    result = cli("backfill", "--direct", "--config", "desk.toml")
    assert (result.code, message in result.err) == (2, True), result.err


def test_a_basket_runs_without_the_groups_beside_it_and_may_not_share_a_name(desk, cli):
    group = '[groups.{}]\nsymbols = ["CCCC"]\n[source]\npath = "prices"'
    write_settings(HELD + group.format("OTHERS"))
    write_prices(desk, AAAA=148)
    (desk / "prices" / "BBBB.csv").unlink()  # its stored bars serve
    assert kohmap.run(**PLACE, report=False).card.date == DAYS[148].date()
    assert group_names(Store.at()) == ["FUND"]
    write_settings(HELD + group.format("FUND"))
    with pytest.raises(InputError, match="FUND is a group and a basket"):
        kohmap.run(**PLACE)


def test_a_basket_waits_for_a_member_whose_bars_could_not_be_read(desk, cli):
    write_prices(desk, AAAA=148)
    Path("prices/BBBB.csv").write_text("<html>")
    result = cli("run", "--direct", "--no-report", "--config", "desk.toml")
    assert "FUND stays as it was until the new bars of BBBB" in result.err
    assert kohmap.open(**PLACE).history(as_published=True).index[-1] == DAYS[147]

    write_prices(desk, AAAA=148, BBBB=148)
    kohmap.run(config="desk.toml", report=False)
    fund = kohmap.open(**PLACE)
    assert fund.history(as_published=True)["close"].equals(fund.history()["close"])
    assert fund.today().date == DAYS[148].date()
