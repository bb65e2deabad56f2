import pytest

from kohmap.data.instruments import guess_kind


@pytest.mark.parametrize(
    ("kind", "symbols"),
    [
        ("share", "SBER SNGSP T X5 MOEX RUAL RTSB RTSBP MTSS MRKV DATA AAPL AAPL-RM BRK.B"),
        ("index", "IMOEX MOEXOG RTSI RGBI RVI MCFTR MEOGTR ^GSPC SPX NDX DAX FTSE N225 HSI SP500"),
        ("other", "USDRUB CNYRUB_TOM EURUSD USD BTC-USD SU26238RMFS4 RU000A0JX0J2 TMOS SIH5"),
        ("other", "UNNAMED SIMULATED AEROFLOT"),
    ],
)
def test_a_name_gives_the_kind(kind, symbols):
    assert [symbol for symbol in symbols.split() if guess_kind(symbol) != kind] == []
