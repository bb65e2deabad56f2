"""Reads the symbols whose source is a file or a folder."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path

from kohmap.data.identity import check_source
from kohmap.data.reader import Reading, ReadOptions, read_bars
from kohmap.data.reader.paths import Opener, list_files
from kohmap.data.reader.tickers import canonical, title_name, title_ticker
from kohmap.errors import InputError

from ..outcome import Failed, attempt
from ..settings import Settings
from .declare import Declared
from .ingest import PendingBars, Plan, plan_merge


def plan_paths(
    wanted: Sequence[Declared], served: Collection[str], settings: Settings
) -> dict[str, Plan]:
    """If a path serves others of the symbols `served` too, its rows or files must name each."""
    users = Counter(settings.source_of(symbol).path for symbol in served)
    codes = {*map(canonical, served)}
    list_folder = cache(lambda path: _Folder(path, codes))
    requests = []
    for one in wanted:
        symbol = one.series.symbol
        source = settings.source_of(symbol)
        path, is_shared = Path(source.path or ""), users[source.path] > (symbol in served)
        # The request's formats take the place of the source's own.
        formats = one.files.date_format or source.date_format, one.files.columns or source.columns
        files = list_folder(path).files_of(symbol) if is_shared else ()
        requests.append((one, path, ReadOptions(symbol, *formats, is_shared, files)))

    # A file that several symbols need is read here, once, and not in the worker of each.
    readers = Counter(file for _, _, options in requests for file in options.files)
    opener, plans = Opener(), dict[str, Plan]()
    for one, path, options in requests:
        symbol = one.series.symbol
        if any(readers[file] > 1 for file in options.files):
            reading = attempt(symbol, partial(read_bars, [path], options, opener))
            plans[symbol] = partial(_plan_reading, one, path, reading)
        else:
            plans[symbol] = partial(_plan_path, one, path, options)
    return plans


def _plan_path(declared: Declared, path: Path, options: ReadOptions) -> PendingBars:
    return _plan_reading(declared, path, read_bars([path], options))


def _plan_reading(declared: Declared, path: Path, reading: Reading | Failed) -> PendingBars:
    if isinstance(reading, Failed):
        raise reading.error
    check_source(reading, declared.series, path)
    return plan_merge(declared, reading)


class _Folder:
    """A market's folder is listed once, and a symbol opens no file that is named after another."""

    def __init__(self, path: Path, served: Collection[str]) -> None:
        self._named: dict[str, list[Path]] = defaultdict(list)
        with suppress(InputError):  # each symbol will report it
            for file in list_files(path):
                self._named[title_name(file.stem)].append(file)
        self._rest = [f for name, own in self._named.items() if name not in served for f in own]
        self._tickerless = [file for file in self._rest if not title_ticker(file.stem)]

    def files_of(self, symbol: str) -> tuple[Path, ...]:
        """Without a file of its own, it may be in any that is not another served symbol's."""
        own = self._named.get(canonical(symbol), [])
        files = {*own, *(self._tickerless if own else self._rest)}
        # For lack of those, it may be among the rows of another symbol's file.
        return tuple(sorted(files or chain(*self._named.values())))
