"""Choose the vocabulary from the words of all shards."""

from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.stages.vocabulary.task import Vocabulary, choose_vocabulary
from wordvec_tasks.store.artifact import Artifact


def run(build: Build, tokens: list[Artifact]) -> list[Vocabulary]:
    words, inherited = [shard["words"] for shard in tokens], build.parent.files["vocabulary"] if build.parent else None
    vocabulary = build.engine.submit("", choose_vocabulary, words, build.section(VocabularySettings), inherited)()
    build.statistics["vocabulary"] = vocabulary.stats
    return [vocabulary]
