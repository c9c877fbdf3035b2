"""The command that hands a release to other tools."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wordvec_tasks.export import formats

from ..notices import printable
from .options import Folder, Json, ReleaseId, opened
from .output import print_json

app = typer.Typer()
command = partial(app.command, rich_help_panel="Measure and export")


_FORMATS = f"One of {', '.join(formats.FORMATS)}."
_DECISIONS = "synonyms: the file of accepted and rejected pairs. Only the accepted ones become rules."
_TOP = "synonyms: two words are candidates if each is among the other's N nearest. Default: 5."


@command()
def export(
    format: Annotated[str, typer.Argument(metavar="FORMAT", help=_FORMATS, autocompletion=lambda: [*formats.FORMATS])],
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, or a folder for a format of several files.")],
    decisions: Annotated[Path | None, typer.Option(metavar="FILE", help=_DECISIONS)] = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help=_TOP)] = None,
    min_score: Annotated[float | None, typer.Option(metavar="X", help="synonyms: lowest cosine. Default: 0.5.")] = None,
    min_count: Annotated[int | None, typer.Option(metavar="N", help="synonyms: skip rarer words. Default: 10.")] = None,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Write the release in another tool's format."""
    options = {"decisions": decisions, "top": top, "min_score": min_score, "min_count": min_count}
    given = {name: value for name, value in options.items() if value is not None}
    files = list(map(str, formats.export(opened(workspace, release), format, path, **given)))
    if json:
        print_json({"files": files})
    else:
        print(*map(printable, files), sep="\n")
