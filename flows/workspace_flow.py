"""Flows whose first parameter is `settings`. However one is started, it keeps its credentials to itself,
has a server that keeps its records, and explains its own failure.
"""

import json
import logging
import traceback
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext, TaskRunContext
from prefect.runtime import deployment, flow_run
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.states import Cancelled, Failed
from prefect.types.entrypoint import EntrypointType
from pydantic import TypeAdapter, ValidationError

from wordvec_tasks.core.errors import SettingsError, WordvecError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.load import settings_from
from wordvec_tasks.settings.settings import Settings

from .failures import EXPECTED, explain
from .outcome import HeldBackError
from .parameters.stored import require_credentials, stored_form, without_nulls
from .parameters.worker import deployable, require_lasting_outputs, run_settings
from .pausing import CancelledOnRequest
from .run_log import log_first, notices_in_run_log
from .secrets import with_secrets
from .server.connect import prefect_server, warn_of_older_server

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class WorkspaceFlow(Flow[Arguments, Result]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        settings, *rest = args or [kwargs.pop("settings")]
        # Prefect stores parameters before it validates them, and only `Settings` knows to hide credentials.
        settings = settings_from(settings) if isinstance(settings, Mapping) else settings
        with _server_for(settings):
            return super().__call__(settings, *rest, **kwargs)

    def with_options(self, **options: Any) -> "WorkspaceFlow[Arguments, Result]":
        changed: Any = super().with_options(**options)
        changed.__class__ = WorkspaceFlow
        return changed  # type: ignore[no-any-return]

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        settings = parameters.get("settings")
        stored = parameters | ({"settings": stored_form(settings)} if isinstance(settings, Settings) else {})
        # Prefect's own way imports FastAPI, which takes a tenth of a second and is not needed for plain values.
        with suppress(TypeError, ValueError):
            return dict(json.loads(json.dumps(stored)))
        return super().serialize_parameters(stored)

    # `deploy` and `serve` come through one of these two.
    def to_deployment(self, *args: Any, **options: Any) -> Any:
        return super().to_deployment(*args, **_deployment_options(options))

    async def ato_deployment(self, *args: Any, **options: Any) -> Any:
        return await super().ato_deployment(*args, **_deployment_options(options))


def workspace_flow(
    run_name: Callable[[dict[str, Any]], str],
) -> Callable[[Callable[Arguments, Result]], Flow[Arguments, Result]]:
    """Decorate a function whose first parameter is `settings`. `run_name` is given the run's parameters."""

    def decorate(function: Callable[Arguments, Result]) -> Flow[Arguments, Result]:
        @wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            with notices_in_run_log():
                return _explained(function, signature(function).bind(*args, **kwargs).arguments)

        # Prefect's own validation would log the parameters, and pickle its error.
        options: dict[str, Any] = {"validate_parameters": False, "persist_result": False}
        return WorkspaceFlow(run, flow_run_name=lambda: run_name(flow_run.parameters), **options)

    return decorate


def _server_for(settings: Settings) -> AbstractContextManager[Any]:
    if get_current_settings().api.url:
        return nullcontext()
    if parent := FlowRunContext.get() or TaskRunContext.get():
        # A subflow must be recorded with its parent, here by Prefect's temporary server.
        return temporary_settings({PREFECT_API_URL: str(parent.client.api_url).rstrip("/")})
    # Left alone, Prefect would start a server that loses task records, with its history outside the workspace.
    return prefect_server(settings.workspace)


def _deployment_options(options: dict[str, Any]) -> dict[str, Any]:
    parameters = dict(options.get("parameters") or {})
    if (settings := parameters.get("settings")) is not None:
        folder = None if (options.get("job_variables") or {}).get("working_dir") else Path.cwd()
        settings = settings if isinstance(settings, Settings) else settings_from(settings)
        parameters["settings"] = deployable(settings, folder)
    # A worker imports the installed package. Its files cannot be run as scripts.
    return options | {"parameters": parameters, "entrypoint_type": EntrypointType.MODULE_PATH}


def _explained(function: Callable[..., Result], arguments: dict[str, Any]) -> Result | State[Any]:
    """Prefect would log a raised error with its traceback, and pickle it into its home. It does neither to a state."""
    workspace, latest = None, None
    try:
        warn_of_older_server()
        settings = _run_settings(arguments.pop("settings"))
        workspace = Workspace(settings.workspace)
        latest = _latest(workspace)
        return function(settings, **_validated(function, arguments))
    except CancelledOnRequest:
        return Cancelled(message="It was cancelled on request. `latest` is unchanged.")
    except Exception as error:
        message = explain(error)
        if not isinstance(error, HeldBackError):
            now = workspace and _latest(workspace)
            fate = "`latest` is unchanged." if now == latest else f"Release {now} had already become `latest`."
            message = f"{message.rstrip('.')}. {fate}"
        get_run_logger().error(message if isinstance(error, EXPECTED) else redact(traceback.format_exc()))
        log_first(logging.ERROR, message)
        return Failed(message=message, data=error)


def _latest(workspace: Workspace) -> str | None:
    with suppress(WordvecError, OSError):
        return workspace.latest_id()
    return None


def _run_settings(given: Settings | Mapping[str, Any] | None) -> Settings:
    context: Any = FlowRunContext.get()
    client: SyncPrefectClient = context.client
    run = context.flow_run
    # For a subflow, it is the deployment of its parent.
    deployed = client.read_deployment(deployment.id) if deployment.id else None
    if isinstance(given, Settings):
        settings = given
    elif deployed and run.deployment_id:
        settings = run_settings(client, run, deployed.parameters.get("settings"))
    else:
        settings = settings_from(given or {})
    require_credentials(settings)
    settings = with_secrets(settings)
    if deployed:
        require_lasting_outputs(settings, deployed, run.job_variables or {})
    return settings


def _validated(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    declared, checked = signature(function).parameters, {}
    for name, value in without_nulls(arguments).items():
        try:
            checked[name] = TypeAdapter(declared[name].annotation).validate_python(value)
        except ValidationError as error:
            raise SettingsError(f"{name} = {value!r}: {error.errors()[0]['msg']}") from None
    return checked
