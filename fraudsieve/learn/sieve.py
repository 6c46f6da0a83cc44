"""Which legitimate rows are worth keeping."""

import numpy as np

from fraudsieve.learn.sample import Floats
from fraudsieve.learn.svc import Svc


def suspicion(first: Svc, x: Floats) -> Floats:
    """The loss that each row would cost the first model as a legitimate row."""
    loss: Floats = np.square(np.maximum(0.0, 1.0 + first.score(x)))
    return loss
