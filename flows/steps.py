"""Runs of stages that several flows share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fraudsieve import window
from fraudsieve.flows.job import required
from fraudsieve.settings import Settings, Undersample
from fraudsieve.tasks.cluster import Cluster
from fraudsieve.tasks.judging import validation_days
from fraudsieve.tasks.listing import Listing, list_data
from fraudsieve.tasks.sampling import Gathered, undersample
from fraudsieve.tasks.splitting import load, split


@dataclass(frozen=True)
class Inputs:
    data: Listing
    test: Listing | None

    @classmethod
    def of(cls, settings: Settings) -> Inputs:
        path = required(settings.paths.data, "the data: as DATA, or as paths.data in the settings")
        test = list_data(settings.paths.test) if settings.paths.test else None
        return cls(list_data(path, window.bounds(settings.window), settings.columns.time), test)


def split_and_undersample(
    cluster: Cluster, inputs: Inputs, settings: Settings, also: Sequence[Undersample] = (), *, strict: bool = True
) -> Gathered:
    bounds = window.bounds(settings.window)
    source = load(cluster, inputs.data, settings, bounds)
    test = load(cluster, inputs.test, settings) if inputs.test else None
    prepared = split(cluster, source, test, settings, bounds, strict=strict)
    validation_days(prepared, settings)  # Refuses a policy that this data cannot serve, before the long work.
    return undersample(cluster, prepared, [settings.undersample, *also])
