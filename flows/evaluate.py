"""The flow that judges a stored model on newly labelled data."""

from typing import Any

from fraudsieve import window
from fraudsieve.flows.job import Overrides, configure, job, working
from fraudsieve.flows.steps import Inputs
from fraudsieve.splitting import Span
from fraudsieve.tasks import judging, record
from fraudsieve.tasks.publishing import publish
from fraudsieve.tasks.splitting import count_labels, load
from fraudsieve.tasks.storage import Location
from fraudsieve.tasks.store import new_id, open_model, training_sections


@job
def evaluate(
    data: str | None = None,
    model: str | None = None,
    out: str = "evaluations",
    config: str | None = None,
    settings: Overrides = None,
) -> dict[str, Any]:
    """Score every labelled row of `data`, write metrics and a report into a new folder in `out`, and return them."""
    first = configure(config, settings, {"score.model": model})
    origin, fitted = open_model(first.score.model or first.paths.store)
    named = {name: value for name, value in fitted.columns.items() if name != "id"}
    resolved = configure(config, settings, {"paths.data": data, "paths.test": ""}, base={"columns": named})
    listing, folder = Inputs.of(resolved).data, Location.of(str(out)) / new_id("evaluate")
    folder.parent.require_writable()

    with working(resolved) as cluster:
        bounds = window.bounds(resolved.window)
        dataset, findings = count_labels(cluster, load(cluster, listing, resolved, bounds), fitted, resolved, bounds)
        (tested,) = judging.evaluate(cluster, dataset, Span(), [fitted], resolved)
        sections = {
            "data": record.data_section(dataset),
            **record.findings_section(findings),
            **tested,
            **training_sections(origin),
        }
        return publish(folder, record.header("evaluate", folder, resolved) | sections)
