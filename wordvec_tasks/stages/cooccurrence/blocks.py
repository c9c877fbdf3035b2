"""Files of row blocks: the partial counts in between, and the finished matrix."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Array, offsets_of
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.store.npz import Pieces, write_npz

_SCHEMA = pa.schema({"columns": pa.list_(pa.int32()), "sums": pa.list_(pa.int64())})


class Sums(NamedTuple):
    blocks: Callable[[], Iterable[csr_array]]
    """Gives the blocks of rows in order, each time that it is called."""
    unpack: Callable[[Array], Array] = np.asarray
    """Takes one weighting's sums out of cells that hold two."""


def write_blocks(path: Path, blocks: Iterable[csr_array]) -> None:
    """An Arrow file with a record batch per block, so that each can be read alone."""
    with pa.ipc.new_file(str(path), _SCHEMA, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        for block in blocks:
            indptr, indices = block.indptr.astype(np.int32), block.indices.astype(np.int32, copy=False)
            columns = [pa.ListArray.from_arrays(indptr, values) for values in (indices, block.data)]
            writer.write_batch(pa.record_batch(columns, schema=_SCHEMA))


def read_block(path: Path, number: int, size: int) -> csr_array:
    with pa.OSFile(str(path)) as file:
        return _as_block(pa.ipc.open_file(file).get_batch(number), size)


def read_blocks(path: Path, size: int) -> Iterator[csr_array]:
    with pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_file(file)
        for number in range(reader.num_record_batches):
            yield _as_block(reader.get_batch(number), size)


def _as_block(batch: pa.RecordBatch, size: int) -> csr_array:
    columns, sums = batch.columns
    arrays = sums.values.to_numpy(), columns.values.to_numpy(), columns.offsets.to_numpy()
    return csr_array(arrays, shape=(len(columns), size))


def write_matrix(path: Path, sums: Sums, weights: Weights) -> int:
    """Write what `scipy.sparse.load_npz` reads, holding one block at a time. Returns the number of cells."""
    indptr = offsets_of(np.concatenate([np.diff(block.indptr) for block in sums.blocks()]))
    size, cells = len(indptr) - 1, int(indptr[-1])
    index_type = np.dtype(np.int32 if cells < 2**31 else np.int64)
    arrays: dict[str, Array | Pieces] = {
        "format": np.array(b"csr"),
        "shape": np.array([size, size], np.int64),
        "indptr": indptr.astype(index_type),
        "indices": Pieces(index_type, (cells,), (block.indices for block in sums.blocks())),
        "data": Pieces(weights.dtype, (cells,), (weights.finish(sums.unpack(block.data)) for block in sums.blocks())),
    }
    write_npz(path, arrays)
    return cells
