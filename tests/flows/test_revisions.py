import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.flows.steps import plan
from tests.stores import day, snapshots


@pytest.fixture
def store(tmp_path, bars):
    kohmap.run(bars[10:], store=tmp_path / "store", report=False)
    return tmp_path / "store"


def revised(bars, row):
    bars = bars.copy()
    bars.iloc[row, :4] *= 1.03
    return bars


def test_a_revised_bar_redoes_the_days_from_it_and_keeps_the_old_ones(store, bars, tmp_path):
    old, new_bars = snapshots(store), revised(bars, 650)[10:]
    updated = kohmap.run(new_bars, store=store, report=False).updated[0]

    assert (updated.snapshots, str(updated.first)) == (50, day(bars, 650))
    assert "Cells may have moved" in str(updated)
    assert "--run 2" in str(updated)
    kohmap.backfill(new_bars, store=tmp_path / "fresh")
    assert snapshots(store) == snapshots(tmp_path / "fresh") != old
    assert snapshots(store, run=2) == old
    assert kohmap.open(store, run=2).bars().equals(bars[10:])


def test_as_published_keeps_the_call_that_each_day_first_got(store, bars):
    first = kohmap.open(store).history()
    kohmap.run(revised(bars, 650)[10:], store=store, report=False)
    published = kohmap.open(store).history(as_published=True)
    assert published.drop(columns="run").equals(first)
    assert not kohmap.open(store).history().equals(first)


def test_each_day_is_published_once_though_days_come_in_any_order(tmp_path, bars):
    kohmap.ingest(bars, store=tmp_path)
    for first, last in ((400, 599), (660, 679), (690, 699), (300, 350), (580, 695), (0, 699)):
        kohmap.backfill(start=day(bars, first), end=day(bars, last), store=tmp_path)
    published = kohmap.open(tmp_path).history(as_published=True)
    assert published.drop(columns="run").equals(kohmap.open(tmp_path).history())
    assert published["run"].nunique() == 6


def test_older_history_redoes_the_whole_chain(store, bars, tmp_path):
    kohmap.backfill(bars[:10], store=store)
    kohmap.backfill(bars, store=tmp_path / "fresh")
    assert snapshots(store) == snapshots(tmp_path / "fresh")


def test_a_late_bar_is_a_revision(tmp_path, bars):
    kohmap.backfill(bars.drop(bars.index[680]), store=tmp_path / "late")
    assert kohmap.backfill(bars, store=tmp_path / "late").updated[0].snapshots == 20
    kohmap.backfill(bars, store=tmp_path / "fresh")
    assert snapshots(tmp_path / "late") == snapshots(tmp_path / "fresh")


def test_a_revision_is_carried_past_the_last_day_asked_for(store, bars, tmp_path_factory):
    kohmap.backfill(revised(bars, 650)[10:], store=store, end=day(bars, 660))
    fresh = tmp_path_factory.mktemp("fresh")
    kohmap.backfill(kohmap.open(store).bars(), store=fresh)
    assert snapshots(store) == snapshots(fresh)


def test_the_card_says_when_the_store_has_bars_that_it_has_not_seen(store, bars):
    kohmap.ingest(revised(bars, 650)[10:], store=store)
    assert "revised" in kohmap.open(store).today().notices[0]
    assert "revised" in kohmap.open(store).today(day(bars, 660)).notices[0]
    assert not kohmap.open(store).today(day(bars, 640)).notices
    kohmap.ingest(simulate_market(701, seed=1).bars[-1:], store=store)
    assert "bars up to 2012-09-10" in kohmap.open(store).today().notices[0]


def test_changed_settings_supersede_the_chain_of_that_name(tmp_path, bars):
    config, store = tmp_path / "desk.toml", tmp_path / "store"
    config.write_text("[regime]\ncuts = [0.16, 0.28]")
    kohmap.backfill(bars, store=store, config=config)
    config.write_text("# only a comment differs\n[regime]\ncuts = [0.16, 0.28]")
    assert kohmap.backfill(store=store, config=config).updated[0].snapshots == 0
    config.write_text("[regime]\ncuts = [0.10, 0.28]")
    assert "settings changed" in str(kohmap.backfill(store=store, config=config).updated[0])
    assert set(kohmap.open(store).history()["cut_low"]) == {0.10}
    assert set(kohmap.open(store, run=2).history()["cut_low"]) == {0.16}


def test_a_release_with_other_numbers_supersedes_the_chain(store, monkeypatch):
    monkeypatch.setattr(plan, "MODEL", plan.MODEL + 1)
    updated = kohmap.backfill(store=store).updated[0]
    assert updated.snapshots == len(snapshots(store))
    assert "release" in str(updated)


def test_a_late_value_of_a_second_series_is_a_revision(tmp_path, bars):
    config, store = tmp_path / "pair.toml", tmp_path / "store"
    config.write_text('[features]\nindicators = ["RSI(14)", "RVI:volatility(20)"]')
    other = simulate_market(700, seed=2).bars
    kohmap.ingest(other[:697], store=store, symbol="RVI")
    kohmap.backfill(bars, store=store, symbol="A", config=config)
    kohmap.ingest(other, store=store, symbol="RVI")
    assert kohmap.backfill(store=store, symbol="A", config=config).updated[0].snapshots == 3
    assert [card.symbol for card in kohmap.open(store).cards()] == ["A"]


def test_a_second_series_that_has_stopped_is_pointed_out(tmp_path, bars):
    config = tmp_path / "pair.toml"
    config.write_text('[features]\nindicators = ["RVI:volatility(20)"]')
    kohmap.ingest(bars[:650], store=tmp_path, symbol="RVI")
    (updated,) = kohmap.backfill(bars, store=tmp_path, symbol="A", config=config).updated
    assert f"RVI ends on {day(bars, 649)}" in str(updated)


def test_a_new_label_redoes_the_days_from_when_it_was_known(tmp_path, bars):
    config, store = tmp_path / "mine.toml", tmp_path / "store"
    config.write_text('[regime]\nlabels = "labels.csv"')
    dates = bars.index[[300, 350, 400]]
    labels = pd.DataFrame({"date": dates, "label": ["=up", "down", "down"]})
    labels["known"] = bars.index[[320, 370, 690]]
    labels[:2].to_csv(tmp_path / "labels.csv", index=False)
    kohmap.backfill(bars, store=store, config=config)
    labels.to_csv(tmp_path / "labels.csv", index=False)
    assert kohmap.backfill(store=store, config=config).updated[0].snapshots == 10
    chances = kohmap.open(store).history()[day(bars, 320) :].filter(like="p_label_")
    assert chances.sum(axis=1).to_numpy() == pytest.approx(1)


def test_rebuilding_some_days_keeps_the_others(store, bars):
    before = snapshots(store)
    span = {"start": day(bars, 600), "end": day(bars, 609)}
    (updated,) = kohmap.backfill(store=store, rebuild=True, **span).updated
    assert updated.snapshots == kohmap.open(store).chain().days["run"].to_pylist().count(3) == 10
    assert list(snapshots(store).items()) == list(before.items())
