"""How one release differs from another."""

from dataclasses import dataclass
from typing import Any

from wordvec_tasks.query.release import Release
from wordvec_tasks.release.manifest import LEXICON, VECTORS, VOCABULARY, Manifest
from wordvec_tasks.report.frequency import WordChanges, compare_words
from wordvec_tasks.report.meaning import FEWEST_WORDS, LEAST_COUNT, MeaningChanges, compare_meanings
from wordvec_tasks.settings.load import dotted
from wordvec_tasks.store.files import sha256_of

# How a run is operated, and where its files lie. What those files hold is compared by digest.
_NOT_COMPARED = (
    *("execution.", "checks.", "schedule.", "publish."),
    *("ingest.sources", "preprocess.stopwords", "preprocess.dictionary"),
)


@dataclass(frozen=True)
class Change:
    before: Any
    after: Any


@dataclass(frozen=True)
class SourceChanges:
    added: list[str]
    removed: list[str]
    changed: list[str]


@dataclass(frozen=True)
class Changes:
    old: str
    new: str
    sizes: dict[str, Change]
    """`sources`, `documents`, `tokens`, `ids` and `dimensions`; None on a side that lacks the stage."""
    sources: SourceChanges
    settings: dict[str, Change]
    words: WordChanges | None
    meanings: MeaningChanges | None
    notes: list[str]
    """Why `words` or `meanings` is None."""


def diff(old: Release, new: Release, top: int = 20) -> Changes:
    """What changed from `old` to `new`, with the `top` leaders of each list of words.

    What a missing stage or a damaged file keeps from being compared is left out, with a note.
    """
    words, meanings, notes = None, None, []
    if obstacle := _obstacle(old, VOCABULARY) or _obstacle(new, VOCABULARY):
        notes.append(f"Words were not compared: {obstacle}.")
    else:
        words = compare_words(old, new, top)
        if obstacle := _obstacle(old, VECTORS) or _obstacle(new, VECTORS):
            notes.append(f"Meanings were not compared: {obstacle}.")
        elif (meanings := compare_meanings(old, new, top)) is None:
            notes.append(
                f"Meanings were not compared: that takes {FEWEST_WORDS} words "
                f"that occur {LEAST_COUNT} times or more in both releases."
            )
    sizes = _paired(_sizes(old.manifest), _sizes(new.manifest))
    settings = _paired(_settings(old.manifest), _settings(new.manifest))
    settings = {key: change for key, change in settings.items() if change.before != change.after}
    return Changes(old.id, new.id, sizes, _sources(old.manifest, new.manifest), settings, words, meanings, notes)


def _obstacle(release: Release, name: str) -> str | None:
    """Why the vocabulary or the vectors cannot be used, if they cannot."""
    if name not in release.manifest.files:
        return f"release {release.id} has no {name}"
    try:
        if name == VOCABULARY:
            whole = sha256_of(release.path(name)) == release.manifest.files[name]
        else:
            # Hashing the vectors would take longer than comparing them.
            shape = len(release.words), release.manifest.statistics["dimensions"]
            whole = release.vectors.shape == shape and release.vectors.dtype == "float32"
    except Exception:  # Arbitrary bytes make the readers of ZIP and NPY raise errors of many kinds.
        whole = False
    return None if whole else f"{name} of release {release.id} is missing or damaged"


def _paired(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Change]:
    return {key: Change(before.get(key), after.get(key)) for key in before | after}


def _sizes(manifest: Manifest) -> dict[str, int | None]:
    statistics = manifest.statistics
    return {
        "sources": len(manifest.sources),
        "documents": statistics.get("documents"),
        "tokens": statistics.get("tokens"),
        "ids": statistics.get("vocabulary", {}).get("size"),
        "dimensions": statistics.get("dimensions"),
    }


def _settings(manifest: Manifest) -> dict[str, Any]:
    settings = {key: value for key, value in dotted(manifest.settings) if not key.startswith(_NOT_COMPARED)}
    return settings | {"digest of stop words and dictionary": manifest.files.get(LEXICON, "")[:12] or None}


def _sources(old: Manifest, new: Manifest) -> SourceChanges:
    before, after = _digests(old), _digests(new)
    return SourceChanges(
        added=[name for name in after if name not in before],
        removed=[name for name in before if name not in after],
        changed=[name for name, digests in after.items() if before.get(name, digests) != digests],
    )


def _digests(manifest: Manifest) -> dict[str, list[str]]:
    """By name, which sources from different folders may share."""
    digests: dict[str, list[str]] = {}
    for source in manifest.sources:
        digests.setdefault(source["name"], []).append(source["sha256"])
    return digests
