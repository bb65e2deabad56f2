"""Unpacks compressed files, within the limit of size."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from kohmap.errors import InputError

MAX_BYTES = 2 * 10**9
# Market data packs some 5 to 30 times. What packs far tighter is filler, and would exhaust memory.
_MAX_RATIO = 100
_ALWAYS_ALLOWED = 32 * 10**6
_MAX_CELLS = 25 * 10**6
_UNMEASURED_BYTES = 400 * 10**6
_BLOCK = 4 * 2**20

CODECS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
"""By the bytes that a file begins with."""


def too_large(source: str) -> InputError:
    return InputError(
        f"{source}: too large. It is over the limit of {MAX_BYTES / 1e9:g} GB a file, unpacks to "
        f"over {_MAX_RATIO} times its size, or does not fit in memory. Split it, or export longer "
        "bars: only daily bars are kept."
    )


@contextmanager
def within_memory(source: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise too_large(source) from error


@dataclass
class Allowance:
    """How many more bytes one file may unpack to, with all the archives inside it."""

    source: str
    left: int = MAX_BYTES

    @classmethod
    def for_file(cls, source: str, size: int) -> "Allowance":
        cls(source).spend(size)
        return cls(source, min(max(_MAX_RATIO * size, _ALWAYS_ALLOWED), MAX_BYTES))

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise too_large(self.source)

    def read(self, stream: IO[bytes]) -> io.BytesIO:
        """All of a packed stream. A long one is measured before it is held in memory."""
        buffer = io.BytesIO()
        while block := stream.read(_BLOCK):
            self.spend(len(block))
            if buffer.tell() < _UNMEASURED_BYTES:
                buffer.write(block)
        if buffer.tell() < stream.tell():
            stream.seek(buffer.tell())
            shutil.copyfileobj(stream, buffer, _BLOCK)
        return buffer


def repack(archive: zipfile.ZipFile, allowance: Allowance) -> io.BytesIO:
    """A workbook in a fresh zip. calamine rejects flaws that Excel ignores, such as two times."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as fresh:
        for name in dict.fromkeys(archive.namelist()):
            content = allowance.read(archive.open(name)).getvalue()
            if _count_far_cells(content) > _MAX_CELLS:
                raise too_large(allowance.source)
            fresh.writestr(name, content)
    return buffer


def _count_far_cells(sheet: bytes) -> int:
    """Roughly the area of a sheet wider than A to Z. calamine holds even its empty cells."""
    filled = re.finditer(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', sheet)
    width = max((26 ** (len(cell[1]) - 1) * (cell[1][0] - 63) for cell in filled), default=0)
    start = sheet.rfind(b"<c ", 0, sheet.rfind(b"</c>"))
    last = re.match(rb'<c r="[A-Z]+(\d+)', sheet[start : start + 20])
    return width * int(last[1]) if last else 0
