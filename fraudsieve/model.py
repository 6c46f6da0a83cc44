"""A trained model: everything needed to turn raw rows into scores, probabilities and alerts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fraudsieve.data.batch import Batch, Floats, Mask, by_key, key
from fraudsieve.data.features import Feature, Matrix, Values, encode, read_values, require_features
from fraudsieve.errors import InputError
from fraudsieve.judge.calibration import Calibration
from fraudsieve.judge.drift import Reference
from fraudsieve.judge.policy import Decision
from fraudsieve.judge.tally import rounded
from fraudsieve.learn.svc import Svc

_SLICE = 65_536


@dataclass(frozen=True)
class Exposure:
    """Tells the rows that a model has been trained on from those that it has not."""

    until: float | None = None
    """With a time column: the time of the last training row."""
    below: tuple[float, float] | None = None
    """Without: the split key below which legitimate rows, and frauds, were trained on."""
    hashed: tuple[Feature, ...] = ()
    seed: int = 0


def scores_of(svc: Svc, features: Sequence[Feature], values: Values) -> Floats:
    """`values` need hold only the features that the SVC looks at."""
    return rounded(svc.score(encode(values, features, svc.columns)))


@dataclass(frozen=True)
class Model:
    features: tuple[Feature, ...]
    svc: Svc
    calibration: Calibration
    decision: Decision
    columns: dict[str, Any]
    """The column settings of the training run, which `score` and `evaluate` start from."""
    reference: Reference
    exposure: Exposure

    def score(self, frame: pd.DataFrame, reasons: int = 0) -> pd.DataFrame:
        """One row for each row of `frame`, on its index: `score`, `probability`, `alert` and any `reason_N`.

        Columns match by name, and others are ignored. A missing feature column raises `InputError`.
        """
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"score takes a pandas DataFrame, not a {type(frame).__name__}; for one row use frame.iloc[[n]]"
            )
        wanted = {key(feature.name) for feature in self.features}
        columns = [(str(name), column) for name, column in frame.items() if key(str(name)) in wanted]
        require_features(self.features, by_key((name for name, _ in columns), "the frame"), "the frame")
        table = pa.table({name: _arrow(column) for name, column in columns})
        slices = range(0, max(len(frame), 1), _SLICE)
        batches = (Batch.of(table.slice(start, _SLICE), "the frame") for start in slices)
        scored = pa.concat_tables(self.outputs(self.matrix(batch), reasons) for batch in batches)
        return scored.to_pandas().set_axis(frame.index)

    def matrix(self, batch: Batch) -> Matrix:
        return encode(read_values(batch, self.features), self.features)

    def outputs(self, x: Matrix, reasons: int = 0) -> pa.Table:
        scores = rounded(self.svc.score(x))
        alert = scores >= self.decision.threshold
        table = {"score": scores, "probability": self.calibration.probability(scores), "alert": alert}
        return pa.table(table | (self._reasons(x, alert, reasons) if reasons else {}))

    def _reasons(self, x: Matrix, alert: Mask, most: int) -> dict[str, pa.Array]:
        """For each alert, the columns that raise its score most."""
        ranked = np.full((len(x), most), -1)
        if alert.any():
            strength = self.svc.contributions(x[alert])
            best = np.argsort(-strength, axis=1, kind="stable")[:, :most]
            ranked[alert, : best.shape[1]] = np.where(np.take_along_axis(strength, best, axis=1) > 0, best, -1)
        names = pa.array([feature.name for feature in self.features])
        return {f"reason_{n}": names.take(pa.array(at, mask=at < 0)) for n, at in enumerate(ranked.T, 1)}


def _arrow(column: pd.Series) -> pa.Array:
    column = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column
    # Python objects may be of mixed types, which their text form is not.
    return pa.array(column.astype("string") if column.dtype == object else column)
