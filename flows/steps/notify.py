"""Delivers each message once: news, stale sources and failures.

The apprise URLs hold secrets. They are read from the environment and are never logged or stored.
"""

import hashlib
import html
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kohmap.data.store.layout import chain_name
from kohmap.errors import InputError, explain_each
from kohmap.views.language import ENGLISH, _, ngettext, use_language

from ..runtime.progress import log
from ..site import copy_to_send
from . import Request

VARIABLE = "KOHMAP_NOTIFY"
_PASSING_NAME = re.compile(r"\b(tmp\w{8}|(0x)?(?=\w*\d)[0-9a-f]{8,})\b")
"""That of a temporary file or an address in memory, which one cause gives anew in each run."""


@dataclass(frozen=True)
class Message:
    key: str
    """A part of a file's name, the same whenever the same thing is told."""
    title: str
    text: str
    attachment: Path | None = None
    """Left out for a service that takes none."""


@dataclass(frozen=True)
class Notifier:
    request: Request
    targets: Mapping[str, Any] = field(repr=False)
    """An `apprise.Apprise` for each URL, by its place in the list."""
    lang: str = ENGLISH

    @classmethod
    def from_environment(cls, request: Request) -> Self:
        urls = enumerate(os.environ.get(VARIABLE, "").split(), start=1)
        return cls(request, {str(place): _make_target(place, url) for place, url in urls})

    @contextmanager
    def watching(self, kind: str | None = None) -> Iterator[None]:
        """Reports a failure that ends the whole run, or whatever `kind` names."""
        try:
            yield
        except Exception as error:
            self.failures({kind or "the run": error}, kind)
            raise

    def failures(self, failures: Mapping[str, Exception], kind: str | None = None) -> None:
        """One message for all. It is repeated only once a run has ended in another way."""
        if not self.targets:
            return
        request, text = self.request, explain_each(dict(sorted(failures.items())))
        scope = f"failed-{digest(kind or request.kind, chain_name(request.config), request.symbol)}"
        key = f"{scope}-{digest(_PASSING_NAME.sub('', text))}"
        if failures:
            with use_language(self.lang):
                self.send(Message(key, _failure_title(list(failures)), text))
        for marker in self._folder.glob(f"{scope}-*"):
            if marker.stem != key:
                marker.unlink(missing_ok=True)

    def send(self, message: Message) -> None:
        self.send_unheard([message.key], lambda _keys: message)

    def send_unheard(self, keys: Sequence[str], compose: Callable[[list[str]], Message]) -> None:
        """Each target gets one message, composed of the things that it has not heard.

        A marker file for each, made after delivery, keeps a target from hearing a thing twice.
        """

        def unheard(place: str) -> list[str]:
            return [key for key in keys if not (self._folder / f"{key}.{place}").exists()]

        if not any(map(unheard, self.targets)):
            return
        from filelock import FileLock  # which a run with no news need not wait for

        # A full disk is the very thing to be told about, so a message goes even without files.
        with ExitStack() as held:
            with suppress(OSError):
                held.enter_context(FileLock(self._folder / "lock"))
            for place in self.targets:  # each is asked again: another run may have told it
                if (news := unheard(place)) and self._deliver(place, compose(news)):
                    with suppress(OSError):
                        for key in news:
                            (self._folder / f"{key}.{place}").touch()

    @property
    def _folder(self) -> Path:
        return self.request.store / "notified"

    def _deliver(self, place: str, message: Message) -> bool:
        target, file = self.targets[place], message.attachment
        title, body, form = message.title, message.text, "text"
        if all(one.service_name == "Telegram" for one in target):
            # apprise would write each space as "&nbsp;", and count six characters for it.
            title, body, form = _to_html(title), _to_html(body), "html"
        takes_files = all(one.attachment_support for one in target)
        with copy_to_send(file) if file and takes_files else nullcontext() as attach:
            sent = target.notify(title=title, body=body, body_format=form, attach=attach)
        if not sent:
            log.warning("Could not notify URL number %s; the next run tries again.", place)
        return bool(sent)


def digest(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()[:12]


def _to_html(text: str) -> str:
    return html.escape(text, quote=False).replace("\n", "<br>")


def _make_target(place: int, url: str) -> Any:
    import apprise

    # Both libraries' messages can quote the URL.
    logging.getLogger("apprise").disabled = True
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)
    target = apprise.Apprise()
    if not target.add(url):
        raise InputError(
            f"URL number {place} in ${VARIABLE} is not one that apprise knows. Write it "
            "like tgram://BOT_TOKEN/CHAT_ID, and put spaces between several."
        )
    for service in target:
        # By default a message over the service's limit is sent whole, and refused.
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    return target


def _failure_title(names: list[str]) -> str:
    if names == ["the run"]:
        return _("kohmap: the run failed")
    if len(names) == 1:
        return _("kohmap: {name} failed", name=names[0])
    return ngettext("kohmap: {n:,} part failed", "kohmap: {n:,} parts failed", len(names))
