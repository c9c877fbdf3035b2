"""The command that compares two releases."""

from functools import partial
from typing import Annotated

import typer

from .options import Folder, Json, Top, opened
from .output import print_json, print_table

app = typer.Typer()
command = partial(app.command, rich_help_panel="Keep")

Old = Annotated[
    str | None, typer.Argument(metavar="OLD", help="A release's id. Default: the one published before latest.")
]
New = Annotated[str | None, typer.Argument(metavar="NEW", help="A release's id. Default: latest.")]


@command()
def diff(old: Old = None, new: New = None, top: Top = 20, workspace: Folder = None, json: Json = False) -> None:
    """Show how sources, settings, words, frequencies and meanings changed between two releases."""
    from wordvec_tasks.report.changes import diff
    from wordvec_tasks.report.tables import change_tables

    changes = diff(opened(workspace, old or "previous"), opened(workspace, new), top)
    if json:
        print_json(changes)
        return
    summary, *details = change_tables(changes, top)
    print(summary.remark.replace(". ", ".\n"), end="\n\n")
    print_table(summary.rows, summary.columns)
    for table in details:
        print(f"\n{table.title}. {table.remark}".rstrip())
        print_table(table.rows, table.columns)
