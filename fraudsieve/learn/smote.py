"""Synthetic frauds."""

from dataclasses import replace

import numpy as np
from imblearn.over_sampling import SMOTE

from fraudsieve.learn.recipe import Recipe
from fraudsieve.learn.sample import Sample


def oversample(sample: Sample, recipe: Recipe, seed: int) -> tuple[Sample, tuple[str, ...]]:
    """The sample with synthetic frauds after its own rows."""
    n, frauds = len(sample.y), int(sample.y.sum())
    new = min(round(frauds * (recipe.smote_factor - 1)), recipe.smote_max_rows)
    if new < 1 or frauds < 2:
        return sample, ()
    k = min(recipe.smote_neighbours, frauds - 1)
    smote = SMOTE(sampling_strategy={1: frauds + new}, k_neighbors=k, random_state=seed)
    x, _ = smote.fit_resample(np.nan_to_num(sample.x), sample.y.astype(int))
    out = sample.take(np.r_[np.arange(n), np.resize(np.flatnonzero(sample.y), new)])
    share = frauds / (frauds + new) if recipe.smote_share_weight else 1.0
    out.x[n:] = np.where(np.array(sample.levels) > 0, out.x[n:], x[n:])
    out = replace(out, synthetic=np.arange(n + new) >= n, weight=np.where(out.y, share, 1) * out.weight)
    return out, (f"SMOTE used {k} neighbours, as there are only {frauds} frauds.",) * (k < recipe.smote_neighbours)
