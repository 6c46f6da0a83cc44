from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from fraudsieve.learn.sample import Sample


def _sample(x: Any, y: Any, **fields: Any) -> Sample:
    rows, columns = np.shape(x)
    defaults: dict[str, Any] = {
        "levels": (0,) * columns,
        "weight": np.ones(rows),
        "order": np.random.default_rng(0).random(rows),
        "timed": False,
        "synthetic": np.zeros(rows, bool),
    }
    return Sample(x=np.asarray(x, np.float32), y=np.asarray(y, bool), **defaults | fields)


@pytest.fixture(scope="session")
def make_sample() -> Callable[..., Sample]:
    return _sample


@pytest.fixture(scope="session")
def payments() -> Sample:
    """Amount, usual amount, hour band, shop type and a noisy number with gaps. Fraud needs a ratio and a cross."""
    rng = np.random.default_rng(0)
    rows = 4000
    usual = rng.lognormal(4, 1.5, rows)
    amount = usual * rng.lognormal(0, 0.5, rows)
    band, shop = rng.integers(0, 6, (2, rows))
    noise = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows))
    y = (amount > 2.8 * usual) | ((band == shop) & (rng.random(rows) < 0.3))
    return _sample(np.column_stack([amount, usual, band, shop, noise]), y, levels=(0, 0, 6, 6, 0))
