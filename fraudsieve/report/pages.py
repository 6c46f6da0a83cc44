"""Self-contained HTML pages."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

from fraudsieve.report.summary import sentences

INDEX_MARK = '<meta name="generator" content="fraudsieve">'


def report(metrics: Mapping[str, Any]) -> str:
    return "<!doctype html>" + "".join(f"<p>{html.escape(line)}</p>" for line in sentences(metrics))


def index(runs: Sequence[Mapping[str, Any]], current: str | None) -> str:
    return f"<!doctype html>{INDEX_MARK}" + "".join(f"<p>{html.escape(run['run']['id'])}</p>" for run in runs)
