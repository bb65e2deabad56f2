"""Simulated symbols for the note's tests."""

import html
import re
import shutil

import numpy as np

from kohmap.data.simulated import simulate_market
from kohmap.views.desk import read_desk
from kohmap.views.note.page import draw_note

CRASH = 330
"""The first of ten bars on which every symbol falls by about 5%."""


def _crashing(seed):
    bars = simulate_market(360, seed=seed).bars[["close"]]
    days = np.clip(np.arange(len(bars)) - CRASH + 1, 0, 10)
    return bars.mul(0.95**days, axis=0)


BARS = {
    "AAA": _crashing(1),
    "BBB": _crashing(2),
    "ENDED": _crashing(3)[:300],
    "LATE": _crashing(4)[200:],
}
DATES = BARS["AAA"].index.date


def copies(desk, store, symbols):
    """A store in which each of the symbols has AAA's chain."""
    for symbol in symbols:
        shutil.copytree(desk.store.series("AAA").folder, store.series(symbol).folder)
    return store


def words(page):
    """What a page's reader sees, or hears."""
    page = re.sub(r"<(style|script)\b.*?</\1>", "", page, flags=re.S)
    page = re.sub(r'<span class="whole">(.*?)</span>', r"\1", page)
    spoken = re.findall(r'(?:aria-label|title|placeholder)="(.*?)"', page)
    return html.unescape(
        re.sub(r"[ \n]+", " ", " ".join([re.sub(r"<.*?>", " ", page, flags=re.S), *spoken]))
    )


def make_note(market, as_of=None):
    return draw_note(read_desk(market, as_of))
