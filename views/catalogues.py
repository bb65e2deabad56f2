"""Keeps the catalogues in step with the source: `python -m kohmap.views.catalogues [CODE]...`.

It updates every catalogue, starts one for each new CODE, and lists what is left to translate.
"""

import ast
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from string import Formatter
from typing import IO, Any

from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from .language import LOCALES, languages

_VIEWS = Path(__file__).resolve().parent


def source_messages() -> Catalog:
    """All that a checkout's code and templates mark for translation."""
    methods: list[tuple[str, Any]] = [
        *((f"{folder}/**.py", _calls) for folder in ("views", "flows", "kohmap")),
        *((f"views/**.{kind}", "jinja2.ext:babel_extract") for kind in ("html", "svg")),
    ]
    catalogue = Catalog()
    found = extract_from_dir(_VIEWS.parent, methods, options_map={"**": {"silent": "false"}})
    for file, _line, text, _comments, context in found:
        catalogue.add(text, locations=[(file, 0)], context=context)
    return catalogue


def _calls(
    file: IO[bytes], keywords: Collection[str], _tags: object, options: object
) -> Iterator[tuple[int, str, tuple[object, ...], list[str]]]:
    """Babel's own extractor misses calls inside f-strings before Python 3.12."""
    calls = (node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Call))
    for call in sorted(calls, key=lambda call: call.lineno):
        if isinstance(call.func, ast.Name) and call.func.id in keywords:
            texts = tuple(a.value if isinstance(a, ast.Constant) else None for a in call.args)
            yield call.lineno, call.func.id, texts, []


def updated(lang: str, source: Catalog) -> Catalog:
    """The language's catalogue with exactly the source's messages. Reworded ones turn fuzzy."""
    path = LOCALES / f"{lang}.po"
    catalogue = Catalog(lang, header_comment="", project="kohmap", version="1", fuzzy=False)
    catalogue.msgid_bugs_address = catalogue.last_translator = catalogue.language_team = "kohmap"
    catalogue.revision_date = catalogue.creation_date
    if path.exists():
        with path.open("rb") as file:
            catalogue = read_po(file)
    catalogue.update(source, update_creation_date=False)
    return catalogue


def faults(catalogue: Catalog) -> Iterator[str]:
    """A line for each message that is not translated, or whose fields are not the source's."""
    for message in catalogue:
        if message.id and (fault := _fault(message, catalogue.num_plurals)):
            yield f"{catalogue.locale}: {fault}: {message.id!r}"


def _fault(message: Message, plurals: int) -> str | None:
    english, forms = (
        [text or ""] if isinstance(text, str | None) else [*text]
        for text in (message.id, message.string)
    )
    if message.fuzzy or not all(forms):
        return "not translated"
    if message.pluralizable and len(forms) != plurals:
        return f"needs {plurals} plural forms"
    try:
        if any(_fields(form) != _fields(english[-1]) for form in forms):
            return "other fields than the source's"
    except ValueError:
        return "unmatched brace"
    return None


def _fields(text: str) -> set[tuple[str, str | None]]:
    return {(name, spec) for _, name, spec, _ in Formatter().parse(text) if name is not None}


def main(new: list[str]) -> int:
    source = source_messages()
    left: list[str] = []
    for lang in sorted({*languages()[1:], *new}):
        catalogue = updated(lang, source)
        with (LOCALES / f"{lang}.po").open("wb") as file:
            write_po(file, catalogue, width=100, ignore_obsolete=True, include_lineno=False)
        left += faults(catalogue)
    print("\n".join(left) or "Every message is translated.")
    return bool(left)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
