"""The training flow."""

from typing import Any

from fraudsieve.flows.job import Overrides, configure, job, working
from fraudsieve.flows.steps import Inputs, load_and_split
from fraudsieve.learn.recipe import default_recipe
from fraudsieve.quotas import needs_sieve
from fraudsieve.settings import Settings
from fraudsieve.tasks import record
from fraudsieve.tasks.cluster import Cluster
from fraudsieve.tasks.fitting import Learned, Samples, explain, first_fit, fit, smote, tune
from fraudsieve.tasks.judging import calibrate, contest, evaluate
from fraudsieve.tasks.publishing import promote, publish, reuse
from fraudsieve.tasks.sampling import Gathered, Scale, check, scale, sieve, undersample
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
        prepared = load_and_split(cluster, inputs, resolved)
        gathered = undersample(cluster, prepared, resolved)
        findings = check(gathered, resolved)
        amount_scale = scale(cluster, prepared, resolved)
        learned, how = learn(cluster, gathered, amount_scale, resolved)
        ((model, validation),) = calibrate(cluster, prepared, [learned], resolved)
        (tested,) = evaluate(cluster, *prepared.test, [model], resolved)
        won = contest(cluster, prepared, model, tested["test"], store, resolved)
        explained = explain(model, learned, resolved.seed)

        folder = store.location / new_id(key)
        sections = record.prepared_sections(gathered, findings, model.features) | tested | validation | how | explained
        metrics = publish(folder, record.header("train", folder, resolved) | sections | won.section(), resolved, model)
        promote(store, folder.name, won, lambda: contest(cluster, prepared, model, tested["test"], store, resolved))
    return metrics


def learn(cluster: Cluster, gathered: Gathered, amounts: Scale, settings: Settings) -> tuple[Learned, record.Record]:
    """From the undersampled rows to the fitted SVC."""
    prepared, seed = gathered.prepared, settings.seed
    samples = Samples.first(gathered, settings, amounts)
    counts = {"all rows": prepared.data.size(), "training rows": prepared.train, "undersampled": samples.count}
    if needs_sieve(prepared.train, settings):
        first = first_fit(samples, default_recipe(settings.model, settings.smote), seed)
        kept = sieve(cluster, prepared, first.svc, samples.features, samples.population, settings)
        samples = Samples.of(kept, prepared, amounts)
        counts["sieved"] = samples.count
    tuned = tune(cluster, samples, settings)
    samples = smote(samples, tuned.recipe, seed)
    learned = fit(cluster, samples, tuned.recipe, seed)
    return learned, record.learned_sections(learned, counts | {"after SMOTE": samples.count}, tuned)
