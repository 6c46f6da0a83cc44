"""Learn what the SVC will look at: signals, how relevant each one is, and rules."""

from dataclasses import dataclass

import numpy as np

from fraudsieve.learn.conjunctions import find_rules, single_gains
from fraudsieve.learn.encoding import Encoded, Encoder
from fraudsieve.learn.pairs import find_pairs
from fraudsieve.learn.recipe import Recipe
from fraudsieve.learn.sample import Floats, Ints, Sample
from fraudsieve.learn.signals import Signal
from fraudsieve.learn.terms import Rules

_MOST_SIGNALS = 128
_SCREENING_ROWS = 4000
_RELEVANCE_POWER = 0.35
_LEAST_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class Features:
    """Signals, the kernel's first, and rules over them."""

    encoder: Encoder
    encoded: list[Encoded]
    relevance: Floats
    """For each of the kernel's signals, its share of the squared distance; 1 on average."""
    rules: Rules
    rule_sizes: Floats
    """The prior standard deviation of each rule's weight; their squares sum to 1."""
    reference: Ints
    """Rows of the encoder's sample that set each signal's scale: one fraud to three legitimate rows."""

    @property
    def signals(self) -> tuple[Signal, ...]:
        return tuple(item.signal for item in self.encoded)

    def read(self, sample: Sample) -> Floats:
        return self.encoder.read(self.encoded, sample)


def learn_features(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> Features:
    """Learn from the real rows only, as synthetic ones would pass for evidence."""
    real = sample.without_synthetic_weight().take(~sample.synthetic).per_fraud()
    encoder = Encoder(real, rng)
    encoded = encoder.columns()
    reference = real.draw(500, 1500, rng)
    if not recipe.learns_features:
        return Features(encoder, encoded, np.ones(len(encoded)), Rules(()), np.zeros(0), reference)

    encoded = _screen(encoder, encoded, rng)
    encoded += find_pairs(encoder, {item.signal.columns[0] for item in encoded}, recipe.pairs, rng)
    block = encoder.read(encoded, real)
    found = find_rules(block, real, recipe.rules, rng)
    gains = found.gains if found.rules else single_gains(block, real, rng)
    shares = gains / max(gains.sum(), 1e-30) + _LEAST_SHARE

    in_kernel = np.argsort(-shares, kind="stable")[: recipe.kernel_signals].tolist()
    kept = in_kernel + sorted(Rules(tuple(found.rules)).signals.difference(in_kernel))
    place = {signal: index for index, signal in enumerate(kept)}
    rules = Rules(tuple(tuple((place[s], edge, above) for s, edge, above in rule) for rule in found.rules))
    relevance = shares[in_kernel] ** _RELEVANCE_POWER
    steps = np.abs(list(found.rules.values())) + 1e-6
    sizes = np.sqrt(steps / steps.sum())
    return Features(encoder, [encoded[i] for i in kept], relevance / relevance.mean(), rules, sizes, reference)


def _screen(encoder: Encoder, encoded: list[Encoded], rng: np.random.Generator) -> list[Encoded]:
    """The signals that are strongest on their own, so that the searches cost no more on wide data."""
    if len(encoded) <= _MOST_SIGNALS:
        return encoded
    few = encoder.sample.thin(_SCREENING_ROWS, rng)
    gains = single_gains(encoder.read(encoded, few), few, rng)
    return [encoded[i] for i in sorted(np.argsort(-gains, kind="stable")[:_MOST_SIGNALS])]
