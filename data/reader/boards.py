"""Picks among the exchange's boards, each of which lists the same day with its own close."""

import re

import numpy as np
from numpy.typing import NDArray

from .stamps import Stamps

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
    if not taken.any():
        return np.asarray(taken)
    days = np.unique(stamps.astype("datetime64[D]").view(np.int64), return_inverse=True)[1]
    totals = np.full((len(names), days.max() + 1), -1.0)
    np.add.at(totals, (codes[taken], days[taken]), np.nan_to_num(turnover[taken]))
    # Boards that tie, as without volumes, all stay: their closes must then agree.
    return np.asarray(taken & (totals[codes, days] == totals.max(axis=0)[days]))
