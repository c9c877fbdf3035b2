"""Commands that ask a release about words."""

import sys
from contextlib import nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..notices import printable
from .options import Folder, Json, ReleaseId, Top, opened
from .output import print_json, print_table

if TYPE_CHECKING:
    from wordvec_tasks.query.model import Model, Scored

app = typer.Typer()
command = partial(app.command, rich_help_panel="Ask")

Guess = Annotated[bool, typer.Option("--guess", help="Give an unknown word a vector from its spelling.")]


@command()
def similar(
    words: Annotated[list[str], typer.Argument(metavar="WORD", help="One or more words.")],
    top: Top = 10,
    guess: Guess = False,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """List each word's nearest neighbours, with their cosines and counts."""
    model = opened(workspace, release)
    found = {word: _counted(model, model.most_similar(word, topn=top, guess=guess)) for word in words}
    for word in words:
        if (id := model.find(word)) is None:
            print(f"{word!r} is not in the vocabulary, so its vector was guessed from its spelling.", file=sys.stderr)
        elif not model.counts[id]:
            print(f"{word!r} keeps its id but does not occur in this release, so every score is 0.", file=sys.stderr)
    if len(words) == 1:
        _print_neighbors(found[words[0]], json)
    elif json:
        print_json(found)
    else:
        print_table((word, *row.values()) for word, rows in found.items() for row in rows)


@command()
def similarity(
    a: str, b: str, guess: Guess = False, release: ReleaseId = None, workspace: Folder = None, json: Json = False
) -> None:
    """Print the cosine of two words."""
    score = opened(workspace, release).similarity(a, b, guess=guess)
    if json:
        print_json({"score": score})
    else:
        print_table([[score]])


@command()
def analogy(
    a: str, b: str, c: str, top: Top = 10, release: ReleaseId = None, workspace: Folder = None, json: Json = False
) -> None:
    """A is to B as C is to what? For instance: man king woman."""
    model = opened(workspace, release)
    _print_neighbors(_counted(model, model.analogy(a, b, c, top)), json)


@command()
def collocates(
    word: str, top: Top = 10, release: ReleaseId = None, workspace: Folder = None, json: Json = False
) -> None:
    """List the words that occur near a word more often than chance, by log-likelihood."""
    found = opened(workspace, release).collocates(word, top)
    if json:
        print_json(found)
    else:
        print_table(((context.word, context.count, context.score) for context in found), ["word", "count", "score"])


@command()
def contexts(
    word: str,
    top: Top = 10,
    near: Annotated[str | None, typer.Option(metavar="WORD", help="Only lines that show this word too.")] = None,
    width: Annotated[int, typer.Option(min=1, metavar="N", help="Characters on each side.")] = 40,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Print lines from the corpus around a word, with their sources."""
    from rich.cells import cell_len

    model = opened(workspace, release)
    found = model.contexts(word, top, near=near, width=width)
    if json:
        print_json(found)
    else:
        # The word stands in one column, so that the eye can run down what comes before and after it.
        indents = [cell_len(printable(context.before)) for context in found]
        print_table((c.source, " " * (max(indents) - at) + c.line) for c, at in zip(found, indents, strict=True))
    if not found:
        hint = f" near {near!r}; try a larger --width" if near else ""
        print(f"No line of the corpus shows {word!r}{hint}.", file=sys.stderr)
    elif word not in model:
        print(f"{word!r} has no id; raise vocabulary.size or lower vocabulary.min_count.", file=sys.stderr)


@command()
def phrases(
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="How many to list. Default: all.")] = None,
    min_count: Annotated[int, typer.Option(min=2, metavar="N", help="The fewest occurrences.")] = 10,
    min_score: Annotated[
        float,
        typer.Option(
            min=-1, max=1, metavar="X", help="The lowest score. 0 is chance; near 1, the parts never occur apart."
        ),
    ] = 0.5,
    max_words: Annotated[int, typer.Option(min=2, max=10, metavar="N", help="The most words in a term.")] = 4,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")] = None,
    release: ReleaseId = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """List multi-word terms with their counts and scores, as a file for preprocess.dictionary."""
    from wordvec_tasks.export.writing import writing

    model = opened(workspace, release)
    with writing([output] if output else [], model) as drafts:
        found = model.phrases(top, min_count=min_count, min_score=min_score, max_words=max_words)
        with (
            drafts[0].open("w", encoding="utf-8") if output else nullcontext(sys.stdout) as file,
            redirect_stdout(file),
        ):
            if json:
                print_json(found)
            else:
                file.writelines(f"{term.phrase}\t{term.count}\t{term.score:.4f}\n" for term in found)
    if not found:
        print("No phrase was found; lower --min-count or --min-score.", file=sys.stderr)


def _counted(model: "Model", scored: "Scored") -> list[dict[str, object]]:
    return [{"word": word, "score": score, "count": int(model.counts[model.id_of(word)])} for word, score in scored]


def _print_neighbors(rows: list[dict[str, object]], json: bool) -> None:
    if json:
        print_json(rows)
    else:
        print_table(list(row.values()) for row in rows)
