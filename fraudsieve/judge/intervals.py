"""95% intervals."""

import math
from collections.abc import Callable

import numpy as np

from fraudsieve.judge.tally import Tally

Z = 1.959964
RESAMPLES = 400
Interval = tuple[float, float]


def of_share(hits: float, trials: float) -> Interval | None:
    """Wilson's interval."""
    if trials <= 0:
        return None
    centre = (hits + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(max(hits * (trials - hits), 0) / trials + Z**2 / 4) / (trials + Z**2)
    return max(0.0, round(centre - half, 12)), min(1.0, round(centre + half, 12))


def around(value: float, variance: float, lowest: float = -math.inf, highest: float = math.inf) -> Interval:
    half = Z * math.sqrt(variance)
    return max(lowest, value - half), min(highest, value + half)


def of_resamples(values: np.ndarray) -> Interval:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def of_rankings(tally: Tally, *metrics: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> list[Interval]:
    """A Poisson bootstrap of the rows, drawn on their counts."""
    starts = tally.groups(500)
    counts = [np.add.reduceat(each, starts) for each in (tally.frauds, tally.legitimate)]
    generator = np.random.default_rng(0)
    frauds, legitimate = (generator.poisson(each, (RESAMPLES, len(starts))) for each in counts)
    drawn = frauds.any(axis=1) & legitimate.any(axis=1)
    # Grouping the scores shifts a metric a little, and the resamples with it.
    shifts = (metric(tally.frauds, tally.legitimate) - metric(*counts) for metric in metrics)
    resampled = (
        metric(frauds[drawn], legitimate[drawn]) + shift for metric, shift in zip(metrics, shifts, strict=True)
    )
    return [of_resamples(np.clip(values, 0, 1)) for values in resampled]
