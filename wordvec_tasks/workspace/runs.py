"""Which flow runs made which release. The caller holds the workspace's lock."""

from collections.abc import Collection
from pathlib import Path

from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import replacing


def note_run(workspace: Workspace, release: str, run: str) -> None:
    with _file(workspace).open("a") as file:
        # The line break comes first, in case a crash cut the last line short.
        file.write(f"\n{release} {run}")


def noted_runs(workspace: Workspace) -> list[tuple[str, str]]:
    """Pairs of a release and a run that made it, oldest first."""
    file = _file(workspace)
    lines = map(str.split, file.read_text(errors="replace").splitlines() if file.exists() else ())
    return [(fields[0], fields[1]) for fields in lines if len(fields) == 2]


def last_made(workspace: Workspace) -> str | None:
    """The release that shows the corpus as it was last read."""
    return next((release for release, _ in reversed(noted_runs(workspace))), None)


def forget_runs(workspace: Workspace, kept: Collection[str]) -> None:
    """Forget the runs of all releases but these. The last run stays, to show whether those are older than it."""
    runs = noted_runs(workspace)
    left = [f"\n{release} {run}" for release, run in runs if release in kept or run == runs[-1][1]]
    if len(left) < len(runs):
        with replacing(_file(workspace)) as draft:
            draft.write_text("".join(left))


def _file(workspace: Workspace) -> Path:
    return workspace.statuses / "runs.txt"
