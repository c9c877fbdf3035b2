"""Draw the pairs of each shard, once for each epoch."""

from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import gather, labelled
from wordvec_tasks.stages.skipgram.settings import SkipgramSettings
from wordvec_tasks.stages.skipgram.task import draw_skipgrams
from wordvec_tasks.store.artifact import Artifact


def run(build: Build, vocabulary: list[Artifact], corpus: list[Artifact]) -> list[Artifact[Statistics]]:
    submit, settings = build.engine.submit, build.section(SkipgramSettings)
    draws = [
        submit(f"{label}, epoch {epoch + 1}", draw_skipgrams, shard, vocabulary[0], settings, build.seed, epoch)
        for epoch in range(settings.epochs)
        for label, shard in labelled(corpus)
    ]
    shards = gather(draws)
    build.statistics["pairs"] = sum(shard.stats["pairs"] for shard in shards)
    return shards
