"""`publish.exports`: keeping files in other tools' formats equal to `latest`."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from wordvec_tasks.core.errors import DataError, ReleaseError, SettingsError, TransientError, WordvecError, is_transient
from wordvec_tasks.core.urls import absolute, redact
from wordvec_tasks.export.formats import DECISIONS, FORMATS, REVIEW, RULES, export, format_named
from wordvec_tasks.export.places import Place, place_at
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.store.files import temporary_in
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.workspace.status import read_note, write_note

log = logging.getLogger("wordvec")


class _Written(TypedDict):
    release: str
    state: str
    """A digest that changes when the files, or the decisions that shaped them, are changed or deleted."""


@dataclass
class _Note:
    written: dict[str, _Written] = field(default_factory=dict)
    """By target, without credentials."""
    decisions: str | None = None
    """The file of decisions, once it has been seen."""
    claimed: list[str] = field(default_factory=list)
    """The targets that this workspace may replace."""
    workspace: str = ""
    """Where it lay when it claimed them. A copy of it has no claim."""


def check_exports(exports: Mapping[str, str]) -> None:
    """Refuse a wrong table before anything is built."""
    for format in exports:
        format_named(format)
    # Two formats that are folders may share one, since their files have different names.
    files = [f"{target}/{name}" for format, target in exports.items() for name in FORMATS[format].files or [""]]
    if len(set(files)) < len(files):
        raise SettingsError("two formats in publish.exports have the same path; give each its own")


def claim_exports(workspace: Workspace, exports: Mapping[str, str], take_over: bool) -> None:
    """Refuse to replace files that this workspace did not write, such as production's. The caller holds the lock."""
    note, here = read_note(_note_file(workspace), _Note), str(workspace.root.resolve())
    claimed = note.claimed if note.workspace == here else []
    places = (place_at(absolute(target), FORMATS[format].files) for format, target in exports.items())
    new = [place for place in places if str(place) not in claimed]
    if not take_over and (taken := [str(place) for place in new if place.is_taken()]):
        raise SettingsError(
            f"publish.exports would replace {', '.join(taken)}, which this workspace did not write. For a trial, use "
            "--set publish.exports=none. To replace what is there, run once with --set publish.take_over=exports"
        )
    if new:
        note.claimed, note.workspace = [*claimed, *map(str, new)], here
        write_note(_note_file(workspace), note)


def export_latest(workspace: Workspace, exports: Mapping[str, str], decisions: str | None = None) -> list[str]:
    """Write each export that does not hold `latest` as it is, and return those targets. The caller holds the lock.

    One that fails does not stop the others, and the next call tries it again.
    """
    if not exports or not (latest := workspace.latest_id()):
        return []
    exports = {format: absolute(target) for format, target in exports.items()}
    release, note = Model(Reader.of_folder(workspace.releases / latest)), read_note(_note_file(workspace), _Note)
    if beside := exports.get(REVIEW) or exports.get(RULES):
        decisions = absolute(decisions) if decisions else f"{beside.rpartition('/')[0]}/{DECISIONS}"
    rewritten, failures = [], {}
    # In the order of FORMATS, so that the rules see what was just decided in the review table.
    for format in filter(exports.__contains__, FORMATS):
        target = redact(exports[format])
        try:
            if _renew(
                workspace, release, note, format, exports[format], decisions if format in (REVIEW, RULES) else None
            ):
                rewritten.append(target)
                log.info("Exported %s to %s.", format, target)
        except (WordvecError, OSError) as error:
            failures[f"{format} to {target}"] = error
    if failures:
        kind = TransientError if all(map(is_transient, failures.values())) else ReleaseError
        reasons = " ".join(f"{what}: {str(error).rstrip('.')}." for what, error in failures.items())
        raise kind(
            redact(f"release {latest} is latest, but not every export was written. {reasons} The next run tries again.")
        )
    return rewritten


def stale_exports(workspace: Workspace) -> list[str]:
    """What was once exported and holds another release than `latest`, because it failed or left the settings."""
    written, latest = read_note(_note_file(workspace), _Note).written, workspace.latest_id()
    return [target for target, last in written.items() if last["release"] != latest and _may_exist(target)]


def _may_exist(target: str) -> bool:
    with suppress(WordvecError, OSError):
        # A login is not stored, so such a place cannot be asked.
        return "***" in target or bool(place_at(target).state())
    return True


def _renew(
    workspace: Workspace, release: Model, note: _Note, format: str, location: str, decisions: str | None
) -> bool:
    target, decided = place_at(location, FORMATS[format].files), place_at(decisions) if decisions else None

    def current() -> _Written:
        return _Written(release=release.id, state=digest_of([format, target.state(), decided and decided.state()]))

    if note.written.get(str(target)) == current():
        return False
    with temporary_in(workspace.root) as scratch:
        if decided is None:
            with target.changing(scratch / "export") as path:
                export(release, format, path)
        else:
            if note.decisions == str(decided) and not decided.state():
                raise DataError(f"{decided} is gone. Restore it, or make an empty file there to begin again")
            _export_synonyms(release, format, target, decided, scratch)
            note.decisions = str(decided) if decided.state() else None
    note.written[str(target)] = current()
    write_note(_note_file(workspace), note)
    return True


def _export_synonyms(release: Model, format: str, target: Place, decided: Place, scratch: Path) -> None:
    # The inner block ends first, so the decisions are safe before the table that held them is replaced.
    with (
        target.changing(scratch / "export", fetch=True) as path,
        decided.changing(scratch / "decisions", fetch=True) as decisions,
    ):
        if format == RULES and not decisions.exists():
            decisions = scratch / decisions.name
            scratch.mkdir(exist_ok=True)
            decisions.touch()
        export(release, format, path, decisions=decisions)


def _note_file(workspace: Workspace) -> Path:
    return workspace.statuses / "exports.json"
