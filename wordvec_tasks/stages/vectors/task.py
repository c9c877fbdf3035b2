import hashlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wordvec_tasks.compute.arrays import Floats, Longs
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.core.statistics import Alignment, Statistics, VocabularyStatistics, has_unk
from wordvec_tasks.stages.vectors.alignment import Placed, fit_rotation
from wordvec_tasks.stages.vectors.embed import fit_vectors
from wordvec_tasks.stages.vectors.products import tall_times
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime, cached
from wordvec_tasks.store.npz import map_matrix, map_npz, write_npz
from wordvec_tasks.store.parquet import read_table
from wordvec_tasks.store.store import Store


@dataclass(frozen=True)
class Earlier:
    """What the vectors take from the parent release. Files are digests, or None if they are missing or damaged."""

    vocabulary: str | None
    vectors: str | None
    rotation: str | None
    unrotated: str | None
    """The digest of its vectors before their rotation."""
    obstacle: str | None = None
    """Why its vectors cannot be compared with the new ones, if that is known beforehand."""


def factorize(
    runtime: Runtime,
    counts: Artifact,
    settings: VectorSettings,
    seed: int = 0,
    vocabulary: Artifact[VocabularyStatistics] | None = None,
    earlier: Earlier | None = None,
) -> Artifact[Statistics]:
    """From a co-occurrence matrix to the file `vectors`.

    The `vocabulary` is needed for the file `subwords`, and for the `rotation` onto `earlier` vectors.
    """
    words, with_unk = (vocabulary["vocabulary"], has_unk(vocabulary.stats)) if vocabulary else (None, False)
    inputs = counts["matrix"], words, with_unk, settings.without("weighting"), seed
    made = _factorize(runtime, *inputs, earlier)
    # Continuing from these very vectors changes nothing, so the next unchanged run is a hit too.
    unrotated = made.stats["alignment"]["unrotated"]
    itself = Earlier(words, made["vectors"], made.files.get("rotation"), unrotated)
    unchanged = replace(made, stats=made.stats | {"alignment": _aligned(unrotated, 1.0)})
    runtime.store.cached(_factorize.key(*inputs, itself), lambda: unchanged)
    return made


@cached
def _factorize(
    runtime: Runtime,
    matrix: str,
    vocabulary: str | None,
    with_unk: bool,
    settings: VectorSettings,
    seed: int,
    earlier: Earlier | None,
) -> Artifact[Statistics]:
    store, workers = runtime.store, runtime.workers
    words, counts = _read_words(store, vocabulary) if vocabulary else ([], np.zeros(0, np.int64))
    cells = map_matrix(store.path(matrix))
    fitted = fit_vectors(cells, settings, words or None, with_unk, seed, workers)
    vectors = fitted.vectors
    # UNK stands for other words each time, so it is no anchor.
    rotation, alignment = _align(store, Placed(["", *words[1:]] if with_unk else words, counts, vectors), earlier)
    contents = {"subwords": fitted.guesser.arrays()} if fitted.guesser else {}
    if rotation is not None:
        with single_threaded_blas():
            vectors = tall_times(vectors, rotation, workers)
        contents["rotation"] = {"rotation": rotation}
    contents["vectors"] = {"vectors": vectors}
    files = {name: store.put(partial(write_npz, arrays=arrays)) for name, arrays in contents.items()}
    return Artifact(files, {"dimensions": vectors.shape[1], "alignment": alignment})


def _align(store: Store, new: Placed, earlier: Earlier | None) -> tuple[Floats | None, Alignment]:
    """The rotation to apply, if any."""
    unrotated = hashlib.sha256(np.ascontiguousarray(new.vectors).data).hexdigest()
    if earlier is None:
        return None, _unaligned(unrotated, None)
    if earlier.rotation and earlier.unrotated == unrotated:
        # A fit would come close to that rotation, but would not give the same bytes.
        return map_npz(store.path(earlier.rotation))["rotation"], _aligned(unrotated, 1.0)
    if earlier.obstacle or not (earlier.vectors and earlier.vocabulary and new.words):
        return None, _unaligned(unrotated, earlier.obstacle or "the vectors or the vocabulary are missing")
    old = Placed(*_read_words(store, earlier.vocabulary), map_npz(store.path(earlier.vectors))["vectors"])
    if np.array_equal(old.vectors, new.vectors):
        return None, _aligned(unrotated, 1.0)
    if rotation := fit_rotation(new, old):
        return rotation.matrix, _aligned(unrotated, rotation.cosine)
    return None, _unaligned(unrotated, "the two releases share too few words")


def _aligned(unrotated: str, cosine: float) -> Alignment:
    return {"aligned": True, "parent_cosine": cosine, "reason": None, "unrotated": unrotated}


def _unaligned(unrotated: str, reason: str | None) -> Alignment:
    return {"aligned": False, "parent_cosine": None, "reason": reason, "unrotated": unrotated}


def _read_words(store: Store, vocabulary: str) -> tuple[list[str], Longs]:
    table = read_table(store.path(vocabulary), ["word", "count"])
    return table["word"].to_pylist(), table["count"].to_numpy()
