"""The Kohonen layer."""

import numpy as np
from numpy.typing import ArrayLike

from ._som.competitive import Competitive
from ._som.grid import Grid
from ._som.parameters import MAX_UNITS, check_count
from ._som.training import Callback, Schedule


class KohonenLayer(Competitive):
    """Winner takes all: after each sample, w ← w + α(x − w) for the winning unit alone.

    `units` is the number of prototypes. The other parameters, the attributes and the methods are
    those of `SOM` in online mode, with a unit in place of a cell. The default start picks samples
    that lie far apart, because no neighbour pulls an idle unit towards the data.
    """

    def __init__(
        self,
        units: int = 8,
        epochs: int = 20,
        *,
        learning_rate: float = 0.5,
        final_learning_rate: float = 0.01,
        metric: str = "euclidean",
        init: str | ArrayLike = "k-means++",
        shuffle: bool = True,
        stop_when_stable: bool = False,
        max_epochs: int = 1000,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        callback: Callback | None = None,
    ) -> None:
        self.units = units
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.final_learning_rate = final_learning_rate
        self.metric = metric
        self.init = init
        self.shuffle = shuffle
        self.stop_when_stable = stop_when_stable
        self.max_epochs = max_epochs
        self.warm_start = warm_start
        self.random_state = random_state
        self.callback = callback

    def _new_grid(self) -> Grid:
        check_count("units", self.units, most=MAX_UNITS)
        return Grid(1, int(self.units))

    def _schedule(self) -> Schedule:
        return Schedule.for_winner(self.epochs, self.learning_rate, self.final_learning_rate)
