"""Headless Chromium and Firefox, as one kind of tab that a test points at and types into.

Playwright drives Chromium. It cannot open a page in Debian's Firefox, which is driven over
WebDriver BiDi instead.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import pytest
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

DESKTOP, PHONE = (1280, 800), (360, 780)
QUIET_CHROMIUM = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
# With no names and no proxy, Firefox can find none of Mozilla's services.
_QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.connectivity-service.enabled": False,
    "network.captive-portal-service.enabled": False,
}


in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True, scope="module")


def find_program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not on PATH")
    return path


class Tab:
    """`faults` gathers the page's errors, and its requests for anything but itself."""

    _visits = count()

    def open(self, path):
        """Under a new address each time, or the browser would restore its scroll and its boxes."""
        self._go(f"{path.as_uri()}?{next(self._visits)}")

    def until(self, expression, expected=True):
        deadline = time.monotonic() + 20
        while (found := self.ask(expression)) != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        assert found == expected, expression

    def of(self, selector, expression):
        """`it` stands for the first element that the selector finds."""
        return self.ask(f"(it => {expression})(document.querySelector({json.dumps(selector)}))")

    def until_text(self, selector, text):
        element = f"document.querySelector({json.dumps(selector)})"
        found = f"({element}?.checkVisibility() ? {element}.innerText : '')"
        self.until(f"{found}.includes({json.dumps(text)}) || {found}")

    def visible(self, selector):
        """The text of each element that is shown."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.ask(f"{found}.filter(it => it.checkVisibility()).map(it => it.innerText)")

    def spot(self, selector, across=0.5, down=0.5):
        """A point of an element, once that is on the screen and nothing covers it."""
        self.of(selector, "void it.scrollIntoView({block: 'nearest'})")
        box = self.of(selector, "it.getBoundingClientRect().toJSON()")
        point = round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])
        # A chosen cell's pop-up closes only in the frame after a scroll, and would take a click.
        self.until(f"!!document.elementFromPoint{point}?.closest({json.dumps(selector)})")
        return point

    def press(self, selector):
        self.click(*self.spot(selector))

    def retype(self, selector, text):
        self.of(selector, "void (it.focus(), it.select())")
        self.type(text)

    def lightness(self, selector, paint):
        """Of the colour that an element is painted with, from 0 for black to 1."""
        colour = self.of(selector, f"getComputedStyle(it).{paint}")
        return sum(map(float, re.findall(r"[\d.]+", colour)[:3])) / 765

    def _note_request(self, url):
        if not url.startswith(("file:", "data:", "blob:")):
            self.faults.append(url)


class ChromiumTab(Tab):
    def __init__(self, browser, size):
        phone = size == PHONE
        viewport = {"width": size[0], "height": size[1]}
        # West of Greenwich, a date that is read as local time is the day before.
        self.page = page = browser.new_page(
            viewport=viewport,
            offline=True,
            is_mobile=phone,
            has_touch=phone,
            timezone_id="America/New_York",
        )
        self.faults, self.phone = [], phone
        page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        page.on("pageerror", self.faults.append)
        page.on("request", lambda request: self._note_request(request.url))
        self.ask, self.move, self.type = page.evaluate, page.mouse.move, page.keyboard.type
        self.back, self._go = page.go_back, page.goto

    def click(self, x, y):
        (self.page.touchscreen.tap if self.phone else self.page.mouse.click)(x, y)

    def follow(self, link):
        with self.page.expect_navigation():
            self.press(link)

    def drag(self, start, end):
        self.move(*start)
        self.page.mouse.down()
        self.move(*end, steps=3)
        self.page.mouse.up()

    @contextmanager
    def in_the_dark(self, media="screen"):
        self.page.emulate_media(media=media, color_scheme="dark")
        try:
            yield
        finally:
            self.page.emulate_media(media="null", color_scheme="light")

    def pdf(self):
        return self.page.pdf(format="A4", margin=dict.fromkeys(("left", "right"), "1cm"))


class FirefoxTab(Tab):
    def __init__(self, socket, size):
        self.socket, self.numbers, self.faults, self.loads = socket, count(1), [], 0
        self.context = self._send("browsingContext.create", type="tab")["context"]
        self._tell("browsingContext.setViewport", viewport={"width": size[0], "height": size[1]})
        events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.load"]
        self._send("session.subscribe", events=events, contexts=[self.context])

    def ask(self, expression):
        reply = self._send(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await ({expression}) ?? null))()",
            target={"context": self.context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return json.loads(reply["result"]["value"])

    def move(self, x, y):
        self._point((x, y))

    def click(self, x, y):
        self._point((x, y), "pointerDown", "pointerUp")

    def drag(self, start, end):
        self._point(start, "pointerDown", end, "pointerUp")

    def type(self, text):
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self._tell("input.performActions", actions=[{"type": "key", "id": "k", "actions": keys}])

    def follow(self, link):
        self.loads = 0
        self.press(link)
        deadline = time.monotonic() + 20
        while not self.loads:
            assert time.monotonic() < deadline, link
            time.sleep(0.05)
            self._send("session.status")  # events are read along with a reply

    def back(self):
        self._tell("browsingContext.traverseHistory", delta=-1)

    def pdf(self):
        a4 = {"width": 21, "height": 29.7}
        return base64.b64decode(self._tell("browsingContext.print", page=a4)["data"])

    def _go(self, url):
        self._tell("browsingContext.activate")
        self._tell("browsingContext.navigate", url=url, wait="complete")

    def _point(self, *steps):
        actions = [
            {"type": step, "button": 0}
            if isinstance(step, str)
            else {"type": "pointerMove", "x": step[0], "y": step[1]}
            for step in steps
        ]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self._tell("input.performActions", actions=[mouse])

    def _tell(self, method, **params):
        return self._send(method, context=self.context, **params)

    def _send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(120))).get("id") != number:
            event = message["params"]
            if "request" in event:
                self._note_request(event["request"]["url"])
            elif message["method"] == "browsingContext.load":
                self.loads += 1
            elif event["level"] == "error":
                self.faults.append(event["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def chromium(program, _folder):
    """Gives a function that makes a tab of some size, as `firefox` does."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)
        yield lambda size: ChromiumTab(browser, size)


@contextmanager
def firefox(program, folder):
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _QUIET_FIREFOX.items())
    (folder / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--profile", folder, "--remote-debugging-port", "0"]
    log = folder / "log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            deadline = time.monotonic() + 120
            while not (address := re.search(r"ws://127\.0\.0\.1:\d+\n", log.read_text("utf-8"))):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text(
                    "utf-8"
                )
                time.sleep(0.1)
            with connect(f"{address[0].strip()}/session", max_size=None, proxy=None) as socket:
                start = {"id": 0, "method": "session.new", "params": {"capabilities": {}}}
                socket.send(json.dumps(start))
                socket.recv(120)
                yield lambda size: FirefoxTab(socket, size)
        finally:
            process.terminate()
