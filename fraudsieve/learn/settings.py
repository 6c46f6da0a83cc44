"""What a user may set about the model. "auto" is a default that tuning may move; a fixed value is never tuned."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Auto = Literal["auto"]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Solver = Literal["landmarks", "exact"]
Kernel = Literal["rbf", "linear"]
Transform = Literal["standard", "log", "rank", "none"]
ClassWeight = Literal["auto", "balanced", "none"] | dict[Annotated[int, Field(ge=0, le=1)], Positive]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ModelSettings(_Section):
    """The SVC."""

    solver: Solver = "landmarks"
    kernel: Kernel = "rbf"
    c: Positive | Auto = "auto"
    gamma: Positive | Auto = "auto"
    class_weight: ClassWeight = "auto"
    transform: Transform | Auto = "auto"
    centres: int = Field(default=192, ge=2, le=4096)
    max_iterations: int = Field(default=50, ge=1)
    exact_rows: int = Field(default=10_000, ge=10)

    @field_validator("class_weight", mode="before")
    @classmethod
    def _null_is_none(cls, value: object) -> object:
        return "none" if value is None else value


class SmoteSettings(_Section):
    """Synthetic frauds."""

    enabled: bool = True
    factor: Annotated[float, Field(ge=1, allow_inf_nan=False)] | Auto = "auto"
    neighbours: int = Field(default=5, ge=1)
    share_weight: bool = True
    max_rows: int = Field(default=20_000, ge=1)


class TuningSettings(_Section):
    """Cross-validation of the settings left at "auto"."""

    enabled: bool = True
    folds: int = Field(default=3, ge=2, le=20)
    budget: int = Field(default=12, ge=1, le=100)
