import json
import shutil
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError
from kohmap.features.settings import REGIMES
from kohmap.model.evaluation.record import measure_record
from kohmap.model.evaluation.scorecard import ModelScore
from kohmap.record.columns import Columns
from kohmap.views.scorecard import score_chain
from kohmap.views.text.backtest import risk_tables
from kohmap.views.text.scorecard import describe_scorecard
from kohmap.views.text.terminal import to_terminal
from kohmap.views.text.verdict import regime_verdict
from kohmap.views.track_record import forecasts_of, record_sentence
from tests.model.evaluation.scored import backfill, bars_of


@pytest.fixture(scope="module")
def market():
    return simulate_market(3000, seed=2).bars


@pytest.fixture(scope="module")
def chain(market, tmp_path_factory):
    return backfill(tmp_path_factory.mktemp("scorecard"), market)


@pytest.fixture(scope="module")
def days(market, chain):
    """The matured days, with their outcomes worked out from the closes."""
    days = chain.days.to_pandas(date_as_object=False).set_index("date")
    trailing = np.sqrt(252 * (np.log(market["close"]).diff() ** 2).rolling(20).mean())
    days = days.assign(trailing=trailing, outcome=trailing.shift(-20)).dropna(subset="outcome")
    return days.assign(truth=1 * (days.outcome >= days.cut_low) + (days.outcome >= days.cut_high))


def by_name(models):
    return {model.name: model for model in models}


def shown(card):
    """The text, after checking that the scorecard is also strict JSON."""
    json.dumps(asdict(card), allow_nan=False, default=date.isoformat)
    return to_terminal(describe_scorecard(card))


def skill_of(days):
    came = np.eye(3)[days.truth]
    ours, base = (days[[f"{kind}_{name}" for name in REGIMES]].to_numpy() for kind in ("p", "base"))
    return 1 - ((ours - came) ** 2).sum() / ((0.99 * base + 0.01 / 3 - came) ** 2).sum()


def test_the_figures_follow_from_the_history(chain, days):
    card = score_chain(chain)
    assert (card.days, card.end) == (len(days), days.index[-1].date())
    assert card.models[0].skill == pytest.approx(skill_of(days))
    years = {year: skill_of(part) for year, part in days.groupby(days.index.year)}
    assert {year.year: year.skill["call"] for year in card.years} == pytest.approx(years)
    assert np.array_equal(card.confusion, pd.crosstab(days.truth, days.regime))
    switches = (days.regime != days.regime.shift()).sum() - 1
    assert card.switches_per_year == pytest.approx(252 * switches / (len(days) - 1))
    gaps = sum(part.days * abs(part.forecast - part.observed) for part in card.reliability)
    assert card.models[0].calibration_error == pytest.approx(gaps / (3 * len(days)))
    assert all(part.low <= part.forecast <= part.high for part in card.reliability)


def test_warnings_are_counted_on_quiet_days(chain, days):
    onsets = score_chain(chain).onsets
    quiet = days[days.trailing < days.cut_high]
    warned, came = quiet.p_stress > quiet[["p_calm", "p_normal"]].max(axis=1), quiet.truth == 2
    assert (onsets.quiet_days, onsets.before_stress) == (len(quiet), came.sum())
    assert onsets.episodes == 1 + (quiet.bar[came].diff() > 20).sum()
    assert onsets.models[0].caught == (warned & came).sum() > 0
    assert onsets.models[0].false_alarms == (warned & ~came).sum()


def test_lasting_regimes_give_skill_to_every_model(chain):
    models = by_name(score_chain(chain, date(2012, 1, 1)).models)
    frequencies = models.pop("frequencies")
    assert frequencies.lead_interval[0] > 0
    assert models.pop("cell").skill > 0
    assert all(model.skill > 0.1 for model in models.values())
    assert models["har_high_low"].skill > models["har"].skill


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_constant_volatility_gives_no_skill(tmp_path, seed):
    card = score_chain(
        backfill(tmp_path, bars_of(np.random.default_rng(seed).normal(0, 0.01, 3000)))
    )
    assert max(model.skill for model in card.models) < 0.02
    assert "not clearly above zero" in card.verdict
    assert "no clear skill" in record_sentence(card.record)
    assert "does not forecast returns" in card.trend.verdict
    # Turning points make even a random walk's phase readable, but no better than by its own odds.
    trend = by_name(card.trend.models)
    assert trend["random_walk"].skill > 0.05
    assert trend["random_walk"].lead < 0.03


