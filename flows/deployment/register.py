"""Telling the server about a workspace's deployment and its schedule."""

import json
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Any
from zoneinfo import ZoneInfo

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.exceptions import ObjectNotFound

from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.operations import ScheduleSettings
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.store.files import replacing

from ..parameters.stored import stored_form
from ..refresh_flow import refresh

log = logging.getLogger("wordvec")

_RECORD_FILE = "deployment.json"
_SLUG = "refresh"


def register(client: SyncPrefectClient, settings: Settings) -> tuple[DeploymentResponse, dict[str, Any]]:
    """Create the deployment or bring it up to date. Returns it, and the parameters that it had before."""
    workspace, wanted = Workspace(settings.workspace), settings.schedule.model_dump()
    record = _read_record(workspace)
    _write_record(workspace, record)
    earlier = None
    with suppress(ObjectNotFound):
        earlier = client.read_deployment_by_name(f"{refresh.name}/{record['name']}")
    # Version 0.1.0 kept no record of the schedule.
    last = record.get("schedule") or (earlier and earlier.parameters.get("settings", {}).get("schedule"))
    id = client.create_deployment(
        flow_id=client.create_flow(refresh),
        name=record["name"],
        version=version("wordvec"),
        description=f"Refreshes the workspace `{workspace.root}`. `wordvec serve` starts the runs.",
        entrypoint=f"{refresh.fn.__module__}.{refresh.fn.__name__}",
        schedules=_schedules(settings.schedule, earlier.schedules if earlier else [], bool(earlier) and last == wanted),
        parameters={"settings": stored_form(settings)},
        parameter_openapi_schema=refresh.parameters.model_dump_for_openapi(),
    )
    _write_record(workspace, record | {"schedule": wanted})
    return client.read_deployment(id), earlier.parameters if earlier else {}


def _schedules(
    wanted: ScheduleSettings, existing: Sequence[DeploymentSchedule], is_unchanged: bool
) -> list[DeploymentScheduleCreate]:
    """What people made of the schedules in the UI stays, until the settings' own changes. A pause outlasts that too."""
    if is_unchanged:
        kept = {"schedule", "active", "slug", "parameters"}
        return [DeploymentScheduleCreate(**{name: getattr(old, name) for name in kept}) for old in existing]
    if any(old.slug != _SLUG for old in existing):
        log.warning("The schedule in the settings has changed, so it replaces the schedules that were made in the UI.")
    is_active = all(old.active for old in existing if old.slug == _SLUG)
    return [DeploymentScheduleCreate(schedule=rule, slug=_SLUG, active=is_active)] if (rule := _rule(wanted)) else []


def _rule(schedule: ScheduleSettings) -> CronSchedule | IntervalSchedule | None:
    zone = schedule.timezone or "UTC"
    if schedule.cron:
        return CronSchedule(cron=schedule.cron, timezone=zone)
    if schedule.interval:
        # Counted from a fixed midnight, a Monday's. Counted from now, every restart would put off the next tick.
        anchor = datetime(2024, 1, 1, tzinfo=ZoneInfo(zone))
        return IntervalSchedule(interval=timedelta(seconds=schedule.interval), anchor_date=anchor, timezone=zone)
    return None


def _read_record(workspace: Workspace) -> dict[str, Any]:
    """The name is random, since two machines may use one path. A moved workspace keeps it; a copy gets its own."""
    root, record = workspace.root.resolve(), workspace.history / _RECORD_FILE
    with suppress(FileNotFoundError, ValueError, KeyError):
        known = json.loads(record.read_text())
        original = Workspace(known["workspace"]).history / _RECORD_FILE
        if not original.exists() or original.resolve() == record.resolve():
            return {"name": known["name"], "schedule": known.get("schedule")}
    return {"name": f"{''.join(c if c.isalnum() else '-' for c in root.name)}-{secrets.token_hex(3)}"}


def _write_record(workspace: Workspace, record: dict[str, Any]) -> None:
    with replacing(workspace.history / _RECORD_FILE) as draft:
        draft.write_text(json.dumps(record | {"workspace": str(workspace.root.resolve())}))
