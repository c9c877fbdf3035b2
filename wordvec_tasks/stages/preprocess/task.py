"""The preprocess stage as Prefect tasks. Their string arguments are digests of stored files."""

import unicodedata
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec_tasks.stage import Runtime, stage_task
from wordvec_tasks.stages.preprocess.duplicates import BYTES_TO_COMPARE, fingerprint, later_copies
from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, load_lexicon
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.tokenize import TOKENS, Tokenization
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe
from wordvec_tasks.store.parquet import UNCOMPRESSED, read_groups, read_table, write_groups, write_table

RECIPE = Recipe("preprocess", ("ftfy", "opencc", "regex", "rjieba", "xxhash"))

_TEXT_COLUMNS = ("document", "text")

# Past its dictionary's size limit, Parquet would spell out every token.
_TOKEN_FORMAT = {
    "use_dictionary": ["tokens.list.element"],
    "dictionary_pagesize_limit": 1 << 30,
    "column_encoding": {"document": "DELTA_BINARY_PACKED"},
    **UNCOMPRESSED,
}


def _tokens_key(documents: str, settings: PreprocessSettings, lexicon: str | None, duplicates: str | None) -> str:
    # These three settings reach the tokens only through `lexicon` and `duplicates`.
    shaping = settings.model_dump(mode="json", exclude={"stopwords", "dictionary", "deduplicate"})
    return RECIPE.key("tokenize", documents, shaping, lexicon, duplicates, unicodedata.unidata_version)


@stage_task
def tokenize_shard(
    runtime: Runtime,
    documents: str,
    settings: PreprocessSettings,
    lexicon: str | None = None,
    duplicates: str | None = None,
) -> Artifact:
    """Files: `tokens`, with a dictionary for each row group, and `words`, the distinct tokens with their counts."""
    store = runtime.store

    def build() -> Artifact:
        tokenization = Tokenization(settings, load_lexicon(store.path(lexicon)) if lexicon else NO_LEXICON)
        copies = read_table(store.path(duplicates))["document"].to_numpy() if duplicates else np.empty(0, np.int32)
        groups = tokenization.run(read_groups(store.path(documents), _TEXT_COLUMNS), copies, runtime.workers)
        tokens = store.put(lambda path: write_groups(path, TOKENS, groups, **_TOKEN_FORMAT))
        words = store.put(lambda path: write_table(path, tokenization.words(), **UNCOMPRESSED))
        return Artifact({"tokens": tokens, "words": words}, tokenization.stats())

    return store.cached(_tokens_key(documents, settings, lexicon, duplicates), build)


@stage_task
def fingerprint_shard(runtime: Runtime, documents: str) -> Artifact:
    """File: `fingerprints`, 128 bits for each document."""
    store = runtime.store

    def build() -> Artifact:
        table = fingerprint(read_groups(store.path(documents), _TEXT_COLUMNS))
        return Artifact({"fingerprints": store.put(partial(write_table, table=table))}, {"documents": len(table)})

    return store.cached(RECIPE.key("fingerprint", documents), build)


@stage_task
def find_duplicates(runtime: Runtime, fingerprints: list[str]) -> Artifact:
    """Files: under `str(i)`, the documents of shard `i` that repeat an earlier one, if it has any."""
    store = runtime.store

    def build() -> Artifact:
        paths = [store.path(digest) for digest in fingerprints]
        total = sum(pq.read_metadata(path).num_rows for path in paths)
        copies = later_copies(lambda: map(read_table, paths), passes=1 + total * BYTES_TO_COMPARE // runtime.memory)
        files = {
            str(shard): store.put(partial(write_table, table=pa.table({"document": documents})))
            for shard, documents in enumerate(copies)
            if len(documents)
        }
        return Artifact(files, {"duplicates": sum(map(len, copies))})

    return store.cached(RECIPE.key("duplicates", fingerprints), build)
