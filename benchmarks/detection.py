"""Detection on the public data sets as means of five seeds: `python benchmarks/detection.py [ranking targets]`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import generated, header, main, public_data, row
from peers import careful_lightgbm
from sklearn.metrics import average_precision_score, roc_auc_score

from fraudsieve import flows

SEEDS = range(5)
SETS: dict[str, dict[str, Any]] = {
    "ulb": {"label": "Class", "time": "Time"},
    "handbook-week": {
        "label": "TX_FRAUD",
        "time": "TX_DATETIME",
        "amount": "TX_AMOUNT",
        "card": "CUSTOMER_ID",
        "id": "TRANSACTION_ID",
    },
    "mammography": {"label": "label"},
    "loans": {"label": "SeriousDlqin2yrs", "id": "id"},
    "claims": {"label": "FraudFound_P", "id": "PolicyNumber"},
}


def paths(name: str) -> tuple[Path, Path | None]:
    folder = public_data() / name
    return (folder / "train.parquet", folder / "test.parquet") if (folder / "test.parquet").exists() else (folder, None)


def ours(name: str, seed: int) -> list[float]:
    data, test = paths(name)
    with tempfile.TemporaryDirectory() as store:
        found = flows.train(data, store, test, settings={"columns": SETS[name], "seed": seed})["test"]
    return [found["average_precision"], found["roc_auc"], found["card_precision"] or np.nan]


def lightgbm(name: str, seed: int) -> list[float]:
    columns, frames = SETS[name], [pd.read_parquet(path) for path in paths(name) if path]
    rows = pd.concat(frames, ignore_index=True)
    if len(frames) == 2:
        tested = rows.index >= len(frames[0])
    else:
        tested = rows[columns["time"]] >= np.sort(rows[columns["time"]])[int(0.8 * len(rows))]
    x = pd.get_dummies(rows.drop(columns=[c for role, c in columns.items() if role != "amount"])).to_numpy(float)
    y = rows[columns["label"]]
    scores = careful_lightgbm(seed).fit(x[~tested], y[~tested]).booster_.predict(x[tested])
    return [average_precision_score(y[tested], scores), roc_auc_score(y[tested], scores)]


def ranking() -> None:
    results = {name: [np.array([fit(name, seed) for seed in SEEDS]) for fit in (ours, lightgbm)] for name in SETS}
    header("Set", "Average precision (range)", "LightGBM", "Ratio", "ROC AUC", "LightGBM", "Card precision")
    for name, (mine, theirs) in results.items():
        (precision, auc, cards), (their_precision, their_auc) = mine.mean(axis=0), theirs.mean(axis=0)
        spread = f"{precision:.3f} ({mine[:, 0].min():.3f} to {mine[:, 0].max():.3f})"
        figures = (their_precision, precision / their_precision, auc, their_auc, cards)
        row(f"`{name}`", spread, *("" if np.isnan(value) else f"{value:.3f}" for value in figures))
    means = np.mean([[each[:, 0].mean() for each in both] for both in results.values()], axis=0)
    row("Mean", f"{means[0]:.3f}", f"{means[1]:.3f}", f"{means[0] / means[1]:.3f}", "", "", "")


def targets() -> None:
    """Whether the probabilities, and targets set on validation rows, hold on test rows."""
    sets = {"`handbook`": (public_data() / "handbook", "handbook"), "Generated, 2M rows": (generated(2_000_000), None)}
    header("Set", "Target", "On test rows", "Seeds whose interval holds it", "Probabilities over frauds")
    for name, (data, preset) in sets.items():
        for policy, target in (("recall", 0.7), ("false_positive_rate", 0.001)):
            with tempfile.TemporaryDirectory() as store:
                settings = {"threshold": {"policy": policy, "target": target}}
                runs = [flows.train(data, store, config=preset, settings=settings | {"seed": seed}) for seed in SEEDS]
            found = [run["policy"]["test"] for run in runs]
            held = sum(each["interval"][0] <= target <= each["interval"][1] for each in found)
            sums = np.mean([run["calibration"]["expected_frauds"] / run["test"]["frauds"] for run in runs])
            row(
                name,
                f"`{policy}` {target}",
                f"{np.mean([each['value'] for each in found]):.3g}",
                f"{held} of {len(runs)}",
                f"{sums:.2f}",
            )


if __name__ == "__main__":
    main(ranking, targets)
