"""A published release, read lazily."""

from collections.abc import Callable, Iterator
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Array, Floats, Ids, offsets_of
from wordvec_tasks.core.errors import RUN_MENDS_IT, ReleaseError
from wordvec_tasks.query.batches import Batching, stream_batches
from wordvec_tasks.query.model import Model, Scored
from wordvec_tasks.query.space import Space
from wordvec_tasks.release.manifest import COOCCURRENCE, LEXICON, NEIGHBORS, VECTORS, VOCABULARY, Manifest
from wordvec_tasks.stages.similarity.space import space_rows
from wordvec_tasks.store.files import sha256_of
from wordvec_tasks.store.npz import map_matrix, map_npz
from wordvec_tasks.store.parquet import read_table, to_numpy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvec_tasks.query.phrases import Phrase
    from wordvec_tasks.stages.preprocess.lexicon import Lexicon


class Release(Model):
    """What `open_release` returns."""

    def __init__(self, manifest: Manifest, locate: Callable[[str], Path], location: str) -> None:
        self.manifest = manifest
        self.id = manifest.id
        self.first_word = int(bool(manifest.settings["vocabulary"]["unk"]))
        self._locate, self._location = locate, location

    def __repr__(self) -> str:
        return f"<Release {self.id}: {self.manifest.statistics.get('tokens', 0):,} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        # A data loader's worker process opens the same release for itself.
        from wordvec_tasks.query.opening import open_release

        return open_release, (self._location, self.id)

    def path(self, name: str) -> Path:
        """One of the manifest's files on this machine."""
        if name not in self.manifest.files:
            raise ReleaseError(f"release {self.id} has no {name}; run again without --only")
        path = self._locate(name)
        if not path.exists():
            raise ReleaseError(f"{path} is missing{RUN_MENDS_IT}")
        return path

    def parts(self, folder: str) -> list[Path]:
        """The files of `documents`, `tokens`, `corpus` or `skipgram`, in corpus order."""
        return [self.path(name) for name in self.manifest.parts(folder) or [f"{folder}/"]]

    @cached_property
    def vectors(self) -> Floats:
        vectors: Floats = self._read(VECTORS, map_npz)["vectors"]
        return vectors

    @cached_property
    def cooccurrence(self) -> "csr_array":
        return self._read(COOCCURRENCE, map_matrix)

    def tokenize(self, text: str) -> list[str]:
        return self._tokenizer(text)

    def most_similar(self, word: str, top: int = 10) -> Scored:
        """The nearest words and their cosines. Up to `similarity.top` are looked up, and more are computed."""
        if not 0 < top <= self._stored_top:
            return super().most_similar(word, top)
        id = self.id_of(word)
        starts, ids, scores = self._stored_neighbors
        found = slice(starts[id], min(starts[id] + top, starts[id + 1]))
        return self._scored(ids[found], scores[found])

    def batches(
        self,
        batch_size: int | None = None,
        *,
        shuffle: bool = False,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        cycle: bool = False,
        negatives: int = 0,
        drop_last: bool = False,
    ) -> Iterator[tuple[Ids, ...]]:
        """Stream `(batch, labels)`: int32 centres of shape (n,) and contexts of shape (n, 1).

        Only the last batch of a pass may be short; `drop_last` gives every rank the same number of full ones.
        `shuffle` orders each pass afresh from `seed`. Ranks 0 to `world_size - 1` get disjoint shares of each pass.
        `start` skips that many of this rank's batches without reading them. `cycle` goes on for ever.
        `negatives=k` adds a third array of shape (n, k), drawn from the word counts to the power 0.75.
        """
        size = self.manifest.settings["skipgram"]["batch_size"] if batch_size is None else batch_size
        return self._stream(Batching(size, shuffle, seed, rank, world_size, start, cycle, negatives, drop_last))

    def phrases(
        self, top: int | None = None, *, min_count: int = 10, min_score: float = 0.5, max_words: int = 4
    ) -> list["Phrase"]:
        """Terms of two to `max_words` words, the tightest first, spelled as `preprocess.dictionary` reads them.

        A score is the normalised PMI of the term's weakest joint: 0 is chance, and near 1 its parts never occur apart.
        """
        from wordvec_tasks.query.phrases import find_phrases

        return find_phrases(self, self._lexicon, top, min_count, min_score, max_words)

    def export(self, format: str, path: Path | str, **options: float) -> list[Path]:
        """Write a copy in another tool's format, as `wordvec export` does, and return its files."""
        from wordvec_tasks.export.formats import export

        return export(self, format, path, **options)

    def _stream(self, options: Batching) -> Iterator[tuple[Ids, ...]]:
        # A generator of this object's own keeps it alive, and so keeps `gc` off its files.
        yield from stream_batches(self.parts("skipgram"), options, self.counts)

    def _read(self, name: str, reader: Callable[[Path], Any]) -> Any:
        """A damaged file could give wrong answers, or send SciPy's kernels out of bounds."""
        path = self.path(name)
        if sha256_of(path) != self.manifest.files[name]:
            raise ReleaseError(f"{path} is damaged{RUN_MENDS_IT}")
        return reader(path)

    @cached_property
    def _vocabulary(self) -> pa.Table:
        return self._read(VOCABULARY, read_table)

    @cached_property
    def _matrix_arrays(self) -> tuple[Array, ...]:
        # Importing SciPy would take longer than the query.
        return tuple(self._read(COOCCURRENCE, lambda path: itemgetter("indptr", "indices", "data")(map_npz(path))))

    @cached_property
    def _stored_top(self) -> int:
        return self.manifest.settings["similarity"]["top"] if NEIGHBORS in self.manifest.files else 0

    @cached_property
    def _stored_neighbors(self) -> tuple[list[int], Ids, Floats]:
        ids, neighbors, scores = map(to_numpy, self._read(NEIGHBORS, read_table).drop_columns("rank").columns)
        return offsets_of(np.bincount(ids, minlength=len(self.words))).tolist(), neighbors, scores

    @cached_property
    def _space(self) -> Space:
        settings = self.manifest.settings
        space, smoothing = settings["similarity"]["space"], settings["vectors"]["smoothing"]
        if space == "vectors":
            return self._vector_space
        return Space(self._read(COOCCURRENCE, lambda path: space_rows(space, path, smoothing)))

    @cached_property
    def _lexicon(self) -> "Lexicon":
        from wordvec_tasks.stages.preprocess.lexicon import Lexicon, load_lexicon

        return self._read(LEXICON, load_lexicon) if LEXICON in self.manifest.files else Lexicon()

    @cached_property
    def _tokenizer(self) -> Callable[[str], list[str]]:
        from wordvec_tasks.stages.preprocess.rules import split_text
        from wordvec_tasks.stages.preprocess.settings import PreprocessSettings

        settings = PreprocessSettings.model_validate(self.manifest.settings["preprocess"])
        lexicon = self._lexicon
        return lambda text: split_text(text, settings, lexicon)
