"""The failures that kohmap explains to its user. Each message gives the cause and the remedy."""

from collections.abc import Mapping


class KohmapError(Exception):
    """A failure that is shown as a message, without a traceback."""

    exit_code = 1


class InputError(KohmapError, ValueError):
    """A file, setting or argument is wrong. Trying again would not help."""

    exit_code = 2


class SourceError(KohmapError):
    """The source of bars could not be reached. The fault may pass."""


class NotInSourceError(InputError):
    """The files, or the exchange, have nothing under a symbol's name."""


class NoSnapshotError(InputError):
    """A day was asked for that lies before a symbol's first snapshot, or it has none yet."""


class TooFewBarsError(InputError):
    """A symbol's bars give no snapshot on the days that were asked for."""


class StoreError(InputError):
    """A file of the store is damaged, missing or of a newer format."""


def explain(error: BaseException) -> str:
    """What to tell the user of an error."""
    if isinstance(error, KohmapError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        where = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror}{where}. Nothing stored was lost; mend that and run this again."
    return f"{type(error).__name__}: {error}"


def explain_each(failures: Mapping[str, BaseException]) -> str:
    causes = {name: explain(error).removeprefix(f"{name}: ") for name, error in failures.items()}
    return "\n".join(f"{name}: {cause}" for name, cause in causes.items())
