"""Storing parts, each under a key of its own content so that an unchanged one is not written again."""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from wordvec_tasks.compute.threads import stream
from wordvec_tasks.stages.ingest.parts import SCHEMA, Batch
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe
from wordvec_tasks.store.parquet import UNCOMPRESSED, write_groups
from wordvec_tasks.store.store import Store

_Stored = tuple[list[Reading], Artifact]

_OPTIONS = {
    **UNCOMPRESSED,
    "use_dictionary": ["source"],
    "column_encoding": {"document": "DELTA_BINARY_PACKED"},
}


def store_parts(batches: Iterator[Batch[Reading]], store: Store, recipe: Recipe, workers: int) -> list[Artifact]:
    """The parts in order; one of only blank documents has no file. Each reading is told its number of documents."""

    def store_whole(batch: Batch[Reading]) -> _Stored:
        names = [reading.name for reading in batch.owners]

        def build() -> Artifact:
            table, counts, empty = batch.table(names)
            files = (
                {"part": store.put(lambda path: write_groups(path, SCHEMA, [table], **_OPTIONS))}
                if table.num_rows
                else {}
            )
            return Artifact(files, {"documents": counts, "empty": empty})

        return batch.owners, store.cached(recipe.key("part", batch.digest(), names, batch.ends), build)

    def store_long(first: Batch[Reading]) -> _Stored:
        """A document too long to hold is known only once it has streamed by, so its draft is always written."""
        names, digests, rows = [first.owners[0].name], [], 0

        def tables() -> Iterator[pa.Table]:
            nonlocal rows
            for batch in chain([first], batches):
                digests.append(batch.digest())
                table, _, _ = batch.table(names, keep_blank=rows > 0)
                rows += table.num_rows
                yield table
                if not batch.is_unfinished:
                    return

        with store.draft() as draft:
            write_groups(draft, SCHEMA, tables(), **_OPTIONS)
            stats = {"documents": [int(rows > 0)], "empty": int(rows == 0)}
            return first.owners, store.cached(
                recipe.key("long part", digests, names),
                lambda: Artifact({"part": store.adopt(draft)} if rows else {}, stats),
            )

    def finish(job: Batch[Reading] | _Stored) -> _Stored:
        return store_whole(job) if isinstance(job, Batch) else job

    parts = []
    for readings, part in stream(finish, (store_long(b) if b.is_unfinished else b for b in batches), workers):
        for reading, documents in zip(readings, part.stats["documents"], strict=True):
            reading.documents += documents
        parts.append(part)
    return parts
