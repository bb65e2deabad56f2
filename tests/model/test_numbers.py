"""Recomputes small chains of a simulated market, and compares them with those of this `MODEL`.

If a number has changed, raise `MODEL`, so that users' chains are computed again and not continued.
Then `python -m tests.model.test_numbers` writes the new model's files. It pins a new column in the
same way, and never changes a column that is pinned already.
"""

import json
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.flows.settings import preset_names
from kohmap.model.settings import MODEL

FOLDER = Path(__file__).parents[1] / "fixtures" / "numbers"
CHAINS = [*preset_names(), "share"]
WHERE_STORED = ["run", "maps", "maps_row", "maps_base"]
EVERY = 40
"""One row in so many is pinned, counting back from the last."""
SHARE_SETTINGS = """
[regime]
labels = "labels.csv"
priors = [2, 2, 1]
costs = [[0, 1, 1], [1, 0, 1], [4, 2, 0]]
"""
# Another processor may tip a day into the next cell, and the map goes on from there. So these
# columns have a bound on their mean difference. Two zones that are not the same differ by 1.
MAP_TOLERANCES = {
    "days.row": 0.3,
    "days.col": 0.3,
    "days.zone": 0.1,
    "days.zone_days": 1,
    "days.unfamiliar": 0.1,
    "days.quantization_error": 0.002,
    "days.topographic_error": 0.02,
    "days.distance": 0.01,
    "days.distance_rank": 0.02,
    "days.moved_share": 0.003,
    "days.drift": 0.0003,
}


def share_with_labels(folder):
    """Bars and settings that fill the columns which the presets leave empty."""
    bars = pd.read_csv(FOLDER / "bars.csv", index_col="date")
    ahead = bars["close"].shift(-10) / bars["close"]
    labels = pd.cut(ahead, [0, 0.98, 1.02, np.inf], labels=["down", "flat", "up"])
    labels.iloc[::3].dropna().rename("label").to_csv(folder / "labels.csv")
    bars["volume"] = 1000 + np.arange(len(bars))
    split = len(bars) - 1 - 3 * EVERY
    bars.iloc[split:] *= [0.1, 0.1, 0.1, 0.1, 10]
    bars.to_csv(folder / "share.csv", float_format="%.3f")
    (folder / "share.toml").write_text(SHARE_SETTINGS)
    return folder / "share.csv", folder / "share.toml"


def computed(name, folder):
    """The pinned rows of each column, by table and column."""
    bars, config = share_with_labels(folder) if name == "share" else (FOLDER / "bars.csv", name)
    kohmap.backfill(bars, store=folder / "store", symbol="SIMULATED", config=config)
    chain = kohmap.open(folder / "store", config=config).chain()
    tables = {"days": chain.days.drop_columns(WHERE_STORED), "inputs": chain.inputs}
    return {
        f"{table}.{column}": as_pinned(values[::-EVERY])
        for table, rows in tables.items()
        for column, values in rows.to_pydict().items()
    }


def as_pinned(value):
    if isinstance(value, list):
        return [*map(as_pinned, value)]
    if isinstance(value, float):
        return None if np.isnan(value) else float(f"{value:.6g}")
    return value.isoformat() if isinstance(value, date) else value


def file_of(name):
    return FOLDER / f"model-{MODEL}-{name}.json"


def pinned(name):
    return json.loads(file_of(name).read_text())


def agree(now, then):
    if isinstance(now, list) and isinstance(then, list):
        return len(now) == len(then) and all(map(agree, now, then))
    return now == (pytest.approx(then, rel=1e-4, abs=1e-5) if isinstance(then, float) else then)


def difference(now, then):
    return abs(now - then) if isinstance(then, int | float) else now != then


@pytest.mark.parametrize("name", CHAINS)
def test_the_numbers_change_only_when_the_model_rises(name, tmp_path):
    now, then = computed(name, tmp_path), pinned(name)
    assert now.keys() == then.keys(), "every stored column must be pinned"
    for column in now:
        if column in MAP_TOLERANCES:
            differences = [*map(difference, now[column], then[column])]
            assert np.mean(differences) <= MAP_TOLERANCES[column], column
        else:
            assert agree(now[column], then[column]), (column, now[column], then[column])


def test_every_column_holds_values_in_the_chain_of_the_share():
    empty = [name for name, values in pinned("share").items() if not any(map(is_value, values))]
    assert not empty


def is_value(value):
    return value not in (None, [])


if __name__ == "__main__":
    for name in CHAINS:
        with TemporaryDirectory() as folder:
            columns = computed(name, Path(folder))
        columns |= pinned(name) if file_of(name).exists() else {}
        lines = [f"{json.dumps(column)}: {json.dumps(rows)}" for column, rows in columns.items()]
        file_of(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")
