from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.core.statistics import VocabularyStatistics
from wordvec_tasks.stages.vocabulary.build import build_vocabulary, left_out, sum_counts
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.parquet import UNCOMPRESSED, read_table, write_table

_LEFT_OUT_LISTED = 20

Vocabulary = Artifact[VocabularyStatistics]


def choose_vocabulary(
    runtime: Runtime, words: list[str], settings: VocabularySettings, inherited: str | None = None
) -> Vocabulary:
    """From the shards' `words` files to the file `vocabulary`. The words of the `inherited` one keep their ids."""
    earlier = read_table(runtime.store.path(inherited), ["word"])["word"].to_pylist() if inherited else []
    settings = settings.without("extend")
    made = _choose(runtime, words, settings, Keyed(earlier, digest_of(earlier)))
    # Extending a vocabulary with the same corpus changes nothing, so the next unchanged run is a hit too.
    runtime.store.cached(_choose.key(words, settings, Keyed((), made.stats["mapping"])), lambda: made)
    return made


@cached
def _choose(
    runtime: Runtime, words: list[str], settings: VocabularySettings, earlier: Keyed[Sequence[str]]
) -> Vocabulary:
    word_counts = sum_counts(stream(read_table, map(runtime.store.path, words), runtime.workers))
    vocabulary = build_vocabulary(word_counts, settings, earlier.value)
    file = runtime.store.put(lambda path: write_table(path, vocabulary, **UNCOMPRESSED))
    return Artifact({"vocabulary": file}, _statistics(word_counts, vocabulary, settings))


def read_counts(vocabulary: Path) -> Longs:
    counts: Longs = read_table(vocabulary, ["count"])["count"].to_numpy()
    return counts


def _statistics(word_counts: pa.Table, vocabulary: pa.Table, settings: VocabularySettings) -> VocabularyStatistics:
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
