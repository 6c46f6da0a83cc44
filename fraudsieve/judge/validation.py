"""Which scores the threshold and the probabilities are learned from, given that the stored model saw every row."""

from dataclasses import replace

import numpy as np

from fraudsieve.data.batch import Floats
from fraudsieve.judge.tally import Tally

_FEWEST_FRAUDS = 10
_LEAST_SHARE_OF_F1 = 0.8


def rescaled(tally: Tally, twin: Floats, stored: Floats) -> Tally:
    """A tally of the twin's scores on the stored model's scale, matched by rank on rows that both learned from.

    Where frauds are easy they all score nearly the same, and a slight shift between the two would pass them all by.
    """
    twin, stored = np.sort(twin), np.sort(stored)
    return Tally.merge([replace(tally, scores=tally.scores + np.interp(tally.scores, twin, stored - twin))])


def misleads(validation: Tally, training: Tally) -> bool:
    """Whether the validation rows hold too few frauds, or their best threshold is plainly poor on all training rows.

    That is so when a new kind of fraud starts among them, which only the stored model has learned.
    """
    threshold = validation.threshold(int(validation.f1.argmax()))
    poor = training.f1[training.above(threshold)] < _LEAST_SHARE_OF_F1 * training.f1.max()
    return bool(poor or validation.tp[-1] < _FEWEST_FRAUDS)