def test_it_says_when_a_baseline_wins(chain):
    days = chain.days
    for name in REGIMES:
        days = days.drop_columns(f"p_{name}").append_column(f"p_{name}", days[f"base_{name}"])
    verdict = score_chain(replace(chain, by_day=Columns.of(days))).verdict
    assert "A baseline beats it: " in verdict
    assert "That is more than chance explains." in verdict


WINS, LOSES = (
    "It beats the best baseline, HAR (skill 0.200).",
    "A baseline beats it: HAR (skill 0.400).",
)


@pytest.mark.parametrize(
    ("rival", "interval", "ending"),
    [
        (0.2, (0.05, 0.15), f"{WINS} That is more than chance explains."),
        (0.2, (-0.05, 0.25), f"{WINS} That could be chance."),
        (0.4, (-0.25, 0.05), f"{LOSES} That could be chance."),
        (0.4, None, f"{LOSES} These are too few days to tell that from chance."),
        (0.3001, (-0.1, 0.1), "It is level with the best baseline, HAR (skill 0.300)."),
    ],
)
def test_the_verdict(rival, interval, ending):
    ours = ModelScore("call", "kohmap", 0.45, 0.3, 0, 0, None, None, baseline=False)
    baseline = replace(ours, baseline=True)
    models = (
        ours,
        replace(baseline, name="frequencies", skill=0.0, lead_interval=(0.2, 0.4)),
        replace(baseline, name="har", title="HAR", skill=rival, lead_interval=interval),
        replace(ours, name="equal_weights", skill=0.5, lead=-0.2),
    )
    opening = "Over 1,200 days the regime forecast has a skill of 0.300 (Brier score 0.450)."
    twin = (
        "kohmap gives more weight to similar past days. Against weighting all days alike, that "
        "changes its skill by -0.200."
    )
    assert regime_verdict(models, 1200) == f"{opening} {ending} {twin}"


def test_the_caption_of_the_risk_figures_fits_their_rows(chain):
    table = risk_tables(score_chain(chain).risk)[0]
    assert table.caption.startswith("The first three rows say on what percentage of days")
    assert [row[0].startswith("Shortfall") for row in table.rows] == [False] * 3 + [True] * 2


def test_equal_weights_are_our_own_variant_and_no_baseline(chain):
    card = score_chain(chain, brief=True)
    assert [model.name for model in card.models if not model.baseline] == ["call", "equal_weights"]
    scores, baselines = shown(card).split("The baselines")
    assert "kohmap, equal weights" in scores
    assert "equal" not in baselines


def test_the_track_record_follows_from_the_history(market, chain, days):
    record, card = measure_record(forecasts_of(chain)), score_chain(chain)
    assert record == card.record
    assert (record.skill, record.brier) == (card.models[0].skill, card.models[0].brier)
    assert record.skill_interval == by_name(card.models)["frequencies"].lead_interval
    assert record.has_skill
    assert chain.has_skill
    assert f"skill of {record.skill:.2f}" in record_sentence(record)
    present = 1 * (days.trailing >= days.cut_low) + (days.trailing >= days.cut_high)
    assert record.accuracy == (days.regime.map(REGIMES.index) == days.truth).mean()
    assert record.accuracy_persistence == pytest.approx((present == days.truth).mean(), abs=1e-3)
    assert record.accuracy_commonest == days.truth.value_counts(normalize=True).max()
    ours = card.onsets.models[0]
    assert (record.warned, record.false_alarms) == (ours.caught, ours.false_alarms)
    inside = days.outcome.between(days.volatility_low, days.volatility_high)
    assert record.volatility_coverage == card.risk.volatility_coverage == inside.mean()
    assert record.var_breaches == card.risk.var[0].breaches / card.risk.var[0].days


