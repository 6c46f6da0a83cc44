"""Makes a function a stage: timed, shown in the progress, and a Prefect task run when its flow is tracked."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.utilities.annotations import quote

from fraudsieve.tasks import progress

P = ParamSpec("P")
R = TypeVar("R")


def is_tracked() -> bool:
    return FlowRunContext.get() is not None


def stage(function: Callable[P, R]) -> Callable[P, R]:
    name = function.__name__

    def run(call: Callable[[], R]) -> list[R]:
        # Boxed and quoted, so that Prefect never walks through samples in search of futures.
        return quote([call()])  # type: ignore[return-value]

    task = Task(run, name=name, description=function.__doc__, cache_policy=NO_CACHE, persist_result=False)

    @functools.wraps(function)
    def staged(*args: P.args, **kwargs: P.kwargs) -> R:
        call = functools.partial(function, *args, **kwargs)
        with progress.stage(name):
            return task(call).unquote()[0] if is_tracked() else call()  # type: ignore[attr-defined]

    return staged
