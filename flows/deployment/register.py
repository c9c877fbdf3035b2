"""Telling the server about a workspace's deployment and its schedule."""

import json
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from importlib.metadata import version
from zoneinfo import ZoneInfo

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.operations import ScheduleSettings
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.store.files import replacing

from ..refresh_flow import refresh

_NAME_FILE = "deployment.json"


def register(client: SyncPrefectClient, settings: Settings) -> DeploymentResponse:
    """Create the deployment or bring it up to date. A schedule that was paused in the UI stays paused."""
    workspace, rule = Workspace(settings.workspace), _rule(settings.schedule)
    id = client.create_deployment(
        flow_id=client.create_flow(refresh),
        name=_name(workspace),
        version=version("wordvec"),
        description=f"Refreshes the workspace `{workspace.root}`. `wordvec serve` starts the runs.",
        entrypoint=f"{refresh.fn.__module__}.{refresh.fn.__name__}",
        schedules=[DeploymentScheduleCreate(schedule=rule, slug="refresh")] if rule else [],
        parameters={"settings": settings.model_dump(mode="json")},
        parameter_openapi_schema=refresh.parameters.model_dump_for_openapi(),
    )
    return client.read_deployment(id)


def _rule(schedule: ScheduleSettings) -> CronSchedule | IntervalSchedule | None:
    zone = schedule.timezone or "UTC"
    if schedule.cron:
        return CronSchedule(cron=schedule.cron, timezone=zone)
    if schedule.interval:
        # Counted from a fixed midnight, a Monday's. Counted from now, every restart would put off the next tick.
        anchor = datetime(2024, 1, 1, tzinfo=ZoneInfo(zone))
        return IntervalSchedule(interval=timedelta(seconds=schedule.interval), anchor_date=anchor, timezone=zone)
    return None


def _name(workspace: Workspace) -> str:
    """Random, because two machines may use one path. A workspace that is moved keeps it, and a copy gets its own."""
    root, record = workspace.root.resolve(), workspace.history / _NAME_FILE
    name = f"{''.join(c if c.isalnum() else '-' for c in root.name)}-{secrets.token_hex(3)}"
    with suppress(FileNotFoundError, ValueError, KeyError):
        known = json.loads(record.read_text())
        original = Workspace(known["workspace"]).history / _NAME_FILE
        if not original.exists() or original.resolve() == record.resolve():
            name = known["name"]
    with replacing(record) as draft:
        draft.write_text(json.dumps({"name": name, "workspace": str(root)}))
    return name