def test_the_backtest_follows_from_the_history(market, chain, days):
    risk, close = score_chain(chain).risk, market["close"]
    every = chain.days.to_pandas(date_as_object=False).set_index("date")
    tests = {(test.model, test.span, test.level): test for test in risk.var}
    deviation = np.sqrt((np.log(close).diff() ** 2).ewm(alpha=0.06).mean())
    for span in (1, 10):
        past_returns = close.pct_change(span)
        returns = past_returns.shift(-span)[every.index].dropna()
        window = past_returns.rolling(500, 1)
        quantiles = {
            "call": -every[f"var_{span}"],
            "ewma": np.expm1(-2.326348 * deviation * np.sqrt(span)),
            "historical_simulation": window.quantile(0.01, "lower"),
        }
        for model, quantile in quantiles.items():
            test, excess = tests[model, span, 0.01], returns - quantile[returns.index]
            assert (test.days, test.breaches) == (len(returns), (excess < 0).sum())
            loss = np.maximum(0.01 * excess, -0.99 * excess).mean()
            assert test.quantile_loss == pytest.approx(loss, rel=1e-5)
        broke = returns[returns < -every[f"var_975_{span}"][returns.index]]
        (shortfall,) = (part for part in risk.shortfalls if part.span == span)
        assert shortfall.observed == pytest.approx(-broke.mean())
        assert shortfall.expected == pytest.approx(every[f"es_{span}"][broke.index].mean())
    ahead = close.shift(-20)[days.index]
    assert risk.price_coverage == ahead.between(days.price_low, days.price_high).mean()
    fell = (close.rolling(20).min().shift(-20) <= 0.9 * close)[days.index]
    assert (risk.falls_observed, risk.falls_expected) == (fell.mean(), days.p_fall.mean())
    for relative in risk.relative_losses:
        ratios = [
            tests["call", *key[1:]].quantile_loss / test.quantile_loss
            for key, test in tests.items()
            if key[0] == relative.model
        ]
        assert relative.ratio == pytest.approx(np.mean(ratios), abs=0.003)
        assert relative.interval[0] < relative.ratio < relative.interval[1]


def test_the_short_side_is_backtested_on_rises(market, chain):
    risk, close = score_chain(chain).risk, market["close"]
    every = chain.days.to_pandas(date_as_object=False).set_index("date")
    deviation = np.sqrt((np.log(close).diff() ** 2).ewm(alpha=0.06).mean())
    assert len(risk.var_short) == 6
    for test in risk.var_short:
        rises = close.pct_change(test.span)
        var = {
            "call": every[f"var_{test.span}_short"],
            "ewma": np.expm1(2.326348 * deviation * np.sqrt(test.span)),
            "historical_simulation": rises.rolling(500, 1).quantile(0.99, "higher"),
        }[test.model]
        excess = (var - rises.shift(-test.span))[every.index].dropna()
        assert (test.days, test.breaches) == (len(excess), (excess < 0).sum())
        loss = np.maximum(0.01 * excess, -0.99 * excess).mean()
        assert test.quantile_loss == pytest.approx(loss, rel=1e-5)
    broke = close.index[close.pct_change() > every["var_1_short"].reindex(close.index).shift()]
    assert [one.date for one in risk.breaches if one.side == "short"] == [*broke.date]


