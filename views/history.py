"""The forecasts and cells of every snapshot, and tables as CSV."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kohmap.errors import NoSnapshotError
from kohmap.features.regimes import regime_of
from kohmap.features.settings import REGIMES
from kohmap.record import ChainRecord, HistoryDay, Selection

_TEXT = pa.large_string()
"""The long table of a whole market can outgrow the 2 GB of plain strings."""


def history_frame(chain: ChainRecord, as_of: date | None, as_published: bool) -> pd.DataFrame:
    """Stored days by date, with a column of probabilities for each of the user's labels."""
    table = chain.published if as_published else chain.as_of(as_of).days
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
    if as_published:
        frame["run"] = table["run"].to_numpy()
    frame = frame.join(later.astype({"zone_days": "Int32"})).set_index("date")
    return frame if as_of is None else frame[frame.index <= str(as_of)]


def long_table(selection: Selection, as_of: date | None, as_published: bool) -> pd.DataFrame:
    """Symbols that began after `as_of` are left out, but none that is damaged."""
    parts, errors = selection.read_each(
        lambda chain: _with_outcomes(history_frame(chain, as_of, as_published), chain.as_of(as_of))
    )
    for error in errors.values():
        if not isinstance(error, NoSnapshotError):
            raise error
    return pd.concat(parts, ignore_index=True)


def _with_outcomes(history: pd.DataFrame, chain: ChainRecord) -> pd.DataFrame:
    """A chain's part of the long table: its symbol first, and what followed each day last."""
    known = np.full(len(chain.dates), np.datetime64("NaT", "D"))
    known[: -chain.horizon] = chain.dates[chain.horizon :]
    columns = {"date": known, "volatility": chain.outcomes, "change": chain.changes}
    outcomes = pd.DataFrame(columns, pd.DatetimeIndex(chain.dates)).reindex(history.index)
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
    """At full precision, as pandas would write it, but several times sooner."""
    frame = frame.reset_index(drop=frame.index.names == [None])
    columns = (_fields(column).cast(_TEXT) for _name, column in frame.items())
    rows = pc.binary_join_element_wise(*columns, pa.scalar(",", _TEXT), null_handling="replace")
    header = ",".join(_fields(frame.columns.to_series()).to_pylist())
    return "\n".join([header, *rows.to_pylist(), ""])


def _fields(column: pd.Series) -> pa.Array:
    """Text that a spreadsheet would take for a formula gets a leading quote."""
    if column.dtype.kind in "iu":
        return pa.array(column)
    if column.dtype.kind == "f":
        # Arrow finds the same digits, but drops a ".0" and has its own rule for exponents.
        values = column.to_numpy()
        differs = (values == np.trunc(values)) | (abs(values) <= 1e-4) | (abs(values) >= 1e6)
        texts = pa.array(values, from_pandas=True).cast(pa.string())
        return pc.replace_with_mask(texts, differs, pa.array(values[differs].astype(str)))
    texts = pa.array(column.astype("str"))
    if column.dtype == "str":
        texts = pc.replace_substring_regex(texts, r"^[=+\-@\t\r]", r"'\0")
    texts = pc.replace_substring(texts, '"', '""')
    return pc.replace_substring_regex(texts, r'(?s)^.*[,"\r\n].*$', r'"\0"')
