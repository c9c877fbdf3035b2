"""The pipeline: its stages in order, what each one reads, and the files that it gives a release."""

from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.stage import Stage
from wordvec_tasks.stages import cooccurrence, encode, ingest, preprocess, similarity, skipgram, vectors, vocabulary

if TYPE_CHECKING:
    from wordvec_tasks.core.section import Section
    from wordvec_tasks.stages.base.build import Build
    from wordvec_tasks.store.artifact import Artifact

DOCUMENTS, TOKENS, CORPUS, PAIRS = "documents/", "tokens/", "corpus/", "skipgram/"
LEXICON, VOCABULARY, NEIGHBORS = "lexicon.parquet", "vocabulary.parquet", "neighbors.parquet"
COOCCURRENCE, VECTORS = "cooccurrence.npz", "vectors.npz"
SUBWORDS, ROTATION = "subwords.npz", "rotation.npz"


def _rows_to_compare(settings: "Section") -> list[ModuleType]:
    from wordvec_tasks.stages.similarity.settings import SimilaritySettings  # Queries do without pydantic.

    return [vocabulary, vectors if settings.section(SimilaritySettings).space == "vectors" else cooccurrence]


def _before_counting(
    build: "Build", wanted: list[ModuleType], words: list["Artifact"], *_: object
) -> dict[str, object]:
    """Refuse a corpus that the later stages could not hold, and count the vectors' weighting in the same pass."""
    from wordvec_tasks.stages.capacity import require_memory
    from wordvec_tasks.stages.vectors.settings import VectorSettings

    require_memory(build, words[0]["vocabulary"], wanted)
    return {"second": build.section(VectorSettings).weighting if vectors in wanted else None}


STAGES = (
    Stage(ingest, [], {"documents": DOCUMENTS}, {"documents": "document"}),
    Stage(preprocess, [ingest], {"tokens": TOKENS, "lexicon": LEXICON}, {"tokens": "token"}),
    Stage(vocabulary, [preprocess], {"vocabulary": VOCABULARY}),
    Stage(encode, [preprocess, vocabulary], {"corpus": CORPUS}),
    Stage(cooccurrence, [vocabulary, encode], {"matrix": COOCCURRENCE}, {"cells": "matrix cell"}, _before_counting),
    Stage(
        vectors,
        [vocabulary, encode, cooccurrence],
        {"vectors": VECTORS, "subwords": SUBWORDS, "rotation": ROTATION},
        {"dimensions": "dimension"},
    ),
    Stage(similarity, _rows_to_compare, {"neighbors": NEIGHBORS}),
    Stage(skipgram, [vocabulary, encode], {"pairs": PAIRS}, {"pairs": "skip-gram pair"}),
)
STAGE_NAMES = tuple(stage.name for stage in STAGES)


def stages_needed(only: Iterable[str] | None, settings: "Section") -> list[Stage]:
    """The named stages and all that they need, in order; every stage if none is named."""
    names = list(only or STAGE_NAMES)
    if unknown := [name for name in names if name not in STAGE_NAMES]:
        raise SettingsError(f"there is no stage {unknown[0]!r}; the stages are {', '.join(STAGE_NAMES)}")
    wanted = {stage.package for stage in STAGES if stage.name in names}
    for stage in reversed(STAGES):
        if stage.package in wanted:
            wanted.update(stage.needs(settings))
    return [stage for stage in STAGES if stage.package in wanted]
