"""What a run did: the one summary from which its exit code and its message are made."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from kohmap.errors import InputError, KohmapError, explain_each
from kohmap.views.language import ENGLISH

if TYPE_CHECKING:
    from kohmap.views.card import Card
    from kohmap.views.summary import Summary

    from .steps.announce import Announced
    from .steps.ingest import Ingested
    from .steps.update import Updated, Waiting

T = TypeVar("T")


@dataclass(frozen=True)
class Failed:
    """In place of a stage's result."""

    subject: str
    """A symbol, a symbol and its chain, or a page."""
    error: Exception


def attempt(subject: str, work: Callable[[], T]) -> T | Failed:
    try:
        return work()
    except Exception as error:
        return Failed(subject, error)


def only(kind: type[T], results: Iterable[object]) -> list[T]:
    return [result for result in results if isinstance(result, kind)]


@dataclass(frozen=True)
class Outcome:
    ingested: list[Ingested] = field(default_factory=list)
    updated: list[Updated] = field(default_factory=list)
    announced: list[Announced] = field(default_factory=list, repr=False)
    failures: dict[str, Exception] = field(default_factory=dict)
    """By their subject."""
    lang: str = ENGLISH
    """The language of the cards."""
    waiting: list[Waiting] = field(default_factory=list)
    several: bool = False
    """Whether the run was of several symbols or chains, however many have a card."""

    @property
    def summaries(self) -> list[Summary]:
        """The head of each card, which is all that a table of many needs."""
        return [one.day for one in self.announced]

    @property
    def cards(self) -> list[Card]:
        """A backfill makes none."""
        return [one.card for one in self.announced]

    @property
    def card(self) -> Card:
        """The first card, which for one symbol and one model is the only one."""
        return self.announced[0].card

    def raise_failures(self) -> None:
        errors = list(self.failures.values())
        failed = {name.partition(" (")[0] for name in self.failures}
        others = [one for one in self.ingested if one.symbol not in failed]
        if len(errors) == 1 and not (self.updated or others):
            raise errors[0]
        if errors:
            is_input = all(isinstance(error, InputError) for error in errors)
            raise (PartialRefusal if is_input else PartialFailure)(self)


class PartialFailure(KohmapError):
    """Some symbols or variants failed. `outcome` has the others, which are complete."""

    def __init__(self, outcome: Outcome) -> None:
        failures = outcome.failures
        super().__init__(f"{len(failures)} part(s) of the run failed:\n{explain_each(failures)}")
        self.outcome = outcome


class PartialRefusal(PartialFailure, InputError):
    """All of them for bad input."""

    exit_code = InputError.exit_code
