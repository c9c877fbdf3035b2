"""What the promotion log keeps about a release: numbers and digests, and no word, so that they can outlast `gc`."""

from typing import TypedDict

from wordvec_tasks.core.statistics import live_words
from wordvec_tasks.release.manifest import Manifest
from wordvec_tasks.stages.graph import LEXICON
from wordvec_tasks.store.keys import digest_of


class Figures(TypedDict, total=False):
    """A figure is missing where its stage was not built, or where an older wordvec made the release."""

    corpus: str
    """A digest of the sources' content."""
    rules: str
    """A digest of the settings that turn sources into tokens."""
    bytes: int
    tokens: int
    ids: int
    words: int
    """The ids that name a word."""
    unk_rate: float
    entropy: float
    one_off_rate: float
    parent_cosine: float
    """The median cosine of frequent words with their vectors in the parent release."""
    seconds: float
    """How long the run took to build it."""
    disk: int
    """The bytes in the workspace's store."""


def figures_of(manifest: Manifest) -> Figures:
    statistics, settings = manifest.statistics, manifest.settings
    places = dict.fromkeys(["sources", "exclude", "stopwords", "dictionary"])
    rules = [settings["ingest"] | places, settings["preprocess"] | places, manifest.files.get(LEXICON)]
    figures = Figures(
        corpus=digest_of([source["sha256"] for source in manifest.sources])[:16],
        rules=digest_of(rules)[:16],
        bytes=sum(source["bytes"] for source in manifest.sources),
    )
    if "tokens" in statistics:
        figures["tokens"] = statistics["tokens"]
    if vocabulary := statistics.get("vocabulary"):
        figures |= {"ids": vocabulary["size"], "unk_rate": vocabulary["unk_rate"]}
        figures["words"] = live_words(vocabulary)
        if "entropy" in vocabulary:
            figures |= {"entropy": vocabulary["entropy"], "one_off_rate": vocabulary["one_off_rate"]}
    if "alignment" in statistics and (cosine := statistics["alignment"]["parent_cosine"]) is not None:
        figures["parent_cosine"] = cosine
    return figures
