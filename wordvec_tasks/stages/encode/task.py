import hashlib
from functools import partial

import pyarrow as pa

from wordvec_tasks.compute.arrays import Ids
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.stage import Runtime, stage_task
from wordvec_tasks.stages.encode.corpus import SCHEMA
from wordvec_tasks.stages.encode.encode import encode_with, id_lookup
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe
from wordvec_tasks.store.parquet import ID_COLUMNS, read_groups, read_table, write_groups

RECIPE = Recipe("encode", uses=("vocabulary",))


@stage_task
def encode_shard(runtime: Runtime, tokens: Artifact, vocabulary: Artifact) -> Artifact:
    """From a shard's tokens to the file `corpus`."""
    store, has_unk = runtime.store, bool(vocabulary.stats["unk"])

    def look_up() -> Artifact:
        known = read_table(store.path(vocabulary["vocabulary"]), ["word"])
        words = read_table(store.path(tokens["words"]))
        ids = id_lookup(words["word"], known, has_unk)

        def ids_of_group(distinct: pa.Array) -> Ids:
            # Only a very long document has several row groups, each with words of its own.
            return ids if words["word"].equals(pa.chunked_array([distinct])) else id_lookup(distinct, known, has_unk)

        def build() -> Artifact:
            encode = partial(encode_with, look_up=ids_of_group)
            groups = stream(encode, read_groups(store.path(tokens["tokens"])), runtime.workers)
            corpus = store.put(lambda path: write_groups(path, SCHEMA, groups, **ID_COLUMNS))
            return Artifact({"corpus": corpus}, {"tokens": int(words["count"].to_numpy()[ids >= 0].sum())})

        # A new vocabulary reaches this shard only if it moves the id of one of the shard's own words.
        return store.cached(RECIPE.key("encode", tokens["tokens"], hashlib.sha256(ids.data).hexdigest()), build)

    return store.cached(RECIPE.key("look up", tokens["tokens"], vocabulary.stats["mapping"], has_unk), look_up)
