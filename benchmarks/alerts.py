"""Replays the default alerts over IMOEX and its members, and counts the messages.

    python benchmarks/alerts.py [--store DIR [--config NAME]] [--no-list]

The rule's constants were chosen on 2021 to 2024. The later years were not used for that.
"""

import argparse
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from harness import print_table, real_file, real_series

import kohmap
from kohmap.data.store.groups import group_names
from kohmap.data.store.layout import Store
from kohmap.flows.alert_settings import AlertSettings
from kohmap.flows.alerts import group_alerts, symbol_alerts
from kohmap.record import Selection

FIRST = date(2021, 1, 1)
PERIODS = {"2021-2024": ("2021", "2024"), **{str(y): (str(y), str(y)) for y in range(2021, 2027)}}
BIG_MOVE = 0.04
"""A day is big if the index, or its median member, moved so far either way."""


def backfill(store, folder, with_list):
    config, dividends = folder / "alerts.toml", real_file("market/dividends.csv")
    config.write_text(
        f"dividends = '{dividends}'\n" * with_list
        + f"[source]\npath = '{real_file('market/prices')}'\n"
        + f"[sources.IMOEX]\npath = '{real_series('IMOEX')}'\n"
        + f"[groups.IMOEX]\nfile = '{real_file('market/members.csv')}'\n"
    )
    kohmap.backfill(store=store, config=config, start="2020-09-01")


def replay(selection):
    """Every alert, and each symbol's daily changes."""
    group, settings = selection.group, AlertSettings()
    chains, _ = selection.read_each(lambda chain: chain)
    days = {c: [day for day in c.by_day["date"].tolist() if day >= FIRST] for c in chains}
    members = [chain for chain in chains if chain.symbol in group.members]
    alerts = symbol_alerts(days, [group], settings)
    alerts += group_alerts(group, members, set().union(*days.values()), settings)
    alerts = pd.DataFrame(alerts)
    changes = {c.symbol: pd.Series(c.prices, c.dates).pct_change() for c in chains}
    changes = pd.DataFrame(changes).sort_index().loc[str(FIRST) :]
    return alerts.set_index(pd.to_datetime(alerts["day"])).sort_index(), changes


def report(alerts, changes):
    moves = pd.DataFrame(
        {"IMOEX": changes["IMOEX"], "median": changes.drop(columns="IMOEX").median(axis=1)}
    ).dropna()
    big = moves[moves.abs().max(axis=1) >= BIG_MOVE]
    of_index = ~alerts["among_many"] & (alerts["event"] != "breadth")
    rows = []
    for name, (first, last) in PERIODS.items():
        told, days, large = (table.loc[first:last].index for table in (alerts, changes, big))
        weeks = (days[-1] - days[0]).days / 7
        evening, night = (alerts[own].loc[first:last].index for own in (of_index, ~of_index))
        others = alerts[alerts["event"] != "move"].index
        rows.append({
            "period": name,
            "messages": told.nunique(),
            "a week": told.nunique() / weeks,
            "a week, index apart": (evening.nunique() + night.nunique()) / weeks,
            "most in a week": told.unique().to_period("W").value_counts().max(),
            "big days": len(large),
            "missed": len(large.difference(told)),
            "missed without `move`": len(large.difference(others)),
        })  # fmt: skip
    print_table("Messages, at one run a day", rows)
    kinds = alerts.loc[:"2024"].groupby(["among_many", "code"])["day"].nunique()
    print_table("Days with each alert, 2021 to 2024", kinds.reset_index(name="days"))
    events = alerts.groupby(level=0)["event"].agg(lambda names: " ".join(sorted({*names})))
    print_table("The big days", big.assign(told=events).reset_index(names="day"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", help="keep the backfill here, or reuse one with the group IMOEX")
    parser.add_argument("--config", help="the chain to read, if that store has several")
    parser.add_argument("--no-list", action="store_true", help="backfill without the dividends")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        store = Path(arguments.store or Path(folder, "store"))
        if not (store.exists() and "IMOEX" in group_names(Store.at(store))):
            backfill(store, Path(folder), not arguments.no_list)
        report(*replay(Selection(Store.at(store), config=arguments.config).choose_group("IMOEX")))


if __name__ == "__main__":
    main()
