"""Count the windows with the vectors' own weights, and factorize that matrix."""

from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.cooccurrence.plan import count
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.encode.task import EncodedShard
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vectors.task import factorize
from wordvec_tasks.stages.vocabulary.task import Vocabulary
from wordvec_tasks.store.artifact import Artifact


def run(
    build: Build, vocabulary: list[Vocabulary], corpus: list[EncodedShard], matrix: list[Artifact]
) -> list[Artifact]:
    settings, stored = build.section(VectorSettings), build.section(CooccurrenceSettings)
    wanted = settings.counting(stored)
    counts = matrix[0] if wanted == stored else count(build.engine, vocabulary[0], corpus, wanted)
    vectors = build.engine.submit("SVD", factorize, counts, settings, build.seed)()
    build.statistics |= vectors.stats
    return [vectors]
