"""The closing table of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wordvec_tasks.core.statistics import SourceRecord, Statistics, live_words
from wordvec_tasks.release.manifest import read_manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.report.tables import notes, sizes

from ..notices import printable
from ..outcome import Outcome
from .output import print_table

_NAMES_SHOWN = 3


def print_outcome(outcome: Outcome, workspace: str) -> None:
    rows = ((name, s["built"], s["cached"], f"{s['seconds']:7.2f}") for name, s in outcome.stages.items())
    print_table(rows, ["stage", "built", "cached", "seconds"])
    print()
    sources = read_manifest(Workspace(workspace).releases / outcome.release).sources
    for line in _notes(outcome.statistics, sources):
        print(printable(line))
    if outcome.extends_previous is False:
        print(f"Ids differ from those of {outcome.previous}; vocabulary.extend keeps them stable.")
    if outcome.previous not in (None, outcome.release) and not outcome.same_sources:
        print(f"Not checked against {outcome.previous}, which came from other ingest.sources.")
    if not outcome.held:
        for check in outcome.checks:
            if not check.passed:
                print(f"It was latest already, but it fails a check. {check}.")
    print(printable(outcome.sentence()))


def _notes(statistics: Statistics, sources: Sequence[SourceRecord]) -> Iterator[str]:
    yield ", ".join(f"{count:,} {name}{'s' * (count != 1)}" for name, count in sizes(statistics).items()) + "."
    if vocabulary := statistics.get("vocabulary"):
        fate = f"became {vocabulary['unk']}" if vocabulary["unk"] else "were removed"
        unknown = f"; {vocabulary['unk_rate']:.1%} of tokens {fate}" if vocabulary["unknown_tokens"] else ""
        retired = vocabulary.get("retired")
        live = f" ({live_words(vocabulary):,} live words, {retired:,} retired)" if retired else ""
        yield f"{vocabulary['size']:,} ids{live} for {vocabulary['distinct_words']:,} distinct words{unknown}."
        if vocabulary["left_out"]:
            first = ", ".join(row["word"] for row in vocabulary["most_frequent_left_out"][:_NAMES_SHOWN])
            yield f"Left out by vocabulary.size: {vocabulary['left_out']:,} words, such as {first}."
    yield from notes(statistics, sources)
    if statistics["dropped"]:
        reasons = (f"{reason.replace('_', ' ')} {count:,}" for reason, count in statistics["dropped"].items())
        yield f"Dropped: {', '.join(reasons)}."
    if statistics.get("repaired"):
        yield f"Repaired mojibake in {statistics['repaired']:,} lines."
    for fate, notices in ("ignored", statistics["ignored"]), ("skipped", statistics["skipped"]):
        for reason, count in Counter(notice["reason"] for notice in notices).most_common(_NAMES_SHOWN):
            name = next(notice["name"] for notice in notices if notice["reason"] == reason)
            yield f"{fate.title()} {name}{f' and {count - 1:,} more' if count > 1 else ''}: {reason}"
        if len(notices) > _NAMES_SHOWN:
            yield f"{len(notices):,} {fate} in all; --json lists them."
