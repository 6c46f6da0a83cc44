"""Runs of stages that several flows share."""

from __future__ import annotations

from dataclasses import dataclass

from fraudsieve import window
from fraudsieve.flows.job import required
from fraudsieve.settings import Settings
from fraudsieve.tasks.cluster import Cluster
from fraudsieve.tasks.listing import Listing, list_data
from fraudsieve.tasks.splitting import Prepared, load, split


@dataclass(frozen=True)
class Inputs:
    data: Listing
    test: Listing | None

    @classmethod
    def of(cls, settings: Settings) -> Inputs:
        path = required(settings.paths.data, "the data: as DATA, or as paths.data in the settings")
        test = list_data(settings.paths.test) if settings.paths.test else None
        return cls(list_data(path, window.bounds(settings.window), settings.columns.time), test)


def load_and_split(cluster: Cluster, inputs: Inputs, settings: Settings, *, strict: bool = True) -> Prepared:
    bounds = window.bounds(settings.window)
    source = load(cluster, inputs.data, settings, bounds)
    test = load(cluster, inputs.test, settings) if inputs.test else None
    prepared = split(cluster, source, test, settings, bounds, strict=strict)
    if strict:
        prepared.validation_days(settings)  # Refuses a policy that this data cannot serve, before the long work.
    return prepared
