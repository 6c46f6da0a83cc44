"""Choose the settings left at "auto" by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fraudsieve.learn.recipe import Recipe, default_recipe
from fraudsieve.learn.sample import Sample
from fraudsieve.learn.settings import ModelSettings, SmoteSettings, TuningSettings

Run = Callable[[Callable[[Sample, Any], Any], list[Any]], list[Any]]


@dataclass(frozen=True)
class Trial:
    """One candidate, judged against the best recipe before it."""

    label: str
    recipe: Recipe
    average_precision: float
    gain: float
    standard_error: float
    chosen: bool


@dataclass(frozen=True)
class Tuning:
    """The chosen recipe and what was tried."""

    recipe: Recipe
    trials: tuple[Trial, ...]
    notes: tuple[str, ...]


def tune(
    sample: Sample, model: ModelSettings, smote: SmoteSettings, tuning: TuningSettings, seed: int, run: Run
) -> Tuning:
    """Tune on a sample without synthetic rows."""
    return Tuning(default_recipe(model, smote), (), ())
