"""The stops of the threshold slider. They are worked out and written here, so that the page only has to show them."""

from fraudsieve.report import formats
from fraudsieve.report.measures import MEASURES, Data

RATES = (
    "recall",
    "precision",
    "false_positive_rate",
    "alerts",
    "alerts_per_day",
    "amount_caught",
    "cost",
    "money_saved",
)


def money_saved(metrics: Data) -> list[float]:
    curves, alert_cost = metrics["curves"], metrics["policy"]["alert_cost"]
    stops = zip(curves["amount_caught"], curves["tp"], curves["fp"], strict=True)
    return [round(caught - alert_cost * (tp + fp), 4) for caught, tp, fp in stops]


def readouts(metrics: Data) -> dict[str, list[str]]:
    """For each figure, its text at every stop."""
    curves, test, saved = metrics["curves"], metrics["test"], money_saved(metrics)
    alerts = [tp + fp for tp, fp in zip(curves["tp"], curves["fp"], strict=True)]
    cells = {
        "tp": curves["tp"],
        "fp": curves["fp"],
        "fn": [test["frauds"] - tp for tp in curves["tp"]],
        "tn": [test["rows"] - test["frauds"] - fp for fp in curves["fp"]],
    }
    rates = {
        **curves,
        "alerts": alerts,
        "alerts_per_day": [each / test["days"] for each in alerts] if test["days"] else None,
        "cost": [test["fraud_amount"] - each for each in saved],
        "money_saved": saved,
    }
    return {
        "threshold": list(map(formats.score, curves["threshold"])),
        "probability": list(map(formats.percent, curves["probability"])),
        **{name: list(map(formats.count, values)) for name, values in cells.items()},
        **{name: list(map(MEASURES[name].form, rates[name])) for name in RATES if rates[name]},
    }
