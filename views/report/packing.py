"""A page's figures and numbers as JSON, with each array once and in binary. page.js unpacks it."""

import base64
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from numpy.typing import NDArray


def pack(content: dict[str, Any]) -> Markup:
    """`{"content": ..., "arrays": [...]}`, safe inside a script element."""
    numbers: dict[tuple[str, int, bytes], int] = {}

    def refer(array: NDArray[Any]) -> dict[str, int]:
        kind = array.dtype.str[1:]
        if array.dtype.kind == "M":
            kind, array = np.datetime_data(array.dtype)[0], array.astype(np.int32)
        width = array.shape[1] if array.ndim == 2 else 0
        return {"packed": numbers.setdefault((kind, width, array.tobytes()), len(numbers))}

    text = htmlsafe_json_dumps(content, default=refer, separators=(",", ":"), ensure_ascii=False)
    arrays = ",".join(
        f'["{kind}",{width},"{base64.b64encode(data).decode()}"]' for kind, width, data in numbers
    )
    return Markup(f'{{"content":{text},"arrays":[{arrays}]}}')
