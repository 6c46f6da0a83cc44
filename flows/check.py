"""The flow that says what is wrong with the data."""

from typing import Any

from fraudsieve.flows.job import Overrides, configure, job, working
from fraudsieve.flows.steps import Inputs, split_and_undersample
from fraudsieve.tasks import record, sampling


@job
def check(
    data: str | None = None, test: str | None = None, config: str | None = None, settings: Overrides = None
) -> dict[str, Any]:
    """Return the findings on `data` and the role of each column. Nothing is trained or written."""
    resolved = configure(config, settings, {"paths.data": data, "paths.test": test})
    inputs = Inputs.of(resolved)
    with working(resolved) as cluster:
        gathered = split_and_undersample(cluster, inputs, resolved, strict=False)
        findings = sampling.check(gathered, resolved, strict=False)
        return record.header("check", None, resolved) | record.prepared_sections(gathered, findings)
