"""Commands that ask a release about words."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import Debug, Folder, Json, ReleaseId, Top, opened
from .output import print_json, print_table

if TYPE_CHECKING:
    from wordvec_tasks.query.model import Scored

app = typer.Typer(rich_help_panel="Ask")


@app.command()
def similar(
    words: Annotated[list[str], typer.Argument(metavar="WORD...")],
    top: Top = 10,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """List each word's nearest neighbours by cosine."""
    model = opened(workspace, release)
    found = {word: model.most_similar(word, top) for word in words}
    if len(words) == 1:
        _print_scored(found[words[0]], json)
    elif json:
        print_json({word: _as_json(scored) for word, scored in found.items()})
    else:
        print_table((word, *neighbor) for word, scored in found.items() for neighbor in scored)


@app.command()
def similarity(
    a: str, b: str, release: ReleaseId = None, workspace: Folder = None, json: Json = False, debug: Debug = False
) -> None:
    """Print the cosine of two words."""
    score = opened(workspace, release).similarity(a, b)
    if json:
        print_json({"score": score})
    else:
        print_table([[score]])


@app.command()
def analogy(
    a: str,
    b: str,
    c: str,
    top: Top = 10,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """A is to B as C is to what? For instance: man king woman."""
    _print_scored(opened(workspace, release).analogy(a, b, c, top), json)


def _print_scored(scored: "Scored", json: bool) -> None:
    if json:
        print_json(_as_json(scored))
    else:
        print_table(scored)


def _as_json(scored: "Scored") -> list[dict[str, object]]:
    return [{"word": word, "score": score} for word, score in scored]
