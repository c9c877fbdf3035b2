"""The table in which a person accepts or rejects the candidates for synonyms."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wordvec_tasks.core.errors import ReleaseError, TransientError
from wordvec_tasks.export.decisions import COLUMNS, read_decisions, record_decisions
from wordvec_tasks.export.formats import DECISIONS
from wordvec_tasks.export.spreadsheet import as_text, write_sheet
from wordvec_tasks.export.synonyms import candidates
from wordvec_tasks.query.contexts import example_lines
from wordvec_tasks.query.model import Model

log = logging.getLogger("wordvec")

_EVIDENCE = "score", "word count", "synonym count", "word example", "synonym example"


def write_review(release: Model, path: Path, decisions: Path | str | None = None, **limits: Any) -> None:
    """A row for each candidate pair that is not decided yet. Pairs of frequent words, which matter most, come first."""
    found = candidates(release, **limits)
    decided = read_decisions(Path(decisions), release).pairs if decisions else {}
    words, counts = release.words, release.counts.tolist()
    pairs = [
        (id, other)
        for id, near in found.items()
        for other in near
        if (-counts[id], words[id]) < (-counts[other], words[other]) and frozenset([(id,), (other,)]) not in decided
    ]
    pairs.sort(key=lambda pair: (-counts[pair[1]], -counts[pair[0]], release.spelled(pair)))
    listed = {id: words[id] for pair in pairs for id in pair}
    examples = _examples(release, list(listed.values()))
    names = {id: as_text(word) for id, word in listed.items()}
    lines = {id: as_text(examples.get(word, "")) for id, word in listed.items()}
    # In hundredths, because a decimal point makes a date in some countries' spreadsheets.
    rows = (("", names[a], names[b], f"{found[a][b]:.0%}", counts[a], counts[b], lines[a], lines[b]) for a, b in pairs)
    write_sheet(path, COLUMNS + _EVIDENCE, rows, ",")
    log.info("Pairs of synonyms to review: %s. Decided already: %s.", f"{len(pairs):,}", f"{len(decided):,}")


@contextmanager
def keeping_decisions(table: Path, options: dict[str, object]) -> Iterator[dict[str, object]]:
    """Before the table is replaced, what a person wrote in it goes to the file of decisions. Yields the options."""
    table = table.expanduser()
    decisions = Path(str(options.get("decisions") or table.with_name(DECISIONS))).expanduser()
    before = _content(table)
    if before:
        record_decisions(table, decisions, _EVIDENCE)
    yield options | {"decisions": decisions if decisions.exists() else None}
    if _content(table) != before:
        raise TransientError(f"{table} was saved during the export, so it was not replaced; export it again")


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.exists() else b""


def _examples(release: Model, words: list[str]) -> dict[str, str]:
    try:
        return example_lines(release, words)
    except ReleaseError as error:
        log.warning("The table has no examples: %s", error)
        return {}
