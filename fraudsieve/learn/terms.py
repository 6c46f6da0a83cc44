"""The parts of the decision function, each a map from a block of signals to a block of features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraudsieve.learn.sample import Floats, Mask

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
        """The shaped signals. A missing value lands on the centre."""
        with np.errstate(over="ignore"):
            z: Floats = signals[: len(self)] - self.centre[:, None]
            z /= self.width[:, None]
        np.clip(z, -self.limit, self.limit, out=z)
        z[np.isnan(z)] = 0
        if self.log:
            size = np.abs(z)
            size += 1
            np.copysign(np.log(size, out=size), z, out=z)
        z *= self.gain[:, None]
        return z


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
        squares = np.square(self.centres, dtype=np.float64).sum(axis=1)
        return (self.gamma * np.column_stack([2 * self.centres, -np.ones(len(self)), -squares])).astype(np.float32)

    def apply(self, z: Floats) -> Floats:
        lifted = np.empty((len(z) + 2, z.shape[1]), np.float32)
        lifted[:-2], lifted[-2], lifted[-1] = z, np.einsum("ij,ij->j", z, z), 1
        kernel = self._exponents @ lifted
        np.clip(kernel, _LEAST_EXPONENT, np.float32(0), out=kernel)
        return np.exp(kernel, out=kernel)


Condition = tuple[int, float, bool]
"""A signal, a threshold, and whether the signal must be above it. A missing value is above no threshold."""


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
    def _layers(self) -> list[tuple[Floats, ...]]:
        """All first conditions, all second ones, and so on, so that a layer is one array operation."""
        layers: list[tuple[Floats, ...]] = []
        for depth in range(max(map(len, self.conjunctions), default=0)):
            layer = np.array([rule[depth] for rule in self.conjunctions if len(rule) > depth])
            layers.append((layer[:, 0].astype(np.intp), layer[:, 1:2].astype(np.float32), layer[:, 2:].astype(bool)))
        return layers

    def apply(self, signals: Floats) -> Mask:
        holds = np.ones((len(self), signals.shape[1]), bool)
        for signal, threshold, above in self._layers:
            holds[: len(signal)] &= (signals[signal] > threshold) == above
        return holds
