import pandas as pd
import pytest

from kohmap.data.reader import read_labels
from kohmap.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", date_format=None):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        frame = read_labels(tmp_path / "labels.csv", date_format)
        return frame.astype(str).fillna("").replace("NaT", "").to_numpy().tolist()

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "date,label,known\n2022-02-04,Обвал,2022-03-24\n2020-03-09,NA\n2021-01-11,,\n",
        "Мои метки\n\nМетка;Дата;Известно\nОбвал;04.02.2022;24.03.2022\nNA;09.03.2020;\n",
        "02/04/2022\tОбвал\t03/24/2022\n03/09/2020\tNA\t\n",
        "2020-03-09,NA\n2022-02-04,Обвал,2022-03-24\n",
    ],
)
def test_spellings(read, text, encoding):
    assert read(text, encoding) == [["2020-03-09", "NA", ""], ["2022-02-04", "Обвал", "2022-03-24"]]


def test_workbook_with_numbers_as_labels(tmp_path):
    days = pd.to_datetime(["2024-03-14", "2024-03-15"])
    pd.DataFrame({"When": days, "Zone": [0, 1]}).to_excel(tmp_path / "own.xlsx", index=False)
    labels = read_labels(tmp_path / "own.xlsx")
    assert (labels["date"].tolist(), labels["label"].tolist()) == (days.tolist(), ["0", "1"])


def test_the_calendar_does_not_settle_the_order_of_day_and_month(read):
    text = "01/02/2024,a\n02/02/2024,b\n05/02/2024,c\n"
    with pytest.raises(InputError, match=r"line 1.*ambiguous"):
        read(text)
    assert read(text, date_format="%d/%m/%Y")[0] == ["2024-02-01", "a", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,label\n2024-03-14,a\nsoon,b\n", "line 3: 'soon' is not a date"),
        ("May 2022,b\n2024-03-14,a\n2024-03-15,a\n", "line 1: 'May 2022' is not a date"),
        ("date,label,known\n2024-03-14,a,later\n", "line 2: 'later' is not a date"),
        ("date,label\n2024-03-14,rates, again\n", "line 2: this row has 3 fields"),
        ("start,end,label\n2024-03-14,2024-04-14,a\n", "holds dates too"),
        ("date\n2024-03-14\n", "no column of labels"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1251", "utf-16"])
@pytest.mark.parametrize("label", ["рост", "спад", "№ 1", "Обвал"])
def test_a_short_label_is_decoded(read, label, encoding):
    assert read(f"date,label\n2024-03-14,{label}\n", encoding) == [["2024-03-14", label, ""]]


def test_the_only_letters_outside_ascii_may_be_on_the_last_line(read):
    assert read("2024-03-14,rise\n" * 20_000 + "2024-03-15,рост\n", "cp1251")[-1][1] == "рост"


@pytest.mark.parametrize("label", ['"Black Monday" again', '"A, B" and "C"', 'a "b" c', "'90s"])
@pytest.mark.parametrize("separator", ",;\t")
def test_quotation_marks_stay_in_a_label(read, label, separator):
    frame = pd.DataFrame({"date": ["2024-03-14", "2024-03-15"], "label": [label, '"Both"']})
    typed = f'2024-03-14{separator}{label}\n2024-03-15{separator}"""Both"""\n'
    written = [
        frame[order].to_csv(sep=separator, index=False)
        for order in (["date", "label"], ["label", "date"])
    ]
    for text in (typed, *written):
        assert [row[1] for row in read(text)] == [label, '"Both"']
