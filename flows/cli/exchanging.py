"""Commands that measure a release on others' benchmarks, and hand it to others' tools."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..notices import printable
from .options import Debug, Folder, Json, ReleaseId, opened
from .output import print_json, print_table

if TYPE_CHECKING:
    from wordvec_tasks.evaluate.scores import AnalogyScore, Coverage

app = typer.Typer(rich_help_panel="Measure and export")

_FORMATS = "word2vec, word2vec-binary, glove, glove-cooccurrence, projector, synonyms or batches."


@app.command()
def evaluate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Word pairs with scores, or analogies.")],
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The score's column, by name or from 1, where that is in doubt.")
    ] = None,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
    debug: Debug = False,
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


@app.command()
def export(
    format: Annotated[str, typer.Argument(metavar="FORMAT", help=_FORMATS)],
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, or a folder for a format of several files.")],
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="synonyms: most for a word. Default: 5.")] = None,
    min_score: Annotated[float | None, typer.Option(metavar="X", help="synonyms: lowest cosine. Default: 0.7.")] = None,
    min_count: Annotated[int | None, typer.Option(metavar="N", help="synonyms: skip rarer words. Default: 10.")] = None,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Write the release in another tool's format."""
    options = {"top": top, "min_score": min_score, "min_count": min_count}
    given = {name: value for name, value in options.items() if value is not None}
    files = list(map(str, opened(workspace, release).export(format, path, **given)))
    if json:
        print_json({"files": files})
    else:
        print(*map(printable, files), sep="\n")


def _coverage(score: "Coverage") -> list[object]:
    return [score.covered, score.total, score.coverage]


def _by_section(file: str, score: "AnalogyScore") -> Iterator[list[object]]:
    for name, accuracy in (file, score), *((f"  {name}", section) for name, section in score.sections.items()):
        yield [name, *_coverage(accuracy), accuracy.cos_add, accuracy.cos_mul]
