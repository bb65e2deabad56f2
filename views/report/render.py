"""Panels as one HTML page that needs no network, or as plotly figures for a notebook."""

import base64
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from numpy.typing import NDArray

from kohmap.data.instruments import is_simulated
from kohmap.record import ChainRecord

from .. import palette
from ..blocks import Figure, Panel, Spec
from ..language import fmt, pgettext, separators
from ..links import Links, chart_library
from ..templating import load_template, tags_of
from ..text.card import age_in_words
from .maps import as_text

_TEMPLATES = Path(__file__).with_name("templates")
_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Liberation Sans', Arial, sans-serif"
_AXIS = {"gridcolor": palette.RULE, "zeroline": False, "tickcolor": palette.UNKNOWN}
_LOOK = {
    "font": {"family": _FONT, "size": 12, "color": palette.MUTED},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "showlegend": False,
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": palette.INK, "bordercolor": palette.INK, "font": {"color": "white"}},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def render_page(
    title: str, chain: ChainRecord, panels: Sequence[Panel], links: Links | None = None
) -> bytes:
    """A store's own page has `links`, and any other holds the chart library itself.

    A panel's script finds the panel's value "content" in `CONTENT.panels`.
    """
    content = {
        "look": _look() | {"paper_bgcolor": "rgba(0,0,0,0)"},
        "percent": fmt(0, ".0%")[1:],
        "dates": {
            "day": pgettext("d3 time format", "%Y-%m-%d"),
            "dayMonth": pgettext("d3 time format", "%b %-d"),
        },
        "figures": {
            one.name: {"data": one.traces, "layout": one.layout} for one in _figures(panels)
        },
        "panels": {panel.name: panel.values.get("content") for panel in panels},
    }
    scripts = ["page.js", "cell.js", *(panel.template.replace(".html", ".js") for panel in panels)]
    page = _template()(
        title=title,
        chain=chain,
        day=chain.date,
        ages=[*map(age_in_words, range(12))],
        simulated=is_simulated(chain.symbol),
        tags=tags_of([chain]),
        panels=panels,
        links=links,
        scripts=[name for name in scripts if (_TEMPLATES / name).exists()],
    )
    # The megabytes are spared being decoded, escaped, joined and encoded again.
    before, after = page.encode().split(b"<!-- content -->")
    library = [] if links else [b"<script>", chart_library(), b"</script>\n"]
    return b"".join([before, *_pack(content), *library, after])


def notebook_figures(chain: ChainRecord, panels: Sequence[Panel]) -> dict[str, Any]:
    """Plotly's figures by name, each with the title and caption that the page sets around it."""
    from plotly.graph_objects import Figure as Drawn

    source = f"{chain.symbol}, {fmt(chain.date)}"
    return {one.name: Drawn(one.traces, _captioned(one, source)) for one in _figures(panels)}


def _pack(content: dict[str, Any]) -> Iterator[bytes]:
    """A script element of JSON, with each array once and in binary. page.js unpacks it."""
    numbers: dict[tuple[str, int, bytes], int] = {}

    def refer(array: NDArray[Any]) -> dict[str, Any]:
        if array.dtype == object:  # of a few words
            texts = array.tolist()
            words = {word: code for code, word in enumerate(dict.fromkeys(texts))}
            return {"words": [*words], "codes": np.fromiter(map(words.get, texts), np.int16)}
        kind = array.dtype.str[1:]
        if array.dtype.kind == "M":
            kind, array = np.datetime_data(array.dtype)[0], array.astype(np.int32)
        width = array.shape[1] if array.ndim == 2 else 0
        return {"packed": numbers.setdefault((kind, width, array.tobytes()), len(numbers))}

    text = htmlsafe_json_dumps(content, default=refer, separators=(",", ":"), ensure_ascii=False)
    arrays = (
        b'["%s",%d,"%s"]' % (kind.encode(), width, base64.b64encode(data))
        for kind, width, data in numbers
    )
    yield b'<script type="application/json" id="content">{"content":%s,"arrays":[' % text.encode()
    yield b",".join(arrays)
    yield b"]}</script>\n"


def _figures(panels: Sequence[Panel]) -> list[Figure]:
    return [block for panel in panels for block in panel.blocks if isinstance(block, Figure)]


def _look() -> Spec:
    return _LOOK | {"separators": separators()}


def _captioned(figure: Figure, source: str) -> Spec:
    side = 340 if figure.width == "tile" else 560
    lines = [*map(as_text, textwrap.wrap(f"{source}. {figure.caption}", side // 7))]
    if swatches := [
        f'<span style="color:{palette.REGIME_COLOURS[mark]}">■</span> {meaning}'
        for mark, meaning in figure.key
        if mark in palette.REGIME_COLOURS
    ]:
        lines.append("  ".join(swatches))
    top = 48 + 17 * len(lines)
    heading = {"text": as_text(figure.title), "subtitle": {"text": "<br>".join(lines)}}
    return figure.layout | {
        "template": {"layout": _look()},
        "title": heading | {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 12}},
        "margin": figure.layout["margin"] | {"t": top},
        "width": side if figure.aspect else None,
        "height": top + (round(side / figure.aspect) if figure.aspect else figure.height),
    }


@cache
def _template() -> Callable[..., str]:
    path = _TEMPLATES / "report.html"
    return load_template(path, heading="h3", font=Markup(_FONT), verbatim=_verbatim)


@cache
def _verbatim(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_bytes().decode())
