"""What the feature searches share: cutting a signal into bins, and a running guess at each row's log odds."""

import numpy as np

from fraudsieve.learn.sample import Floats, Ints, Sample

DAMPING = 5.0
"""Added to a group's curvature, so that a group needs about this many frauds to be half believed."""


def quantile_edges(values: Floats, bins: int) -> Floats:
    """Edges of up to `bins` bins of about equal count, each halfway between two neighbouring values."""
    ordered = np.sort(values[~np.isnan(values)])
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) >= bins:
        after = np.searchsorted(steps, np.arange(1, bins) * len(ordered) // bins)
        # A value that fills a bin alone, such as a round amount, gets an edge on each side.
        after[:-1] -= after[:-1] == after[1:]
        steps = steps[np.unique(np.clip(after, 0, len(steps) - 1))]
    below, above = ordered[steps], ordered[steps + 1]
    halfway = below / 2 + above / 2
    return np.where(halfway < above, halfway, below)


class Guess:
    """Log odds of fraud for each row of a sample, refined step by step. What it misses is worth a feature."""

    def __init__(self, sample: Sample) -> None:
        self._y = sample.y.astype(np.float32)
        self._weight = sample.weight.astype(np.float32)
        self._log_odds = np.full(len(sample.y), np.log(sample.odds), np.float32)
        self.move(0.0)

    def move(self, change: Floats | float) -> None:
        """Add to the log odds, and update each row's residual and curvature under the logistic loss."""
        self._log_odds += change
        chance = 1 / (1 + np.exp(-np.clip(self._log_odds, -25, 15)))
        self.residual: Floats = self._weight * (self._y - chance)
        self.curvature: Floats = self._weight * chance * (1 - chance)

    def learn(self, cells: Ints, rate: float = 1.0) -> None:
        """Take one bounded Newton step within each cell."""
        steps = np.bincount(cells, self.residual) / (np.bincount(cells, self.curvature) + DAMPING)
        self.move(np.clip(rate * steps, -1, 1).astype(np.float32)[cells])

    def surprise(self, cells: Ints) -> float:
        """How much of the residual these cells explain, in standard deviations above what noise would."""
        curvature = np.bincount(cells, self.curvature) + DAMPING
        explained = np.square(np.bincount(cells, self.residual)) / curvature
        by_chance = np.bincount(cells, np.square(self.residual)) / curvature
        return float((explained - by_chance).sum() / np.sqrt(2 * by_chance @ by_chance + 1))
