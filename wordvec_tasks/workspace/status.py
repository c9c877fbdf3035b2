"""What a workspace notes about each release, beside its content."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeVar

import orjson

from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import replacing, sync

Note = TypeVar("Note")


@dataclass(frozen=True)
class Status:
    """From the last run that made the release."""

    sources: list[str] = field(default_factory=list)
    """`ingest.sources`, as given and as absolute paths."""
    cache: list[str] = field(default_factory=list)
    """The digests of stored files and downloads outside the release that the next run would use again."""
    held: str | None = None
    """Why it did not become `latest`."""


class OldStatus(TypedDict):
    published: float
    held: str | None
    rolled_back: bool
    mirror: str | None
    workspace: NotRequired[str]


def read_status(workspace: Workspace, id: str) -> Status:
    return read_note(workspace.status_file(id), Status)


def statuses_of_format_1(workspace: Workspace) -> list[tuple[str, OldStatus]]:
    """As version 0.1.0 wrote them, oldest first."""
    found = ((id, _read(workspace.status_file(id))) for id in workspace.release_ids())
    old = [(id, status) for id, status in found if status.keys() >= OldStatus.__required_keys__]
    return sorted(old, key=lambda item: item[1]["published"])


def read_note(path: Path, kind: type[Note]) -> Note:
    """A dataclass from its JSON file, or with its defaults if the file is missing or damaged."""
    content = _read(path)
    return kind(**{part.name: content[part.name] for part in fields(kind) if part.name in content})  # type: ignore[arg-type]


def write_note(path: Path, note: Any) -> None:
    with replacing(path) as draft:
        draft.write_bytes(orjson.dumps(asdict(note)))
        sync(draft)


def _read(path: Path) -> Any:
    with suppress(FileNotFoundError, ValueError):
        if isinstance(content := orjson.loads(path.read_bytes()), dict):
            return content
    return {}
