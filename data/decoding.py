"""Turns the bytes of a user's file into text."""

import chardet

from kohmap.errors import InputError


def find_encoding(raw: bytes, source: str) -> str:
    encoding = chardet.detect(
        raw,
        max_bytes=len(raw) + 1,  # the first letter outside ASCII may be on the last line
        include_encodings=["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1251", "cp866"],
        no_match_encoding="cp1251",
    )["encoding"]
    if encoding is None:
        raise InputError(f"{source}: this is not text. Save it as text in UTF-8.")
    return encoding


def decode(raw: bytes, source: str) -> str:
    """The text, without a byte order mark. `source` names the file in a refusal."""
    return raw.decode(find_encoding(raw, source), errors="replace")
