"""What a run did."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from kohmap.errors import InputError, KohmapError, explain_each
from kohmap.flows.ingest import Ingested
from kohmap.flows.update import Updated
from kohmap.views.card import Card


@dataclass(frozen=True)
class Outcome:
    ingested: list[Ingested] = field(default_factory=list)
    updated: list[Updated] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    """A backfill makes none."""
    failures: dict[str, Exception] = field(default_factory=dict)
    """By symbol, or by symbol and chain."""

    @property
    def card(self) -> Card:
        """The first card, which for one symbol and one model is the only one."""
        return self.cards[0]

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        """Notes a part's failure, which must not stop the other parts."""
        self.failures.pop(name, None)
        try:
            yield
        except Exception as error:
            self.failures[name] = error

    def raise_failures(self) -> None:
        if len(self.failures) == 1 and not self.updated:
            raise next(iter(self.failures.values()))
        if self.failures:
            raise PartialFailure(self)


class PartialFailure(KohmapError):
    """Some symbols or variants failed. `outcome` has the others, which are complete."""

    def __init__(self, outcome: Outcome) -> None:
        failures = outcome.failures
        super().__init__(f"{len(failures)} part(s) of the run failed:\n{explain_each(failures)}")
        self.outcome = outcome
        if all(isinstance(error, InputError) for error in failures.values()):
            self.exit_code = InputError.exit_code
