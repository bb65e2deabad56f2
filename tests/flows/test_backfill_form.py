"""A backfill from Prefect's form does what it reports, against a real server."""

import pytest

import kohmap
from kohmap.flows.prefect_flows import backfill, daily
from tests.flows.services import of_flow_run
from tests.stores import day, snapshots, wait_for


@pytest.fixture
def form(prefect_server, tmp_path, bars):
    """The form's filled fields, for a store of 200 days whose source is A.csv."""
    bars[:200].to_csv(tmp_path / "A.csv")
    (tmp_path / "desk.toml").write_text('symbols = ["A"]\n[source]\npath = "A.csv"\n')
    filled = {"store": str(tmp_path / "store"), "config": str(tmp_path / "desk.toml")}
    kohmap.backfill(**filled)
    return filled


def warnings_of(server, state):
    run = str(state.state_details.flow_run_id)

    def warnings():
        return [one["message"] for one in of_flow_run(server, "logs", run) if one["level"] == 30]

    return " ".join(wait_for(warnings, "a warning", 60))


def test_rebuild_and_replace_read_the_corrected_source(form, tmp_path, bars):
    corrected = bars[:200].copy()
    corrected.iloc[150, :4] *= 1.01
    corrected.to_csv(tmp_path / "A.csv")
    backfill(rebuild=True, mode="replace", **form)
    kohmap.backfill(corrected, store=tmp_path / "clean", symbol="A")
    assert snapshots(form["store"]) == snapshots(tmp_path / "clean")


def test_blank_dates_take_in_the_sources_new_day(form, tmp_path, bars):
    bars[:201].to_csv(tmp_path / "A.csv")
    backfill(**form)
    assert max(snapshots(form["store"])) == day(bars, 200)


def test_a_range_before_the_first_possible_snapshot_is_not_up_to_date(form, prefect_server, bars):
    state = backfill(start=day(bars, 10), end=day(bars, 150), return_state=True, **form)
    said = warnings_of(prefect_server, state)
    assert f"Not filled before {min(snapshots(form['store']))}" in said
    assert "up to date" not in said


def test_a_dropped_last_row_is_a_warning(form, prefect_server, tmp_path, bars):
    with (tmp_path / "A.csv").open("a") as source:
        source.write(f"{day(bars, 200)},,,,,\n")
    said = warnings_of(prefect_server, daily(report=False, return_state=True, **form))
    assert "line 202" in said
