"""The gates that a release passes before it becomes `latest`."""

import logging

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.check import Check
from wordvec_tasks.report.frequency import most_frequent
from wordvec_tasks.settings.operations import CheckSettings
from wordvec_tasks.stages.graph import NEIGHBORS

log = logging.getLogger("wordvec")

_WORDS_COMPARED = 1000
_NEIGHBORS_COMPARED = 10


def run_checks(release: Model, previous: Model | None, settings: CheckSettings) -> list[Check]:
    """Every check that is on and that these releases' stages allow. `previous` came from the same sources."""
    checks = []
    statistics = release.manifest.statistics
    if settings.max_unk_rate is not None and "vocabulary" in statistics:
        rate = statistics["vocabulary"]["unk_rate"]
        checks.append(Check("max_unk_rate", rate, settings.max_unk_rate, rate <= settings.max_unk_rate))
    if previous is None:
        return checks
    before = previous.manifest.statistics.get("tokens")
    if settings.max_token_drop is not None and before and "tokens" in statistics:
        drop = max(before - statistics["tokens"], 0) / before
        checks.append(Check("max_token_drop", drop, settings.max_token_drop, drop <= settings.max_token_drop))
    if settings.min_neighbor_overlap is not None and all(NEIGHBORS in r.manifest.files for r in (release, previous)):
        try:
            overlap = neighbor_overlap(previous, release)
        except ReleaseError as error:
            log.warning("No neighbour counts as kept, since latest cannot be read: %s", error)
            overlap = 0
        least = settings.min_neighbor_overlap
        checks.append(Check("min_neighbor_overlap", overlap, least, overlap >= least))
    return checks


def neighbor_overlap(old: Model, new: Model) -> float:
    """The share of their nearest neighbours that the old release's most frequent words keep. A lost word keeps none."""
    top = min(_NEIGHBORS_COMPARED, *(release.settings.similarity.top for release in (old, new)))
    kept = listed = 0
    for id in most_frequent(old, _WORDS_COMPARED):
        word = old.words[id]
        before = {neighbor for neighbor, _ in old.most_similar(word, top)}
        listed += len(before)
        if word in new.word_to_id:
            kept += sum(neighbor in before for neighbor, _ in new.most_similar(word, top))
    return kept / listed if listed else 1.0
