"""Skip-gram batches, streamed from a release's parts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from wordvec_tasks.compute.arrays import Ids, Longs, offsets_of
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.query.arguments import require_whole
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.stages.graph import PAIRS
from wordvec_tasks.store.parquet import to_numpy

_GROUPS_PER_SHUFFLE = 16
_PAIRS_PER_RUN = 2**16
_NEGATIVE_POWER = 0.75


@dataclass(frozen=True)
class Batching:
    """The options of `Release.batches`, which explains them."""

    batch_size: int
    shuffle: bool
    seed: int
    rank: int
    world_size: int
    start: int
    cycle: bool
    negatives: int
    drop_last: bool

    def __post_init__(self) -> None:
        for name, least in {"batch_size": 1, "world_size": 1, "rank": 0, "seed": 0, "start": 0, "negatives": 0}.items():
            require_whole(name, getattr(self, name), least)
        if self.rank >= self.world_size:
            raise SettingsError(f"rank ({self.rank}) must be below world_size ({self.world_size})")

    def own_batches(self, pairs: int) -> range:
        """This rank's run of the batches of one pass."""
        if self.drop_last:
            each = pairs // self.batch_size // self.world_size
            return range(each * self.rank, each * (self.rank + 1))
        total = -(-pairs // self.batch_size)
        return range(total * self.rank // self.world_size, total * (self.rank + 1) // self.world_size)


class Batches(Iterator[tuple[Ids, ...]]):
    """An iterator that knows how many batches it gives in all, for progress bars and learning rate schedules."""

    def __init__(self, reader: Reader, options: Batching, word_counts: Longs) -> None:
        reader.require(PAIRS)
        # Only the stream holds the reader, so `gc` may remove the release once the stream has ended.
        self._pairs, self._options = reader.manifest.statistics["pairs"], options
        self._stream = stream_batches(reader, options, word_counts)

    def __next__(self) -> tuple[Ids, ...]:
        return next(self._stream)

    def __len__(self) -> int:
        if self._options.cycle:
            raise TypeError("with cycle=True the batches have no end; leave it out to count those of one pass")
        return len(self._options.own_batches(self._pairs)[self._options.start :])

    def __bool__(self) -> bool:
        return self._options.cycle or len(self) > 0

    def __repr__(self) -> str:
        number = "endless" if self._options.cycle else f"{len(self):,}"
        return f"<{number} batches of {self._options.batch_size:,} skip-gram pairs>"


def stream_batches(reader: Reader, options: Batching, word_counts: Longs) -> Iterator[tuple[Ids, ...]]:
    groups = [group for name in reader.require(PAIRS) for group in _groups_of(reader, name)]
    if sum(group.pairs for group in groups) != reader.manifest.statistics["pairs"]:
        reader.parts(PAIRS)  # It names the damaged one.
    own, size = options.own_batches(sum(group.pairs for group in groups)), options.batch_size
    if not own:
        if options.cycle:
            raise SettingsError(f"rank {options.rank} has no batch to cycle through; lower batch_size or world_size")
        return
    draw_negatives = _negative_sampler(word_counts) if options.negatives else None
    first_pass, skipped = divmod(options.start, len(own)) if options.cycle else (0, options.start)
    # Batches are cut from runs at fixed places, so that a batch is the same whichever rank or start it is reached by.
    run_length = max(_PAIRS_PER_RUN // size, 1)
    for number in count(first_pass) if options.cycle else [0]:
        order = _Pass(groups, [options.seed, number] if options.shuffle else None)
        first = own.start + (skipped if number == first_pass else 0)
        for run in range(first - first % run_length, own.stop, run_length):
            centres, contexts = order.pairs(run * size, (run + run_length) * size)
            columns = [centres, contexts[:, None]]
            if draw_negatives:
                random = np.random.default_rng([options.seed, number, 2, run])
                columns.append(draw_negatives((len(centres), options.negatives), random))
            starts = range(max(first - run, 0) * size, min(own.stop - run, run_length) * size, size)
            yield from zip(*([column[at : at + size] for at in starts] for column in columns), strict=True)


@dataclass(frozen=True)
class _Group:
    part: Callable[[], Path]
    number: int
    pairs: int

    def read_into(self, pairs: Ids) -> None:
        with pq.ParquetFile(self.part()) as file:
            pairs[:, 0], pairs[:, 1] = map(to_numpy, file.read_row_group(self.number).columns)


def _groups_of(reader: Reader, name: str) -> list[_Group]:
    """A part is verified when it is first read, so that each rank hashes only its own share."""
    part = partial(reader.path, name)
    try:
        footer = pq.read_metadata(reader.unverified_path(name))
    except (OSError, ValueError):
        footer = pq.read_metadata(part())
    return [_Group(part, number, footer.row_group(number).num_rows) for number in range(footer.num_row_groups)]


class _Pass:
    """One pass over all pairs. With a seed, row groups come in random order and are shuffled several at a time."""

    def __init__(self, groups: list[_Group], seed: list[int] | None) -> None:
        self._seed = seed
        if seed:
            groups = [groups[at] for at in np.random.default_rng([*seed, 0]).permutation(len(groups))]
        step = _GROUPS_PER_SHUFFLE if seed else 1
        self._buffers = [groups[at : at + step] for at in range(0, len(groups), step)]
        self._starts = offsets_of(np.array([sum(group.pairs for group in buffer) for buffer in self._buffers]))
        self._loaded = -1, np.empty((0, 2), np.int32)

    def pairs(self, start: int, stop: int) -> tuple[Ids, Ids]:
        pieces, stop = [], min(stop, self._starts[-1])
        while start < stop:
            number = int(np.searchsorted(self._starts, start, side="right")) - 1
            pieces.append(self._buffer(number)[start - self._starts[number] : stop - self._starts[number]])
            start += len(pieces[-1])
        return np.concatenate([piece[:, 0] for piece in pieces]), np.concatenate([piece[:, 1] for piece in pieces])

    def _buffer(self, number: int) -> Ids:
        if self._loaded[0] != number:
            groups = self._buffers[number]
            ends = offsets_of(np.array([group.pairs for group in groups]))
            pairs = np.empty((ends[-1], 2), np.int32)
            for group, start in zip(groups, ends, strict=False):
                group.read_into(pairs[start : start + group.pairs])
            if self._seed:
                np.random.default_rng([*self._seed, 1, number]).shuffle(pairs.view(np.int64).ravel())
            self._loaded = number, pairs
        return self._loaded[1]


def _negative_sampler(word_counts: Longs) -> "Callable[[tuple[int, int], np.random.Generator], Ids]":
    from scipy.stats.sampling import DiscreteAliasUrn  # Slow to import, and only needed here.

    urn = DiscreteAliasUrn(word_counts.astype(np.float64) ** _NEGATIVE_POWER)
    return lambda shape, random: np.asarray(urn.rvs(shape, random_state=random), np.int32)
