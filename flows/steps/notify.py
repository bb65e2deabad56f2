"""Tells the user, once each, of regime changes, unfamiliar days, stale sources and failures.

The apprise URLs hold secrets. They are read from the environment and are never logged or stored.
"""

import hashlib
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from kohmap.data.store.chain import chain_name, open_chain
from kohmap.errors import InputError, explain_each
from kohmap.views.card import make_card
from kohmap.views.text.card import call_sentence

from ..runtime.progress import log
from . import Job, Request

VARIABLE = "KOHMAP_NOTIFY"
_LONGEST_TEXT = 3000
"""Characters, to fit in one Telegram message."""
_NEWS_LASTS = timedelta(days=21)
"""How long after its day a message that could not be delivered is tried again."""


@dataclass(frozen=True)
class Notifier:
    request: Request
    targets: Mapping[str, Any] = field(repr=False)
    """An `apprise.Apprise` for each URL, by its place in the list."""

    @classmethod
    def from_environment(cls, request: Request) -> Self:
        urls = os.environ.get(VARIABLE, "").split()
        targets = {}
        for place, url in enumerate(urls, start=1):
            import apprise

            # Both libraries' messages can quote the URL.
            logging.getLogger("apprise").disabled = True
            logging.getLogger("urllib3").setLevel(logging.CRITICAL)
            targets[str(place)] = target = apprise.Apprise()
            if not target.add(url):
                raise InputError(
                    f"URL number {place} in ${VARIABLE} is not one that apprise knows. Write it "
                    "like tgram://BOT_TOKEN/CHAT_ID, and put spaces between several."
                )
        return cls(request, targets)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Reports a failure that ends the whole run."""
        try:
            yield
        except Exception as error:
            self.failures({"the run": error})
            raise

    def failures(self, failures: Mapping[str, Exception]) -> None:
        """One message for all. It is repeated only once a run has ended in another way."""
        if not self.targets:
            return
        request = self.request
        scope = f"failed-{_digest(request.kind, chain_name(request.config), request.symbol)}"
        key = f"{scope}-{_digest(sorted((n, type(e).__name__) for n, e in failures.items()))}"
        if failures:
            what = next(iter(failures)) if len(failures) == 1 else f"{len(failures)} parts"
            self._send(key, f"kohmap: {what} failed", explain_each(failures)[:_LONGEST_TEXT])
        for marker in self._folder.glob(f"{scope}-*"):
            if marker.stem != key:
                marker.unlink(missing_ok=True)

    def news(self, job: Job, stale: Sequence[str]) -> None:
        """What the store says has happened on the days that daily runs added lately."""
        if not self.targets:
            return
        state = job.archive.state()
        chain = open_chain(job.archive, state, job.chain)
        last = chain.day().date
        published = job.archive.table(state.chains[job.chain].published)
        live = set(published.filter(published["live"])["date"].to_pylist())
        for day in chain.days.slice(max(0, len(chain.days) - _NEWS_LASTS.days)).to_pylist():
            if day["date"] not in live or last - day["date"] > _NEWS_LASTS:
                continue
            titles = [f"regime changed to {day['regime']}"] if day["regime_days"] == 1 else []
            titles += ["a day unlike any before"] if day["unfamiliar"] else []
            for title in titles:
                text = call_sentence(make_card(chain.as_of(day["date"])))
                key = _digest(job, day["date"], title)
                self._send(f"{day['date']}-{key}", f"{job}: {title}", f"{day['date']}: {text}")
        for notice in stale:
            symbol = job.archive.symbol
            self._send(
                f"{last}-{_digest(symbol, 'stale')}", f"{symbol}: the source is stale", notice
            )

    @property
    def _folder(self) -> Path:
        return self.request.store / "notified"

    def _send(self, key: str, title: str, body: str) -> None:
        """A marker file, made after delivery, keeps each target from hearing a thing twice."""
        markers = {place: self._folder / f"{key}.{place}" for place in self.targets}
        if all(marker.exists() for marker in markers.values()):
            return
        pending = dict(markers)
        try:
            with FileLock(self._folder / "lock"):
                for place, marker in markers.items():
                    del pending[place]
                    if not marker.exists() and self._deliver(place, title, body):
                        marker.touch()
        except OSError:  # a full disk is the very thing to be told about
            for place in pending:
                self._deliver(place, title, body)

    def _deliver(self, place: str, title: str, body: str) -> bool:
        sent = bool(self.targets[place].notify(title=title, body=body, body_format="text"))
        if not sent:
            log.warning("Could not notify URL number %s; the next run tries again.", place)
        return sent


def _digest(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()[:12]
