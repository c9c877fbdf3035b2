"""Commands that look after a workspace's releases."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wordvec_tasks.core.errors import ReleaseError, SettingsError
from wordvec_tasks.core.urls import absolute, redact

from ..notices import printable
from .options import Config, Folder, Json, Overrides, ReleaseId, chosen_settings, workspace_path
from .output import print_json, print_table, progress_bars

if TYPE_CHECKING:
    from wordvec_tasks.release.paths import Workspace
    from wordvec_tasks.workspace.policies import Policies

app = typer.Typer()
command = partial(app.command, rich_help_panel="Keep")

Id = Annotated[str, typer.Argument(metavar="ID", help="A release's id, the start of one, latest or previous.")]


@command()
def releases(workspace: Folder = None, json: Json = False) -> None:
    """List the releases, newest first."""
    from wordvec_tasks.workspace.listing import list_releases

    rows = list_releases(_existing(workspace_path(workspace)))
    if json:
        print_json(rows)
    else:
        cells = ([row.id, row.published, row.tokens, row.ids, row.state] for row in rows)
        print_table(cells, ["id", "published", "tokens", "ids", "state"])


@command()
def promote(id: Id, config: Config = None, overrides: Overrides = None, workspace: Folder = None) -> None:
    """Make a release the latest: to accept one that was held back, or to roll back."""
    from wordvec_tasks.workspace import promoting
    from wordvec_tasks.workspace.history import resolve

    space = _existing(chosen_settings(workspace, config, overrides=overrides).workspace)
    with space.lock():
        id, policies = resolve(space, id), _policies(space, config, overrides)
        # Readers of the mirror must see a rollback too.
        mirror = policies.mirror if policies.workspace == str(space.root) else None
        if mirror and "***" in mirror:
            raise SettingsError(f"latest is mirrored to {mirror}; give its credentials with --set publish.to=URL")
        promoting.promote(space, id)
        if mirror:
            from wordvec_tasks.workspace.mirroring import mirror_latest  # fsspec is slow to import.

            mirror_latest(space, mirror)
    print(f"Release {id} is latest" + (f", here and at {redact(mirror)}." if mirror else "."))
    if policies.mirror and not mirror:
        print(f"The mirror at {policies.mirror} was left alone; --set publish.to=URL updates it.")


@command()
def verify(release: ReleaseId = None, workspace: Folder = None, json: Json = False) -> None:
    """Hash the files of every release, or of one, and compare them with its manifest."""
    from wordvec_tasks.workspace import promoting
    from wordvec_tasks.workspace.history import resolve

    space = _existing(workspace_path(workspace))
    ids = dict.fromkeys([resolve(space, release), *([] if release else space.release_ids())])
    problems = {id: promoting.verify(space, id) for id in ids}
    if json:
        print_json([{"release": id, "ok": not found, "problems": found} for id, found in problems.items()])
    else:
        print_table((id, problem) for id, found in problems.items() for problem in found or ["whole"])
    if damaged := [id for id, found in problems.items() if found]:
        raise ReleaseError(f"damaged: {', '.join(damaged)}. `wordvec run` repairs the files that it builds again")


@command()
def reproduce(id: Id, overrides: Overrides = None, workspace: Folder = None, json: Json = False) -> None:
    """Rebuild a release from its own documents and settings, and compare digests."""
    from wordvec_tasks.workspace.history import resolve

    from ..server.connect import prefect_server

    settings = chosen_settings(workspace, overrides=overrides)
    id = resolve(_existing(settings.workspace), id)
    with prefect_server(settings.workspace), progress_bars():
        from ..reproduce_flow import reproduce

        result = reproduce(settings, id)
    if json:
        print_json(result)
    elif not result.different:
        print(f"Release {id} was reproduced: all {len(result.identical)} data files are identical.")
    elif result.changed_libraries:
        print("# The release was built with these. Install them in a new environment, and reproduce it there.")
        print(*map(printable, result.requirements), sep="\n")
    if result.different:
        changed = [f"{name} was {then} and is {now}" for name, (then, now) in result.changed_libraries.items()]
        cause = "; ".join(changed) or "vectors and neighbours keep their bytes only on the same type of CPU"
        raise ReleaseError(f"release {id} came out differently in {', '.join(result.different)} ({cause})")


@command()
def gc(
    keep: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Keep the N newest releases, and latest. Default: publish.keep, or all."),
    ] = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Remove old releases, and the stored files that no remaining release needs."""
    from wordvec_tasks.workspace.garbage import collect_garbage

    space = _existing(workspace_path(workspace))
    with space.lock():
        policies = _policies(space)
        collected = collect_garbage(space, policies.keep if keep is None else keep, policies.extend)
    if json:
        print_json(collected)
        return
    megabytes = collected.freed_bytes / 1e6
    print(f"Releases removed: {len(collected.removed)}, kept: {len(collected.kept)}. Freed {megabytes:,.1f} MB.")
    if collected.in_use:
        print(f"Kept because a reader has them open: {', '.join(collected.in_use)}.")


def _existing(path: str) -> "Workspace":
    from wordvec_tasks.release.paths import Workspace

    space = Workspace(path)
    if not space.exists():
        raise ReleaseError(f"{path} is not a workspace; make one with `wordvec run`, or name a --workspace")
    return space


def _policies(space: "Workspace", config: Path | None = None, overrides: Sequence[str] | None = None) -> "Policies":
    """The workspace's own. The current folder's settings file counts only if it is this workspace's."""
    from wordvec_tasks.settings.file import read_settings_file
    from wordvec_tasks.settings.load import parse_overrides, settings_from
    from wordvec_tasks.workspace.policies import Policies

    is_its_own = config or absolute(workspace_path(None)) == absolute(str(space.root))
    file, given = read_settings_file(config) if is_its_own else {}, parse_overrides(overrides or ())
    stored = Policies.of(space)
    # Those of an old workspace come from its releases, which may now be removed.
    stored.save(space)
    return stored.under(settings_from(file, given), space)
