"""Arrow columns as numpy arrays, without the import of pandas that `to_numpy` makes."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Nulls become NaN among floats, and None among texts and flags. No other column has any.

    The result may share the column's memory.
    """
    if pa.types.is_string(column.type) or pa.types.is_boolean(column.type):
        return np.array(column.to_pylist(), object)
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    is_date = pa.types.is_date32(column.type)
    dtype = np.dtype(np.int32 if is_date else column.type.to_pandas_dtype())
    parts = []
    for chunk in filter(len, chunks):
        present, data = chunk.buffers()
        rows = slice(chunk.offset, chunk.offset + len(chunk))
        values = np.frombuffer(data, dtype, rows.stop)[rows]
        if chunk.null_count:
            mask = np.unpackbits(np.frombuffer(present, np.uint8), bitorder="little")[rows]
            values = np.where(mask, values, np.nan)
        parts.append(values)
    joined = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])
    return joined.astype("datetime64[D]") if is_date else joined
