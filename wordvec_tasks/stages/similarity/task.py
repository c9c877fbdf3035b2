from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.stages.similarity.index import best_of_share, merge_best, neighbors_table
from wordvec_tasks.stages.similarity.listing import listable_ids, live_ids
from wordvec_tasks.stages.similarity.settings import SimilaritySettings
from wordvec_tasks.stages.similarity.space import space_rows
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached
from wordvec_tasks.store.npz import map_npz, write_npz
from wordvec_tasks.store.parquet import read_table, write_table
from wordvec_tasks.store.store import Store


@dataclass(frozen=True)
class Search:
    """All that decides the neighbours."""

    rows: str
    """The digest of the vectors or, for the sparse spaces, of the co-occurrence matrix."""
    settings: SimilaritySettings
    has_unk: bool = True
    smoothing: float = 0.75
    vocabulary: str | None = None
    """The digest of the vocabulary. Without it, rare words are listed too."""

    def narrowed(self) -> Self:
        return self if self.settings.space == "ppmi" else replace(self, smoothing=Search.smoothing)


def index_neighbors(runtime: Runtime, search: Search, shares: Sequence[str] = ()) -> Artifact:
    """To the file `neighbors`: from all the `shares` that `search_share` made, or else by searching here."""
    return _index(runtime, search.narrowed(), Keyed(shares, None))


def is_indexed(store: Store, search: Search) -> bool:
    return store.find(_index.key(search.narrowed(), Keyed((), None))) is not None


@cached
def search_share(runtime: Runtime, search: Search, share: int, shares: int) -> Artifact:
    """Compare one share of all pairs, for a cluster to spread."""
    best = _best(runtime, search, share, shares)
    return Artifact({"best": runtime.store.put(lambda path: write_npz(path, {"best": best}))})


@cached
def _index(runtime: Runtime, search: Search, shares: Keyed[Sequence[str]]) -> Artifact:
    found = (map_npz(runtime.store.path(share))["best"] for share in shares.value)
    table = neighbors_table(merge_best(found) if shares.value else _best(runtime, search, 0, 1))
    return Artifact({"neighbors": runtime.store.put(lambda path: write_table(path, table))})


def _best(runtime: Runtime, search: Search, share: int, shares: int) -> Longs:
    rows = space_rows(search.settings.space, runtime.store.path(search.rows), search.smoothing)
    listable = live = None
    if search.vocabulary:
        vocabulary = read_table(runtime.store.path(search.vocabulary), ["word", "count"])
        words, counts = vocabulary["word"].to_pylist(), vocabulary["count"].to_numpy()
        listable, live = listable_ids(counts, words, search.settings, search.has_unk), live_ids(words)
    return best_of_share(rows, search.settings.top, search.has_unk, share, shares, runtime.workers, listable, live)
