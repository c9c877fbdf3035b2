import tracemalloc
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.query import batches
from wordvec_tasks.release.manifest import Manifest
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.stages.skipgram.pairs import SCHEMA
from wordvec_tasks.store.files import sha256_of
from wordvec_tasks.store.parquet import ID_COLUMNS, write_groups

PAIRS = 1000
COUNTS = np.array([0, 10_000, 81, 1, 625])
DEFAULTS = {"shuffle": False, "seed": 0, "rank": 0, "world_size": 1, "start": 0, "cycle": False, "negatives": 0}


def write_parts(folder, cuts_by_part):
    """Pair number n is (n, -n)."""
    parts = [folder / f"part-{number}.parquet" for number in range(len(cuts_by_part))]
    for part, cuts in zip(parts, cuts_by_part, strict=True):
        numbers = (np.arange(start, stop, dtype=np.int32) for start, stop in pairwise(cuts))
        write_groups(part, SCHEMA, (pa.table([n, -n], schema=SCHEMA) for n in numbers), **ID_COLUMNS)
    files = {f"skipgram/{part.name}": sha256_of(part) for part in parts}
    pairs = sum(cuts[-1] - cuts[0] for cuts in cuts_by_part if cuts)
    return Reader(Manifest("0" * 12, [], {}, {}, {"pairs": pairs}, None, files, []), lambda name: folder / name[9:])


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    parts = write_parts(tmp_path_factory.mktemp("pairs"), [[0, 1, 90, 333], [], [*range(333, 1000, 100), PAIRS]])

    def stream(batch_size=16, drop_last=False, **options):
        options = batches.Batching(batch_size, **DEFAULTS | options, drop_last=drop_last)
        return ([array.tolist() for array in batch] for batch in batches.stream_batches(parts, options, COUNTS))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_GROUPS_PER_SHUFFLE", 3)
        patch.setattr(batches, "_PAIRS_PER_RUN", 70)
        yield stream


def centres(batches):
    return [centre for batch in batches for centre in batch[0]]


@pytest.mark.parametrize("size", [1, 16, 333, 1000, 5000])
def test_a_batch_is_consecutive_rows_across_parts(stream, size):
    expected = [list(range(PAIRS))[start : start + size] for start in range(0, PAIRS, size)]
    assert list(stream(size)) == [[batch, [[-n] for n in batch]] for batch in expected]


def test_a_shuffle_is_a_seeded_permutation_that_keeps_pairs_together(stream):
    shuffled = list(stream(shuffle=True, seed=1))
    assert sorted(centres(shuffled)) == list(range(PAIRS))
    assert all(labels == [[-n] for n in batch] for batch, labels in shuffled)
    assert np.mean(np.abs(np.diff(centres(shuffled))) == 1) < 0.05
    assert shuffled == list(stream(shuffle=True, seed=1)) != list(stream(shuffle=True, seed=2))


@given(st.integers(1, 400), st.integers(1, 5), st.booleans(), st.sampled_from([0, 2]))
def test_ranks_share_out_exactly_the_batches_of_one_reader(stream, size, world_size, shuffle, negatives):
    options = {"batch_size": size, "shuffle": shuffle, "negatives": negatives}
    shares = [list(stream(**options, rank=rank, world_size=world_size)) for rank in range(world_size)]
    assert [batch for share in shares for batch in share] == list(stream(**options))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_drop_last_gives_every_rank_as_many_full_batches(stream):
    for rank in range(3):
        assert [len(batch) for batch, _ in stream(64, drop_last=True, rank=rank, world_size=3)] == [64] * 5


@given(st.integers(0, 50), st.booleans(), st.booleans())
def test_resuming_gives_what_would_have_come_next(stream, start, shuffle, cycle):
    options = {"batch_size": 48, "shuffle": shuffle, "cycle": cycle, "negatives": 2, "rank": 1, "world_size": 2}
    assert list(islice(stream(**options, start=start), 15)) == list(islice(stream(**options), start, start + 15))


def test_cycling_shuffles_each_pass_afresh(stream):
    endless = stream(100, shuffle=True, cycle=True)
    first, second = centres(islice(endless, 10)), centres(islice(endless, 10))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(PAIRS))


def test_negatives_follow_the_counts_to_the_power_three_quarters(stream):
    seen = np.bincount(np.concatenate([negatives for *_, negatives in stream(negatives=50)]).ravel())
    rates = COUNTS[1:] ** 0.75
    assert seen[0] == 0
    assert chisquare(seen[1:], rates / rates.sum() * 50 * PAIRS).pvalue > 0.001


@pytest.mark.parametrize("options", [{"batch_size": 0}, {"rank": 1}, {"start": -1}, {"negatives": 1.5}])
def test_impossible_options_are_refused_at_once(stream, options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        stream(**options)


def test_cycling_over_nothing_is_refused_rather_than_endless(stream):
    with pytest.raises(SettingsError, match="no batch"):
        next(stream(5000, cycle=True, world_size=2))


def test_memory_does_not_follow_the_number_of_pairs(tmp_path):
    parts = write_parts(tmp_path, [range(0, 4_000_001, 10_000)])
    tracemalloc.start()
    options = batches.Batching(4096, **DEFAULTS | {"shuffle": True}, drop_last=False)
    assert sum(len(batch) for batch, _ in batches.stream_batches(parts, options, COUNTS)) == 4_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4_000_000 / 4
