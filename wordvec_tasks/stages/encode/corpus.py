"""Documents as ids, in the form that the kernels read."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Flags, Ids, Longs, offsets_of
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.store.parquet import read_groups

SCHEMA = pa.schema({"document": pa.int32(), "ids": pa.list_(pa.int32())})


@dataclass(frozen=True)
class Corpus:
    """Document `d` is `ids[offsets[d]:offsets[d + 1]]`. Both arrays are checked once, here, and are read-only."""

    ids: Ids
    offsets: Longs

    def __post_init__(self) -> None:
        ids, offsets = np.asarray(self.ids), np.asarray(self.offsets)
        if ids.ndim != 1 or (len(ids) and not (ids.dtype.kind in "iu" and ids.min() >= 0 and ids.max() < 2**31)):
            raise DataError("ids must be a flat array of whole numbers from 0 to 2**31 - 1")
        spans_the_ids = offsets.ndim == 1 and len(offsets) and offsets[0] == 0 and offsets[-1] == len(ids)
        if not spans_the_ids or offsets.dtype.kind not in "iu" or np.any(offsets[1:] < offsets[:-1]):
            raise DataError("offsets must be whole numbers that rise from 0 to the number of ids")
        for name, array in ("ids", np.array(ids, np.int32)), ("offsets", np.array(offsets, np.int64)):
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def from_tables(cls, tables: Iterable[pa.Table]) -> Self:
        """Join the row groups of one part. Consecutive rows with the same `document` are one document."""
        table = pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="permissive")
        numbers = table["document"].to_numpy()
        row_offsets = offsets_of(pc.list_value_length(table["ids"]).fill_null(0).to_numpy())
        is_boundary = np.ones(len(row_offsets), np.bool_)
        is_boundary[1:-1] = numbers[1:] != numbers[:-1]
        return cls(pc.list_flatten(table["ids"]).to_numpy(), row_offsets[is_boundary])

    @classmethod
    def read(cls, part: Path) -> Self:
        return cls.from_tables(read_groups(part))

    def require_ids_below(self, size: int) -> None:
        if len(self.ids) and self.ids.max() >= size:
            raise DataError(f"the corpus holds id {self.ids.max()}, but the vocabulary has only {size} ids")

    def where(self, kept: Flags) -> Self:
        """The same documents with only the `kept` positions, and the gaps closed."""
        return type(self)(self.ids[kept], offsets_of(kept)[self.offsets])
