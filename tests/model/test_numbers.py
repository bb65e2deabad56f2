"""Recomputes small chains of a simulated market, and compares them with those of this `MODEL`.

If a change makes this fail, raise `MODEL`, so that users' chains are computed again and not
continued. Then `python -m tests.model.test_numbers` writes the new model's files.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.flows.settings import preset_names
from kohmap.model.settings import MODEL

FOLDER = Path(__file__).parents[1] / "fixtures" / "numbers"


def computed(preset, store):
    kohmap.backfill(FOLDER / "bars.csv", store=store, symbol="SIMULATED", config=preset)
    return kohmap.open(store, config=preset).history().iloc[-90::3].reset_index(drop=True)


@pytest.mark.parametrize("preset", preset_names())
def test_the_numbers_change_only_when_the_model_rises(preset, tmp_path):
    then, now = pd.read_csv(FOLDER / f"model-{MODEL}-{preset}.csv"), computed(preset, tmp_path)
    # Another processor may tip a day into the next cell, and the map goes on from there.
    on_map = ["row", "col", "quantization_error", "topographic_error"]
    assert (np.abs(now[on_map] - then[on_map]).mean() <= [0.3, 0.3, 0.002, 0.02]).all()
    forecasts = now.filter(regex="^(p_|cut_|var_|es_|price_|volatility|usual_)")
    np.testing.assert_allclose(forecasts, then[forecasts.columns], rtol=1e-4, atol=1e-5)


if __name__ == "__main__":
    for preset in preset_names():
        with TemporaryDirectory() as store, (FOLDER / f"model-{MODEL}-{preset}.csv").open("x") as f:
            computed(preset, store).to_csv(f, index=False, float_format="%.7g")
