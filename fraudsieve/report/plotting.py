"""The look that all charts share, as the plain dictionaries that plotly.js takes."""

import html
from collections.abc import Sequence
from typing import Any

from fraudsieve.errors import printable

Chart = dict[str, Any]
Values = Sequence[float | None]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, GRID = "#1c2530", "#8a94a0", "#e8ebef"

SHARE: dict[str, Any] = {"tickformat": ".0%", "range": [-0.02, 1.03]}
LOG_SHARE: dict[str, Any] = {"type": "log", "dtick": 1, "tickformat": ".6~%"}
LOG_COUNT: dict[str, Any] = {"type": "log", "dtick": 1, "tickformat": "~s"}
_LONGEST_LABEL = 40


def plain(text: str) -> str:
    """A user's text for a label, in which plotly would otherwise obey tags, entities and %{...}."""
    text = printable(text)
    short = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return html.escape(short, quote=False).replace("%", "&#37;")


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    # A fixed range leaves swipes to scroll the page.
    look = {"automargin": True, "fixedrange": True, "gridcolor": GRID, "zeroline": False, "ticklabelstandoff": 4}
    return {"title": {"text": title, "standoff": 8}, **look, **options}


def chart(traces: Sequence[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Chart:
    look = {
        "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 8, "r": 18, "t": 8, "b": 8},
        "showlegend": any("name" in trace for trace in traces),
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"namelength": -1},
        "dragmode": False,
    }
    data = [{"showlegend": "name" in trace, **trace} for trace in traces]
    return {"data": data, "layout": {**look, "xaxis": x, "yaxis": y, **layout}}


def line(x: Sequence[Any], y: Values, colour: str = BLUE, dash: str = "solid", **options: Any) -> dict[str, Any]:
    return {"mode": "lines", "x": x, "y": y, "line": {"color": colour, "width": 2, "dash": dash}, **options}


def dots(x: Sequence[Any], y: Values, colour: str, size: int, symbol: str = "circle", **options: Any) -> dict[str, Any]:
    return {"mode": "markers", "x": x, "y": y, "marker": {"color": colour, "size": size, "symbol": symbol}, **options}


def bars(x: Sequence[Any], y: Sequence[Any], colour: str, **options: Any) -> dict[str, Any]:
    return {"type": "bar", "x": x, "y": y, "marker": {"color": colour}, **options}


def whiskers(values: Values, intervals: Sequence[Sequence[float] | None]) -> dict[str, Any]:
    ends = [
        (max(value - interval[0], 0), max(interval[1] - value, 0)) if interval and value is not None else (0, 0)
        for value, interval in zip(values, intervals, strict=True)
    ]
    below, above = zip(*ends, strict=True)
    return {"arrayminus": below, "array": above, "color": GREY, "thickness": 1.2, "width": 0}


def hover(template: str) -> dict[str, str]:
    return {"hovertemplate": template + "<extra></extra>"}
