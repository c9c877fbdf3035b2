"""The command that compares two releases."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..notices import printable
from .options import Folder, Json, opened
from .output import print_json, print_table

if TYPE_CHECKING:
    from wordvec_tasks.api.release import Release

app = typer.Typer()
command = partial(app.command, rich_help_panel="Manage releases")

Old = Annotated[
    str | None,
    typer.Argument(metavar="OLD", help="A release's id, a workspace or a mirror. Default: the release before latest."),
]
New = Annotated[str | None, typer.Argument(metavar="NEW", help="The same. Default: latest.")]
Words = Annotated[list[str] | None, typer.Option("--word", metavar="WORD", help="Compare only this. May be repeated.")]
Most = Annotated[int | None, typer.Option(min=1, metavar="N", help="How many to list. Default: 20, or 10 with --word.")]


@command()
def diff(
    old: Old = None, new: New = None, word: Words = None, top: Most = None, workspace: Folder = None, json: Json = False
) -> None:
    """Show how sources, settings, words, frequencies and meanings differ between two releases or workspaces."""
    sides = _side(old or "previous", workspace), _side(new or "latest", workspace)
    if word:
        _compare_words(*sides, word, top or 10, json)
    else:
        _compare_all(*sides, top or 20, json)


def _side(name: str, workspace: str | None) -> "Release":
    """Inside a workspace `latest` is a folder too, but the name must still follow --workspace."""
    is_release = name in ("latest", "previous") or (re.fullmatch("[0-9a-f]+", name) and not Path(name).is_dir())
    return opened(workspace, name) if is_release else opened(name, None)


def _compare_words(old: "Release", new: "Release", words: list[str], top: int, json: bool) -> None:
    from wordvec_tasks.report.asked import diff_word

    found = [diff_word(old, new, word, top) for word in words]
    if json:
        print_json(found)
        return
    print(f"From release {old.id} to {new.id}.")
    for change in found:
        sides = {"before": change.before, "after": change.after}
        kept = "" if change.overlap is None else f" keeps {change.overlap:.0%} of its neighbours"
        print(f"\n{printable(change.word)}{kept}")
        rows = [
            ("  count", side, f"{use.count:,} ({use.per_million:,} per million)" if use else "not in the vocabulary")
            for side, use in sides.items()
        ]
        rows += [("  neighbours", side, ", ".join(use.neighbors)) for side, use in sides.items() if use]
        rows += [("  collocates", side, ", ".join(use.collocates)) for side, use in sides.items() if use]
        print_table(rows)


def _compare_all(old: "Release", new: "Release", top: int, json: bool) -> None:
    from wordvec_tasks.report.changes import diff
    from wordvec_tasks.report.tables import change_tables

    changes = diff(old, new, top)
    if json:
        print_json(changes)
        return
    summary, *details = change_tables(changes, top)
    print(summary.remark.replace(". ", ".\n"), end="\n\n")
    print_table(summary.rows, summary.columns)
    for table in details:
        print(f"\n{table.title}. {table.remark}".rstrip())
        print_table(table.rows, table.columns)
