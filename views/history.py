"""The forecasts and cells of every snapshot, and tables as CSV."""

from typing import TYPE_CHECKING

import pyarrow as pa

from kohmap.data.store.schema import HistoryDay

if TYPE_CHECKING:
    import pandas as pd


def history_frame(table: pa.Table, with_runs: bool) -> "pd.DataFrame":
    """Stored days by date, with a column of probabilities for each of the user's labels."""
    import pandas as pd

    frame: pd.DataFrame = HistoryDay.conform(table).to_pandas(date_as_object=False)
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
    return frame.set_index("date")


def to_csv(frame: "pd.DataFrame") -> str:
    """At full precision. Text that a spreadsheet would take for a formula gets a leading quote."""
    frame = frame.reset_index(drop=frame.index.names == [None])
    for name in frame.columns[frame.dtypes == "str"]:
        frame[name] = frame[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return frame.to_csv(index=False, lineterminator="\n")
