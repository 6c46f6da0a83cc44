"""Charts across thresholds: one model's, with markers that follow the slider, and several recipes' overlaid."""

import math
from collections.abc import Sequence
from itertools import cycle, pairwise
from typing import Any

from fraudsieve.report import plotting as plot
from fraudsieve.report.measures import Data
from fraudsieve.report.plotting import Chart, axis, chart, hover
from fraudsieve.report.slider import money_saved

_RECIPE_LINES = (
    (plot.GREY, "solid"),
    (plot.GREEN, "dash"),
    (plot.ORANGE, "dot"),
    (plot.PURPLE, "dashdot"),
    (plot.SKY, "longdash"),
)
_NONE = 0.5
"""Where a count of nought is drawn on a logarithmic axis: at its edge."""


def of_model(metrics: Data) -> dict[str, Chart]:
    curves, test = metrics["curves"], metrics["test"]
    return {
        "precision-recall": _marked(_precision_recall([_precision_line(curves)]), curves["chosen"]),
        "roc": _marked(_roc([_roc_line(curves, test)], test), curves["chosen"]),
        "money": _marked(_money(metrics), curves["chosen"]),
        "scores": _scores(metrics["scores"], curves),
    }


def of_recipes(metrics: Data) -> dict[str, Chart]:
    *others, own = metrics["recipes"]
    styles = [*zip(others, cycle(_RECIPE_LINES)), (own, (plot.BLUE, "solid"))]
    looks = [
        (recipe["curves"], {"colour": colour, "dash": dash, "name": plot.plain(recipe["name"])})
        for recipe, (colour, dash) in styles
    ]
    return {
        "precision-recall": _precision_recall([_precision_line(curves, **look) for curves, look in looks]),
        "roc": _roc([_roc_line(curves, metrics["test"], **look) for curves, look in looks], metrics["test"]),
    }


def _precision_line(curves: Data, **look: Any) -> dict[str, Any]:
    text = hover("Recall %{x:.1%}<br>Precision %{y:.1%}")
    return plot.line(curves["recall"], curves["precision"], **look, **text)


def _precision_recall(lines: Sequence[dict[str, Any]]) -> Chart:
    return chart(lines, axis("Recall", **plot.SHARE), axis("Precision", **plot.SHARE))


def _roc_line(curves: Data, test: Data, **look: Any) -> dict[str, Any]:
    rates = [max(fp, _NONE) / (test["rows"] - test["frauds"]) for fp in curves["fp"]]
    text = hover("False alerts %{customdata:,}<br>Recall %{y:.1%}")
    return plot.line(rates, curves["recall"], customdata=curves["fp"], **look, **text)


def _roc(lines: Sequence[dict[str, Any]], test: Data) -> Chart:
    rates = plot.LOG_SHARE | {"dtick": 1 + int(math.log10(test["rows"])) // 4}
    return chart(lines, axis("False-positive rate (log scale)", **rates), axis("Recall", **plot.SHARE))


def _money(metrics: Data) -> Chart:
    curves, saved = metrics["curves"], money_saved(metrics)
    alerts = [tp + fp for tp, fp in zip(curves["tp"], curves["fp"], strict=True)]
    text = hover("Alerts %{customdata:,}<br>Saved %{y:,.0f}")
    curve = plot.line([max(each, _NONE) for each in alerts], saved, customdata=alerts, **text)
    # Alerting on every row loses so much that showing it would flatten the part that matters.
    top = max(saved) if max(saved) > 0 else metrics["test"]["fraud_amount"] or 1
    bottom = min(max(min(saved), -top / 2), saved[curves["chosen"]])
    money = axis("Money saved", range=[bottom - top / 12, top * 1.08], zeroline=True, zerolinecolor=plot.GREY)
    return chart([curve], axis("Alerts (log scale)", **plot.LOG_COUNT), money)


def _marked(figure: Chart, chosen: int) -> Chart:
    """Adds a ring at the model's threshold, and a dot that follows the slider along the curve."""
    x, y = ([[value] for value in figure["data"][0][name]] for name in "xy")
    ring = plot.dots(x[chosen], y[chosen], plot.INK, 16, "circle-open", hoverinfo="skip", showlegend=False)
    dot = plot.dots(x[chosen], y[chosen], plot.VERMILION, 10, hoverinfo="skip", showlegend=False)
    return figure | {"data": [*figure["data"], ring, dot], "stops": {"x": x, "y": y}}


def _scores(scores: Data, curves: Data) -> Chart:
    middles = [(low + high) / 2 for low, high in pairwise(scores["edges"])]
    classes = [
        plot.bars(middles, scores[key], colour, name=name, opacity=0.7, **hover("Score %{x:.2f}<br>%{y:,} rows"))
        for key, name, colour in (("legitimate", "Legitimate", plot.BLUE), ("frauds", "Frauds", plot.VERMILION))
    ]
    height = [_NONE, 2 * max(scores["legitimate"] + scores["frauds"])]
    x = [[threshold] * 2 for threshold in curves["threshold"]]
    marker = plot.line(x[curves["chosen"]], height, plot.INK, "dot", name="Threshold", hoverinfo="skip")
    rows = axis("Rows (log scale)", **plot.LOG_COUNT, range=[math.log10(end) for end in height])
    figure = chart([*classes, marker], axis("Score"), rows, barmode="overlay", bargap=0.05)
    return figure | {"stops": {"x": x, "y": [height] * len(x)}}
