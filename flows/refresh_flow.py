"""The `refresh` flow: from sources to a published release."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Annotated, cast

from prefect import get_run_logger
from prefect.runtime import deployment, flow_run
from prefect.states import Completed
from pydantic import Field

from wordvec_tasks.core.stage import Stage
from wordvec_tasks.core.urls import redact
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.load import dotted
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.graph import STAGE_NAMES, stages_needed
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.stages.preprocess.task import store_lexicon
from wordvec_tasks.workspace.continuity import find_parent, with_continuity
from wordvec_tasks.workspace.delivering import check_destinations, deliver_latest
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.mending import mend_latest
from wordvec_tasks.workspace.publishing import publish_release
from wordvec_tasks.workspace.runs import note_run

from .dashboard import Dashboard
from .engine import PrefectEngine, start_engine
from .events import announce_held, announcing
from .links import report_link
from .outcome import HOLD_TAG, HeldBackError, Outcome
from .parameters.form import SettingsForm
from .pausing import Checkpoint
from .run_log import log_first, log_stage, tag_run
from .server.flow import sole_run
from .workspace_flow import workspace_flow

# The UI's form offers the names.
StageName = Annotated[str, Field(json_schema_extra={"enum": list(STAGE_NAMES)})]


@workspace_flow(run_name=lambda parameters: _run_name(parameters.get("settings")))
def refresh(settings: SettingsForm, only: list[StageName] | None = None, override_rollback: bool = False) -> Outcome:
    """Build what changed, check the result and publish it as the workspace's latest release.

    Args:
        settings: What to read, and how. In a deployment's run, a field that is left empty is as deployed.
        only: Build just these stages and what they need.
        override_rollback: Publish even if the workspace was rolled back, as `wordvec run` does.
    """
    workspace, stages = Workspace(settings.workspace), stages_needed(only, settings)
    dashboard, checkpoint = Dashboard([stage.name for stage in stages]), Checkpoint()
    with sole_run(workspace), start_engine(workspace.store, settings.execution, dashboard.watch) as engine:
        mend_latest(workspace)
        # A worker sets this variable for the whole process, so a subflow of a deployed flow sees it too.
        is_deployed = bool(deployment.id or os.environ.get("PREFECT__FLOW_RUN_ID"))
        settings, policies = with_continuity(settings, workspace, is_deployed)
        check_destinations(workspace, settings)
        pipeline = _build(workspace, settings, stages, engine, checkpoint)

        policies.save(workspace)
        with announcing(workspace, settings.publish.to):
            verdict, changes = engine.call(
                "publish", publish_release, workspace, pipeline, settings, bool(policies.extend), override_rollback
            )
            note_run(workspace, verdict.release, flow_run.id)
            outcome = Outcome(**vars(verdict), stages=engine.summaries(), statistics=pipeline.build.statistics)
            dashboard.show(workspace, outcome, changes, settings.publish.report_url)
            if settings.publish.keep:
                engine.call("remove old releases", collect_garbage, workspace, policies.keep, policies.extend)
            if settings.publish.to or settings.publish.exports:
                engine.call("mirror and export", deliver_latest, workspace, settings, not outcome.held)
        return _conclude(workspace, outcome, report_link(workspace, outcome.release, settings.publish.report_url))


def _build(
    workspace: Workspace, settings: Settings, stages: Sequence[Stage], engine: PrefectEngine, checkpoint: Checkpoint
) -> Pipeline:
    lexicon, parent = store_lexicon(workspace.store, settings.preprocess), find_parent(workspace, settings.vocabulary)
    pipeline = Pipeline(Build(engine, settings, settings.seed, lexicon, workspace=workspace.root, parent=parent))

    def between_stages() -> None:
        if engine.stage:
            log_stage(engine.stage, engine.summaries()[engine.stage], pipeline.build)
        checkpoint()

    engine.between_stages = between_stages
    pipeline.run(stages)
    between_stages()
    return pipeline


def _conclude(workspace: Workspace, outcome: Outcome, report: str) -> Outcome:
    """The state's message is the first thing that the UI shows, and what a notification sends."""
    if outcome.held:
        announce_held(workspace, outcome.release, outcome.sentence())
        if not all(check.passed for check in outcome.checks):
            raise HeldBackError(outcome, report)
        if History(workspace).on_hold:
            tag_run(HOLD_TAG)
    with_report = f"{outcome.sentence()} Report: {report}"
    get_run_logger().log(logging.WARNING if outcome.held else logging.INFO, with_report)
    if outcome.held:
        log_first(logging.WARNING, with_report)
    # A caller is given the state's data.
    return cast(Outcome, Completed(message=with_report if outcome.held else outcome.sentence(), data=outcome))


def _run_name(settings: object) -> str:
    """The parameter is not checked yet."""
    values = settings.model_dump() if isinstance(settings, Settings) else settings
    sources = dict(dotted(values)).get("ingest.sources") if isinstance(values, Mapping) else None
    if not (sources and isinstance(sources, list | tuple)):
        return "refresh"
    first = PurePosixPath(redact(str(sources[0]))).name
    return f"refresh {first}".strip() + (f" and {len(sources) - 1:,} more" if len(sources) > 1 else "")
