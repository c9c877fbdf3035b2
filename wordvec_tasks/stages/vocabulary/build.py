"""Summing the shards' word counts and giving the words their ids."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.words import add_up, ids_of
from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings

SCHEMA = pa.schema({"id": pa.int32(), "word": pa.string(), "count": pa.int64()})

_ROWS_BEFORE_SUMMING = 2_000_000


def count_words(tokens: pa.Table) -> pa.Table:
    """The `word` and `count` of each distinct token of a tokens table, in order of first appearance."""
    counted = pc.value_counts(pc.list_flatten(tokens["tokens"]).cast(pa.large_string()))
    return pa.Table.from_arrays(counted.flatten(), ["word", "count"])


def sum_counts(shards: Iterable[pa.Table]) -> pa.Table:
    """One `word`, `count` table from many, in order of first appearance. Memory follows the distinct words."""
    pending: list[pa.Table] = []
    summed_rows = rows = 0
    for shard in shards:
        pending.append(shard)
        rows += len(shard)
        if rows > max(_ROWS_BEFORE_SUMMING, 2 * summed_rows):
            pending = [add_up(pending)]
            summed_rows = rows = len(pending[0])
    return add_up(pending)


def build_vocabulary(
    word_counts: pa.Table, settings: VocabularySettings = VocabularySettings(), inherited: Sequence[str] = ()
) -> pa.Table:
    """The `id`, `word`, `count` table for distinct words given in order of first appearance.

    `inherited` is an earlier vocabulary's words, UNK included, which keep their ids.
    """
    words, counts = word_counts["word"], word_counts["count"].to_numpy()
    if not counts.sum():
        raise DataError("the corpus has no tokens; `wordvec run --dry-run` shows what is read from each source")
    if 0 < settings.size < len(inherited):
        raise SettingsError(
            f"vocabulary.size is {settings.size}, but vocabulary.extend keeps {len(inherited)} ids; "
            "raise the size, or set vocabulary.extend to none to number the words afresh"
        )
    fixed = pa.array(inherited or [settings.unk][: bool(settings.unk)], pa.string())
    ids = ids_of(words, fixed, missing=-1).copy()

    candidates = np.flatnonzero((ids < 0) & (counts >= settings.min_count))
    room = settings.size - len(fixed) if settings.size else None
    new = candidates[np.argsort(-counts[candidates], kind="stable")][:room]
    if settings.order == "first_seen":
        new.sort()
    ids[new] = len(fixed) + np.arange(len(new))

    size = len(fixed) + len(new)
    if size == bool(settings.unk):
        if settings.min_count == 1:
            raise DataError(f"every token is {settings.unk}; set vocabulary.unk to another spelling")
        raise DataError(f"no word occurs {settings.min_count} times or more; lower vocabulary.min_count")
    totals = np.zeros(size, np.int64)
    totals[ids[ids >= 0]] = counts[ids >= 0]
    if settings.unk:
        totals[0] += counts[ids < 0].sum()
    listed = pa.chunked_array([fixed, *words.take(new).cast(pa.string()).chunks])
    return pa.table([np.arange(size, dtype=np.int32), listed, totals], schema=SCHEMA)


def left_out(word_counts: pa.Table, vocabulary: pa.Table, min_count: int) -> pa.Table:
    """The words that were frequent enough, but for which the vocabulary had no room."""
    outside = ids_of(word_counts["word"], vocabulary["word"], missing=-1) < 0
    return word_counts.filter(outside & (word_counts["count"].to_numpy() >= min_count))
