"""A Prefect flow of your own: wordvec's tasks from sources to counts, with a step of yours among them.

python examples/own_flow.py corpus.txt

The step drops documents that are too short. It is cached like the others: run the flow twice, and see.
"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.sparse

from wordvec_flows import prefect_server
from wordvec_tasks import (
    Artifact,
    Counting,
    Runtime,
    Settings,
    Store,
    choose_vocabulary,
    count_matrix,
    digest_of,
    encode_shard,
    find_sources,
    ingest_sources,
    load_settings,
    stage_task,
    tokenize_shard,
)

# isort: split
# After wordvec, which turns Prefect's telemetry off before Prefect reads its settings.
from prefect import flow


@stage_task
def drop_short(runtime: Runtime, documents: str, shortest: int) -> Artifact:
    """Tasks pass each other the digests of stored files, here of a table of documents."""
    store = runtime.store

    def build() -> Artifact:
        table = pq.read_table(store.path(documents))
        # A very long document is stored as several rows.
        lengths = pa.table({"document": table["document"], "length": pc.utf8_length(table["text"])})
        long = lengths.group_by("document").aggregate([("length", "sum")]).filter(pc.field("length_sum") >= shortest)
        kept = table.filter(pc.is_in(table["document"], long["document"]))
        return Artifact({"documents": store.put(lambda path: pq.write_table(kept, path))})

    # The key holds all that shapes the result. Raise the version when you change the code.
    return store.cached(digest_of(["drop_short", "version 1", documents, shortest]), build)


@flow
def count_long_documents(settings: Settings, shortest: int = 40) -> tuple[Path, Path]:
    """Returns the vocabulary's file and the matrix's."""
    store = Store(Path(settings.workspace, "store"))
    runtime = Runtime(store)
    plan = find_sources(runtime, settings.ingest, Path(settings.workspace))
    groups = [ingest_sources(runtime, group, settings.ingest) for group in plan.groups]
    parts = [digest for group in groups for _, digest in sorted(group.files.items())]

    kept = [drop_short(runtime, part, shortest) for part in parts]
    print(f"drop_short: {sum(part.built for part in kept)} built, {sum(part.cached for part in kept)} cached")

    parts = [part["documents"] for part in kept]
    tokens = [tokenize_shard(runtime, part, settings.preprocess, parts) for part in parts]
    vocabulary = choose_vocabulary(runtime, [shard["words"] for shard in tokens], settings.vocabulary)
    corpus = tuple(encode_shard(runtime, shard, vocabulary)["corpus"] for shard in tokens)
    counts = count_matrix(runtime, Counting(corpus, vocabulary, settings.cooccurrence))
    return store.path(vocabulary["vocabulary"]), store.path(counts["matrix"])


if __name__ == "__main__":
    # A workspace of its own, since `wordvec gc` removes the stored files that no release needs.
    chosen = load_settings(overrides={"workspace": "own-artifacts", "ingest.sources": sys.argv[1:]})
    with prefect_server(chosen.workspace):
        vocabulary_file, matrix_file = count_long_documents(chosen)
    words, matrix = pq.read_table(vocabulary_file)["word"].to_pylist(), scipy.sparse.load_npz(matrix_file)
    print(f"{len(words):,} ids, {matrix.sum():,} co-occurrences; first words: {', '.join(words[:8])}")
