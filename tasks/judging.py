"""The stages that score held-out rows: calibrate, evaluate and the contest with the current model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fraudsieve.data.features import Feature, require_features
from fraudsieve.errors import InputError
from fraudsieve.judge import calibration, metrics, policy, promotion
from fraudsieve.judge.drift import Reference
from fraudsieve.judge.outcome import Examiner, days_in
from fraudsieve.judge.promotion import Pair, Verdict
from fraudsieve.judge.tally import Tally, average_precision
from fraudsieve.learn.sample import Sample
from fraudsieve.model import Exposure, Model
from fraudsieve.settings import Settings
from fraudsieve.splitting import Span
from fraudsieve.tasks import passes
from fraudsieve.tasks.cluster import Cluster
from fraudsieve.tasks.dataset import Dataset
from fraudsieve.tasks.fitting import Learned
from fraudsieve.tasks.passes import Fold
from fraudsieve.tasks.splitting import Prepared
from fraudsieve.tasks.stage import stage
from fraudsieve.tasks.store import Store


@dataclass(frozen=True)
class Calibrated:
    model: Model
    validation: dict[str, Any]


def validation_days(prepared: Prepared, settings: Settings) -> float | None:
    days = days_in(prepared.split.validation.cells(prepared.data.histogram)) if prepared.layout.time else None
    if settings.threshold.policy == "alerts_per_day" and not days:
        raise InputError(
            "the alerts_per_day policy needs validation rows at different times; name a column with --time"
        )
    return days


@stage
def calibrate(
    cluster: Cluster, prepared: Prepared, learned: Sequence[Learned], uniform: Sample, settings: Settings
) -> list[Calibrated]:
    """Learn probabilities and the threshold on every validation row. `uniform` is the reference for drift."""
    layout, days = prepared.layout, validation_days(prepared, settings)
    by_rate = settings.threshold.policy in policy.RATE_POLICIES
    svcs = [fit.svc for each in learned for fit in ((each.twin, each.final) if by_rate else (each.twin,))]
    folds = [Fold(partial(passes.tally, svc, settings.threshold.fraud_cost), Tally.merge) for svc in svcs]
    tallies = iter(
        prepared.data.fold(cluster, prepared.split.validation, folds, [*layout.feature_names, layout.amount])
    )
    named = {
        "label": layout.label,
        "time": layout.time,
        "amount": layout.amount,
        "card": layout.card,
        "id": list(layout.ids),
    }
    columns = settings.columns.model_dump(mode="json", include={"positive", "time_format", "time_unit"}) | named
    results = []
    for each in learned:
        held_out = next(tallies)
        deciding = next(tallies) if by_rate else held_out
        decision = policy.decide(deciding, settings.threshold, days)
        reference = Reference.of(uniform, each.final.svc, deciding, decision.threshold)
        curve = calibration.calibrate(held_out)
        model = Model(layout.features, each.final.svc, curve, decision, columns, reference, _exposure(prepared))
        precision = float(average_precision(held_out.frauds, held_out.legitimate))
        results.append(
            Calibrated(model, metrics.confusion(deciding, decision.threshold) | {"average_precision": precision})
        )
    return results


def _exposure(prepared: Prepared) -> Exposure:
    layout, train = prepared.layout, prepared.split.train
    if layout.time:
        return Exposure(until=train.cells(prepared.data.histogram).extent[1])
    if prepared.separate_test:
        return Exposure()
    hashed = tuple(Feature(f.name, f.kind) for f in layout.features if f.name in layout.hashed)
    return Exposure(below=train.end, hashed=hashed, seed=layout.seed)


@stage
def evaluate(
    cluster: Cluster, data: Dataset, span: Span, models: Sequence[Model], settings: Settings
) -> list[dict[str, Any]]:
    """Score every test row, and work out the metrics from the counts."""
    layout = data.layout
    examiners = [Examiner.of(m, settings.metrics, span.cells(data.histogram) if layout.time else None) for m in models]
    folds = [Fold(examiner.examine, examiner.merge) for examiner in examiners]
    outcomes = data.fold(cluster, span, folds, [*layout.feature_names, layout.amount, layout.card])
    return [examiner.sections(outcome, layout) for examiner, outcome in zip(examiners, outcomes, strict=True)]


@dataclass(frozen=True)
class Contest:
    verdict: Verdict
    turn: int
    """How many promotions the store had seen. The verdict holds only while that is so."""


@stage
def contest(
    cluster: Cluster, prepared: Prepared, model: Model, test: dict[str, Any], store: Store, settings: Settings
) -> Contest:
    """Judge the model against the floors, and against the store's current model on the same test rows."""
    turn, current = store.current()
    if refusal := promotion.unsound(test, settings.promotion):
        return Contest(refusal, turn)
    if current is None:
        return Contest(Verdict(True, "It is the first sound run in this store."), turn)
    data, span = prepared.test
    try:
        rival = store.model(current)
        _require_comparable(rival, prepared, data)
        columns = [*data.layout.feature_names, *(feature.name for feature in rival.features)]
        (pair,) = data.fold(cluster, span, [Fold(partial(passes.pair, model, rival), Pair.merge)], columns)
    except InputError as error:
        return Contest(Verdict(False, f"It cannot be compared with the current model ({current}): {error}."), turn)
    return Contest(promotion.against(pair, current, settings.promotion), turn)


def _require_comparable(rival: Model, prepared: Prepared, data: Dataset) -> None:
    require_features(rival.features, data.source.columns, str(data.source))
    timed = rival.exposure.until is not None
    if (timed and not data.layout.time) or (rival.exposure == Exposure() and not prepared.separate_test):
        raise InputError("it was split in another way, so the rows that it was trained on cannot be told apart")
