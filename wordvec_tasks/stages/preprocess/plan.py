"""Find the duplicates among all shards, if that is wanted, and tokenize each shard."""

from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import gather, labelled
from wordvec_tasks.stages.preprocess.scripts import check_segmentable
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.task import find_duplicates, fingerprint_shard, rules_only, split_shard
from wordvec_tasks.stages.preprocess.tokenize import TokenStatistics
from wordvec_tasks.store.artifact import Artifact


def run(build: Build, documents: list[Artifact]) -> list[Artifact[TokenStatistics]]:
    submit, settings = build.engine.submit, build.section(PreprocessSettings)
    parts = labelled([shard["documents"] for shard in documents])
    duplicates: dict[str, str] = {}
    if settings.deduplicate:
        prints = gather([submit(f"hash {label}", fingerprint_shard, part) for label, part in parts])
        duplicates = submit("duplicates", find_duplicates, [shard["fingerprints"] for shard in prints])().files
    shards = gather(
        [
            submit(label, split_shard, part, rules_only(settings), build.lexicon, duplicates.get(str(number)))
            for number, (label, part) in enumerate(parts)
        ]
    )
    found = [shard.stats for shard in shards]
    build.count_dropped(shard["dropped"] for shard in found)
    build.statistics["repaired"] += sum(shard["repaired"] for shard in found)
    build.statistics["documents"] = sum(shard["documents"] for shard in found)
    build.statistics["tokens"] = sum(shard["tokens"] for shard in found)
    if not build.statistics["tokens"]:
        raise build.no_tokens()
    check_segmentable([shard["characters"] for shard in found], settings)
    return shards
