from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.stages.vectors.embed import word_vectors
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime, cached
from wordvec_tasks.store.npz import map_matrix, write_npz


def factorize(runtime: Runtime, counts: Artifact, settings: VectorSettings, seed: int = 0) -> Artifact[Statistics]:
    """From a co-occurrence matrix to the file `vectors`."""
    return _factorize(runtime, counts["matrix"], settings.without("weighting"), seed)


@cached
def _factorize(runtime: Runtime, matrix: str, settings: VectorSettings, seed: int) -> Artifact[Statistics]:
    vectors = word_vectors(map_matrix(runtime.store.path(matrix)), settings, seed=seed, workers=runtime.workers)
    file = runtime.store.put(lambda path: write_npz(path, {"vectors": vectors}))
    return Artifact({"vectors": file}, {"dimensions": vectors.shape[1]})
