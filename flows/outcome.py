"""What a run did, and the error of one that did only a part."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kohmap.errors import InputError, KohmapError, explain_each
from kohmap.views.language import ENGLISH

if TYPE_CHECKING:
    from kohmap.views.card import Card

    from .steps.ingest import Ingested
    from .steps.train import Updated, Waiting


@dataclass(frozen=True)
class Outcome:
    ingested: list[Ingested] = field(default_factory=list)
    updated: list[Updated] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    """A backfill makes none."""
    failures: dict[str, Exception] = field(default_factory=dict)
    """By symbol, or by symbol and chain."""
    lang: str = ENGLISH
    """The language of the cards."""
    waiting: list[Waiting] = field(default_factory=list)

    @property
    def card(self) -> Card:
        """The first card, which for one symbol and one model is the only one."""
        return self.cards[0]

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
