"""Encode each shard."""

from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import gather, labelled
from wordvec_tasks.stages.encode.task import EncodedShard, encode_shard
from wordvec_tasks.stages.vocabulary.task import Vocabulary
from wordvec_tasks.store.artifact import Artifact


def run(build: Build, tokens: list[Artifact], vocabulary: list[Vocabulary]) -> list[EncodedShard]:
    return gather([build.engine.submit(label, encode_shard, shard, vocabulary[0]) for label, shard in labelled(tokens)])
