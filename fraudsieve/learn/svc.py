"""The stored model and its scorer."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from fraudsieve.learn.sample import Floats


@dataclass(frozen=True, eq=False)
class Svc:
    """A kernel expansion over scaled columns."""

    mean: Floats
    scale: Floats
    centres: Floats
    coefficients: Floats
    linear: Floats
    gamma: Floats
    intercept: Floats

    def scaled(self, x: Floats) -> Floats:
        return np.clip(np.nan_to_num((x - self.mean) / self.scale), -1e3, 1e3)

    def kernel(self, z: Floats) -> Floats:
        d = 2 * z @ self.centres.T - (z * z).sum(1)[:, None] - (self.centres**2).sum(1)
        return np.exp(self.gamma * d)

    def score(self, x: Floats) -> Floats:
        out = np.empty(len(x), np.float32)
        for i in range(0, len(x), 512):
            z = self.scaled(x[i : i + 512])
            out[i : i + 512] = self.kernel(z) @ self.coefficients + z @ self.linear + self.intercept
        return out

    def contributions(self, x: Floats) -> Floats:
        base = self.score(x)
        columns = np.arange(x.shape[1])
        return np.column_stack([base - self.score(np.where(columns == j, self.mean, x)) for j in columns])

    def to_plain(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name).tolist() for f in fields(self)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        arrays = {name: np.array(value, np.float32) for name, value in plain.items()}
        arrays["centres"] = arrays["centres"].reshape(-1, len(arrays["mean"]))
        return cls(**arrays)
