"""Words, numbers and dates in the reader's language.

A language is one gettext file, locales/CODE.po, which is read as it is. English is the source's
own wording and needs neither a file nor Babel.

A message is a whole sentence with named fields, as for `str.format`. Its numbers and dates are
given as they are, and are written in the language's own way (`{day:long}` names the month):

    _("On {day} the close changed by {change:+.1%}.", day=day, change=change)
    ngettext("{n:,} day", "{n:,} days", count)
"""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cache, lru_cache, partial
from gettext import GNUTranslations, NullTranslations
from numbers import Real
from pathlib import Path
from string import Formatter
from typing import Any, TypeVarTuple

from kohmap.errors import InputError

ENGLISH = "en"
VARIABLE = "KOHMAP_LANG"
LOCALES = Path(__file__).with_name("locales")

_Arguments = TypeVarTuple("_Arguments")

# A new thread or process starts in English, whatever its parent speaks.
_current = ContextVar("language", default=ENGLISH)


def languages() -> list[str]:
    return [ENGLISH, *sorted(file.stem for file in LOCALES.glob("*.po"))]


def choose_language(lang: str | None) -> str:
    """The code of `lang`; with none, of $KOHMAP_LANG, else English. `ru_RU.UTF-8` means `ru`."""
    wanted = lang or os.environ.get(VARIABLE, "").strip() or ENGLISH
    known = {code.lower(): code for code in languages()}
    code = wanted.strip().lower().partition(".")[0].replace("-", "_")
    if chosen := known.get(code) or known.get(code.partition("_")[0]):
        return chosen
    raise InputError(
        f"There is no language {wanted!r}{'' if lang else f' (from ${VARIABLE})'}. "
        f"Choose one of: {', '.join(known.values())}."
    )


@contextmanager
def use_language(lang: str | None) -> Iterator[None]:
    """Within it, this thread words everything in the language that `choose_language` gives."""
    token = _current.set(choose_language(lang))
    try:
        yield
    finally:
        _current.reset(token)


def current_language() -> str:
    return _current.get()


def _(message: str, /, **values: object) -> str:
    return filled(_catalogue(_current.get()).gettext(message), values)


def ngettext(singular: str, plural: str, n: int, /, **values: object) -> str:
    """The form that goes with the count, which the message may show as `{n}`."""
    message = _catalogue(_current.get()).ngettext(singular, plural, int(n))
    return filled(message, {"n": n, **values})


def pgettext(context: str, message: str, /, **values: object) -> str:
    """For a short message that means several things, such as "From" a date and "From" a regime."""
    return filled(_catalogue(_current.get()).pgettext(context, message), values)


def N_(message: str) -> str:
    """Marks a constant for the catalogues. `_(CONSTANT)` translates it where it is shown."""
    return message


def fmt(value: object, spec: str = "") -> str:
    """`format`, in the language's way. A date's `spec` is `long` or a CLDR pattern, as `LLL y`.

    A missing figure is blank.
    """
    lang = _current.get()
    if value is None:
        return ""
    if isinstance(value, date):
        return _date_writer(lang, spec)(value)
    text = format(value, spec)
    return text.translate(_signs(lang)) if lang != ENGLISH and isinstance(value, Real) else text


class _Blank(str):
    def __format__(self, spec: str) -> str:
        return f"{{{self!s}:{spec}}}"


def blanks(*names: str) -> dict[str, Any]:
    """Values that leave their fields in a message, for `filled` or a page's script to fill."""
    return {name: _Blank(name) for name in names}


def cache_by_language(word: Callable[[*_Arguments], str]) -> Callable[[*_Arguments], str]:
    """For words that are asked for many times, with few different arguments."""
    cached = lru_cache(4096)(lambda _lang, arguments: word(*arguments))
    return lambda *arguments: cached(_current.get(), arguments)


def separators() -> str:
    """The decimal sign, then the thousands' sign."""
    lang = _current.get()
    return ".," if lang == ENGLISH else ".,".translate(_signs(lang))


TEMPLATE_GLOBALS = {
    function.__name__: function for function in (_, ngettext, pgettext, fmt, current_language)
}
"""For a Jinja environment. They give plain text, which the template then escapes."""


def filled(message: str, values: Mapping[str, object]) -> str:
    if not values:
        return message
    if _current.get() == ENGLISH and ":long}" not in message:
        return message.format_map(values)
    parts = _parsed(message)
    return "".join([text + fmt(values[name], spec) if name else text for text, name, spec in parts])


@cache
def _parsed(message: str) -> list[tuple[str, str | None, str]]:
    return [(text, name, spec or "") for text, name, spec, _flag in Formatter().parse(message)]


@cache
def _date_writer(lang: str, spec: str) -> Callable[[date], str]:
    if lang == ENGLISH and not spec:
        return str
    from babel import Locale
    from babel.dates import parse_pattern

    locale = Locale.parse("en_GB" if lang == ENGLISH else lang)
    return partial(
        parse_pattern(locale.date_formats.get(spec or "short", spec)).apply, locale=locale
    )


@cache
def _catalogue(lang: str) -> NullTranslations:
    if lang == ENGLISH:
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with (LOCALES / f"{lang}.po").open("rb") as file:
        write_mo(compiled, read_po(file))
    compiled.seek(0)
    return GNUTranslations(compiled)


@cache
def _signs(lang: str) -> dict[int, str]:
    from babel.numbers import get_decimal_symbol, get_group_symbol

    # CLDR sets a space before a Russian percent sign, and the financial press does not.
    percent = _catalogue(lang).pgettext("after a number", "%")
    return str.maketrans({".": get_decimal_symbol(lang), ",": get_group_symbol(lang), "%": percent})
