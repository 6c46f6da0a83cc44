"""Class weights."""

import numpy as np

from fraudsieve.learn.recipe import Recipe
from fraudsieve.learn.sample import Floats, Sample


def row_costs(sample: Sample, recipe: Recipe) -> Floats:
    """What an error on each row costs: C, times its class's weight, times its own."""
    match recipe.class_weight:
        case "auto":
            legitimate, fraud = sample.odds**recipe.balance, 1.0
        case "balanced":
            legitimate, fraud = (1 + sample.odds) / 2, (1 + 1 / sample.odds) / 2
        case "none":
            legitimate, fraud = 1.0, 1.0
        case explicit:
            legitimate, fraud = explicit.get(0, 1.0), explicit.get(1, 1.0)
    return recipe.c * np.where(sample.y, fraud, legitimate) * sample.weight