def test_a_chain_of_format_2_is_backtested_on_the_long_side_only(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2/store", tmp_path / "store")
    market = kohmap.open(tmp_path / "store", config="tiny")
    card = market.choose(market.symbols()[0]).evaluate()
    assert (card.risk.short, card.risk.var_short, card.risk.relative_losses_short) == (None, (), ())
    assert "traffic light" in shown(card)
    assert ", short" not in shown(card)


def test_variants_are_ranked_on_their_common_days(market, tmp_path):
    config = tmp_path / "desk.toml"
    config.write_text(
        """
        map = { rows = 3, cols = 3 }
        variants.late.features.min_rows = 700
        variants.nearest.regime.sigma = 0.01
        variants.week.regime.horizon = 5
        """
    )
    place = {"store": tmp_path / "store", "symbol": "TEST", "config": config}
    config.write_text(f"run.workers = 1\n{config.read_text('utf-8')}")
    kohmap.backfill(market, **place)
    card = kohmap.open(**place).evaluate()
    ranking = card.ranking
    ranked = {chain.chain: chain for chain in ranking.chains}
    assert (ranking.start, ranking.end) == (market.index[739].date(), card.end)
    assert ranking.chains[-1].chain == "desk.nearest"
    assert [name for name in ranked if not ranked[name].same_target] == ["desk.week"]
    # A later start changes the days that a chain has, and nothing about its score on them.
    assert ranked["desk.late"].overall == replace(
        ranked["desk"].overall, lead=0, lead_interval=(0, 0)
    )
    assert ranked["desk.late"].var_loss == 1
    assert ranked["desk.nearest"].last_years.lead_interval[1] < 0
    for name, chain in ranked.items():
        alone = kohmap.open(**place | {"config": name})
        for standing, start in (
            (chain.overall, ranking.start),
            (chain.last_years, ranking.last_years_from),
        ):
            assert standing.skill == pytest.approx(
                alone.evaluate(start, ranking.end).models[0].skill
            )
    assert "easier question: desk.week." in " ".join(shown(card).split())


def test_a_span_is_scored_alike_whether_chosen_or_all_that_is_stored(market, chain, days, tmp_path):
    start, end = date(2014, 3, 1), date(2016, 6, 30)
    chosen = score_chain(chain, start, end)
    assert (chosen.start, chosen.end) == (date(2014, 3, 3), end)
    assert chosen.models[0].skill == pytest.approx(skill_of(days.loc[str(start) : str(end)]))
    stored = score_chain(backfill(tmp_path, market, start=start, end=end))
    whole = score_chain(chain.as_of(end), start)
    # Only the map's baseline learns from stored snapshots.
    assert by_name(stored.models) | {"cell": None} == by_name(whole.models) | {"cell": None}
    assert stored.risk == whole.risk


def test_a_gap_between_stored_ranges_is_no_switch(chain, days):
    calm, stress = (np.flatnonzero(days.regime == name)[5:7] for name in ("calm", "stress"))
    rows = np.sort(np.r_[calm, stress, len(chain.days) - 1])
    card = score_chain(replace(chain, by_day=Columns.of(chain.days.take(pa.array(rows)))))
    assert (card.days, card.switches_per_year) == (4, 0)


@pytest.mark.parametrize("snapshots", [1, 20, 21, 22, 100])
def test_few_matured_days(chain, snapshots):
    card = score_chain(chain.as_of(chain.day(snapshots - 1).date))
    assert card.days == max(0, snapshots - 20)
    assert all(model.lead_interval is None for model in card.models)
    assert ("20 trading days after it is made" in card.verdict) == (card.days == 0)
    assert card.verdict in " ".join(shown(card).split())


def test_a_span_without_forecasts_or_backwards(chain):
    assert "the stored forecasts run from 2010" in score_chain(chain, end=date(2005, 1, 1)).verdict
    with pytest.raises(InputError, match="later than --to"):
        score_chain(chain, date(2015, 1, 1), date(2014, 1, 1))


@pytest.mark.parametrize("floating", [0, 200])
def test_a_pegged_price_is_scored(tmp_path, floating):
    returns = np.r_[np.zeros(700), np.random.default_rng(0).normal(0, 0.02, floating)]
    card = score_chain(backfill(tmp_path, bars_of(returns).assign(volume=1.0)))
    assert (sum(card.confusion[0]) == card.days) == (floating == 0)
    assert "nan" not in shown(card)


def test_the_text_fits_80_columns_and_keeps_names_as_text(chain):
    card = replace(score_chain(chain), chain="[bold]mine")
    text = shown(card)
    assert "([bold]mine)" in text
    assert "…" not in text
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for model in (*card.models, *card.trend.models):
        assert any(line.startswith(f"{model.title} {model.skill:.3f} ") for line in lines)
    year = card.years[-1]
    skills = (f"{skill:.2f}" for name, skill in year.skill.items() if name != "frequencies")
    assert " ".join([str(year.year), str(year.days), *skills]) in lines


def test_the_baselines_are_strong_on_imoex(real_data, tmp_path):
    bars = pd.read_csv(real_data / "series" / "IMOEX.csv")
    card = score_chain(backfill(tmp_path, bars, "[regime]\ncuts = [0.16, 0.28]"), date(2005, 1, 1))
    skills = {model.name: model.skill for model in card.models}
    expected = {"persistence": 0.104, "har": 0.233, "har_high_low": 0.259, "har_recent": 0.27}
    assert {name: skills[name] for name in expected} == pytest.approx(expected, abs=0.005)


def test_a_chain_of_format_1_is_scored_against_the_last_five_years_too(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/store", tmp_path / "store")
    market = kohmap.open(tmp_path / "store", config="tiny")
    card, chain = market.evaluate(), market.chain()
    assert card.risk is card.record.var_breaches is card.ranking.chains[0].var_loss is None
    assert "equal_weights" not in by_name(card.models)
    outcomes, losses = chain.inputs["outcome"].to_numpy(), []
    for day in map(chain.day, range(card.days)):
        came = np.eye(3)[np.digitize(outcomes, [day.cut_low, day.cut_high])]
        frequencies = came[: day.bar + 1 - chain.horizon][-1260:].mean(axis=0)
        losses.append(((0.99 * frequencies + 0.01 / 3 - came[day.bar]) ** 2).sum())
    assert by_name(card.models)["frequencies"].brier == pytest.approx(np.mean(losses))
    assert "nan" not in shown(card)


def test_a_brief_scorecard_is_the_same_less_three_parts(chain):
    brief = score_chain(chain, brief=True)
    assert brief == replace(score_chain(chain), years=(), trend=None, risk=None)
    assert "Skill by year" not in shown(brief)
