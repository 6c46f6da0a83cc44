"""Every choice behind one fit."""

from dataclasses import dataclass

from fraudsieve.learn.settings import ClassWeight, Kernel, ModelSettings, SmoteSettings, Solver, Transform


@dataclass(frozen=True)
class Recipe:
    """Settings with every choice made."""

    solver: Solver
    kernel: Kernel
    c: float
    gamma: float | None
    class_weight: ClassWeight
    transform: Transform
    centres: int
    max_iterations: int
    exact_rows: int
    smote_factor: float
    smote_neighbours: int
    smote_share_weight: bool
    smote_max_rows: int


def default_recipe(model: ModelSettings, smote: SmoteSettings) -> Recipe:
    """The recipe that tuning starts from."""
    factor = 2.0 if smote.factor == "auto" else smote.factor
    return Recipe(
        solver=model.solver,
        kernel=model.kernel,
        c=1.0 if model.c == "auto" else model.c,
        gamma=None if model.gamma == "auto" else model.gamma,
        class_weight=model.class_weight,
        transform="standard" if model.transform == "auto" else model.transform,
        centres=model.centres,
        max_iterations=model.max_iterations,
        exact_rows=model.exact_rows,
        smote_factor=factor if smote.enabled else 1.0,
        smote_neighbours=smote.neighbours,
        smote_share_weight=smote.share_weight,
        smote_max_rows=smote.max_rows,
    )
