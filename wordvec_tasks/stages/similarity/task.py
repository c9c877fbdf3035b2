from dataclasses import dataclass

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.stage import Runtime, stage_task
from wordvec_tasks.stages.similarity.index import best_of_share, merge_best, neighbors_table
from wordvec_tasks.stages.similarity.settings import SimilaritySettings
from wordvec_tasks.stages.similarity.space import space_rows
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe
from wordvec_tasks.store.npz import map_npz, write_npz
from wordvec_tasks.store.parquet import write_table

RECIPE = Recipe("similarity", ("numba", "scipy"), uses=("vectors",))


@dataclass(frozen=True)
class Search:
    """All that decides the neighbours."""

    rows: str
    """The digest of the vectors or, for the sparse spaces, of the co-occurrence matrix."""
    settings: SimilaritySettings
    has_unk: bool = True
    smoothing: float = 0.75

    def key(self, *share: int) -> str:
        smoothing = self.smoothing if self.settings.space == "ppmi" else None
        return RECIPE.key("search", self.rows, self.settings.model_dump(), self.has_unk, smoothing, share)


@stage_task
def index_neighbors(runtime: Runtime, search: Search, shares: list[Artifact] | None = None) -> Artifact:
    """To the file `neighbors`: from all the `shares` that `search_share` made, or else by searching here."""
    store = runtime.store

    def build() -> Artifact:
        if shares:
            best = merge_best(map_npz(store.path(share["best"]))["best"] for share in shares)
        else:
            best = _best(runtime, search, 0, 1)
        table = neighbors_table(best)
        return Artifact({"neighbors": store.put(lambda path: write_table(path, table))})

    return store.cached(search.key(), build)


@stage_task
def search_share(runtime: Runtime, search: Search, share: int, shares: int) -> Artifact:
    """Compare one share of all pairs, for a cluster to spread."""

    def build() -> Artifact:
        best = _best(runtime, search, share, shares)
        return Artifact({"best": runtime.store.put(lambda path: write_npz(path, {"best": best}))})

    return runtime.store.cached(search.key(share, shares), build)


def _best(runtime: Runtime, search: Search, share: int, shares: int) -> Longs:
    rows = space_rows(search.settings.space, runtime.store.path(search.rows), search.smoothing)
    return best_of_share(rows, search.settings.top, search.has_unk, share, shares, runtime.workers)
