import hashlib
from collections.abc import Callable
from functools import partial
from typing import TypedDict

import pyarrow as pa
import pyarrow.parquet as pq

from wordvec_tasks.compute.arrays import Ids
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.core.statistics import has_unk
from wordvec_tasks.stages.encode.corpus import SCHEMA
from wordvec_tasks.stages.encode.encode import encode_with, id_lookup
from wordvec_tasks.stages.vocabulary.task import Vocabulary
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached
from wordvec_tasks.store.parquet import ID_COLUMNS, read_groups, read_table, write_groups


class CorpusStatistics(TypedDict):
    positions: int
    """At least as many as its ids and the ends of its documents."""


EncodedShard = Artifact[CorpusStatistics]


def encode_shard(runtime: Runtime, tokens: Artifact, vocabulary: Vocabulary) -> EncodedShard:
    """From a shard's tokens to the file `corpus`."""
    word_list = Keyed(vocabulary["vocabulary"], vocabulary.stats["mapping"])
    return _look_up(runtime, tokens["tokens"], tokens["words"], word_list, has_unk(vocabulary.stats))


@cached
def _look_up(runtime: Runtime, tokens: str, words: str, word_list: Keyed[str], has_unk: bool) -> EncodedShard:
    known = read_table(runtime.store.path(word_list.value), ["word"])
    own = read_table(runtime.store.path(words), ["word"])["word"]
    ids = id_lookup(own, known, has_unk)

    def ids_of_group(distinct: pa.Array) -> Ids:
        # Only a very long document has several row groups, each with words of its own.
        return ids if own.equals(pa.chunked_array([distinct])) else id_lookup(distinct, known, has_unk)

    # A new vocabulary reaches this shard only if it moves the id of one of the shard's own words.
    return _encode(runtime, tokens, Keyed(ids_of_group, hashlib.sha256(ids.data).hexdigest()))


@cached
def _encode(runtime: Runtime, tokens: str, look_up: Keyed[Callable[[pa.Array], Ids]]) -> EncodedShard:
    store = runtime.store
    groups = stream(partial(encode_with, look_up=look_up.value), read_groups(store.path(tokens)), runtime.workers)
    corpus = store.put(lambda path: write_groups(path, SCHEMA, groups, **ID_COLUMNS))
    footer = pq.read_metadata(store.path(corpus))
    ids = sum(footer.row_group(group).column(1).num_values for group in range(footer.num_row_groups))
    return Artifact({"corpus": corpus}, {"positions": ids + footer.num_rows})
