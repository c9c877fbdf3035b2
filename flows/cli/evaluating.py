"""The command that scores a release on published benchmarks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Folder, Json, ReleaseId, opened
from .output import print_json, print_table

if TYPE_CHECKING:
    from wordvec_tasks.evaluate.scores import AnalogyScore, Coverage

app = typer.Typer()
command = partial(app.command, rich_help_panel="Measure and export")


@command()
def evaluate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Word pairs with scores, or analogies.")],
    column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column that holds the score: its name, or its number from 1."),
    ] = None,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Score the vectors on word pairs (Spearman) and analogies (3CosAdd and 3CosMul)."""
    from wordvec_tasks.evaluate.scores import AnalogyScore, PairScore

    model = opened(workspace, release)
    scores = [(str(file), model.evaluate(file, column)) for file in files]
    if json:
        print_json([{"file": file, **vars(score)} for file, score in scores])
        return
    pairs = [[file, *_coverage(score), score.spearman] for file, score in scores if isinstance(score, PairScore)]
    analogies = [row for file, score in scores if isinstance(score, AnalogyScore) for row in _by_section(file, score)]
    if pairs:
        print_table(pairs, ["word pairs", "covered", "of", "coverage", "Spearman"])
    if pairs and analogies:
        print()
    if analogies:
        print_table(analogies, ["analogies", "covered", "of", "coverage", "3CosAdd", "3CosMul"])


def _coverage(score: "Coverage") -> list[object]:
    return [score.covered, score.total, score.coverage]


def _by_section(file: str, score: "AnalogyScore") -> Iterator[list[object]]:
    for name, accuracy in (file, score), *((f"  {name}", section) for name, section in score.sections.items()):
        yield [name, *_coverage(accuracy), accuracy.cos_add, accuracy.cos_mul]
