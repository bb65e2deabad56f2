"""Kohonen networks and the probabilistic neural network: arrays in, arrays out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .counterpropagation import Counterpropagation
    from .layer import KohonenLayer
    from .pnn import PNN
    from .som import SOM

__all__ = ["PNN", "SOM", "Counterpropagation", "KohonenLayer"]

# The estimators need scikit-learn, which takes longer to import than a daily run takes in all.
_MODULES = {
    "PNN": "pnn",
    "SOM": "som",
    "Counterpropagation": "counterpropagation",
    "KohonenLayer": "layer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kohcore' has no attribute {name!r}")
    return getattr(import_module(f"kohcore.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
