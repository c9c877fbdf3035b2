"""Summing the shards' word counts, choosing the words, and giving them their ids."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Flags, Longs
from wordvec_tasks.compute.ledger import Ledger
from wordvec_tasks.compute.words import add_up, ids_of
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings

SCHEMA = pa.schema({"id": pa.int32(), "word": pa.string(), "count": pa.int64()})

_ROWS_BEFORE_SUMMING = 2_000_000
# How many times as frequent a new word must be to take the place of one that has an id.
# A smaller lead is enough where the first would leave more than this share of all tokens without an id needlessly.
_LEADS = 4, 2, 1.5, 1.2, 1.05, 1
_MOST_TOKENS_LOST = 0.005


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
    word_counts: pa.Table,
    settings: VocabularySettings = VocabularySettings(),
    inherited: Sequence[str] = (),
    ledger: Ledger | None = None,
) -> pa.Table:
    """The `id`, `word`, `count` table for distinct words given in order of first appearance.

    `inherited` is an earlier vocabulary's words, UNK included. Each keeps its id or is retired, and its row is then
    blank. The ids in `ledger` go to no other word either. Inheriting from the result changes nothing.
    """
    words, counts = word_counts["word"], word_counts["count"].to_numpy()
    if not counts.sum():
        raise DataError("the corpus has no tokens; `wordvec run --dry-run` shows what each source gives")
    unk = [settings.unk] if settings.unk else []
    earlier = pa.array(inherited or unk, pa.string())
    ids = ids_of(words, earlier, missing=-1).astype(np.int64)
    is_unk = (ids == 0) & bool(unk)
    stays = [] if settings.retire else inherited
    live = (
        _append(counts, ids >= 0, is_unk, len(stays) - stays.count(""), settings)
        if stays
        else _choose(np.where(is_unk, 0, counts), ids >= 0, settings)
    )
    if not (len(live) or stays):
        if settings.min_count == 1:
            raise DataError(f"every token is {settings.unk}; set vocabulary.unk to another spelling")
        raise DataError(f"no word occurs {settings.min_count} times or more; lower vocabulary.min_count")

    new = _in_order(live[ids[live] < 0], word_counts, settings)
    if ledger and len(new):
        ids[new] = ledger.ids_of(words.take(new).to_pylist())
        new = new[ids[new] < 0]
    ids[new] = max(len(earlier), len(ledger or ())) + np.arange(len(new))

    size = max(len(earlier), int(ids[live].max(initial=0)) + 1)
    totals, rows = np.zeros(size, np.int64), np.full(size, len(live))
    kept = stays or unk
    rows[: len(kept)] += 1 + np.arange(len(kept))
    totals[ids[live]], rows[ids[live]] = counts[live], np.arange(len(live))
    if unk:
        totals[0] = counts.sum() - totals.sum()
    spellings = pa.chunked_array([*words.take(live).cast(pa.string()).chunks, ["", *kept]], pa.string())
    return pa.table([np.arange(size, dtype=np.int32), spellings.take(rows), totals], schema=SCHEMA)


def _append(counts: Longs, has_id: Flags, is_unk: Flags, taken: int, settings: VocabularySettings) -> Longs:
    """The places of the words that have an id, and of the most frequent others as far as there is room."""
    others = np.flatnonzero(~has_id & (counts >= settings.min_count))
    room = max(settings.size - taken, 0) if settings.size else None
    return np.append(np.flatnonzero(has_id & ~is_unk), others[np.argsort(-counts[others], kind="stable")][:room])


def _choose(counts: Longs, has_id: Flags, settings: VocabularySettings) -> Longs:
    """The places of the words that get an id. One that has an id is favoured, so that few go in and out."""
    room = settings.size - bool(settings.unk) if settings.size else len(counts)
    candidates = np.flatnonzero((counts >= settings.min_count) | (has_id & (2 * counts > settings.min_count)))
    ranked = candidates[np.argsort(-counts[candidates], kind="stable")]
    cold = ranked[counts[ranked] >= settings.min_count][:room]
    if len(ranked) <= room or not has_id[ranked].any():
        return ranked[:room]
    for lead in _LEADS:
        scores = np.where(has_id[ranked], lead * counts[ranked] + 0.01, counts[ranked])
        scores[: -(-len(cold) // 2)] = np.inf
        chosen = ranked[np.sort(np.argsort(-scores, kind="stable")[:room])]
        if counts[cold].sum() - counts[chosen].sum() <= _MOST_TOKENS_LOST * counts.sum():
            break
    return chosen


def _in_order(places: Longs, word_counts: pa.Table, settings: VocabularySettings) -> Longs:
    """`places` are by falling count, and then by first appearance."""
    if settings.order == "first_seen":
        return np.sort(places)
    if settings.ties != "spelling":
        return places
    order: Longs = pc.sort_indices(
        word_counts.take(places), [("count", "descending"), ("word", "ascending")]
    ).to_numpy()
    return places[order]


def left_out(word_counts: pa.Table, vocabulary: pa.Table, min_count: int) -> pa.Table:
    """The words that were frequent enough, but for which the vocabulary had no room."""
    frequent = word_counts.filter(word_counts["count"].to_numpy() >= min_count)
    return frequent.filter(ids_of(frequent["word"], vocabulary["word"], missing=-1) < 0)
