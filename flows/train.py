"""The training flow."""

from typing import Any

from fraudsieve.flows.job import Overrides, configure, job, working
from fraudsieve.flows.steps import Inputs, split_and_undersample
from fraudsieve.learn.recipe import default_recipe
from fraudsieve.settings import Settings
from fraudsieve.tasks import record
from fraudsieve.tasks.cluster import Cluster
from fraudsieve.tasks.fitting import Learned, Samples, first_fit, fit, smote, tune
from fraudsieve.tasks.judging import calibrate, contest, evaluate
from fraudsieve.tasks.publishing import contest_section, explain, promote, publish, reuse
from fraudsieve.tasks.sampling import Gathered, Scale, check, needs_sieve, scale, sieve
from fraudsieve.tasks.storage import Location
from fraudsieve.tasks.store import Store, new_id


@job
def train(
    data: str | None = None,
    out: str | None = None,
    test: str | None = None,
    config: str | None = None,
    settings: Overrides = None,
) -> dict[str, Any]:
    """Train a model on `data`, write the run into the store `out`, and return its metrics."""
    resolved = configure(config, settings, {"paths.data": data, "paths.store": out, "paths.test": test})
    inputs, store = Inputs.of(resolved), Store(Location(resolved.paths.store))
    store.location.require_writable()
    key = record.run_key([inputs.data, inputs.test], resolved)
    if finished := store.finished(key):
        return reuse(store, finished)

    with working(resolved) as cluster:
        gathered = split_and_undersample(cluster, inputs, resolved)
        prepared, findings = gathered.prepared, check(gathered, resolved)
        amount_scale = scale(cluster, prepared, resolved)
        learned, sections = learn(cluster, gathered, amount_scale, resolved)
        uniform = gathered.uniform(resolved).sample(prepared.layout, amount_scale)
        (calibrated,) = calibrate(cluster, prepared, [learned], uniform, resolved)
        model = calibrated.model
        (tested,) = evaluate(cluster, *prepared.test, [model], resolved)
        won = contest(cluster, prepared, model, tested["test"], store, resolved)
        sections |= explain(model, uniform, learned.recipe, resolved.seed) | contest_section(won)

        folder = store.location / new_id(key)
        sections = (
            record.prepared_sections(gathered, findings) | tested | {"validation": calibrated.validation} | sections
        )
        metrics = publish(folder, record.header("train", folder, resolved) | sections, resolved, model)
        promote(store, folder.name, won, lambda: contest(cluster, prepared, model, tested["test"], store, resolved))
    return metrics


def learn(
    cluster: Cluster, gathered: Gathered, amount_scale: Scale, settings: Settings
) -> tuple[Learned, record.Record]:
    """From the undersampled rows to the fitted SVC."""
    prepared, seed = gathered.prepared, settings.seed
    samples = Samples.of(gathered.kept(settings.undersample), prepared, amount_scale)
    counts = {
        "all rows": prepared.data.size(),
        "training rows": prepared.data.size(prepared.split.train),
        "undersampled": samples.count,
    }
    if needs_sieve(gathered, settings):
        first = first_fit(samples, default_recipe(settings.model, settings.smote), seed)
        samples = Samples.of(sieve(cluster, gathered, first.svc, samples.train, settings), prepared, amount_scale)
        counts["sieved"] = samples.count
    tuned = tune(cluster, samples, settings)
    samples = smote(samples, tuned.recipe, seed)
    learned = fit(cluster, samples, tuned.recipe, seed)
    return learned, record.learned_sections(learned, counts | {"after SMOTE": samples.count}, tuned)
