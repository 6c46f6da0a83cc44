"""The threshold and the probabilities must suit the stored model, which is not the twin that they are learned from."""

import numpy as np
import pandas as pd
import pytest
from support import train, write

from fraudsieve.report.summary import sentences

ROWS = 30_000


def noise(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 6)), columns=list("abcdef"))
    return frame.assign(Time=np.arange(ROWS) * 60, Class=(rng.random(ROWS) < 0.01) * 1), rng


def trained(frame, folder, **settings):
    metrics = train(write(frame, folder / "data"), folder / "runs", **settings)
    assert metrics["calibration"]["expected_frauds"] == pytest.approx(metrics["test"]["frauds"], rel=0.4)
    return metrics


@pytest.mark.parametrize("policy", ["f1", "cost"])
def test_a_fraud_that_starts_among_the_validation_rows_brings_no_flood(tmp_path, policy):
    frame, _ = noise(0)
    late = frame.index > 0.64 * ROWS
    frame[["a", "b"]] += 3.5 * (frame["Class"] * ~late).to_numpy()[:, None]
    frame[["c", "d"]] += 3.5 * (frame["Class"] * late).to_numpy()[:, None]
    metrics = trained(frame, tmp_path, threshold__policy=policy)
    assert metrics["validation"]["average_precision"] < 0.1
    assert metrics["test"]["f1"] > 0.6
    assert (metrics["validation"]["trusted"], metrics["policy"]["rows"]) == (False, "training")
    assert any("threshold come from cross-fitted scores" in sentence for sentence in sentences(metrics))


@pytest.mark.parametrize("seed", range(4))
def test_a_recall_target_holds_where_all_frauds_score_alike(tmp_path, seed):
    frame, rng = noise(seed)
    side = rng.integers(0, 2, ROWS)
    frame = frame.assign(a=side + rng.random(ROWS) / 2, b=(side ^ frame["Class"]) + rng.random(ROWS) / 2)
    metrics = trained(frame, tmp_path, threshold={"policy": "recall", "target": 0.7})
    assert metrics["test"]["recall"] == pytest.approx(0.7, abs=0.25)
    assert (metrics["validation"]["trusted"], metrics["policy"]["rows"]) == (True, "validation")
