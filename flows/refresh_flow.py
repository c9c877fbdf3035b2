"""The `refresh` flow: from sources to a published release."""

import os
from pathlib import PurePosixPath
from typing import Annotated

from prefect.runtime import deployment
from pydantic import Field

from wordvec_tasks.core.urls import redact
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.graph import STAGE_NAMES, stages_needed
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.stages.preprocess.task import store_lexicon
from wordvec_tasks.workspace.continuity import find_parent, with_continuity
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.mending import mend_latest
from wordvec_tasks.workspace.policies import Policies
from wordvec_tasks.workspace.publishing import publish_release

from .dashboard import Dashboard
from .engine import start_engine
from .outcome import HeldBackError, Outcome
from .server.flow import sole_run, workspace_flow

# The UI's form offers the names.
StageName = Annotated[str, Field(json_schema_extra={"enum": list(STAGE_NAMES)})]


@workspace_flow(run_name=lambda parameters: _run_name(parameters["settings"]))
def refresh(settings: Settings, only: list[StageName] | None = None, override_rollback: bool = False) -> Outcome:
    """Build what changed, check the result and publish it as the workspace's latest release.

    Args:
        settings: What to read, and how.
        only: Build just these stages and what they need.
        override_rollback: Publish even if the workspace was rolled back, as `wordvec run` does.
    """
    workspace, stages = Workspace(settings.workspace), stages_needed(only, settings)
    dashboard = Dashboard([stage.name for stage in stages])
    with sole_run(workspace), start_engine(workspace.store, settings.execution, dashboard.watch) as engine:
        mend_latest(workspace)
        # A worker sets this variable for the whole process, so a subflow of a deployed flow sees it too.
        is_deployed = bool(deployment.id or os.environ.get("PREFECT__FLOW_RUN_ID"))
        settings = with_continuity(settings, Policies.of(workspace).under(settings, workspace), is_deployed)
        policies = Policies.of(workspace).under(settings, workspace)
        lexicon, parent = (
            store_lexicon(workspace.store, settings.preprocess),
            find_parent(workspace, settings.vocabulary),
        )
        pipeline = Pipeline(Build(engine, settings, settings.seed, lexicon, workspace=workspace.root, parent=parent))
        pipeline.run(stages)

        policies.save(workspace)
        verdict, changes = engine.call("publish", publish_release, workspace, pipeline, settings, override_rollback)
        outcome = Outcome(**vars(verdict), stages=engine.summaries(), statistics=pipeline.build.statistics)
        dashboard.show(workspace, outcome, changes)
        if settings.publish.keep:
            engine.call("remove old releases", collect_garbage, workspace, policies.keep, policies.extend)
        if settings.publish.to and not outcome.held:
            from wordvec_tasks.workspace.mirroring import mirror_latest  # fsspec is slow to import.

            engine.call("mirror", mirror_latest, workspace, settings.publish.to)
    if outcome.held and not all(check.passed for check in outcome.checks):
        raise HeldBackError(outcome)
    return outcome


def _run_name(settings: Settings) -> str:
    sources = Settings.model_validate(settings).ingest.sources
    first = PurePosixPath(redact(sources[0])).name if sources else ""
    return f"refresh {first}".strip() + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
