"""Maps a stock market as the textbook does: three days of the index and a few indicators.

    python examples/market.py [FILE] [--symbol IMOEX] [--out market.png]

FILE is any history that kohmap reads, such as a Finam export. Without it the market is simulated.
"""

import argparse
import sys
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.errors import KohmapError

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", nargs="?", help="daily or intraday bars")
parser.add_argument("--symbol", help="which ticker of the file, or a name for its series")
parser.add_argument("--out", default="market.png", help="where to save the picture")
arguments = parser.parse_args()

data, symbol = arguments.file, arguments.symbol
if data is None:
    data, symbol = simulate_market(2000, seed=7).bars, "SIMULATED"

with TemporaryDirectory() as store:
    try:
        kohmap.backfill(data, store=store, symbol=symbol, config="textbook")
    except KohmapError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    market = kohmap.open(store, config="textbook")
    card, record, chain = market.today(), market.evaluate(), market.chain()
    # Each training day with its cell, its features and the volatility that followed it.
    inputs = chain.inputs.to_pandas(date_as_object=False).set_index("date")
    days = market.assignments().join(inputs)

name = "A simulated market" if card.simulated else card.symbol
result = f"{name} on {card.date}: cell ({card.row}, {card.col}), regime {card.regime}"
print(result)
print(f"{len(days):,} days lie in {days.groupby(['row', 'col']).ngroups} cells.")
print(record.verdict)

# The atlas: each map shows the mean of one quantity over the days in each cell.
atlas = {
    "Close": days["close"],
    "RSI(14)": days["rsi_14"],
    "MACD(12,26)": days["macd_12_26"],
    f"Volatility of the next {card.horizon} days, % (not an input)": 100 * days["outcome"],
}
figure = Figure(figsize=(10, 8.6), layout="constrained")
for panel, (title, values) in zip(figure.subplots(2, 2).flat, atlas.items(), strict=True):
    means = values.groupby([days["row"], days["col"]]).mean().unstack()
    rows, cols = map(np.arange, chain.shape)
    figure.colorbar(panel.imshow(means.reindex(index=rows, columns=cols)), shrink=0.85)
    panel.plot(card.col, card.row, "*", color="red", markeredgecolor="white", markersize=16)
    panel.set(title=title, xlabel="column", ylabel="row", xticks=cols[::5], yticks=rows[::5])
figure.suptitle(f"{result}\nMeans over each cell's days. White cells are empty; ★ is the last day.")
figure.savefig(arguments.out)
print(f"Saved {arguments.out}")
