"""The rows that a model learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted rows that stand for all the training data."""

    x: Floats
    """Raw float32 values, NaN where missing. A categorical column holds level codes."""
    levels: tuple[int, ...]
    """Levels of each column; 0 for a numeric one."""
    y: Mask
    weight: Floats
    """How many rows of the full data each row stands for."""
    order: Floats
    """Rank in time when `timed`, else a uniform random number that duplicate rows share."""
    timed: bool
    synthetic: Mask
    scales: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    """Mean and standard deviation over all training rows, for the columns where they are known."""

    def take(self, rows: Mask | Ints) -> Self:
        """The rows picked by a mask or by their indices."""
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            weight=self.weight[rows],
            order=self.order[rows],
            synthetic=self.synthetic[rows],
        )
