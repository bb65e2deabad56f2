"""The .xlsx files, as another library reads them."""

from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.views.workbook import to_xlsx


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    store, bars = tmp_path_factory.mktemp("books"), simulate_market(170, seed=1).bars
    kohmap.backfill(bars, store=store, symbol="=AAA")
    kohmap.backfill(bars[:125], store=store, symbol="007")
    return kohmap.open(store)


@pytest.fixture
def book(cli, market):
    """By sheet, the cells of each row by their column's title."""

    def book(*command):
        result = cli(*command, "--store", market.store.root, "--out", "a.xlsx")
        assert result.out == f"{Path('a.xlsx').absolute()}\n", result.err
        return {
            sheet.title: [
                dict(zip(next(sheet.values), row, strict=True)) for row in sheet.iter_rows(2)
            ]
            for sheet in load_workbook("a.xlsx")
        }

    return book


def percentages(row):
    return {name for name, cell in row.items() if cell.number_format == "0.00%"}


def test_today_has_a_row_for_each_symbol_whose_name_stays_text(book, market):
    rows, card = book("today")["today"], market.choose("=AAA").today()
    assert [(row["symbol"].value, row["symbol"].data_type) for row in rows] == [
        ("=AAA", "s"),
        ("007", "s"),
    ]
    assert rows[0]["date"].value == datetime.fromisoformat(str(card.date))
    assert rows[0]["var_1"].value == pytest.approx(card.var_1, rel=1e-14)
    assert rows[0]["unfamiliar"].value is card.unfamiliar
    fractions = {name for name in rows[0] if isinstance(getattr(card, name), float)}
    assert fractions - percentages(rows[0]) == {"close", "price_low", "price_high"}


def test_the_history_is_that_of_the_frame(book, market):
    first = book("history", "--all")["history"][5]
    table = market.histories().astype({"outcome_date": "datetime64[us]"})
    read = pd.read_excel("a.xlsx", dtype={"symbol": str}, engine="openpyxl")
    pd.testing.assert_frame_equal(read, table, check_dtype=False)
    assert first["date"].number_format == "yyyy-mm-dd"
    assert {"p_calm", "cut_low", "es_10_short", "volatility_high"} <= percentages(first)
    assert not {"close", "row", "distance", "zone_days"} & percentages(first)


def test_breadth_is_in_percent(book):
    last = book("breadth")["breadth"][-1]
    assert percentages(last) == last.keys() - {"date", "members"}
    assert sum(last[zone].value for zone in percentages(last)) == 1


def test_a_scorecard_has_a_sheet_for_each_table(book, market):
    sheets, card = book("evaluate", "--symbol", "=AAA"), market.choose("=AAA").evaluate()
    assert [row["brier"].value for row in sheets["models"]] == pytest.approx(
        [model.brier for model in card.models]
    )
    assert [row["forecast.calm"].value for row in sheets["confusion"]] == [
        days[0] for days in card.confusion
    ]
    assert [*sheets["risk.var"][0]] == [*asdict(card.risk.var[0])]
    assert percentages(sheets["risk.var"][0]) == {"level"}
    assert percentages(sheets["confusion"][0]) == percentages(sheets["models"][0]) == set()
    assert {"accuracy", "risk.price_coverage"} <= percentages(sheets["scorecard"][0])


def test_a_symbol_with_nothing_to_score_keeps_its_row(book, market):
    old, young = book("evaluate")["evaluations"]
    assert young["record.skill"].value is None
    assert old["record.skill"].value == pytest.approx(market.evaluations()[0].record.skill)
    assert "record" not in young
    assert book("evaluate", "--symbol", "007")["scorecard"][0]["days"].value == 0


def test_python_writes_them_too(market, tmp_path):
    one = market.choose("=AAA")
    path = tmp_path / "a.xlsx"
    assert one.today(out=path).row == load_workbook(path)["today"]["C2"].value
    assert len(one.history(out=path)) == load_workbook(path)["history"].max_row - 1


def test_any_text_stays_text(tmp_path):
    texts = ["{=SUM(1)}", "http://a.example", "<r>&</r>", "+7", "1e3"]
    (path := tmp_path / "a.xlsx").write_bytes(to_xlsx({"a": pd.DataFrame({"=B2": texts})}))
    cells = load_workbook(path)["a"]["A"]
    assert [(cell.value, cell.hyperlink) for cell in cells] == [(x, None) for x in ["=B2", *texts]]
    assert {cell.data_type for cell in cells} == {"s"}


def test_what_cannot_be_written_is_refused(cli, market):
    with pytest.raises(kohmap.InputError, match="1,048,576 rows"):
        to_xlsx({"a": pd.DataFrame({"a": range(2**20)})})
    store = "--store", market.store.root
    assert "exclude each other" in cli("today", *store, "--json", "--out", "a.xlsx").err
    assert "ends in .xlsx" in cli("evaluate", *store, "--symbol", "007", "--out", "a.csv").err


def test_a_broken_var_has_columns_of_its_own(cli):
    bars = simulate_market(130, seed=1).bars
    kohmap.backfill(bars, symbol="CALM")
    bars.iloc[-1, 2:4] *= 0.85
    kohmap.backfill(bars, symbol="FELL")
    breach = kohmap.open(symbol="FELL").today().var_breach
    read_xlsx = partial(pd.read_excel, engine="openpyxl")
    for name, read in {"xlsx": read_xlsx, "csv": pd.read_csv, "parquet": pd.read_parquet}.items():
        assert cli("today", "--out", f"a.{name}").code == 0
        calm, fell = read(f"a.{name}").filter(like="var_breach").to_numpy()
        assert pd.isna(calm).all()
        assert fell == pytest.approx([breach.change, breach.var])
