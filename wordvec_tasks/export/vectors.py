"""Word vectors for word2vec, GloVe and the Embedding Projector. Row number and id are the same."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import orjson

from wordvec_tasks.compute.arrays import Floats
from wordvec_tasks.export.formats import FORMATS
from wordvec_tasks.export.labels import labels
from wordvec_tasks.query.model import Model

_BUFFER_BYTES = 1 << 20
# A spreadsheet would run these as formulas, or read on to a closing quote.
_ACTIVE_CELL = re.compile(r'[=+\-@].|"')


def write_word2vec(release: Model, path: Path) -> None:
    _write_lines(path, _labelled(release, _decimals(release.vectors, b" ")), _shape(release))


def write_word2vec_binary(release: Model, path: Path) -> None:
    rows = (row.tobytes() for row in np.asarray(release.vectors, "<f4"))
    _write_lines(path, _labelled(release, rows), _shape(release))


def write_glove(release: Model, path: Path) -> None:
    _write_lines(path, _labelled(release, _decimals(release.vectors, b" ")))


def write_projector(release: Model, vectors: Path, metadata: Path, config: Path) -> None:
    _write_lines(vectors, _decimals(release.vectors, b"\t"))
    words = labels(release.words, lambda word: f"'{word}" if _ACTIVE_CELL.match(word) else word)
    rows = (f"{word}\t{count}".encode() for word, count in zip(words, release.counts.tolist(), strict=True))
    _write_lines(metadata, rows, b"word\tcount\n")
    config.write_text(
        'embeddings {{\n  tensor_name: "wordvec"\n  tensor_path: "{}"\n  metadata_path: "{}"\n}}\n'.format(
            *FORMATS["projector"].files
        )
    )


def _decimals(vectors: Floats, separator: bytes) -> Iterator[bytes]:
    """Each row as the shortest decimals that read back to the same bits. orjson is many times faster than `%g`."""
    for row in np.ascontiguousarray(vectors):
        yield orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b",", separator)


def _labelled(release: Model, rows: Iterable[bytes]) -> Iterator[bytes]:
    return (word.encode() + b" " + row for word, row in zip(labels(release.words), rows, strict=True))


def _shape(release: Model) -> bytes:
    return b"%d %d\n" % release.vectors.shape


def _write_lines(path: Path, lines: Iterable[bytes], header: bytes = b"") -> None:
    with path.open("wb", _BUFFER_BYTES) as file:
        file.write(header)
        file.writelines(line + b"\n" for line in lines)
