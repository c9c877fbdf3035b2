"""Storing parts, each under a key of its own content so that an unchanged one is not written again."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TypedDict

import pyarrow as pa

from wordvec_tasks.compute.threads import stream
from wordvec_tasks.stages.ingest.parts import SCHEMA, Batch
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached
from wordvec_tasks.store.parquet import UNCOMPRESSED, write_groups


class PartStatistics(TypedDict):
    documents: list[int]
    """How many each source has in this part."""
    empty: int
    size: int
    """The length of the marked text that it was made from."""
    digest: str
    """The digest of that text, unless the part is one long document."""


_Part = Artifact[PartStatistics]
_Stored = tuple[list[Reading], _Part]

_OPTIONS = {
    **UNCOMPRESSED,
    "use_dictionary": ["source"],
    "column_encoding": {"document": "DELTA_BINARY_PACKED"},
}


def store_parts(batches: Iterator[Batch[Reading]], runtime: Runtime) -> list[_Part]:
    """The parts in order; one of only blank documents has no file. Each reading is told its number of documents."""

    def store_long(first: Batch[Reading]) -> _Stored:
        """A document too long to hold is known only once it has streamed by, so its draft is always written."""
        names, digests, rows, size = [first.owners[0].name], [], 0, 0

        def tables() -> Iterator[pa.Table]:
            nonlocal rows, size
            for batch in chain([first], batches):
                digests.append(batch.digest())
                table, _, _ = batch.table(names, keep_blank=rows > 0)
                rows, size = rows + table.num_rows, size + len(batch.text)
                yield table
                if not batch.is_unfinished:
                    return

        with runtime.store.draft() as draft:
            write_groups(draft, SCHEMA, tables(), **_OPTIONS)
            return first.owners, _long_part(runtime, Keyed(draft, digests), names, rows > 0, size)

    def finish(job: Batch[Reading] | _Stored) -> _Stored:
        if not isinstance(job, Batch):
            return job
        return job.owners, _part(runtime, Keyed(job, job.ends), job.digest(), [owner.name for owner in job.owners])

    parts = []
    for readings, part in stream(finish, (store_long(b) if b.is_unfinished else b for b in batches), runtime.workers):
        for reading, documents in zip(readings, part.stats["documents"], strict=True):
            reading.documents += documents
        parts.append(part)
    return parts


@cached
def _part(runtime: Runtime, batch: Keyed[Batch[Reading]], digest: str, names: list[str]) -> _Part:
    table, counts, empty = batch.value.table(names)
    files = {"part": runtime.store.put(lambda path: write_groups(path, SCHEMA, [table], **_OPTIONS))} if table else {}
    return Artifact(files, {"documents": counts, "empty": empty, "size": len(batch.value.text), "digest": digest})


@cached
def _long_part(runtime: Runtime, draft: Keyed[Path], names: list[str], has_text: bool, size: int) -> _Part:
    files = {"part": runtime.store.adopt(draft.value)} if has_text else {}
    return Artifact(files, {"documents": [int(has_text)], "empty": int(not has_text), "size": size, "digest": ""})
