"""What a run found, in a few plain sentences."""

from collections.abc import Mapping
from typing import Any


def sentences(metrics: Mapping[str, Any]) -> list[str]:
    return [
        f"{name}: {metrics['test'][name]}"
        for name in ("frauds", "tp", "fp", "average_precision", "roc_auc")
        if "test" in metrics
    ]
