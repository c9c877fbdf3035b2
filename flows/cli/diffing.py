"""The command that compares two releases."""

from typing import Annotated

import typer

from wordvec_tasks.errors import ReleaseError

from .options import Debug, Folder, Json, Top, opened, workspace_path
from .output import print_json, print_table

app = typer.Typer(rich_help_panel="Keep")

Old = Annotated[
    str | None, typer.Argument(metavar="[OLD]", help="A release's id. Default: the one published before latest.")
]
New = Annotated[str | None, typer.Argument(metavar="[NEW]", help="A release's id. Default: latest.")]


@app.command()
def diff(
    old: Old = None, new: New = None, top: Top = 20, workspace: Folder = None, json: Json = False, debug: Debug = False
) -> None:
    """Show how sources, settings, words, frequencies and meanings changed between two releases."""
    from wordvec_tasks.report.changes import diff
    from wordvec_tasks.report.tables import change_tables

    newer = opened(workspace, new or "latest")
    changes = diff(opened(workspace, old or _published_before(workspace_path(workspace), newer.id)), newer, top)
    if json:
        print_json(changes)
        return
    summary, *details = change_tables(changes, top)
    print(summary.remark.replace(". ", ".\n"), end="\n\n")
    print_table(summary.rows, summary.columns)
    for table in details:
        print(f"\n{table.title}. {table.remark}".rstrip())
        print_table(table.rows, table.columns)


def _published_before(path: str, id: str) -> str:
    """A release that was held back never reached a reader, so it is passed over."""
    from wordvec_tasks.release.workspace import Workspace

    space = Workspace(path)
    ids = space.release_ids()
    if earlier := [other for other in ids[: ids.index(id)] if not space.status(other).held]:
        return earlier[-1]
    raise ReleaseError(f"no release was published before {id}; name two of those that `wordvec releases` lists")
