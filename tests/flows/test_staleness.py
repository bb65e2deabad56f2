import pandas as pd
import pytest

import kohmap


@pytest.mark.parametrize(("limit", "stale"), [(14, True), (60, False)])
def test_the_limit_reaches_every_view(cli, tmp_path, bars, limit, stale):
    end = pd.Timestamp.now().normalize() - pd.Timedelta(days=30)
    bars.index = pd.bdate_range(end=end, periods=len(bars), name="date")
    kohmap.ingest(bars[:-20], symbol="OTHER")
    config = tmp_path / "desk.toml"
    model = '[features]\nindicators = ["OTHER:RSI(14)"]\n[map]\nrows = 3\ncols = 3\n'
    # The first run leaves the second no snapshot to compute.
    for days in (1000, limit):
        config.write_text(f"{model}[source]\nstale_after_days = {days}\n")
        outcome = kohmap.run(bars, symbol="TEST", config=config)

    market = kohmap.open(symbol="TEST")
    for summary in (outcome.card, market.today(), market.summaries()[0]):
        assert any("stale" in notice for notice in summary.notices) == stale
    assert any("OTHER ends" in note for note in outcome.updated[0].notes) == stale
    page = tmp_path / "kohmap-store/symbols/TEST/report-desk.html"
    assert f'data-stale-after="{limit}"' in page.read_text(encoding="utf-8")
