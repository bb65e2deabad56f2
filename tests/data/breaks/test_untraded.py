import numpy as np
import pytest

import kohmap
from kohmap.data.breaks.untraded import untraded_gaps
from kohmap.data.simulated import simulate_market


@pytest.mark.parametrize(
    ("bar", "left_out"),
    [
        pytest.param((91, 92, 90, 90.5), True, id="a dividend"),
        pytest.param((90, 90, 76, 82), True, id="a dividend beyond the opening limit"),
        pytest.param((90, 90, 55, 60), False, id="a collapse from the opening limit"),
        pytest.param((90, 94, 82, 85), False, id="a panic"),
        pytest.param((95, 100.5, 94, 95), False, id="traded back"),
        pytest.param((99.2, 99.3, 99, 99), False, id="an ordinary night"),
        pytest.param((90, 90, 90, 90), False, id="a lone trade"),
        pytest.param((np.nan, np.nan, np.nan, 90), False, id="a close alone"),
        pytest.param((109, 111, 108, 110), False, id="a rise"),
    ],
)
def test_which_gaps_are_left_out(bar, left_out):
    rows = [(100, 101, 99, 100)] * 30 + [bar]
    gaps = untraded_gaps(dict(zip(["open", "high", "low", "close"], np.array(rows).T, strict=True)))
    assert gaps == pytest.approx([0] * 30 + [np.log(bar[1] / 100) if left_out else 0])


def test_a_dividend_moves_the_risk_and_the_row_of_an_index_but_not_of_a_share(tmp_path):
    adjusted = simulate_market(500, seed=3).bars
    paid = adjusted.mul(np.where(np.arange(500) < 490, 1, 0.85), axis=0)

    def last_days(bars, symbol):
        store = tmp_path / str(len(list(tmp_path.iterdir())))
        kohmap.backfill(bars, store=store, symbol=symbol, direct=True)
        return kohmap.open(store).history().tail(10)

    clean, share, index = map(last_days, (adjusted, paid, paid), ("ABCD", "ABCD", "IMOEX"))
    figures = ["volatility", "var_1", "var_10", "es_1", "var_1_short"]
    assert (share[figures] / clean[figures]).median().between(0.9, 1.1).all()
    assert share["regime"].equals(clean["regime"])
    assert (share["row"] - clean["row"]).abs().mean() <= 1
    assert (index["var_1"] > 1.5 * clean["var_1"]).all()
    assert (index["row"] - clean["row"]).abs().mean() > 4
