"""Tokenizing a shard, and finding duplicates. String arguments are digests of stored files."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.stages.preprocess.duplicates import BYTES_TO_COMPARE, fingerprint, later_copies
from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, load_lexicon, read_lexicon, write_lexicon
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.tokenize import TOKENS, Tokenization, TokenStatistics
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime, cached
from wordvec_tasks.store.parquet import UNCOMPRESSED, read_groups, read_table, write_groups, write_table
from wordvec_tasks.store.store import Store

_TEXT_COLUMNS = ("document", "text")

# Past its dictionary's size limit, Parquet would spell out every token.
_TOKEN_FORMAT = {
    "use_dictionary": ["tokens.list.element"],
    "dictionary_pagesize_limit": 1 << 30,
    "column_encoding": {"document": "DELTA_BINARY_PACKED"},
    **UNCOMPRESSED,
}

_lone_parts: WeakKeyDictionary[Store, str] = WeakKeyDictionary()


def tokenize_shard(
    runtime: Runtime, documents: str, settings: PreprocessSettings, parts: Sequence[str] | None = None
) -> Artifact[TokenStatistics]:
    """One part's tokens, for a flow of your own. `deduplicate` needs `parts`, all of the corpus in order."""
    duplicates = None
    if settings.deduplicate:
        if parts is None and _lone_parts.setdefault(runtime.store, documents) != documents:
            raise SettingsError("preprocess.deduplicate compares the whole corpus; give tokenize_shard all its `parts`")
        parts = parts or [documents]
        prints = [fingerprint_shard(runtime, part)["fingerprints"] for part in parts]
        duplicates = find_duplicates(runtime, prints).files.get(str(parts.index(documents)))
    return split_shard(runtime, documents, rules_only(settings), store_lexicon(runtime.store, settings), duplicates)


def rules_only(settings: PreprocessSettings) -> PreprocessSettings:
    """The other three reach the tokens only through the files `lexicon` and `duplicates`."""
    return settings.without("stopwords", "dictionary", "deduplicate")


def store_lexicon(store: Store, settings: PreprocessSettings) -> str | None:
    """Read the stop words and the dictionary, and store their entries if there are any."""
    lexicon = read_lexicon(settings)
    return None if lexicon == NO_LEXICON else store.put(partial(write_lexicon, lexicon=lexicon))


@cached
def split_shard(
    runtime: Runtime, documents: str, settings: PreprocessSettings, lexicon: str | None, duplicates: str | None
) -> Artifact[TokenStatistics]:
    """Files: `tokens`, with a dictionary for each row group, and `words`, the distinct tokens with their counts."""
    store = runtime.store
    tokenization = Tokenization(settings, load_lexicon(store.path(lexicon)) if lexicon else NO_LEXICON)
    copies = read_table(store.path(duplicates))["document"].to_numpy() if duplicates else np.empty(0, np.int32)
    # Only a part made from lists has the column `tokens`. Parquet leaves out a column that is not there.
    texts = read_groups(store.path(documents), (*_TEXT_COLUMNS, "tokens"))
    groups = tokenization.run(texts, copies, runtime.workers)
    tokens = store.put(lambda path: write_groups(path, TOKENS, groups, **_TOKEN_FORMAT))
    words = store.put(lambda path: write_table(path, tokenization.words(), **UNCOMPRESSED))
    return Artifact(
        {"tokens": tokens, "words": words} | ({"lexicon": lexicon} if lexicon else {}), tokenization.stats()
    )


@cached
def fingerprint_shard(runtime: Runtime, documents: str) -> Artifact:
    """File: `fingerprints`, 128 bits for each document."""
    table = fingerprint(read_groups(runtime.store.path(documents), _TEXT_COLUMNS))
    return Artifact({"fingerprints": runtime.store.put(partial(write_table, table=table))})


@cached
def find_duplicates(runtime: Runtime, fingerprints: list[str]) -> Artifact:
    """Files: under `str(i)`, the documents of shard `i` that repeat an earlier one, if it has any."""
    paths = [runtime.store.path(digest) for digest in fingerprints]
    total = sum(pq.read_metadata(path).num_rows for path in paths)
    copies = later_copies(lambda: map(read_table, paths), passes=1 + total * BYTES_TO_COMPARE // runtime.memory)
    tables = {str(shard): pa.table({"document": found}) for shard, found in enumerate(copies) if len(found)}
    return Artifact({name: runtime.store.put(partial(write_table, table=table)) for name, table in tables.items()})
