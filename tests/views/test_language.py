from concurrent.futures import ThreadPoolExecutor
from datetime import date
from threading import Barrier

import numpy as np
import pytest
from babel.messages import Catalog

from kohmap.errors import InputError
from kohmap.features.settings import DEFAULT_ARGUMENTS, Indicator
from kohmap.views import catalogues, language
from kohmap.views.language import _, choose_language, current_language, fmt, ngettext, use_language
from kohmap.views.names import indicator_title, name_of

DAY = date(2020, 3, 6)


@pytest.mark.parametrize(
    ("value", "spec", "english", "russian"),
    [
        (-0.1234, "+.1%", "-12.3%", "-12,3%"),
        (np.float32(2719.5), ",.6g", "2,719.5", "2\xa0719,5"),
        (np.int64(1234567), ",", "1,234,567", "1\xa0234\xa0567"),
        (DAY, "", "2020-03-06", "06.03.2020"),
        (DAY, "long", "6 March 2020", "6 марта 2020\u202fг."),
        ("BRK.B, 1,000", "", "BRK.B, 1,000", "BRK.B, 1,000"),
    ],
)
def test_numbers_and_dates_follow_the_language_and_text_does_not(value, spec, english, russian):
    assert fmt(value, spec) == english
    with use_language("ru"):
        assert fmt(value, spec) == _(f"{{x:{spec}}}", x=value) == russian


@pytest.mark.parametrize(
    ("n", "noun"), [(1, "день"), (2, "дня"), (5, "дней"), (11, "дней"), (21, "день"), (112, "дней")]
)
def test_russian_has_three_plurals(n, noun):
    with use_language("ru"):
        assert indicator_title(Indicator.parse(f"momentum({n})")) == f"доходность за {n} {noun}"


def test_the_option_beats_the_variable_which_never_leaks_into_logs(monkeypatch):
    assert choose_language(None) == "en"
    monkeypatch.setenv("KOHMAP_LANG", "ru_RU.UTF-8")
    assert [*map(choose_language, (None, "EN", "ru-RU"))] == ["ru", "en", "ru"]
    assert current_language() == "en"
    monkeypatch.setenv("KOHMAP_LANG", "../ru")
    with pytest.raises(InputError, match=r"'\.\./ru' \(from \$KOHMAP_LANG\).*en, ru"):
        choose_language(None)


def test_threads_speak_their_own_languages_at_once():
    both_inside = Barrier(2, timeout=30)

    def word(lang):
        with use_language(lang):
            both_inside.wait()
            return name_of("stress"), both_inside.wait()

    with ThreadPoolExecutor(2) as threads:
        assert [said for said, _turn in threads.map(word, ["en", "ru"])] == ["stress", "стресс"]


def test_a_third_language_is_one_file(tmp_path, monkeypatch, capsys):
    for module in (language, catalogues):
        monkeypatch.setattr(module, "LOCALES", tmp_path)
    assert catalogues.main(["de"]) == 1
    assert "de: not translated: 'calm'" in capsys.readouterr().out
    (file,) = tmp_path.iterdir()
    text = file.read_text("utf-8")
    file.write_text(text.replace('"calm"\nmsgstr ""', '"calm"\nmsgstr "ruhig"'), "utf-8")
    with use_language("de"):
        assert (name_of("calm"), name_of("stress")) == ("ruhig", "stress")
        assert ngettext("{n:,} day", "{n:,} days", 1234) == "1.234 days"


@pytest.mark.parametrize(
    ("forms", "fault"),
    [
        (("{n} a", "{n} b", "{n} c"), None),
        (("{n} a", "", "{n} c"), "not translated"),
        (("{n} a", "{n} b"), "needs 3 plural forms"),
        (("a", "{n} b", "{n} c"), "other fields"),
        (("{n:.1%} a", "{n} b", "{n} c"), "other fields"),
        (("{n a", "{n} b", "{n} c"), "unmatched brace"),
    ],
)
def test_a_faulty_translation_is_found(forms, fault):
    catalogue = Catalog("ru")
    catalogue.add(("{n} day", "{n} days"), forms)
    assert [fault in line for line in catalogues.faults(catalogue)] == [True] * bool(fault)


def test_features_are_titled_from_their_settings():
    def titles(*texts):
        return [indicator_title(Indicator.parse(text)) for text in texts]

    written = (
        "volatility",
        "return(1)",
        "usdrub:sma_distance(21)",
        "BBANDS(20,2.5).upperband/close",
    )
    assert titles(*written) == [
        "20-day volatility",
        "return 1 day ago",
        "USDRUB distance from the 21-day average",
        "BBANDS(20, 2.5) upperband / close",
    ]
    with use_language("ru"):
        assert titles(*written) == [
            "волатильность за 20 дней",
            "доходность 1 день назад",
            "USDRUB: отклонение от 21-дневной средней",
            "BBANDS(20; 2,5) upperband / цена",
        ]
        assert not any(title.isascii() for title in titles(*DEFAULT_ARGUMENTS))
