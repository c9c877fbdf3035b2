"""Counting two weightings at once, and updating a matrix from the shards that changed."""

import random

import naive
import numpy as np
import pyarrow as pa
import pytest

from wordvec_tasks import Artifact, CooccurrenceSettings, Runtime, Store
from wordvec_tasks.stages.base.engine import Engine
from wordvec_tasks.stages.cooccurrence.plan import count
from wordvec_tasks.stages.cooccurrence.weights import Pairing
from wordvec_tasks.store.npz import map_matrix
from wordvec_tasks.store.parquet import write_table


class Noting(Engine):
    def submit(self, label, *args):
        artifact = super().submit(label, *args)()
        self.built += [label] * artifact.built
        return lambda: artifact


def counted(folder, shards, size, settings, second=None, memory=10**9):
    """The matrix's file, and the tasks that built something."""
    engine = Noting(Runtime(Store(folder), 2, memory))
    engine.built, store = [], engine.runtime.store

    def put(**columns):
        return store.put(lambda path: write_table(path, pa.table(columns)))

    corpus = [
        Artifact(
            {
                "corpus": put(
                    document=pa.array(range(len(shard)), pa.int32()), ids=pa.array(shard, pa.list_(pa.int32()))
                )
            },
            {"positions": sum(map(len, shard)) + len(shard)},
        )
        for shard in shards
    ]
    ids = [id for shard in shards for document in shard for id in document]
    vocabulary = Artifact({"vocabulary": put(count=np.bincount(ids, minlength=size))}, {"size": size, "unk": "UNK"})
    return store.path(count(engine, vocabulary, corpus, settings, second)["matrix"]), engine.built


def random_shard(draw, size):
    return [[draw.randrange(size) for _ in range(draw.randrange(1, 12))] for _ in range(draw.randrange(8, 14))]


@pytest.mark.parametrize("memory", [10**9, 30_000])
@pytest.mark.parametrize(
    "options", [{}, {"weighting": "harmonic", "unk": "drop"}, {"weighting": "linear", "direction": "left", "window": 3}]
)
def test_an_updated_matrix_equals_a_recount_byte_for_byte(tmp_path, options, memory):
    draw, settings, size = random.Random(0), CooccurrenceSettings(**options), 60
    shards = [random_shard(draw, size) for _ in range(20)]
    counted(tmp_path / "warm", shards, size, settings, memory=memory)
    for step, change in enumerate(["add", "remove", "copy", "new id", "retire the last id", "edit"]):
        if change in ("add", "copy", "edit"):
            shards[3:4] = [shards[3]] * (change != "edit") + [
                shards[0] if change == "copy" else random_shard(draw, size)
            ]
        elif change == "remove":
            del shards[7]
        else:
            old, new, size = (0, size, size + 1) if change == "new id" else (size - 1, 0, size - 1)
            shards[:9] = [[[new if id == old else id for id in document] for document in shard] for shard in shards[:9]]
        warm, tasks = counted(tmp_path / "warm", shards, size, settings, memory=memory)
        assert tasks == ["update"], change
        assert warm.read_bytes() == counted(tmp_path / f"cold-{step}", shards, size, settings)[0].read_bytes()
    documents = [document for shard in shards for document in shard]
    assert np.allclose(map_matrix(warm).toarray(), naive.cooccurrence(documents, size, **options))


def test_a_large_change_or_a_damaged_earlier_matrix_means_a_recount(tmp_path):
    draw, settings = random.Random(1), CooccurrenceSettings()
    shards = [random_shard(draw, 9) for _ in range(12)]
    counted(tmp_path, shards, 9, settings)
    renumbered = [[[8 - id for id in document] for document in shard] for shard in shards]
    matrix, tasks = counted(tmp_path, renumbered, 9, settings)
    assert tasks == ["matrix"]
    matrix.chmod(0o644)
    matrix.write_bytes(matrix.read_bytes()[:-200] + bytes(200))
    assert counted(tmp_path, renumbered[1:], 9, settings)[1] == ["matrix"]


@pytest.mark.parametrize("memory", [10**9, 3000])
def test_one_pass_gives_both_weightings(tmp_path, memory):
    draw, flat, harmonic = random.Random(2), CooccurrenceSettings(), CooccurrenceSettings(weighting="harmonic")
    shards = [random_shard(draw, 30) for _ in range(5)]
    first, _ = counted(tmp_path / "both", shards, 30, flat, "harmonic", memory)
    second, tasks = counted(tmp_path / "both", shards, 30, harmonic)
    assert tasks == []
    for path, settings in (first, flat), (second, harmonic):
        assert path.read_bytes() == counted(tmp_path / settings.weighting, shards, 30, settings)[0].read_bytes()


def test_weightings_that_would_overflow_together_are_counted_apart():
    assert Pairing.of(CooccurrenceSettings(), "harmonic", np.array([50_000_000]))
    assert Pairing.of(CooccurrenceSettings(), "harmonic", np.array([60_000_000])) is None
