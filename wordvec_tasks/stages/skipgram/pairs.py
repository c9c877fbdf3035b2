"""Skip-gram pairs for one shard and one epoch."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Doubles, Longs
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.stages.encode.corpus import Corpus
from wordvec_tasks.stages.skipgram.kernels import draw_kept, draw_pairs
from wordvec_tasks.stages.skipgram.settings import SkipgramSettings

SCHEMA = pa.schema([pa.field("center", pa.int32(), False), pa.field("context", pa.int32(), False)])

# A row group is also the unit that shuffled batches are mixed from.
_PAIRS_PER_TABLE = 2**18


def skipgram_pairs(
    corpus: Corpus,
    settings: SkipgramSettings = SkipgramSettings(),
    *,
    word_counts: Longs | None = None,
    seed: int = 0,
    epoch: int = 0,
    workers: int | None = None,
) -> Iterator[pa.Table]:
    """`center`, `context` tables in corpus order. Subsampling needs `word_counts`, the whole corpus's count by id."""
    content = hashlib.sha256(f"{seed} {epoch} {len(corpus.ids)} ".encode())
    content.update(corpus.ids.data)
    content.update(corpus.offsets.data)
    thinning_key, context_key = np.frombuffer(content.digest(), "<u8")[:2]

    if settings.subsample:
        if word_counts is None:
            raise SettingsError("skipgram.subsample needs word_counts, the vocabulary's `count` column")
        corpus.require_ids_below(len(word_counts))
        corpus = corpus.where(draw_kept(corpus.ids, keep_rates(word_counts, settings.subsample), thinning_key))

    ids, offsets = corpus.ids, corpus.offsets
    step = _PAIRS_PER_TABLE // settings.num_skips

    def draw(start: int) -> pa.Table:
        documents = offsets[np.searchsorted(offsets, start, side="right") - 1 :]
        stop, full_only = min(start + step, len(ids)), settings.edges == "skip"
        pairs = draw_pairs(ids, documents, start, stop, settings.window, settings.num_skips, full_only, context_key)
        return pa.table(list(pairs), schema=SCHEMA)

    return stream(draw, range(0, max(len(ids), 1), step), workers)


def keep_rates(word_counts: Longs, threshold: float) -> Doubles:
    """The chance that each word survives, by the formula of the word2vec tool and of gensim."""
    counts = np.asarray(word_counts, np.float64)
    ratio = threshold * counts.sum() / np.maximum(counts, 1)
    rates: Doubles = np.minimum(np.sqrt(ratio) + ratio, 1)
    return rates
