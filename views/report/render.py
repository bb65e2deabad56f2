"""Panels as one HTML page that needs no network, or as plotly figures for a notebook."""

import base64
import re
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from numpy.typing import NDArray
from plotly.offline import get_plotlyjs

from kohmap.data.store.archive import SIMULATED
from kohmap.data.store.chain import ChainView
from kohmap.version import VERSION

from .. import palette
from ..blocks import Figure, Panel, Spec
from .maps import as_text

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
    title: str, chain: ChainView, panels: Sequence[Panel], notices: Sequence[str] = ()
) -> str:
    return (
        _templates()
        .get_template("page.html")
        .render(
            title=title,
            chain=chain,
            day=chain.day().date,
            simulated=chain.symbol == SIMULATED,
            panels=panels,
            notices=notices,
            stale_after=chain.stale_after_days,
            look=_LOOK,
            plotly=get_plotlyjs(),
            version=VERSION,
        )
    )


def notebook_figures(chain: ChainView, panels: Sequence[Panel]) -> dict[str, Any]:
    """Plotly's figures by name, each with the title and caption that the page sets around it."""
    from plotly.graph_objects import Figure as Drawn

    source = f"{chain.symbol}, {chain.day().date}"
    blocks = (block for panel in panels for block in panel.blocks)
    return {
        block.name: Drawn(block.traces, _captioned(block, source))
        for block in blocks
        if isinstance(block, Figure)
    }


def _captioned(figure: Figure, source: str) -> Spec:
    side = 340 if figure.width == "tile" else 560
    lines = [*map(as_text, textwrap.wrap(f"{source}. {figure.reading}", side // 7))]
    if swatches := [
        f'<span style="color:{palette.REGIME_COLOURS[mark]}">■</span> {meaning}'
        for mark, meaning in figure.key
        if mark in palette.REGIME_COLOURS
    ]:
        lines.append("  ".join(swatches))
    top = 48 + 17 * len(lines)
    heading = {"text": as_text(figure.title), "subtitle": {"text": "<br>".join(lines)}}
    return figure.layout | {
        "template": {"layout": _LOOK},
        "title": heading | {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 12}},
        "margin": figure.layout["margin"] | {"t": top},
        "width": side if figure.aspect else None,
        "height": top + (round(side / figure.aspect) if figure.aspect else figure.height),
    }


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("kohmap.views.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["palette"] = palette
    templates.filters["prose"] = _prose
    templates.tests["a"] = lambda block, kind: type(block).__name__ == kind
    templates.policies["json.dumps_kwargs"] = {"default": _packed, "separators": (",", ":")}
    return templates


def _prose(text: str) -> Markup:
    """Text whose dates are not broken at a line's end."""
    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r'<span class="date">\g<0></span>', str(escape(text))))


def _packed(array: NDArray[Any]) -> Any:
    """Numbers in plotly's binary form, which is smaller than their digits and keeps NaN."""
    if array.dtype.kind == "M":
        return np.datetime_as_string(array).tolist()
    return {
        "dtype": array.dtype.str[1:],
        "shape": ",".join(map(str, array.shape)),
        "bdata": base64.b64encode(array.tobytes()).decode(),
    }
