"""What other trainers start from: GloVe's co-occurrence records, and skip-gram pairs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from wordvec_tasks.compute.arrays import Ids
from wordvec_tasks.export.labels import labels
from wordvec_tasks.query.model import Model
from wordvec_tasks.stages.graph import PAIRS
from wordvec_tasks.store.npz import Pieces, write_npz
from wordvec_tasks.store.parquet import read_groups, to_numpy

_GLOVE_RECORD = np.dtype([("center", "<i4"), ("context", "<i4"), ("count", "<f8")])
_RECORDS_AT_ONCE = 1 << 18
# GloVe's trainer reads 1,000 bytes of a word and takes the rest for its count. This leaves room to tell words apart.
_GLOVE_WORD_BYTES = 980


def write_glove_cooccurrence(release: Model, records: Path, vocabulary: Path) -> None:
    """The files of GloVe's `cooccur` and `vocab_count`. GloVe numbers words from 1, by their line."""
    matrix = release.cooccurrence
    with records.open("wb") as file:
        for start in range(0, matrix.nnz, _RECORDS_AT_ONCE):
            stop = min(start + _RECORDS_AT_ONCE, matrix.nnz)
            block = np.empty(stop - start, _GLOVE_RECORD)
            block["center"] = np.repeat(np.arange(1, len(matrix.indptr)), np.diff(matrix.indptr.clip(start, stop)))
            block["context"], block["count"] = matrix.indices[start:stop] + 1, matrix.data[start:stop]
            file.write(block.data)
    lines = zip(labels(release.words, _for_glove), release.counts.tolist(), strict=True)
    vocabulary.write_bytes("".join(f"{word} {count}\n" for word, count in lines).encode())


def write_batches(release: Model, path: Path) -> None:
    """All of `release.batches()` end to end, a row group at a time."""
    parts = release.reader.parts(PAIRS)
    pairs = sum(pq.read_metadata(part).num_rows for part in parts)

    def column(name: str) -> Iterator[Ids]:
        return (to_numpy(group[name]) for part in parts for group in read_groups(part, [name]))

    write_npz(
        path,
        {
            "batch": Pieces(np.dtype(np.int32), (pairs,), column("center")),
            "labels": Pieces(np.dtype(np.int32), (pairs, 1), column("context")),
            "batch_size": np.array(release.settings.skipgram.batch_size),
        },
    )


def _for_glove(word: str) -> str:
    # The trainer adds a `<unk>` of its own, and saves nothing past one in the vocabulary.
    return "<raw_unk>" if word == "<unk>" else word.encode()[:_GLOVE_WORD_BYTES].decode(errors="ignore")
