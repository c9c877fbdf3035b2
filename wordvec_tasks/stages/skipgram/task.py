import pyarrow.parquet as pq

from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.stages.encode.corpus import Corpus
from wordvec_tasks.stages.skipgram.pairs import SCHEMA, skipgram_pairs
from wordvec_tasks.stages.skipgram.settings import SkipgramSettings
from wordvec_tasks.stages.vocabulary.task import read_counts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime, cached
from wordvec_tasks.store.parquet import ID_COLUMNS, write_groups


def draw_skipgrams(
    runtime: Runtime, corpus: Artifact, vocabulary: Artifact, settings: SkipgramSettings, seed: int = 0, epoch: int = 0
) -> Artifact[Statistics]:
    """From a shard's ids to the file `pairs`, for one epoch."""
    counts = vocabulary["vocabulary"] if settings.subsample else None
    return _draw(runtime, corpus["corpus"], counts, settings.without("batch_size", "epochs"), seed, epoch)


@cached
def _draw(
    runtime: Runtime, corpus: str, counts: str | None, settings: SkipgramSettings, seed: int, epoch: int
) -> Artifact[Statistics]:
    store = runtime.store
    ids, word_counts = Corpus.read(store.path(corpus)), read_counts(store.path(counts)) if counts else None
    tables = skipgram_pairs(ids, settings, word_counts=word_counts, seed=seed, epoch=epoch, workers=runtime.workers)
    pairs = store.put(lambda path: write_groups(path, SCHEMA, tables, **ID_COLUMNS))
    return Artifact({"pairs": pairs}, {"pairs": pq.read_metadata(store.path(pairs)).num_rows})
