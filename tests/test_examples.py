import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Runs a script in an empty folder; gives what it printed, and its variables."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments, picture=None):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert imread(picture or f"{name}.png")[..., :3].std() > 0.05
        return capsys.readouterr().out, variables

    return run


def test_iris(example):
    printed, _ = example("iris")
    right = dict(re.findall(r"(.+): (\d+) of 50 test flowers right", printed))
    assert int(right["Kohonen layer"]) >= 45
    assert int(right["PNN"]) >= 47


def test_housing(example):
    printed, variables = example("housing", "--out", "flats.png", picture="flats.png")
    assert "Generated flats" in printed
    assert variables["flats"].shape == (600, 10)
    assert int(re.search(r"(\d+)% of test flats", printed)[1]) >= 65
    medians = re.findall(r"^(?:cheap|middle|expensive) +\d+ +([\d.]+)$", printed, re.MULTILINE)
    cheap, middle, expensive = map(float, medians)
    assert cheap < middle < expensive


def test_market_without_a_file_is_labelled_as_simulated(example, tmp_path):
    printed, variables = example("market")
    assert printed.startswith("A simulated market on 2017-09-01: cell (")
    days = variables["days"]
    within_cells = days["rsi_14"] - days.groupby(["row", "col"])["rsi_14"].transform("mean")
    assert within_cells.var() < 0.25 * days["rsi_14"].var()
    assert [path.name for path in tmp_path.iterdir()] == ["market.png"]


def test_market_takes_the_users_file(example, bars):
    bars.to_csv("index.csv")
    printed, variables = example("market", "index.csv", "--symbol", "MINE")
    assert printed.startswith("MINE on 2012-09-07: cell (")
    assert variables["days"]["close"].iloc[-1] == bars["close"].iloc[-1]


def test_market_explains_a_missing_file(example, capsys):
    with pytest.raises(SystemExit, match="2"):
        example("market", "absent.csv")
    assert "absent.csv" in capsys.readouterr().err


def test_compression(example):
    printed, variables = example("compression")
    assert "16.0 times smaller" in printed
    assert float(re.search(r"PSNR ([\d.]+) dB", printed)[1]) > 28
    winners = variables["message"] @ 2 ** np.arange(6)
    assert (winners == variables["layer"].predict(variables["blocks"])).mean() > 0.9
