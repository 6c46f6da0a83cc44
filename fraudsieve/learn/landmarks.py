"""The default solver: a linear SVC over a Nystroem map of the RBF kernel, additive terms and rules."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fraudsieve.learn.features import Features
from fraudsieve.learn.newton import Solution, solve
from fraudsieve.learn.recipe import Recipe
from fraudsieve.learn.sample import Floats, Ints, Sample
from fraudsieve.learn.scaling import learn_shaping
from fraudsieve.learn.svc import Svc
from fraudsieve.learn.terms import Rbf, additive
from fraudsieve.learn.weighting import row_costs

_ROWS_PER_CENTRE = 12
_KMEANS_STEPS = 2
_LEAST_EIGENVALUE = 1e-3
_BLOCK = 2048
# Prior standard deviations, beside 1 for the rules together. The intercept's is large enough to leave it free.
_KERNEL_SIZE = 2.0
_ADDITIVE_SIZE = 4.0
_INTERCEPT_SIZE = 10.0
_SMOOTH_C = 0.2
_SMOOTH_BALANCE = 1.0


class Landmarks:
    """One feature map of one sample, on which any C, class weight and smoothing can be fitted cheaply."""

    def __init__(self, sample: Sample, features: Features, recipe: Recipe, rng: np.random.Generator) -> None:
        self._sample, self._features = sample.per_fraud(), features
        self._shaping, gamma = learn_shaping(features, recipe)
        signals = features.read(sample)
        z = self._shaping.apply(signals)
        if recipe.kernel == "rbf":
            sides = (sample.y & ~sample.synthetic, ~sample.y)
            centres = np.vstack([_centres(z, np.flatnonzero(side), recipe.centres // 2, rng) for side in sides])
            sizes = [_ADDITIVE_SIZE * gamma**0.5] * 2
        else:
            centres, sizes = np.zeros((0, len(z)), np.float32), [1.0, 0.0]
        self._additive_sizes = np.repeat(sizes, len(z)).astype(np.float32)
        self._kernel = Rbf(centres, gamma)
        self._whitening = _KERNEL_SIZE * _whitening(self._kernel)
        self._design = self._lay_out(signals, z)
        self._smooth_design = self._design[:, : self._design.shape[1] - len(features.rules)]
        self._solutions: dict[int, dict[tuple[float, float, bool], Solution]] = defaultdict(dict)

    def _lay_out(self, signals: Floats, z: Floats) -> Floats:
        """Columns: the intercept, the whitened kernel, the additive terms, the rules."""
        rules, sizes = self._features.rules, self._features.rule_sizes.astype(np.float32)
        ends = np.cumsum([1, self._whitening.shape[1], len(self._additive_sizes), len(rules)])
        design = np.empty((z.shape[1], ends[-1]), np.float32)
        for start in range(0, len(design), _BLOCK):
            rows = slice(start, start + _BLOCK)
            constant, kernel, linear, ruled = np.split(design[rows], ends[:-1], axis=1)
            constant[:] = _INTERCEPT_SIZE
            np.matmul(self._kernel.apply(z[:, rows]).T, self._whitening, out=kernel)
            np.multiply(additive(z[:, rows]).T, self._additive_sizes, out=linear)
            np.multiply(np.ascontiguousarray(rules.apply(signals[:, rows]).T), sizes, out=ruled)
        return design

    def fit(self, recipe: Recipe) -> tuple[Svc, bool, int]:
        """The model, whether it converged, and the most iterations that a solve took.

        A sharp fit ranks the top well, but is free to do anything among rows that are safely legitimate. Averaging
        its weights with those of a balanced, strongly regularised fit without rules ranks those rows too.
        """
        # A point between two frauds often lies outside the rule that both obey, so the smooth fit alone learns from
        # synthetic rows. Not so if there is no smooth fit, or if they are meant to add weight.
        real_only = recipe.smote_share_weight and recipe.smoothing > 0 and len(self._features.rules) > 0
        parts = [(1 - recipe.smoothing, self._solve(self._design, recipe, real_only))]
        if recipe.smoothing:
            smooth = replace(recipe, c=recipe.c * _SMOOTH_C, balance=_SMOOTH_BALANCE)
            parts.append((recipe.smoothing, self._solve(self._smooth_design, smooth, real_only=False)))
        weights = np.zeros(self._design.shape[1])
        for share, solution in parts:
            weights[: len(solution.weights)] += share * solution.weights
        return self._model(weights), all(s.converged for _, s in parts), max(s.iterations for _, s in parts)

    def _solve(self, design: Floats, recipe: Recipe, real_only: bool) -> Solution:
        """Each problem is solved once, starting from the first solution on the same design."""
        known, problem = self._solutions[design.shape[1]], (recipe.c, recipe.balance, real_only)
        if problem not in known:
            sample = self._sample.without_synthetic_weight() if real_only else self._sample
            start = next((solution.weights for solution in known.values()), np.zeros(design.shape[1]))
            known[problem] = solve(design, sample.y, row_costs(sample, recipe), start, recipe.max_iterations)
        return known[problem]

    def _model(self, weights: Floats) -> Svc:
        features = self._features
        constant, kernel, linear, ruled = np.split(
            weights, np.cumsum([1, self._whitening.shape[1], len(self._additive_sizes)])
        )
        parts = [self._whitening @ kernel, self._additive_sizes * linear, features.rule_sizes * ruled]
        return Svc(
            features.signals,
            self._shaping,
            self._kernel,
            features.rules,
            weights=np.concatenate(parts).astype(np.float32),
            intercept=float(constant[0]) * _INTERCEPT_SIZE,
            typical=features.encoder.typical,
        )


def _centres(z: Floats, members: Ints, count: int, rng: np.random.Generator) -> Floats:
    """A few k-means steps on a few rows. Landmarks need only be spread, and KMeans's threads are not repeatable."""
    rows = z[:, rng.permutation(members)[: count * _ROWS_PER_CENTRE]].T
    centres = rows[:count]
    for _ in range(_KMEANS_STEPS):
        nearest = (2 * rows @ centres.T - np.square(centres).sum(axis=1)).argmax(axis=1)
        membership = (nearest == np.unique(nearest)[:, None]).astype(np.float32)
        centres = membership @ rows / membership.sum(axis=1, keepdims=True)
    return centres


def _whitening(kernel: Rbf) -> Floats:
    """Maps kernel values to Nystroem features, less the directions that float32 cannot carry."""
    values, vectors = np.linalg.eigh(kernel.apply(kernel.centres.T).astype(np.float64))
    kept = values > _LEAST_EIGENVALUE
    whitening: Floats = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
    return whitening
