from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from kohmap.data.source import SourceSettings
from kohmap.errors import InputError
from kohmap.flows.settings import load_settings, parse_model, preset_names


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "desk.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "desk.toml")

    return load


@pytest.mark.parametrize("preset", preset_names())
def test_stored_settings_give_back_the_model(preset):
    model = load_settings(preset).models[preset]
    assert parse_model(model.stored()) == model


def test_variants_overlay_the_file_which_overlays_its_preset(load):
    models = load(
        'preset = "short"\n[map]\nrows = 6\n[variants.wide.map]\ncols = 30\n'
        '[variants.book]\npreset = "textbook"'
    ).models
    assert list(models) == ["desk", "desk.wide", "desk.book"]
    assert [(m.map.rows, m.map.cols) for m in models.values()][:2] == [(6, 10), (6, 30)]
    assert models["desk.book"] == load_settings("textbook").models["textbook"]


def test_paths_count_from_the_settings_file(load, tmp_path):
    settings = load('[source]\npath = "in/bars.csv"\n[regime]\nlabels = "labels.csv"')
    assert Path(settings.source.path) == tmp_path / "in" / "bars.csv"
    assert Path(settings.models["desk"].regime.labels) == tmp_path / "labels.csv"
    assert str(tmp_path) not in str(settings.models["desk"].stored())


def test_a_symbols_own_source_keeps_the_common_connection_but_not_its_place(load, tmp_path):
    settings = load(
        '[source]\npath = "in"\ncolumns = "close=Px"\ntimeout = 5\n'
        '[sources.cnyrub_tom]\nengine = "currency"\n[sources.FUND]\npath = "fund.csv"\n'
        "[sources.THIN]\nstale_after_days = 40"
    )
    assert settings.symbols == ("CNYRUB_TOM", "FUND", "THIN")
    assert [*map(settings.source_of, [*settings.symbols, "IMOEX"])] == [
        SourceSettings(engine="currency", timeout=5),
        SourceSettings(path=str(tmp_path / "fund.csv"), timeout=5),
        replace(settings.source, stale_after_days=40),
        settings.source,
    ]


def test_splits_are_declared_and_denied_by_symbol(load):
    settings = load(
        '[splits.gmkn]\n2024-04-08 = 100\n2022-02-24 = 1\n[splits.VTBR]\n2024-07-15 = "1:5000"'
    )
    assert settings.splits == {
        "GMKN": {date(2024, 4, 8): 100, date(2022, 2, 24): 1},
        "VTBR": {date(2024, 7, 15): 1 / 5000},
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_settings_as_editors_save_them(load, encoding):
    text = '# настройки нашего отдела\r\nsymbols = ["imoex", "Сбер"]\r\n'
    assert load(text, encoding).symbols == ("IMOEX", "СБЕР")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[regime]\ncutz = [0.1, 0.2]", "'regime.cutz'. Did you mean 'regime.cuts'"),
        ("cuts = [0.1, 0.2]", "Did you mean 'regime.cuts'"),
        ("[regimes]\nhorizon = 5", "Did you mean 'regime'"),
        ("[map]\nzzzzzzzzzz = 5", "Known here: rows, cols"),
        ("[variants.a.map]\nrow = 5", "variant a: unknown setting 'map.row'"),
        ("[variants.a.source]\npath = 'x'", "unknown setting 'source'"),
        ("[variants.'../a'.map]\nrows = 5", "name the variant"),
        ("symbols = ['SBER']\n[sources.SBRE]\npath = 'x'", "`symbols` does not list"),
        ("[sources]\nSBER = 'x.csv'", "source is a table"),
        ("[sources.SBER]\npaht = 'x'", r"sources.SBER\]: .*Did you mean 'source.path'"),
        ("[splits.A]\n2024-04-08 = 0", "desk.toml: The split on 2024-04-08"),
        ("variants = 3", "a variant is a table"),
        ("[models.a]", "unknown setting 'models'"),
        ("map = 3", "map"),
        ("[map]\nrows = 'many'", "map.rows"),
        ("[map]\nrows = 101\ncols = 100", "10,000"),
        ("[features]\nlags = 300", "256"),
        ("[regime]\ncuts = [16, 28]", "fractions"),
        ("[regime]\nmargin = 0,1", "line 2"),
        ("preset = 'tiny'", "default, short, textbook"),
        ("symbols = 'IMOEX'", "list"),
        ("features.window = 100\nregime.horizon = 120", r"window in \[features\] to 130"),
        ("[run]\nworkers = 0", "at least 1"),
    ],
)
def test_a_wrong_setting_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_proxy_password_stays_out_of_errors(load):
    with pytest.raises(InputError) as refusal:
        load('[source]\nproxy = "ftp://me:hunter2@127.0.0.1"')
    assert "hunter2" not in str(refusal.value)
    assert refusal.value.__cause__ is None


def test_the_example_settings_load_with_every_line_switched_on(load):
    text = (Path(__file__).parents[2] / "deployments" / "kohmap.toml").read_text()
    lines = [
        line[2:]
        if line.startswith("# [") or (line.split()[2:3] == ["="] and line[0] == "#")
        else line
        for line in text.splitlines()
    ]
    settings = load("\n".join(lines))
    assert settings.run.dask_address
    assert settings.models["desk.week"].regime.horizon == 5
