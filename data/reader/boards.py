"""Picks among the exchange's boards, each of which lists the same day with its own close."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .stamps import Stamps
from .unfinished import DAY

# Odd lots, deliveries under futures, blocks, and negotiated and repo deals.
_NOT_THE_MARKET = re.compile(r"SMAL|SPEQ|[ET]QDP|CNGD|(PS|PT|RP)[A-Z]{2}")
# Shares and funds that settle in dollars, euros or yuan.
_OTHER_CURRENCY = re.compile(r"TQ[BTFP][DEY]")


def is_side_board(board: str) -> bool:
    return _NOT_THE_MARKET.fullmatch(board) is not None


def choose_boards(
    names: NDArray[np.str_], codes: NDArray[np.int32], stamps: Stamps, turnover: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """The rows of the board with the most turnover on their day. `codes` index the `names`.

    A side board never counts, so a day's choice does not depend on what else the file holds. Nor
    does a board in another currency, if there is one in roubles.
    """
    allowed = np.array([not is_side_board(name) for name in names])
    in_roubles = allowed & [not _OTHER_CURRENCY.fullmatch(name) for name in names]
    taken = (in_roubles if in_roubles[codes].any() else allowed)[codes]
    of_day, days = pd.factorize(stamps.view(np.int64) // DAY)
    cell = of_day + len(days) * codes.astype(np.intp)
    totals = np.bincount(cell, np.fmax(turnover, 0) * taken, len(names) * len(days))
    most = totals.reshape(len(names), len(days)).max(axis=0)
    # Boards that tie, as without volumes, all stay: their closes must then agree.
    return np.asarray(taken & (totals[cell] == most[of_day]))
