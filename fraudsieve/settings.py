"""Every setting, validated, with its default."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fraudsieve import limits
from fraudsieve.learn.settings import ModelSettings, Section, SmoteSettings, TuningSettings

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0, "w": 604800.0}


def _duration(value: Any) -> Any:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str):
        return value
    number = value.lower().rstrip("abcdefghijklmnopqrstuvwxyz ")
    unit = value.lower().removeprefix(number).strip() or "s"
    units = SECONDS | {"second": 1.0, "min": 60.0, "minute": 60.0, "hour": 3600.0, "day": 86400.0, "week": 604800.0}
    try:
        return float(number) * (units.get(unit) or units[unit.removesuffix("s")])
    except (KeyError, ValueError):
        raise ValueError("write a duration as seconds, or like 90m, 12h, 7d or 2w") from None


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("unknown encoding; try utf-8, utf-16, cp1252 or latin-1") from None
    return name


Duration = Annotated[float, BeforeValidator(_duration), Field(ge=0)]
Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])]
OptionalName = Annotated[Name | None, BeforeValidator(lambda value: None if value == "none" else value)]
Share = Annotated[float, Field(gt=0, lt=1)]
Rows = Annotated[int, Field(ge=10, le=limits.GATHERED_ROWS)]


class Paths(Section):
    data: str | None = None
    test: str | None = None
    store: str = "runs"


class Columns(Section):
    label: Name = "Class"
    positive: Name | None = None
    time: OptionalName = "auto"
    time_format: str | None = None
    time_unit: Literal["auto", "ns", "us", "ms", "s", "m", "h", "d", "w"] = "auto"
    amount: OptionalName = "auto"
    card: OptionalName = None
    weight: OptionalName = None
    id: Names = ()
    exclude: Names = ()
    keep: Names = ()
    text: Names = ()


class Csv(Section):
    separator: (
        Annotated[str, BeforeValidator(lambda v: "\t" if v in ("tab", "\\t") else v), Field(pattern=r"^[\t -~]$")]
        | None
    ) = None
    decimal: Literal[".", ","] | None = None
    header_line: Annotated[int, Field(ge=1)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"


class Window(Section):
    length: Annotated[Duration, Field(gt=0)] | None = None
    delay: Duration = 0.0
    as_of: datetime | date | None = None
    align: Duration = 0.0

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.length is None and (self.delay or self.as_of):
            raise ValueError("window.delay and window.as_of need window.length, such as 90d")
        return self


class SplitSettings(Section):
    test: Share = 0.2
    validation: Share = 0.2
    gap: Duration = 0.0


class Undersample(Section):
    enabled: bool = True
    legitimate_rows: Rows = 20_000
    fraud_rows: Rows = 12_000
    ratio: Annotated[float, Field(gt=0)] | None = None
    reweight: bool = True


class Sieve(Section):
    enabled: bool = True
    legitimate_rows: Rows | Literal["auto"] = "auto"


class Threshold(Section):
    policy: Literal["f1", "cost", "recall", "precision", "false_positive_rate", "alerts_per_day", "fixed"] = "f1"
    target: float | None = None
    alert_cost: Annotated[float, Field(ge=0)] = 5.0
    fraud_cost: Annotated[float, Field(gt=0)] = 100.0

    @model_validator(mode="after")
    def _target_fits_policy(self) -> Self:
        if self.policy in ("f1", "cost"):
            if self.target is not None:
                raise ValueError(f"the {self.policy} policy takes no target; set threshold.policy too")
        elif self.target is None:
            raise ValueError(f"the {self.policy} policy needs threshold.target")
        elif self.policy == "alerts_per_day":
            if self.target <= 0:
                raise ValueError("threshold.target must be a positive number of alerts")
        elif self.policy != "fixed" and not 0 < self.target <= 1:
            raise ValueError(f"a {self.policy} target is a share above 0 and at most 1, such as 0.8")
        return self


class Metrics(Section):
    top_k: tuple[Annotated[int, Field(ge=1)], ...] = (10, 100, 1000)
    top_cards: Annotated[int, Field(ge=1, le=10_000)] = 100


class Compare(Section):
    legitimate_rows: Rows = 40_000


class Promotion(Section):
    enabled: bool = True
    min_average_precision: Annotated[float, Field(ge=0, le=1)] = 0.0
    min_roc_auc: Annotated[float, Field(ge=0, le=1)] = 0.6
    tolerance: Annotated[float, Field(ge=0, le=1)] = 0.005


class Scoring(Section):
    data: str | None = None
    model: str | None = None
    out: str | None = None
    reasons: Annotated[int, Field(ge=0, le=20)] = 0
    only_new: bool = False


class Drift(Section):
    psi: Annotated[float, Field(gt=0)] = 0.25
    alert_ratio: Annotated[float, Field(gt=1)] = 2.0


class ClusterSettings(Section):
    scheduler: str | None = None
    workers: Annotated[int, Field(ge=1, le=256)] | None = None
    memory_limit: Name | None = None
    processes: bool = False
    wait: Annotated[Duration, Field(gt=0)] = 30.0


class Schedule(Section):
    cron: str | None = None
    interval: Annotated[Duration, Field(ge=1)] | None = None
    timezone: str = "UTC"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.cron and self.interval:
            raise ValueError("give a cron expression or an interval, not both")
        return self


class Schedules(Section):
    name: Annotated[str, Field(pattern=r"^[\w.-]+$")] = "scheduled"
    port: Annotated[int, Field(ge=1, le=65535)] = 4200
    train: Schedule = Schedule()
    score: Schedule = Schedule()


class Settings(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    paths: Paths = Paths()
    columns: Columns = Columns()
    csv: Csv = Csv()
    window: Window = Window()
    split: SplitSettings = SplitSettings()
    undersample: Undersample = Undersample()
    smote: SmoteSettings = SmoteSettings()
    sieve: Sieve = Sieve()
    model: ModelSettings = ModelSettings()
    tuning: TuningSettings = TuningSettings()
    threshold: Threshold = Threshold()
    metrics: Metrics = Metrics()
    compare: Compare = Compare()
    promotion: Promotion = Promotion()
    score: Scoring = Scoring()
    drift: Drift = Drift()
    cluster: ClusterSettings = ClusterSettings()
    schedule: Schedules = Schedules()

    def of_the_run(self) -> dict[str, Any]:
        """The settings that decide what a training run holds, as plain data."""
        return self.model_dump(mode="json", exclude={"score", "drift", "cluster", "schedule"})
