"""Count the windows with the vectors' weights, factorize that matrix, and rotate the result onto the parent's."""

from wordvec_tasks.stages.base.build import Build, Parent
from wordvec_tasks.stages.cooccurrence.plan import count
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.encode.task import EncodedShard
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vectors.task import Earlier, factorize
from wordvec_tasks.stages.vocabulary.task import Vocabulary
from wordvec_tasks.store.artifact import Artifact

# The settings that change how words are spelled, so that one spelling may stand for different words.
_SPELLING = "tokenizer", "lowercase", "tags", "simplify_chinese"


def run(
    build: Build, vocabulary: list[Vocabulary], corpus: list[EncodedShard], matrix: list[Artifact]
) -> list[Artifact]:
    settings, stored = build.section(VectorSettings), build.section(CooccurrenceSettings)
    wanted = settings.counting(stored)
    counts = matrix[0] if wanted == stored else count(build.engine, vocabulary[0], corpus, wanted)
    earlier = _earlier(build, build.parent) if build.parent else None
    vectors = build.engine.submit("SVD", factorize, counts, settings, build.seed, vocabulary[0], earlier)()
    build.statistics |= vectors.stats
    return [vectors]


def _earlier(build: Build, parent: Parent) -> Earlier:
    vocabulary, vectors, rotation = map(parent.files.get, ("vocabulary", "vectors", "rotation"))
    unrotated = alignment["unrotated"] if (alignment := parent.statistics.get("alignment")) else None
    return Earlier(vocabulary, vectors, rotation, unrotated, _obstacle(build, parent))


def _obstacle(build: Build, parent: Parent) -> str | None:
    if "dimensions" not in parent.statistics:
        return "the earlier release has no vectors"
    if "vectors" not in parent.files:
        return "the earlier release's vectors are damaged"
    then, now = (settings.section(VectorSettings).dimensions for settings in (parent.settings, build.settings))
    if then != now:
        return f"vectors.dimensions changed from {then} to {now}"
    before, after = (settings.section(PreprocessSettings) for settings in (parent.settings, build.settings))
    changed = [f"preprocess.{name}" for name in _SPELLING if getattr(before, name) != getattr(after, name)]
    return f"the tokenizer changed ({', '.join(changed)})" if changed else None
