"""The flow that runs the imbalance recipes side by side."""

from typing import Any

from fraudsieve import recipes
from fraudsieve.flows.job import Overrides, configure, job, working
from fraudsieve.flows.steps import Inputs, split_and_undersample
from fraudsieve.flows.train import learn
from fraudsieve.tasks import progress, record
from fraudsieve.tasks.judging import calibrate, evaluate
from fraudsieve.tasks.publishing import publish
from fraudsieve.tasks.sampling import check, scale
from fraudsieve.tasks.storage import Location
from fraudsieve.tasks.store import new_id


@job
def compare(
    data: str | None = None,
    out: str | None = None,
    test: str | None = None,
    config: str | None = None,
    settings: Overrides = None,
) -> dict[str, Any]:
    """Train each recipe on one split, judge all on one test set, and write the comparison into `out`."""
    resolved = configure(config, settings, {"paths.data": data, "paths.store": out, "paths.test": test})
    inputs, folder = Inputs.of(resolved), Location(resolved.paths.store) / new_id("compare")
    folder.parent.require_writable()

    with working(resolved) as cluster:
        gathered = split_and_undersample(cluster, inputs, resolved, [recipes.largest_sample(resolved)])
        prepared, findings = gathered.prepared, check(gathered, resolved)
        amount_scale = scale(cluster, prepared, resolved)
        contenders = recipes.contenders(resolved, prepared.data.size(prepared.split.train))
        fits, rows = [], []
        for contender in contenders:
            before = sum(progress.stage_seconds().values())
            learned, sections = learn(cluster, gathered, amount_scale, contender.settings)
            fits.append(learned)
            seconds = round(sum(progress.stage_seconds().values()) - before, 3)
            rows.append({"name": contender.name, "cap": contender.cap, "seconds": seconds, **sections})
        uniform = gathered.uniform(resolved).sample(prepared.layout, amount_scale)
        models = [each.model for each in calibrate(cluster, prepared, fits, uniform, resolved)]
        results = evaluate(cluster, *prepared.test, models, resolved)

        rows = [
            row | {"test": result["test"], "curves": result["curves"]}
            for row, result in zip(rows, results, strict=True)
        ]
        sections = record.prepared_sections(gathered, findings) | {"test": results[-1]["test"], "recipes": rows}
        return publish(folder, record.header("compare", folder, resolved) | sections, resolved)
