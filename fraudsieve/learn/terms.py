"""The parts of the decision function, each a map from a block of signals to a block of features."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from fraudsieve.learn.sample import Floats, Ints, Mask

# Below this the kernel is nothing, and exponentials and products would take the processor's slow subnormal path.
_LEAST_EXPONENT = np.float32(-30)


@dataclass(frozen=True, eq=False)
class Shaping:
    """Brings the leading signals to one scale: centre, divide by `width`, clip, compress if `log`, times `gain`."""

    centre: Floats
    width: Floats
    gain: Floats
    limit: float
    log: bool

    def __post_init__(self) -> None:
        if not self.centre.shape == self.width.shape == self.gain.shape == (self.centre.size,):
            raise ValueError("the shaping's centres, widths and gains differ in length")
        if not (np.all(self.width > 0) and self.limit > 0):
            raise ValueError("the shaping's widths and limit must be positive")

    def __len__(self) -> int:
        return len(self.centre)

    def apply(self, signals: Floats) -> Floats:
        with np.errstate(over="ignore"):
            z: Floats = signals[: len(self)] - self.centre[:, None]
            z /= self.width[:, None]
        np.clip(z, -self.limit, self.limit, out=z)
        if self.log:
            size = np.abs(z)
            size += 1
            np.copysign(np.log(size, out=size), z, out=z)
        z *= self.gain[:, None]
        return z


def additive(z: Floats) -> Floats:
    """The shaped signals, then their sizes: far from every centre the kernel is silent, yet such a row is odd."""
    return np.concatenate([z, np.abs(z)])


@dataclass(frozen=True, eq=False)
class Rbf:
    """exp(-gamma * squared distance) from shaped signals to each centre."""

    centres: Floats
    gamma: float

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def _exponents(self) -> Floats:
        """Times [z, |z|^2, 1] this gives every exponent in one matrix product."""
        centres = self.centres.astype(np.float64)
        return self.gamma * np.column_stack([2 * centres, -np.ones(len(self)), -np.square(centres).sum(axis=1)])

    def apply(self, z: Floats) -> Floats:
        # How BLAS rounds a matrix product depends on a row's place in it. Rounding from float64 hides that, so
        # equal rows tie exactly however the data is partitioned.
        lifted = np.empty((len(z) + 2, z.shape[1]))
        lifted[:-2], lifted[-1] = z, 1
        np.einsum("ij,ij->j", lifted[:-2], lifted[:-2], out=lifted[-2])
        kernel = (self._exponents @ lifted).astype(np.float32)
        np.clip(kernel, _LEAST_EXPONENT, np.float32(0), out=kernel)
        return np.exp(kernel, out=kernel)


Condition = tuple[int, float, bool]
"""A signal, a threshold, and whether the signal must be above it."""


@dataclass(frozen=True, eq=False)
class Rules:
    """Conjunctions of conditions, the longest first."""

    conjunctions: tuple[tuple[Condition, ...], ...]

    def __post_init__(self) -> None:
        lengths = [len(rule) for rule in self.conjunctions]
        if 0 in lengths or lengths != sorted(lengths, reverse=True):
            raise ValueError("rules must each have a condition, and come longest first")

    def __len__(self) -> int:
        return len(self.conjunctions)

    @property
    def signals(self) -> set[int]:
        return {signal for rule in self.conjunctions for signal, _, _ in rule}

    @cached_property
    def _tests(self) -> list[tuple[int, float]]:
        return sorted({(signal, threshold) for rule in self.conjunctions for signal, threshold, _ in rule})

    @cached_property
    def _thresholds(self) -> list[tuple[int, Floats]]:
        groups = groupby(self._tests, key=lambda test: test[0])
        return [(signal, np.array([[threshold] for _, threshold in tests], np.float32)) for signal, tests in groups]

    @cached_property
    def _layers(self) -> list[Ints]:
        """Where to find the outcome of every rule's first condition, of every second one, and so on."""
        place = {test: index for index, test in enumerate(self._tests)}
        rules = [[place[s, edge] + len(place) * (not above) for s, edge, above in rule] for rule in self.conjunctions]
        depths = range(max(map(len, rules), default=0))
        return [np.array([rule[depth] for rule in rules if len(rule) > depth]) for depth in depths]

    def apply(self, signals: Floats) -> Mask:
        """Each threshold is compared once; the rest is logic on bytes."""
        outcomes = np.empty((2 * len(self._tests), signals.shape[1]), bool)
        done = 0
        for signal, thresholds in self._thresholds:
            np.greater(signals[signal], thresholds, out=outcomes[done : done + len(thresholds)])
            done += len(thresholds)
        np.logical_not(outcomes[:done], out=outcomes[done:])
        holds = np.ones((len(self), signals.shape[1]), bool)
        for layer in self._layers:
            holds[: len(layer)] &= outcomes[layer]
        return holds
