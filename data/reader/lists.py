"""What the readers of dividends, holdings, members and labels share."""

import re
import unicodedata
from typing import Literal

from .cells import as_text
from .rows import refuse_ragged
from .tables import RawTable

TOTAL = re.compile(r"((grand |sub-?)?totals?|итого?|всего|общий итог)\b:?", re.IGNORECASE)


def read_text(table: RawTable, form: Literal["NFC", "NFKC"] = "NFKC") -> dict[int, list[str]]:
    """Each row's cells without their padding, by its line. Refuses a row with too many."""
    cells = table.load(range(len(table.names)), ())
    for row, fields in cells.ragged.items():
        if fields > len(table.names):
            raise refuse_ragged(table, cells, row)
    columns = [as_text(cells.columns[i]).to_pylist() for i in range(len(table.names))]
    return {
        line: [unicodedata.normalize(form, cell or "").strip() for cell in row]
        for line, *row in zip(cells.lines.tolist(), *columns, strict=True)
    }
