"""The flow that makes data and trains on it."""

from typing import Any

from fraudsieve.flows.generate import generate
from fraudsieve.flows.job import Overrides, job
from fraudsieve.flows.train import train


@job
def demo(
    out: str = "fraudsieve-demo", rows: int = 500_000, config: str | None = None, settings: Overrides = None
) -> dict[str, Any]:
    """Generate transactions into `out`/data, train on them into `out`/runs, and return the run's metrics."""
    generate(f"{out}/data", rows, rows_per_file=125_000, config=config, settings=settings)
    metrics: dict[str, Any] = train(f"{out}/data", f"{out}/runs", config=config, settings=settings)
    return metrics
