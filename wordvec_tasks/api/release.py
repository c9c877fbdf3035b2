"""A release, as users hold it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wordvec_tasks.api.opening import find_release
from wordvec_tasks.compute.arrays import Ids
from wordvec_tasks.export.formats import export
from wordvec_tasks.query.batches import Batching, stream_batches
from wordvec_tasks.query.model import Model
from wordvec_tasks.settings.file import DEFAULT_WORKSPACE
from wordvec_tasks.stages.graph import CORPUS

if TYPE_CHECKING:
    from wordvec_tasks.query.contexts import Context
    from wordvec_tasks.query.phrases import Phrase


def open_release(workspace: str | Path = DEFAULT_WORKSPACE, release: str | None = None) -> "Release":
    """The latest release, or the one with that id. `workspace` may also be a release's folder or a `publish.to` URL.

    `latest` is resolved once, and `gc` leaves the release alone for as long as the returned object lives.
    """
    return Release(find_release(workspace, release))


class Release(Model):
    """What `open_release` and `analyze` return."""

    def __repr__(self) -> str:
        return f"<Release {self.id}: {self.manifest.statistics.get('tokens', 0):,} tokens>"

    def __reduce__(self) -> tuple[object, ...]:
        # A data loader's worker process opens the same release for itself.
        return open_release, (self.reader.location, self.id)

    def path(self, name: str) -> Path:
        """One of the manifest's files on this machine. Its digest is checked first."""
        return self.reader.path(name)

    def parts(self, folder: str) -> list[Path]:
        """The files of `documents`, `tokens`, `corpus` or `skipgram`, in corpus order."""
        return self.reader.parts(f"{folder}/")

    @cached_property
    def ids(self) -> Ids:
        """The whole corpus as ids."""
        from wordvec_tasks.stages.encode.corpus import Corpus

        return np.concatenate([Corpus.read(part).ids for part in self.reader.parts(CORPUS)])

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
        size = self.settings.skipgram.batch_size if batch_size is None else batch_size
        options = Batching(size, shuffle, seed, rank, world_size, start, cycle, negatives, drop_last)
        return stream_batches(self.reader, options, self.counts)

    def phrases(
        self, top: int | None = None, *, min_count: int = 10, min_score: float = 0.5, max_words: int = 4
    ) -> list["Phrase"]:
        """Terms of two to `max_words` words, the tightest first, spelled as `preprocess.dictionary` reads them.

        A score is the normalised PMI of the term's weakest joint: 0 is chance, and near 1 its parts never occur apart.
        """
        from wordvec_tasks.query.phrases import find_phrases

        return find_phrases(self, top, min_count, min_score, max_words)

    def contexts(self, word: str, top: int = 10, *, near: str | None = None, width: int = 40) -> list["Context"]:
        """The corpus's first `top` different lines around the word, with `width` characters on each side.

        The word needs no id. With `near`, only the lines that show that word too.
        """
        from wordvec_tasks.query.contexts import word_contexts

        return word_contexts(self, word, top, width, near)

    def export(self, format: str, path: Path | str, **options: float) -> list[Path]:
        """Write a copy in another tool's format, as `wordvec export` does, and return its files."""
        return export(self, format, path, **options)
