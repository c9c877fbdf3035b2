"""All of a run's settings."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from wordvec_tasks.core.section import Location, Section
from wordvec_tasks.core.urls import is_url
from wordvec_tasks.settings.checks import CheckSettings
from wordvec_tasks.settings.file import DEFAULT_WORKSPACE
from wordvec_tasks.settings.operations import ExecutionSettings, ScheduleSettings
from wordvec_tasks.settings.publish import PublishSettings
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.similarity.settings import SimilaritySettings
from wordvec_tasks.stages.skipgram.settings import SkipgramSettings
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings

OPERATIONS = ("workspace", "execution", "checks", "schedule", "publish")

# Times, places and limits. Where such a setting brings in content, the content itself is in the release's files.
_NOT_SHAPING: dict[str, Any] = {
    **dict.fromkeys(OPERATIONS, True),
    "ingest": {"sources"},
    "preprocess": {"stopwords", "dictionary"},
    "vocabulary": {"extend", "ties"},
}


class Settings(Section):
    """All of a run's settings."""

    workspace: Location = DEFAULT_WORKSPACE
    """The folder that holds the cache, the releases and the run history."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The random seed for the vectors and the skip-gram pairs."""
    ingest: IngestSettings = IngestSettings()
    preprocess: PreprocessSettings = PreprocessSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    cooccurrence: CooccurrenceSettings = CooccurrenceSettings()
    vectors: VectorSettings = VectorSettings()
    similarity: SimilaritySettings = SimilaritySettings()
    skipgram: SkipgramSettings = SkipgramSettings()
    execution: ExecutionSettings = ExecutionSettings()
    checks: CheckSettings = CheckSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    publish: PublishSettings = PublishSettings()

    @field_validator("workspace")
    @classmethod
    def _is_a_folder(cls, workspace: str) -> str:
        if not workspace or is_url(workspace):
            raise ValueError("must be a folder on a local or shared file system; publish.to mirrors it to a URL")
        return workspace

    @model_validator(mode="after")
    def _mirror_lies_apart(self) -> Self:
        if self.publish.to and _local(self.publish.to) == _local(self.workspace):
            raise ValueError("publish.to is the workspace itself; give the mirror a place of its own")
        return self

    def shaping(self) -> dict[str, Any]:
        """The settings that a release's id covers."""
        return self.model_dump(mode="json", exclude=_NOT_SHAPING)


def _local(location: str) -> Path | None:
    location = location.removeprefix("file://")
    return None if is_url(location) else Path(location).expanduser().resolve()
