"""Find rules such as "amount > 220 and night": sharp edges and narrow corners that a smooth kernel blurs."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fraudsieve.learn.evidence import DAMPING, Guess, quantile_edges
from fraudsieve.learn.sample import Floats, Ints, Mask, Sample
from fraudsieve.learn.terms import Condition

_BINS = 64
_DEPTH = 4
_ROWS_PER_ROUND = 4000
_ROW_SHARE = 0.7
_SIGNAL_SHARE = 0.7
_SIGNALS_PER_ROUND = (3, 48)
_SHARE_TOWARDS_FRAUD = 0.7
_LEAST_GAIN = 0.2
_RATE = 0.3
# A short search takes longer steps, so that it still gets this far in all.
_LEAST_TOTAL_RATE = 20
_LONGEST_STEP = 2.0


@dataclass(frozen=True, eq=False)
class Found:
    """Rules with the log odds that each added, and how much each signal helped."""

    rules: dict[tuple[Condition, ...], float]
    gains: Floats


class _Binned:
    """A block of signals cut into bins, for fast sums of residuals on either side of every edge."""

    def __init__(self, signals: Floats, sample: Sample, rng: np.random.Generator) -> None:
        # Edges come from both classes alike, and from the sieved rows as they are: most lie near the boundary.
        rows = np.concatenate([rng.choice(np.flatnonzero(side), 1000) for side in (sample.y, ~sample.y)])
        self.edges = [quantile_edges(values, _BINS) for values in signals[:, rows]]
        self.bins = np.empty(signals.shape, np.uint8)
        for bins, edges, values in zip(self.bins, self.edges, signals, strict=True):
            bins[:] = np.searchsorted(edges, values)
        self._by_row = np.ascontiguousarray(self.bins.T)
        self.is_edge = np.arange(_BINS) < np.array([len(edges) for edges in self.edges])[:, None]

    def sums(self, rows: Ints, signals: Ints, values: Floats) -> Floats:
        """Each row of `values` summed over these rows, by side (below, above), signal and edge."""
        cells = (self._by_row.take(rows, axis=0).T[signals] + np.arange(len(signals))[:, None] * _BINS).ravel()
        sums = np.empty((len(values), 2, len(signals), _BINS))
        for below, own in zip(sums[:, 0], values, strict=True):
            counts = np.bincount(cells, np.broadcast_to(own, (len(signals), len(rows))).ravel(), below.size)
            np.cumsum(counts.reshape(below.shape), axis=1, out=below)
        np.subtract(sums[:, 0, :, -1:], sums[:, 0], out=sums[:, 1])
        return sums


def _gain(inside: Floats, total: Floats) -> Floats:
    """The drop in loss from giving some rows a log odds of their own, from sums of residual and curvature."""
    (residual, curvature), (all_residual, all_curvature) = inside, total
    outside = np.square(all_residual - residual) / (all_curvature + DAMPING - curvature)
    gain: Floats = np.square(residual) / (curvature + DAMPING) + outside - all_residual**2 / (all_curvature + DAMPING)
    return gain


def single_gains(signals: Floats, sample: Sample, rng: np.random.Generator) -> Floats:
    """The gain of each signal's best threshold on its own."""
    guess = Guess(sample)
    values = np.array([guess.residual, guess.curvature], np.float64)
    sums = _Binned(signals, sample, rng).sums(np.arange(len(sample.y)), np.arange(len(signals)), values)
    gains: Floats = _gain(sums[:, 0], values.sum(axis=1)).max(axis=1)
    return gains


def find_rules(signals: Floats, sample: Sample, rounds: int, rng: np.random.Generator) -> Found:
    """Grow one rule a round, each on what the rules before it leave unexplained."""
    binned, guess = _Binned(signals, sample, rng), Guess(sample)
    rules: dict[tuple[Condition, ...], float] = defaultdict(float)
    gains = np.zeros(len(signals))
    for _ in range(rounds):
        path, gain = _grow(binned, guess, rng)
        if not path:
            continue
        inside = np.logical_and.reduce([(binned.bins[signal] > edge) == above for signal, edge, above in path])
        step = _step(guess, inside, max(_RATE, min(_LEAST_TOTAL_RATE / rounds, 1)))
        rules[tuple(sorted((signal, float(binned.edges[signal][edge]), above) for signal, edge, above in path))] += step
        for signal, _, _ in path:
            gains[signal] += gain / len(path)
    return Found(dict(sorted(rules.items(), key=lambda item: -len(item[0]))), gains)


def _draw(guess: Guess, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A bounded draw of the rows that matter most, with residuals and curvatures weighted to stand for the rest."""
    size = np.abs(guess.residual) + 0.1 * guess.curvature
    chance = np.minimum(size * (_ROWS_PER_ROUND / size.sum()), _ROW_SHARE)
    rows = np.flatnonzero(rng.random(len(chance), np.float32) < chance)
    return rows, np.array([guess.residual[rows], guess.curvature[rows]], np.float64) * (_ROW_SHARE / chance[rows])


def _grow(binned: _Binned, guess: Guess, rng: np.random.Generator) -> tuple[list[tuple[int, int, bool]], float]:
    """Narrow a box one condition at a time, while that adds enough to its gain."""
    rows, values = _draw(guess, rng)
    total = values.sum(axis=1)
    signals = rng.permutation(len(binned.bins))[: int(np.clip(_SIGNAL_SHARE * len(binned.bins), *_SIGNALS_PER_ROUND))]
    allowed = binned.is_edge[signals]
    path: list[tuple[int, int, bool]] = []
    best = 0.0
    while len(path) < _DEPTH:
        sums = binned.sums(rows, signals, values)
        gains = _gain(sums, total) * allowed
        if not path:
            # Both sides of a first cut gain the same, so chance decides which one to look into.
            gains *= (sums[0] > 0) == (rng.random() < _SHARE_TOWARDS_FRAUD)
        side, signal, edge = np.unravel_index(gains.argmax(), gains.shape)
        if gains[side, signal, edge] <= (best + _LEAST_GAIN if path else 0):
            break
        best = float(gains[side, signal, edge])
        path.append((int(signals[signal]), int(edge), bool(side)))
        kept = (binned.bins[signals[signal]][rows] > int(edge)) == bool(side)
        rows, values = rows[kept], values[:, kept]
    return path, best


def _step(guess: Guess, inside: Mask, rate: float) -> float:
    """Move the guess a little for the rows inside a rule, keep its overall level right, and return the move."""
    mask = inside.astype(np.float32)
    residual, curvature = guess.residual @ mask, guess.curvature @ mask
    outside = (guess.residual.sum() - residual) / (guess.curvature.sum() - curvature + DAMPING)
    step = min(max(rate * float(residual / (curvature + DAMPING) - outside), -_LONGEST_STEP), _LONGEST_STEP)
    guess.move(step * mask)
    guess.move(min(max(float(guess.residual.sum() / (guess.curvature.sum() + DAMPING)), -1), 1))
    return step
