"""Facts as tables of plain text and numbers, so that the terminal, the report and the Prefect UI say the same."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wordvec_tasks.core.statistics import SourceRecord, Statistics, live_words
from wordvec_tasks.release.check import Check
from wordvec_tasks.report.changes import Change, Changes
from wordvec_tasks.report.frequency import WordChanges
from wordvec_tasks.report.meaning import MeaningChanges
from wordvec_tasks.stages.graph import STAGES

Cell = str | int | None

_LONGEST_CELL = 160
_NEIGHBORS_SHOWN = 4


@dataclass(frozen=True)
class Table:
    title: str
    """Like `columns` and `remark`, it never holds corpus text."""
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    remark: str = ""


def shown(cell: Cell, longest: int = _LONGEST_CELL) -> str:
    """A cell as text of bounded length, since a token may be as long as a file."""
    text = f"{cell:,}" if isinstance(cell, int) else cell or ""
    return text if len(text) <= longest else text[: longest - 1] + "…"


def sizes(statistics: Statistics) -> dict[str, int]:
    """How many of each thing the stages have made, by its name in the singular."""
    named = ((name, statistics.get(key)) for stage in STAGES for key, name in stage.sizes.items())
    return {name: count for name, count in named if isinstance(count, int)}


def statistics_table(statistics: Statistics) -> Table:
    rows: list[tuple[str, Cell]] = [(f"{name}s", count) for name, count in sizes(statistics).items()]
    if vocabulary := statistics.get("vocabulary"):
        rows[2:2] = [
            ("distinct words", vocabulary["distinct_words"]),
            ("ids", vocabulary["size"]),
            *([("live words", live_words(vocabulary))] if vocabulary.get("retired") else []),
            ("tokens without an id", f"{vocabulary['unk_rate']:.2%}"),
        ]
    return Table("Corpus", ["measure", "value"], rows)


def notes(statistics: Statistics, sources: Sequence[SourceRecord]) -> list[str]:
    """Sentences about a release that every screen shows."""
    return [note for note in (_alignment_note(statistics), _encodings_note(sources)) if note]


def _alignment_note(statistics: Statistics) -> str:
    """Whether a vector of this release can be used beside one of its parent. Empty if it has no parent."""
    if not (alignment := statistics.get("alignment")):
        return ""
    if alignment["aligned"] and (cosine := alignment["parent_cosine"]) is not None:
        return (
            f"Vectors can be compared with the parent release's: the median cosine of frequent words is {cosine:.3f}."
        )
    reason = alignment["reason"]
    return f"Vectors cannot be compared with the parent release's: {reason.rstrip('.')}." if reason else ""


def _encodings_note(sources: Sequence[SourceRecord]) -> str:
    """Empty if all text was UTF-8. Any other encoding may be a wrong guess, so it is worth a look."""
    counts = Counter(name.removesuffix("-sig") for source in sources if (name := source.get("encoding")))
    if counts.keys() <= {"utf-8", "ascii"}:
        return ""
    return f"Sources by encoding: {', '.join(f'{count:,} {name}' for name, count in counts.most_common())}."


def checks_table(checks: Sequence[Check]) -> Table:
    """Those that failed come first."""
    rows = [("passed" if c.passed else "FAILED", str(c)) for c in sorted(checks, key=lambda check: check.passed)]
    remark = "" if checks else "No check applied: those that are on need an earlier release to compare with."
    return Table("Checks", ["result", "finding"], rows, remark)


def omissions_table(statistics: Statistics, top: int = 20) -> Table:
    """What was not read, or is not in the vocabulary. It spells no such word, since reports are shared."""
    rows: list[tuple[str, str, Cell]] = [
        ("dropped", reason.replace("_", " "), n) for reason, n in statistics["dropped"].items()
    ]
    if statistics.get("repaired"):
        rows.append(("repaired", "lines of mojibake", statistics["repaired"]))
    if (vocabulary := statistics.get("vocabulary")) and vocabulary["left_out"]:
        rows.append(("left out", "words past vocabulary.size", vocabulary["left_out"]))
    for fate, notices in ("ignored", statistics["ignored"]), ("skipped", statistics["skipped"]):
        rows += [(fate, f"{shown(notice['name'], 80)}: {notice['reason']}", 1) for notice in notices[:top]]
        if len(notices) > top:
            rows.append((fate, "others, listed in manifest.json", len(notices) - top))
    return Table("Dropped or ignored", ["fate", "what", "count"], rows, "" if rows else "Nothing.")


def change_tables(changes: Changes, top: int = 20) -> list[Table]:
    """A summary, then a table for each kind of change that there is. `top` bounds each list of sources."""
    by_fate = vars(changes.sources)
    sources = [(name, fate) for fate, names in by_fate.items() for name in names[:top]]
    settings = [(key, _value(c.before), _value(c.after)) for key, c in changes.settings.items()]
    details = [
        *(_meaning_tables(changes.meanings) if changes.meanings else ()),
        *(_word_tables(changes.words) if changes.words else ()),
        Table("Sources changed", ["source", "change"], sources, _part(sources, sum(map(len, by_fate.values())))),
        Table("Settings changed", ["setting", "before", "after"], settings),
    ]
    return [_summary(changes), *(table for table in details if table.rows)]


def _summary(changes: Changes) -> Table:
    rows = [(name, c.before, c.after, _growth(c)) for name, c in changes.sizes.items() if c.before or c.after]
    sources = ", ".join(f"{len(names):,} {fate}" for fate, names in vars(changes.sources).items() if names)
    remarks = [f"From release {changes.old} to {changes.new}."]
    # Texts that `analyze` took from memory have no sources to compare.
    if sources or changes.sizes["sources"].after:
        remarks.append(f"Sources: {sources or 'the same'}.")
    if words := changes.words:
        remarks.append(f"Words: {words.gained_total:,} gained, {words.lost_total:,} lost.")
        remarks.append("Ids are stable." if words.ids_stable else f"Ids are NOT stable: {words.ids_changed:,} changed.")
    if meanings := changes.meanings:
        moved = f"at least {meanings.moved_total}" if meanings.unexamined else meanings.moved_total or "none"
        remarks.append(f"Meanings: {moved} moved, of {meanings.compared:,} compared.")
    return Table("Changes", ["measure", "before", "after", "change"], rows, " ".join(remarks + changes.notes))


def _meaning_tables(meanings: MeaningChanges) -> Iterator[Table]:
    rows = [
        (
            move.word,
            round(move.score),
            move.after,
            f"{move.distance:.2f} ({move.usual_distance:.2f})",
            f"{move.overlap:.0%}",
            ", ".join(move.old_neighbors[:_NEIGHBORS_SHOWN]),
            ", ".join(move.new_neighbors[:_NEIGHBORS_SHOWN]),
        )
        for move in meanings.moved
    ]
    columns = "word", "score", "count", "distance (usual)", "neighbours kept", "was near", "is near"
    yield Table("Meanings that moved", columns, rows, _part(rows, meanings.moved_total))


def _word_tables(words: WordChanges) -> Iterator[Table]:
    shifts = [(s.word, s.before, s.after, s.expected, round(s.significance)) for s in words.shifts]
    columns = "word", "before", "after", "expected", "G²"
    yield Table("Frequency shifts", columns, shifts, _part(shifts, words.shifts_total))
    for fate, listed, total in ("gained", words.gained, words.gained_total), ("lost", words.lost, words.lost_total):
        yield Table(f"Words {fate}", ["word", "count"], [(row.word, row.count) for row in listed], _part(listed, total))


def _growth(size: Change) -> str:
    if not (size.before and size.after) or size.before == size.after:
        return ""
    return f"{size.after - size.before:+,} ({size.after / size.before - 1:+.1%})"


def _value(setting: Any) -> str:
    return "none" if setting is None else json.dumps(setting, ensure_ascii=False)


def _part(listed: Sequence[object], total: int) -> str:
    return f"The first {len(listed):,} of {total:,}." if len(listed) < total else ""
