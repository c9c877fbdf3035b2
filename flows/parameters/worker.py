"""The settings of a deployment and of its runs, on a worker or under `serve`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import conceal, is_url, redact
from wordvec_tasks.settings.file import anchored, map_locations
from wordvec_tasks.settings.load import settings_from
from wordvec_tasks.settings.settings import Settings

from .stored import given_values, settings_for_run, stored_form, without_nulls


def deployable(settings: Settings, folder: Path | None) -> dict[str, Any]:
    """The parameter for a new deployment. Relative paths start from `folder`, if there is one."""

    def check(key: str, location: str) -> str:
        if conceal(location) != location:
            raise SettingsError(
                f"{key}: a deployment must not store the credentials of {redact(location)}. "
                "Write ${secret:BLOCK} or ${env:VARIABLE} in their place, so that the worker can read them"
            )
        return location

    values = map_locations({"workspace": settings.workspace} | given_values(settings), check)
    return anchored(values, folder) if folder else values


def run_settings(client: SyncPrefectClient, run: FlowRun, deployed: Mapping[str, Any] | None) -> Settings:
    """The record then shows every setting as it is used, and loses any credentials that were typed into the form."""
    stored = run.parameters.get("settings")
    try:
        settings = settings_for_run(deployed, stored)
        stored = stored_form(settings, over=settings_from(without_nulls(deployed)))
    except SettingsError:
        stored = map_locations(stored or {}, lambda _, location: conceal(location))
        raise
    finally:
        client.update_flow_run(run.id, parameters=run.parameters | {"settings": stored})
    return settings


def require_lasting_outputs(settings: Settings, deployment: DeploymentResponse, job: Mapping[str, Any]) -> None:
    """A worker starts a run in a temporary folder, and deletes it afterwards, unless the deployment names a folder."""
    if not (deployment.work_pool_name or deployment.pull_steps) or _is_in_named_folder(deployment, job):
        return

    def check(key: str, location: str) -> str:
        path = location.removeprefix("file://")
        if not is_url(path) and not Path(path).expanduser().is_absolute():
            raise SettingsError(
                f"{key} is the relative path {location!r}, but a worker deletes a run's folder when the run ends. "
                "Give an absolute path on a disk that lasts"
            )
        return location

    map_locations(settings.model_dump(include={"workspace", "publish"}), check)


def _is_in_named_folder(deployment: DeploymentResponse, job: Mapping[str, Any]) -> bool:
    steps = [(name, inputs) for step in deployment.pull_steps or [] for name, inputs in step.items()]
    folders = [(deployment.job_variables | dict(job)).get("working_dir")]
    folders += [inputs.get("directory") for name, inputs in steps if name.endswith(".set_working_directory")]
    # A clone is deleted and made again whenever it cannot be updated.
    is_cloned = any(name.endswith(".git_clone") for name, _ in steps)
    # Older versions of Prefect skip the steps of an installed flow, so the name alone proves nothing.
    named = [Path(folder).resolve() for folder in folders if folder and Path(folder).is_absolute()]
    return not is_cloned and any(map(Path.cwd().is_relative_to, named))
