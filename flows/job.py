"""What every flow shares: running with or without Prefect's tracking, and resolving the settings."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect import settings as prefect_settings
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext

from fraudsieve import config, window
from fraudsieve.errors import InputError, listed
from fraudsieve.settings import Settings
from fraudsieve.tasks import progress
from fraudsieve.tasks.cluster import Cluster, connect
from fraudsieve.tasks.stage import is_tracked
from fraudsieve.tasks.storage import Location

P = ParamSpec("P")
R = TypeVar("R")
Overrides = dict[str, Any] | None


class Job(Flow[P, R]):
    """A flow that, when it is called with no Prefect server configured, runs its body untracked."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_tracked() or prefect_settings.PREFECT_API_URL.value():
            return self.tracked(*args, **kwargs)
        return self.fn(*args, **kwargs)

    def tracked(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a flow run: on the configured server, or else on Prefect's embedded one."""
        config.refuse_secrets([args, kwargs])
        embedded: dict[Any, Any] = {
            prefect_settings.PREFECT_SERVER_ALLOW_EPHEMERAL_MODE: True,
            prefect_settings.PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS: 180,
        }
        with prefect_settings.temporary_settings(embedded):
            if not is_tracked():
                require_server()
            return super().__call__(*args, **kwargs)


def job(function: Callable[P, R]) -> Job[P, R]:
    return Job(function, name=f"fraudsieve-{function.__name__}", validate_parameters=False, persist_result=False)


def require_server() -> None:
    if url := prefect_settings.PREFECT_API_URL.value():
        with get_client(sync_client=True) as client:
            if client.api_healthcheck():
                raise InputError(
                    f"no Prefect server answers at {url}; start it, or unset PREFECT_API_URL to run untracked"
                )
    else:
        progress.tell("Starting Prefect's embedded server.")


def configure(file: str | None, overrides: Overrides, arguments: Mapping[str, Any], base: Overrides = None) -> Settings:
    """Defaults, `base`, the file or preset, the environment, `overrides`, then those `arguments` that were given."""
    given = {name: value for name, value in arguments.items() if value is not None}
    settings = config.resolve(base or {}, _file_layer(file), config.from_environment(), overrides or {}, given)
    context = FlowRunContext.get()
    now = (context and context.flow_run and context.flow_run.expected_start_time) or datetime.now(UTC)
    paths = {name: path and Location.of(path).url for name, path in settings.paths}
    return settings.model_copy(
        update={"window": window.pinned(settings.window, now), "paths": settings.paths.model_copy(update=paths)}
    )


def _file_layer(file: str | None) -> dict[str, Any]:
    if file is None:
        return {}
    location, presets = Location.of(str(file)), config.presets()
    details = location.details()
    if details and details["type"] == "file":
        return config.parse_yaml(location.read(), location.url)
    if file not in presets:
        raise InputError(f"{location} is neither a settings file nor a preset ({listed(sorted(presets))})")
    return config.parse_yaml(presets[file], f"the preset {file}")


def required(path: str | None, how: str) -> str:
    if not path:
        raise InputError(f"name {how}")
    return path


@contextmanager
def working(settings: Settings) -> Iterator[Cluster]:
    with progress.timing(), connect(settings.cluster) as cluster:
        yield cluster
