"""Makes a function a stage: timed, shown in the progress, and a Prefect task run when its flow is tracked."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from fraudsieve.tasks import progress, tracking

P = ParamSpec("P")
R = TypeVar("R")


def stage(function: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(function)
    def staged(*args: P.args, **kwargs: P.kwargs) -> R:
        call = functools.partial(function, *args, **kwargs)
        with progress.stage(function.__name__):
            return _as_task(call) if tracking.flow_run() else call()

    return staged


def _as_task(call: functools.partial[R]) -> R:
    from prefect import task
    from prefect.cache_policies import NO_CACHE
    from prefect.utilities.annotations import quote

    # The arguments are bound and the result is quoted, so that Prefect never hashes or walks through a sample.
    @task(name=call.func.__name__, description=call.func.__doc__, cache_policy=NO_CACHE, persist_result=False)
    def run() -> Any:
        return quote(call())

    result: R = run().unquote()
    return result
