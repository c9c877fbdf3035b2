"""The `refresh` flow: from sources to a published release."""

from pathlib import PurePosixPath

import pyarrow as pa
from prefect.runtime import flow_run

from wordvec_tasks.core.errors import RUN_MENDS_IT, ReleaseError, SettingsError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.query.opening import open_folder
from wordvec_tasks.release.manifest import VOCABULARY
from wordvec_tasks.release.mending import mend_latest
from wordvec_tasks.release.workspace import LATEST, Workspace
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.settings.stages import Stage, stages_needed
from wordvec_tasks.stages.preprocess.lexicon import read_lexicon
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings

from .dashboard import Dashboard
from .engine import start_engine
from .outcome import HeldBackError, Outcome
from .pipeline import Pipeline
from .publishing import mirror_latest, publish_release, remove_old_releases
from .server.flow import sole_run, workspace_flow


@workspace_flow(run_name=lambda parameters: _run_name(parameters["settings"]))
def refresh(settings: Settings, only: list[Stage] | None = None) -> Outcome:
    """Build what changed, check the result and publish it as the workspace's latest release.

    Args:
        settings: What to read, and how.
        only: Build just these stages and what they need.
    """
    stages = stages_needed(only, settings.similarity.space)
    workspace, lexicon = Workspace(settings.workspace), read_lexicon(settings.preprocess)
    dashboard = Dashboard(stages)
    with (
        sole_run(workspace),
        start_engine(workspace.store, settings.execution, dashboard.watch) as engine,
    ):
        mend_latest(workspace)
        try:
            inherited = _inherited_words(workspace, settings.vocabulary)
        except ReleaseError as error:
            cause = str(error).removesuffix(RUN_MENDS_IT)
            raise ReleaseError(
                f"vocabulary.extend: {cause}. Extend a release that `wordvec verify` finds whole"
            ) from None
        pipeline = Pipeline(engine, settings, stages)
        pipeline.build(pipeline.ingest(), lexicon, inherited)

        scheduled = "auto-scheduled" in flow_run.tags
        outcome, changes = engine.call("publish", publish_release, workspace, pipeline, len(inherited), scheduled)
        dashboard.show(workspace, outcome, changes)
        if settings.publish.keep:
            engine.call("remove old releases", remove_old_releases, workspace, settings)
        if settings.publish.to and not outcome.held:
            engine.call("mirror", mirror_latest, workspace, settings)
    if outcome.held and not all(check.passed for check in outcome.checks):
        raise HeldBackError(outcome)
    return outcome


def _inherited_words(workspace: Workspace, settings: VocabularySettings) -> pa.Array:
    """The word list that `vocabulary.extend` names."""
    nothing = pa.array([], pa.string())
    if settings.extend is None or (settings.extend == LATEST and workspace.latest_id() is None):
        return nothing
    earlier = open_folder(workspace.releases / workspace.resolve(settings.extend))
    if settings.extend == LATEST and VOCABULARY not in earlier.manifest.files:
        return nothing
    unk = earlier.manifest.settings["vocabulary"]["unk"]
    if unk != settings.unk:
        raise SettingsError(
            f"vocabulary.unk is {settings.unk!r}, but release {earlier.id}, in vocabulary.extend, has {unk!r}; "
            "use the same, or set vocabulary.extend to none to number the words afresh"
        )
    return pa.array(earlier.words, pa.string())


def _run_name(settings: Settings) -> str:
    sources = Settings.model_validate(settings).ingest.sources
    first = PurePosixPath(redact(sources[0])).name if sources else ""
    return f"refresh {first}".strip() + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
