from wordvec_tasks.stage import Runtime, stage_task
from wordvec_tasks.stages.vectors.embed import word_vectors
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe
from wordvec_tasks.store.npz import map_matrix, write_npz

RECIPE = Recipe("vectors", ("numba", "scipy"))


@stage_task
def factorize(runtime: Runtime, counts: Artifact, settings: VectorSettings, seed: int = 0) -> Artifact:
    """From a co-occurrence matrix to the file `vectors`."""
    store = runtime.store

    def build() -> Artifact:
        vectors = word_vectors(map_matrix(store.path(counts["matrix"])), settings, seed=seed, workers=runtime.workers)
        digest = store.put(lambda path: write_npz(path, {"vectors": vectors}))
        return Artifact({"vectors": digest}, {"dimensions": vectors.shape[1]})

    return store.cached(
        RECIPE.key("factorize", counts["matrix"], settings.model_dump(exclude={"weighting"}), seed), build
    )
