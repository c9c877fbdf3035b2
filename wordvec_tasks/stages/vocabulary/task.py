from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.compute.ledger import Ledger
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.core.statistics import VocabularyStatistics
from wordvec_tasks.stages.vocabulary.build import build_vocabulary, left_out, sum_counts
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.parquet import UNCOMPRESSED, read_table, to_numpy, write_table

_LEFT_OUT_LISTED = 20

Vocabulary = Artifact[VocabularyStatistics]


def choose_vocabulary(
    runtime: Runtime,
    words: list[str],
    settings: VocabularySettings,
    parent: Vocabulary | None = None,
    ledger: Ledger | None = None,
) -> Vocabulary:
    """From the shards' `words` files to the file `vocabulary`. The words of `parent` and `ledger` keep their ids."""
    settings = settings.without("extend")
    if parent and (settled := find_settled(runtime, words, settings, parent)):
        return settled
    made = _choose(
        runtime, words, settings, _word_list(parent), Keyed(ledger, ledger and digest_of(ledger.digests.hex()))
    )
    runtime.store.cached(_choose.key(words, settings, _word_list(made), Keyed(None, None)), lambda: made)
    return made


def find_settled(
    runtime: Runtime, words: list[str], settings: VocabularySettings, parent: Vocabulary
) -> Vocabulary | None:
    """A vocabulary that was chosen from these very words stays as it is, whatever ids were handed out since."""
    found = runtime.store.find(_choose.key(words, settings.without("extend"), _word_list(parent), Keyed(None, None)))
    return found if found and found.stats["mapping"] == parent.stats["mapping"] else None


def read_counts(vocabulary: Path) -> Longs:
    counts: Longs = to_numpy(read_table(vocabulary, ["count"])["count"])
    return counts


def _word_list(vocabulary: Vocabulary | None) -> Keyed[str | None]:
    return Keyed(vocabulary["vocabulary"], vocabulary.stats["mapping"]) if vocabulary else Keyed(None, None)


@cached
def _choose(
    runtime: Runtime,
    words: list[str],
    settings: VocabularySettings,
    parent: Keyed[str | None],
    ledger: Keyed[Ledger | None],
) -> Vocabulary:
    store = runtime.store
    inherited = read_table(store.path(parent.value), ["word"])["word"].to_pylist() if parent.value else []
    word_counts = sum_counts(stream(read_table, map(store.path, words), runtime.workers))
    vocabulary = build_vocabulary(word_counts, settings, inherited, ledger.value)
    file = store.put(lambda path: write_table(path, vocabulary, **UNCOMPRESSED))
    return Artifact({"vocabulary": file}, _statistics(word_counts, vocabulary, settings))


def _statistics(word_counts: pa.Table, vocabulary: pa.Table, settings: VocabularySettings) -> VocabularyStatistics:
    counts, by_id = word_counts["count"].to_numpy(), vocabulary["count"].to_numpy()[bool(settings.unk) :]
    tokens, outside = int(counts.sum()), int(counts.sum() - by_id.sum())
    missed = left_out(word_counts, vocabulary, settings.min_count)
    # Ties go by spelling, since rare words in their order of appearance can spell a sentence.
    leaders = pc.select_k_unstable(missed, _LEFT_OUT_LISTED, [("count", "descending"), ("word", "ascending")])
    words = vocabulary["word"].to_pylist()
    return {
        "size": len(words),
        "retired": words.count(""),
        "unk": settings.unk,
        "mapping": digest_of(words),
        "distinct_words": len(word_counts),
        "unknown_tokens": outside,
        "unk_rate": outside / tokens,
        "left_out": len(missed),
        "most_frequent_left_out": missed.take(leaders).to_pylist(),
        "entropy": round(float(np.log2(tokens) - (counts * np.log2(counts)).sum() / tokens), 4),
        "one_off_rate": int(np.count_nonzero(counts == 1)) / tokens,
    }
