"""Saves estimators as NumPy archives of arrays and JSON, which run no code when they are loaded."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any, Self

import numpy as np

_FORMAT = 1


class Saveable:
    """Gives a scikit-learn estimator `save` and `load`.

    Every attribute is kept, so each must be None, a number, a string, an array, or a list, tuple
    or dictionary of those. Callbacks and random generators are not data, and load as None.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the parameters and all that was learned to exactly this path."""
        arrays: dict[str, Any] = {}
        header = {
            "format": _FORMAT,
            "estimator": type(self).__name__,
            "attributes": {name: _encode(value, arrays) for name, value in vars(self).items()},
        }
        text = json.dumps(header)
        with Path(path).open("wb") as file:
            np.savez(file, header=text, **arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads an estimator that `save` wrote."""
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                arrays = dict(archive)
            header = json.loads(arrays["header"].item())
            version, name = header["format"], header["estimator"]
        except (ValueError, KeyError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged, or was not written by save().") from error
        if version != _FORMAT:
            raise ValueError(f"{path} has format {version}; upgrade kohmap to read it.")
        if name != cls.__name__:
            raise ValueError(f"{path} holds a {name}: read it with {name}.load().")
        estimator = cls.__new__(cls)
        for attribute, value in header["attributes"].items():
            vars(estimator)[attribute] = _decode(value, arrays)
        return estimator


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """A JSON value; arrays go into `arrays` and leave their name behind."""
    if callable(value) or isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {"dict": [[_encode(part, arrays) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return {kind: [_encode(item, arrays) for item in value]}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype == object:
            return {"objects": _encode(array.tolist(), arrays)}
        name = f"array{len(arrays)}"
        arrays[name] = array
        return {"array": name}
    return value


def _decode(value: Any, arrays: dict[str, Any]) -> Any:
    match value:
        case {"dict": items}:
            return {_decode(key, arrays): _decode(item, arrays) for key, item in items}
        case {"list": items}:
            return [_decode(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, arrays) for item in items)
        case {"objects": items}:
            return np.array(_decode(items, arrays), dtype=object)
        case {"array": name}:
            return arrays[name]
    return value
