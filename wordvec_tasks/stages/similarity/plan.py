"""Find every word's neighbours in one task or, on a cluster, in a task for each worker."""

from wordvec_tasks.core.statistics import has_unk
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import gather
from wordvec_tasks.stages.similarity.listing import least_listed_count
from wordvec_tasks.stages.similarity.settings import SimilaritySettings
from wordvec_tasks.stages.similarity.task import Search, index_neighbors, is_indexed, search_share
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vocabulary.task import Vocabulary, read_counts
from wordvec_tasks.store.artifact import Artifact


def run(build: Build, vocabulary: list[Vocabulary], rows: list[Artifact]) -> list[Artifact]:
    engine, settings = build.engine, build.section(SimilaritySettings)
    file = rows[0]["vectors" if settings.space == "vectors" else "matrix"]
    words, with_unk = vocabulary[0]["vocabulary"], has_unk(vocabulary[0].stats)
    counts = read_counts(build.runtime.store.path(words))[with_unk:]
    build.statistics["least_listed_count"] = least_listed_count(counts, settings)
    search = Search(file, settings, with_unk, build.section(VectorSettings).smoothing, words)
    shares = engine.slots if engine.is_cluster and not is_indexed(build.runtime.store, search) else 0
    searches = [engine.submit(f"share {n + 1}/{shares}", search_share, search, n, shares) for n in range(shares)]
    found = [share["best"] for share in gather(searches)]
    neighbors = engine.submit("index", index_neighbors, search, found)()
    engine.discard(found)
    return [neighbors]
