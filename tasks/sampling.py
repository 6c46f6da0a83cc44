"""The stages that pass over the training rows: undersample, check, scale and sieve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fraudsieve import limits
from fraudsieve.checks.finding import Finding, worst_first
from fraudsieve.checks.leaks import leaks
from fraudsieve.checks.profile import Profile, compared_share
from fraudsieve.data.features import with_levels
from fraudsieve.data.roles import Role
from fraudsieve.errors import InputError
from fraudsieve.learn.sample import Sample
from fraudsieve.learn.svc import Svc
from fraudsieve.sampling import Draw, Kept
from fraudsieve.settings import Settings, Undersample
from fraudsieve.splitting import Count, Span
from fraudsieve.tasks import passes
from fraudsieve.tasks.cluster import Cluster
from fraudsieve.tasks.passes import Fold, Scan
from fraudsieve.tasks.splitting import Prepared, announced
from fraudsieve.tasks.stage import stage

Scale = tuple[float, float] | None


@dataclass(frozen=True)
class Gathered:
    """The first sample, and the data with its features' levels learned from it."""

    prepared: Prepared
    draw: Draw
    drawn: Kept
    """Before the weighting, so that smaller samples can be cut from it."""
    profile: Profile
    profiled: Sequence[str]

    def kept(self, settings: Undersample) -> Kept:
        legitimate, frauds = quotas(self.prepared.data.size(self.prepared.split.train), settings)
        draw = Draw(replace(self.draw.legitimate, rows=legitimate), replace(self.draw.frauds, rows=frauds))
        return draw.finish(self.drawn, settings.reweight)

    def uniform(self, settings: Settings) -> Kept:
        """Weighted to stand for all the training rows, whatever the settings say."""
        return self.kept(settings.undersample.model_copy(update={"reweight": True}))


def quotas(train: Count, settings: Undersample) -> tuple[int, int]:
    """The legitimate rows and the frauds to keep."""
    if not settings.enabled:
        return train.legitimate, train.frauds
    frauds = min(train.frauds, settings.fraud_rows)
    legitimate = max(round(settings.ratio * frauds), 1) if settings.ratio else settings.legitimate_rows
    return min(legitimate, train.legitimate), frauds


@stage
def undersample(cluster: Cluster, prepared: Prepared, settings: Sequence[Undersample]) -> Gathered:
    """Keep training rows at one rate for each class, enough for each of the settings, and profile every row."""
    data, layout, train = prepared.data, prepared.layout, prepared.split.train
    legitimate, frauds = np.max([quotas(data.size(train), each) for each in settings], axis=0).tolist()
    _require_room(legitimate + frauds, len(layout.features))
    profile = Fold(partial(passes.profile, compared_share(data.size().rows)), Profile.merge)
    draw, drawn, (profiled,) = _draw(cluster, prepared, Draw.uniform(legitimate, frauds, data.size(train)), [profile])
    gathered = Gathered(prepared, draw, drawn, profiled, layout.feature_names)
    return replace(gathered, prepared=_with_levels(prepared, gathered.kept(settings[0])))


def _require_room(rows: int, features: int) -> None:
    if rows > (most := min(limits.GATHERED_ROWS, limits.GATHERED_CELLS // features)):
        raise InputError(
            f"the settings would gather {rows:,} rows, and the limit with {features} features is {most:,}; switch "
            "undersample.enabled on, or lower undersample.legitimate_rows, undersample.ratio or sieve.legitimate_rows"
        )


def _draw(
    cluster: Cluster, prepared: Prepared, draw: Draw, others: Sequence[Fold[Any]] = ()
) -> tuple[Draw, Kept, list[Any]]:
    """The draw on the training rows, and in the same pass the other folds on every row."""
    layout, train = prepared.layout, prepared.split.train
    columns = [*layout.feature_names, *layout.watched, layout.weight]
    keep = Fold(partial(passes.keep, draw, train), draw.merge)
    drawn, *results = prepared.data.fold(cluster, Span() if others else train, [keep, *others], columns)
    if draw.fell_short(drawn):
        draw, drawn, _ = _draw(cluster, prepared, draw.unbarred())
    return draw, drawn, results


def _with_levels(prepared: Prepared, kept: Kept) -> Prepared:
    layout, features = prepared.layout, []
    roles = {role.name: role for role in prepared.roles}
    for feature in layout.features:
        column = kept.table[feature.name].combine_chunks()
        if feature.name not in layout.hashed and len(pc.unique(column)) < 2:
            roles[feature.name] = Role(feature.name, "left out", "the same in every sampled training row")
        elif feature.kind == "text":
            features.append(with_levels(feature, column))
            why = f"{roles[feature.name].why}: {len(features[-1].levels):,} levels, and one for rare or unseen values"
            roles[feature.name] = replace(roles[feature.name], why=why)
        else:
            features.append(feature)
    if not features:
        raise InputError(f"every feature column of {prepared.data.source} is constant, so there is nothing to learn")
    data = replace(prepared.data, layout=replace(layout, features=tuple(features)))
    return replace(prepared, data=data, roles=list(roles.values()))


@stage
def check(gathered: Gathered, settings: Settings, *, strict: bool = True) -> list[Finding]:
    """Say what is wrong with the data. If `strict`, an error stops the run."""
    prepared = gathered.prepared
    kept = gathered.uniform(settings)
    found = [
        *prepared.findings(),
        *gathered.profile.findings(gathered.profiled),
        *leaks(kept, prepared.layout, prepared.kept),
    ]
    return announced(found) if strict else worst_first(found)


@stage
def scale(cluster: Cluster, prepared: Prepared, settings: Settings) -> Scale:
    """Learn the amount's mean and spread from all training rows, with dask-ml."""
    layout = prepared.layout
    if layout.amount not in layout.feature_names or settings.model.transform == "none":
        return None
    # Slow to import, and only this stage needs them.
    import dask
    import dask.array as da
    from dask.delayed import delayed
    from dask_ml.preprocessing import StandardScaler

    read = partial(passes.amounts, Scan(layout, prepared.split.train, [layout.amount]))
    parts = (delayed(read)(delayed(part, traverse=False)) for part in prepared.data.parts(prepared.split.train))
    amounts = da.concatenate(
        [da.from_delayed(part, (np.nan, 1), float) for part in parts], allow_unknown_chunksizes=True
    )
    with dask.config.set(scheduler=cluster.client):
        scaler = StandardScaler().fit(amounts)
    # Rounded, because the last digits of a sum depend on how the rows are partitioned.
    mean, spread = (float(f"{value[0]:.6g}") for value in (scaler.mean_, scaler.scale_))
    return (mean, spread) if np.isfinite(mean) else None


def needs_sieve(gathered: Gathered, settings: Settings) -> bool:
    train = gathered.prepared.data.size(gathered.prepared.split.train)
    return settings.sieve.enabled and quotas(train, settings.undersample)[0] < train.legitimate


@stage
def sieve(cluster: Cluster, gathered: Gathered, first: Svc, sample: Sample, settings: Settings) -> Kept:
    """Undersample again, now keeping the legitimate rows that the first model takes for fraud."""
    _require_room(settings.sieve.legitimate_rows + gathered.draw.frauds.rows, len(sample.levels))
    draw = gathered.draw.sieved(first, sample, settings.sieve.legitimate_rows)
    draw, drawn, _ = _draw(cluster, gathered.prepared, draw)
    return draw.finish(drawn)
