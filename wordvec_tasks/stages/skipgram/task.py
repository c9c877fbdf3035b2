import pyarrow.parquet as pq

from wordvec_tasks.stage import Runtime, stage_task
from wordvec_tasks.stages.encode.corpus import Corpus
from wordvec_tasks.stages.skipgram.pairs import SCHEMA, skipgram_pairs
from wordvec_tasks.stages.skipgram.settings import SkipgramSettings
from wordvec_tasks.stages.vocabulary.task import read_counts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe
from wordvec_tasks.store.parquet import ID_COLUMNS, write_groups

RECIPE = Recipe("skipgram", uses=("encode",))


@stage_task
def draw_skipgrams(
    runtime: Runtime, corpus: Artifact, vocabulary: Artifact, settings: SkipgramSettings, seed: int = 0, epoch: int = 0
) -> Artifact:
    """From a shard's ids to the file `pairs`, for one epoch."""
    store = runtime.store
    counts = vocabulary["vocabulary"] if settings.subsample else None

    def build() -> Artifact:
        tables = skipgram_pairs(
            Corpus.read(store.path(corpus["corpus"])),
            settings,
            word_counts=read_counts(store.path(counts)) if counts else None,
            seed=seed,
            epoch=epoch,
            workers=runtime.workers,
        )
        pairs = store.put(lambda path: write_groups(path, SCHEMA, tables, **ID_COLUMNS))
        return Artifact({"pairs": pairs}, {"pairs": pq.read_metadata(store.path(pairs)).num_rows})

    draws = settings.model_dump(exclude={"batch_size", "epochs"})
    return store.cached(RECIPE.key("draw", corpus["corpus"], counts, draws, seed, epoch), build)
