"""A release, as users hold it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from wordvec_tasks.api.display import release_as_html, summary
from wordvec_tasks.api.opening import find_release
from wordvec_tasks.compute.arrays import Ids
from wordvec_tasks.export.formats import export
from wordvec_tasks.query.arguments import as_words
from wordvec_tasks.query.batches import Batches, Batching
from wordvec_tasks.query.keyed import Keyed
from wordvec_tasks.settings.file import DEFAULT_WORKSPACE
from wordvec_tasks.stages.graph import CORPUS

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from wordvec_tasks.query.contexts import Context
    from wordvec_tasks.query.phrases import Phrase


def open_release(workspace: str | Path = DEFAULT_WORKSPACE, release: str | None = None) -> "Release":
    """The latest release, or the one with that id. `workspace` may also be a release's folder or a `publish.to` URL.

    `latest` is resolved once, and `gc` leaves the release alone for as long as the returned object lives.
    """
    return Release(find_release(workspace, release))


class Release(Keyed):
    """What `open_release` and `analyze` return."""

    def __repr__(self) -> str:
        return f"<Release {self.id}: {summary(self.manifest)}>"

    def _repr_html_(self) -> str:
        return release_as_html(self)

    def __reduce__(self) -> tuple[object, ...]:
        # A data loader's worker opens a stored release for itself. One from `analyze` has no place, and goes whole.
        return (open_release, (self.reader.location, self.id)) if self.reader.location else (Release, (self.reader,))

    def __deepcopy__(self, memo: object = None) -> Self:
        return type(self)(self.reader)  # The files never change.

    __copy__ = __deepcopy__

    def save(self, workspace: str | Path) -> "Release":
        """Build what is still missing, and make the release `latest` in a workspace. Returns it, opened from there.

        The workspace holds the text too. One in which `wordvec run` has published is refused.
        """
        from wordvec_tasks.workspace.saving import save_release

        save_release(self, workspace)
        return open_release(workspace, self.id)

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
    ) -> Batches:
        """Stream `(batch, labels)`: int32 centres of shape (n,) and contexts of shape (n, 1).

        Only the last batch of a pass may be short; `drop_last` gives every rank the same number of full ones.
        `shuffle` orders each pass afresh from `seed`. Ranks 0 to `world_size - 1` get disjoint shares of each pass.
        `start` skips that many of this rank's batches without reading them. `cycle` goes on for ever.
        `negatives=k` adds a third array of shape (n, k), drawn from the word counts to the power 0.75.
        """
        size = self.settings.skipgram.batch_size if batch_size is None else batch_size
        options = Batching(size, shuffle, seed, rank, world_size, start, cycle, negatives, drop_last)
        return Batches(self.reader, options, self.counts)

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

    def cooccurrence_table(
        self, words: str | Iterable[str], contexts: str | Iterable[str] | None = None
    ) -> "pd.DataFrame":
        """The matrix's cells, with a row for each word and a column for each context. By default those are `words`."""
        from wordvec_tasks.query.frames import cooccurrence_table

        return cooccurrence_table(self, words, contexts)

    def neighbors_table(self, words: str | Iterable[str], top: int = 10, *, guess: bool = False) -> "pd.DataFrame":
        """`neighbor`, `score` and the neighbour's `count`, indexed by `word` and `rank`."""
        from wordvec_tasks.query.frames import neighbors_table

        return neighbors_table(self, words, top, guess)

    def plot(
        self, words: str | Iterable[str], neighbors: int = 0, *, guess: bool = False, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the words on the plane in which their vectors differ most, each with that many of its neighbours."""
        from wordvec_tasks.report.drawing import plot_words

        return plot_words(self, as_words(words), neighbors, guess, ax)

    def export(self, format: str, path: Path | str, **options: float | str | Path) -> list[Path]:
        """Write a copy in another tool's format, as `wordvec export` does, and return its files."""
        return export(self, format, path, **options)
