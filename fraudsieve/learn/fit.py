"""Fit an SVC to a sample."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.svm import SVC, LinearSVC

from fraudsieve.learn.recipe import Recipe
from fraudsieve.learn.sample import Sample
from fraudsieve.learn.svc import Svc


@dataclass(frozen=True)
class Fit:
    """A model and how its fit went."""

    svc: Svc
    converged: bool
    iterations: int
    notes: tuple[str, ...]


def fit(sample: Sample, recipe: Recipe, seed: int) -> Fit:
    """Fit the recipe to a sample that `oversample` has already seen."""
    rng, f, y = np.random.default_rng(seed), np.float32, sample.y.astype(int)
    x = np.nan_to_num(sample.x).astype(float)
    d = x.shape[1]
    mean, scale = (np.zeros(d), np.ones(d)) if recipe.transform == "none" else (x.mean(0), x.std(0) + 1e-9)
    pick = np.concatenate([rng.permutation(np.flatnonzero(y == k))[: recipe.centres // 2] for k in (0, 1)])
    zero, gamma = np.zeros(d, f), np.array(recipe.gamma or 0.3 / d, f)
    svc = Svc(mean.astype(f), scale.astype(f), np.zeros((0, d), f), zero[:0], zero, gamma, np.array(0, f))
    z = svc.scaled(sample.x)
    choice = recipe.class_weight
    weights = choice if isinstance(choice, dict) else {"auto": {1: 3}, "none": None, "balanced": "balanced"}[choice]
    if recipe.solver == "exact":
        model = SVC(C=recipe.c, kernel=recipe.kernel, gamma=float(gamma), class_weight=weights)
        model.fit(z, y, sample_weight=sample.weight)
        if recipe.kernel == "linear":
            svc = replace(svc, linear=model.coef_[0].astype(f))
        else:
            svc = replace(svc, centres=z[model.support_], coefficients=model.dual_coef_[0].astype(f))
    else:
        svc = replace(svc, centres=z[pick])
        values, vectors = np.linalg.eigh(svc.kernel(z[pick]).astype(float))
        whiten = vectors / np.sqrt(np.maximum(values, 1e-4))
        model = LinearSVC(C=recipe.c, class_weight=weights, dual=False, tol=1e-2)
        model.fit(svc.kernel(z) @ whiten, y, sample_weight=sample.weight)
        svc = replace(svc, coefficients=(whiten @ model.coef_[0]).astype(f))
    return Fit(replace(svc, intercept=np.array(model.intercept_[0], f)), True, int(np.max(model.n_iter_)), ())


def fit_first(sample: Sample, recipe: Recipe, seed: int) -> Fit:
    """The small, rough model for the sieve."""
    return fit(sample, replace(recipe, solver="landmarks", centres=48), seed)
