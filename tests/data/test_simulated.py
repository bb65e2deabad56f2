import numpy as np

from kohmap.data.breaks.adjust import adjust_bars
from kohmap.data.instruments import ReferenceData
from kohmap.data.simulated import simulate_assets, simulate_market


def test_a_dozen_shares_with_their_dividends_make_up_the_index():
    index = simulate_market(400)
    shares = [one for one in simulate_assets(index, 300) if one.kind == "share"]
    assert len(shares) == 12
    total = 0
    for one in shares:
        adjusted = adjust_bars(one.bars, one.symbol, ReferenceData(one.kind, one.dividends))
        total += one.weight * np.log(adjusted.prices["close"]).diff()
    np.testing.assert_allclose(total[1:], np.log(index.bars["close"]).diff()[-299:], atol=1e-3)
