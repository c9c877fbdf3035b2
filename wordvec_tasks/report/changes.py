"""How one release differs from another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.statistics import main_sizes
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.manifest import Manifest
from wordvec_tasks.report.frequency import WordChanges, compare_words
from wordvec_tasks.report.meaning import FEWEST_WORDS, LEAST_COUNT, MeaningChanges, compare_meanings
from wordvec_tasks.settings.load import dotted
from wordvec_tasks.stages.graph import LEXICON, VECTORS, VOCABULARY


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


def diff(old: Model, new: Model, top: int = 20) -> Changes:
    """What a missing stage or a damaged file keeps from being compared is left out, with a note."""
    words, meanings, notes = None, None, []
    if obstacle := _obstacle(old, VOCABULARY) or _obstacle(new, VOCABULARY):
        notes.append(f"Words were not compared: {obstacle}.")
    else:
        words = compare_words(old, new, top)
        if obstacle := _obstacle(old, VECTORS) or _obstacle(new, VECTORS):
            notes.append(f"Meanings were not compared: {obstacle}.")
        elif (meanings := compare_meanings(old, new, top)) is None:
            notes.append(
                f"Meanings were not compared: that needs {FEWEST_WORDS} words "
                f"that occur {LEAST_COUNT} times or more in both releases."
            )
    sizes = _paired(_sizes(old.manifest), _sizes(new.manifest))
    settings = _paired(_settings(old), _settings(new))
    settings = {key: change for key, change in settings.items() if change.before != change.after}
    return Changes(old.id, new.id, sizes, _sources(old.manifest, new.manifest), settings, words, meanings, notes)


def without_old_words(changes: Changes) -> Changes:
    """For what is kept with the new release: it spells only words that occur in it. The totals count them all."""
    if changes.words is None:
        return changes
    # A meaning is compared only among words that are frequent in both releases.
    shifts = [shift for shift in changes.words.shifts if shift.after]
    return replace(changes, words=replace(changes.words, lost=[], shifts=shifts))


def _obstacle(release: Model, name: str) -> str | None:
    """Why the vocabulary or the vectors cannot be used, if they cannot."""
    if not release.reader.has(name):
        return f"release {release.id} has no {name}"
    try:
        release.reader.path(name)
    except ReleaseError:
        return f"{name} of release {release.id} is missing or damaged"
    return None


def _paired(before: Mapping[str, object], after: Mapping[str, object]) -> dict[str, Change]:
    return {key: Change(before.get(key), after.get(key)) for key in [*before, *after]}


def _sizes(manifest: Manifest) -> dict[str, int | None]:
    return {"sources": len(manifest.sources), **main_sizes(manifest.statistics)}


def _settings(release: Model) -> dict[str, object]:
    lexicon = release.manifest.files.get(LEXICON, "")[:12] or None
    shaping = dict(dotted(release.settings.shaping())) | {"vocabulary.extend": release.settings.vocabulary.extend}
    return shaping | {"digest of stop words and dictionary": lexicon}


def _sources(old: Manifest, new: Manifest) -> SourceChanges:
    before, after = _digests(old), _digests(new)
    return SourceChanges(
        added=[name for name in after if name not in before],
        removed=[name for name in before if name not in after],
        changed=[name for name, digests in after.items() if before.get(name, digests) != digests],
    )


def _digests(manifest: Manifest) -> dict[str, list[str | None]]:
    """By name, which sources from different folders may share."""
    digests: dict[str, list[str | None]] = {}
    for source in manifest.sources:
        digests.setdefault(source["name"], []).append(source["sha256"])
    return digests
