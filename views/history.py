"""The forecasts and cells of every snapshot, and tables as CSV."""

import numpy as np
import pandas as pd
import pyarrow as pa

from kohmap.data.store.chain import ChainView
from kohmap.data.store.schema import HistoryDay
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES

from .past import PastBars


def history_frame(table: pa.Table, with_runs: bool) -> pd.DataFrame:
    """Stored days by date, with a column of probabilities for each of the user's labels."""
    stored: pd.DataFrame = HistoryDay.conform(table).to_pandas(date_as_object=False)
    # The columns of the first release keep their places, so later ones go after these too.
    frame, later = stored.loc[:, :"drift"], stored.loc[:, "zone":]
    if table["label"].null_count < len(table):
        names, chances = (
            table[name].to_pylist() for name in ("label_names", "label_probabilities")
        )
        rows = [
            dict(zip(n or (), p or (), strict=True)) for n, p in zip(names, chances, strict=True)
        ]
        frame["label"] = table["label"].to_pandas()
        frame = frame.join(pd.DataFrame(rows).add_prefix("p_label_"))
    if with_runs:
        frame["run"] = table["run"].to_numpy()
    return frame.join(later.astype({"zone_days": "Int32"})).set_index("date")


def with_outcomes(history: pd.DataFrame, chain: ChainView) -> pd.DataFrame:
    """A chain's part of the long table: its symbol first, and what followed each day last."""
    past = PastBars(chain)
    known = np.full(len(past.dates), np.datetime64("NaT", "D"))
    known[: -chain.horizon] = past.dates[chain.horizon :]
    columns = {"date": known, "volatility": past.outcomes, "change": past.changes}
    outcomes = pd.DataFrame(columns, pd.DatetimeIndex(past.dates)).reindex(history.index)
    # By the row's own thresholds, which a revision may have moved since it was published.
    regimes = regime_of(
        outcomes["volatility"].to_numpy(), history[["cut_low", "cut_high"]].to_numpy()
    )
    outcomes["regime"] = np.array(REGIMES)[regimes]
    outcomes["regime"] = outcomes["regime"].where(outcomes["volatility"].notna())
    table = pd.concat([history, outcomes.add_prefix("outcome_")], axis=1).reset_index()
    table.insert(0, "symbol", chain.symbol)
    return table.astype({"outcome_date": table["date"].dtype})


def to_csv(frame: pd.DataFrame) -> str:
    """At full precision. Text that a spreadsheet would take for a formula gets a leading quote."""
    frame = frame.reset_index(drop=frame.index.names == [None])
    for name in frame.columns[frame.dtypes == "str"]:
        frame[name] = frame[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return frame.to_csv(index=False, lineterminator="\n")
