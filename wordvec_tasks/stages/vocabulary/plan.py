"""Choose the vocabulary from the words of all shards."""

from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.stages.vocabulary.task import Vocabulary, choose_vocabulary, find_settled
from wordvec_tasks.store.artifact import Artifact


def run(build: Build, tokens: list[Artifact]) -> list[Vocabulary]:
    words, settings = [shard["words"] for shard in tokens], build.section(VocabularySettings)
    parent = ledger = None
    if build.parent:
        parent = Artifact({"vocabulary": build.parent.files["vocabulary"]}, build.parent.statistics["vocabulary"])
        if build.parent.ledger and not find_settled(build.runtime, words, settings, parent):
            ledger = build.parent.ledger()
    vocabulary = build.engine.submit("", choose_vocabulary, words, settings, parent, ledger)()
    build.statistics["vocabulary"] = vocabulary.stats
    return [vocabulary]
