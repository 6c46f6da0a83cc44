"""The command line. The flows are imported only when a command runs."""

from __future__ import annotations

import gc
import os
import signal
import sys
from typing import Any

import click

from fraudsieve import __version__, flows
from fraudsieve.errors import InputError, StorageError, printable
from fraudsieve.flows.options import COLUMNS, flags, flow_arguments
from fraudsieve.tasks import tracking

_data = click.argument("data", required=False)
_test = click.option("--test", metavar="DATA", help="A separate test set.")
_store = click.option("--out", metavar="STORE", help="The store to write into.  [default: runs]")
_model = click.option("--model", metavar="MODEL", help="A run's folder, or a store for its current model.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def cli() -> None:
    """Train and run fraud models on very large, very imbalanced data.

    DATA is a Parquet or CSV file, a folder or a glob. Every path may be a URL, such as s3://bucket/folder.
    """


def _run(name: str, prefect: bool, as_json: bool, **given: Any) -> dict[str, Any]:
    # Prefect would print each failure's traceback; its server still receives the logs.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    if not prefect:
        tracking.switch_off_unless_configured()
    # The libraries make a million lasting objects as they load, which collections would only walk again and again.
    gc.disable()
    arguments, flow = flow_arguments(given), getattr(flows, name)
    from fraudsieve.flows import terminal

    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()

    metrics: dict[str, Any] = (flow.tracked if prefect else flow)(**arguments)
    terminal.show(metrics, as_json)
    return metrics


@cli.command()
@click.option("--out", metavar="DIR", help="Where the data and the run go.  [default: fraudsieve-demo]")
@click.option("--rows", type=click.IntRange(20_000), help="Transactions to make.  [default: 500000]")
@flags()
def demo(**given: Any) -> None:
    """Make data and train on it, as a tracked Prefect flow."""
    _run("demo", **given | {"prefect": True})


@cli.command()
@click.argument("out")
@click.option("--rows", type=int, help="Transactions to make.  [default: 1000000]")
@click.option("--fraud-rate", type=float, help="The share that are fraud.  [default: 0.0017]")
@click.option("--days", type=float, help="The days that they cover.  [default: 30]")
@click.option("--rows-per-file", type=int, help="[default: 500000]")
@flags()
def generate(**given: Any) -> None:
    """Write synthetic card transactions as Parquet."""
    _run("generate", **given)


@cli.command()
@_data
@_test
@flags(*COLUMNS)
def check(**given: Any) -> None:
    """Say what is wrong with the data. Exits with 2 if it would stop training."""
    if any(finding["severity"] == "error" for finding in _run("check", **given)["findings"]):
        raise InputError("the findings marked as errors would stop training")


@cli.command()
@_data
@_store
@_test
@flags(*COLUMNS)
def train(**given: Any) -> None:
    """Train a model, and write the run into a store."""
    _run("train", **given)


@cli.command()
@_data
@_model
@click.option("--out", metavar="DIR", help="The folder for the scores.")
@flags("id", "keep", "reasons")
def score(**given: Any) -> None:
    """Score rows with a stored model. No label is needed."""
    _run("score", **given)


@cli.command()
@_data
@_model
@click.option("--out", metavar="DIR", help="Where the report's folder goes.  [default: evaluations]")
@flags(*COLUMNS)
def evaluate(**given: Any) -> None:
    """Judge a stored model on newly labelled data."""
    _run("evaluate", **given)


@cli.command()
@_data
@_store
@_test
@flags(*COLUMNS)
def compare(**given: Any) -> None:
    """Run the imbalance recipes side by side."""
    _run("compare", **given)


@cli.command()
@click.argument("store")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def runs(store: str, as_json: bool) -> None:
    """List a store's runs."""
    from fraudsieve.flows import terminal
    from fraudsieve.tasks.store import Store

    terminal.show_runs(Store.existing(store), as_json)


@cli.command()
@click.argument("store")
@click.argument("run")
def promote(store: str, run: str) -> None:
    """Make a run the store's current model, to override or roll back."""
    from fraudsieve.tasks.store import Store

    click.echo(f"The current model is now {Store.existing(store).override(run)}.")


@cli.command()
@flags("cron", "interval", "score_cron", "score_interval", "port", runs_once=False)
def serve(**given: Any) -> None:
    """Train and score on schedules, until stopped."""
    from fraudsieve.flows import serve as serving

    serving.serve(**flow_arguments(given))


@cli.command()
def settings() -> None:
    """Print every setting, with its default and its meaning."""
    from fraudsieve.config import presets

    click.echo(presets()["default"], nl=False)


def _stop(number: int, _frame: object) -> None:
    os.write(2, b"Stopping on SIGTERM.\n")
    sys.exit(128 + number)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, _stop)
    try:
        cli()
    except (InputError, StorageError) as error:
        click.echo("\n".join(f"error: {printable(line)}" for line in str(error).splitlines()), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()
