import pandas as pd


def test_a_history_too_short_without_its_weekly_bars_says_that_they_were_left_out(cli, bars):
    pd.concat([bars[:600:5], bars[600:]]).to_csv("IMOEX.csv")
    result = cli("run", "IMOEX.csv", "--direct")
    assert result.code == 2
    assert "too short" in result.err
    assert "left out the first 120 bars" in result.err
