from pathlib import Path

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.stage import Runtime, stage_task
from wordvec_tasks.stages.vocabulary.build import build_vocabulary, left_out, sum_counts
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe, digest_of
from wordvec_tasks.store.parquet import UNCOMPRESSED, read_table, write_table

RECIPE = Recipe("vocabulary")

_LEFT_OUT_LISTED = 20


@stage_task
def choose_vocabulary(
    runtime: Runtime, words: list[str], settings: VocabularySettings, inherited: pa.Array | None = None
) -> Artifact:
    """From the shards' `words` files to the file `vocabulary`. The words of `inherited` keep their ids."""
    store = runtime.store
    earlier = [] if inherited is None else inherited.to_pylist()

    def key(earlier_mapping: str) -> str:
        return RECIPE.key("choose", words, settings.model_dump(exclude={"extend"}), earlier_mapping)

    def build() -> Artifact:
        word_counts = sum_counts(stream(read_table, map(store.path, words), runtime.workers))
        vocabulary = build_vocabulary(word_counts, settings, earlier)
        made = Artifact(
            {"vocabulary": store.put(lambda path: write_table(path, vocabulary, **UNCOMPRESSED))},
            _statistics(word_counts, vocabulary, settings),
        )
        # Extending a vocabulary with the same corpus changes nothing, so the next unchanged run is a hit too.
        store.cached(key(made.stats["mapping"]), lambda: made)
        return made

    return store.cached(key(digest_of(earlier)), build)


def read_counts(vocabulary: Path) -> Longs:
    counts: Longs = read_table(vocabulary, ["count"])["count"].to_numpy()
    return counts


def _statistics(word_counts: pa.Table, vocabulary: pa.Table, settings: VocabularySettings) -> dict[str, object]:
    tokens = int(word_counts["count"].to_numpy().sum())
    outside = tokens - int(vocabulary["count"].to_numpy()[bool(settings.unk) :].sum())
    missed = left_out(word_counts, vocabulary, settings.min_count)
    most_missed = missed.take(np.argsort(-missed["count"].to_numpy(), kind="stable")[:_LEFT_OUT_LISTED])
    return {
        "size": len(vocabulary),
        "unk": settings.unk,
        "mapping": digest_of(vocabulary["word"].to_pylist()),
        "distinct_words": len(word_counts),
        "unknown_tokens": outside,
        "unk_rate": outside / tokens,
        "left_out": len(missed),
        "most_frequent_left_out": most_missed.to_pylist(),
    }
