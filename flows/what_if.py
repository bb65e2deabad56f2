"""The card as it would be if the next bar closed at some price. Nothing is stored."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd

from kohcore.threads import thread_count
from kohmap.data.bars import make_frame, to_columns
from kohmap.data.store.bars import load_marked_bars
from kohmap.errors import InputError
from kohmap.record import ChainRecord, Selection
from kohmap.views.card import Card, make_card
from kohmap.views.summary import summarise
from kohmap.views.text.what_if import Scenario

from .runtime.progress import announcing_compilation
from .steps.prepare import gather_inputs, stored_job
from .steps.train import ChainTrainer

LADDER = (-0.1, -0.05, -0.03, -0.01, 0.0, 0.01, 0.03, 0.05, 0.1)
_LARGEST_FACTOR = 5


class NextDay:
    """The weekday after a chain's last finished day, or its provisional day if it has one."""

    def __init__(self, selection: Selection) -> None:
        (series, state), chain = selection.locate(), selection.open()
        self._job = stored_job(series, chain.name, state.chains[chain.name], selection.config)
        self._date = (pd.Timestamp(chain.date) + pd.offsets.BDay()).date()
        if chain.provisional:
            self._date, chain = chain.date, chain.as_of(chain.date - timedelta(days=1))
        self._chain, self._day = chain, chain.day()
        bars = load_marked_bars(series, state).loc[: pd.Timestamp(chain.date)]
        self._dates, self._bars = np.append(bars.index, np.datetime64(self._date)), to_columns(bars)
        self._reference = state.reference
        self._last_close: float = chain.closes.item(-1)

    def card(self, close: float | None, move: float | None) -> Card:
        if close is not None and move is not None:
            raise InputError("Give either a close or a move, not both.")
        with announcing_compilation():
            close = self._moved(move or 0) if close is None else close
            return make_card(self._chain_with(close, self._date))

    def ladder(self) -> list[Scenario]:
        suppose = partial(self._chain_with, last=self._chain.date)
        with announcing_compilation(), ThreadPoolExecutor(thread_count()) as threads:
            # Worded in this thread, which alone knows the language.
            days = [*map(summarise, threads.map(suppose, map(self._moved, LADDER)))]
        return [Scenario(**vars(day), move=move) for move, day in zip(LADDER, days, strict=True)]

    def _moved(self, move: float) -> float:
        return self._last_close * (1 + move)

    def _chain_with(self, close: float, last: date) -> ChainRecord:
        chain, day = self._chain, self._day
        if not 1 / _LARGEST_FACTOR <= close / self._last_close <= _LARGEST_FACTOR:
            raise InputError(
                f"A close of {close:g} is too far from the last, {self._last_close:g}. Give one "
                f"within a factor of {_LARGEST_FACTOR} of it, or a move such as --move -5%."
            )
        # A split of 1 says that the move is real, however large.
        bar = {"close": close, "split": 1.0, "provisional": False}
        columns = {name: np.append(old, bar.get(name, np.nan)) for name, old in self._bars.items()}
        bars = make_frame(self._dates, columns)
        inputs = gather_inputs(self._job, bars, self._reference, bars_fingerprint="")
        if day.fingerprint not in inputs.fingerprints[day.bar : day.bar + 1]:
            raise InputError(
                f"The inputs of {self._job} were revised after its last snapshot. "
                "Run `kohmap backfill` first."
            )
        trainer = ChainTrainer(self._job, inputs)
        (segment,) = trainer.segments(day, range(day.bar + 1, day.bar + 2))
        new_inputs = trainer.inputs_table(day.bar + 1)
        return chain.supposing(segment.days, new_inputs, segment.maps.snapshot(0), last)
