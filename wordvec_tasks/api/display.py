"""How objects show themselves at a prompt and in a notebook. Looking at a release builds nothing."""

from collections.abc import Iterable, Sequence
from html import escape

from wordvec_tasks.core.statistics import main_sizes
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.manifest import Manifest
from wordvec_tasks.stages.graph import VOCABULARY

_WORDS_SHOWN = 12
_LONGEST_WORD = 30


def summary(manifest: Manifest) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in _sizes(manifest).items())


def release_as_html(release: Model) -> str:
    from wordvec_tasks.report.frequency import most_frequent

    manifest = release.manifest
    rows: dict[str, str | int] = {**_sizes(manifest)}
    if VOCABULARY in manifest.files:
        frequent = release.spelled(most_frequent(release, _WORDS_SHOWN).tolist())
        rows["tokens without an id"] = f"{manifest.statistics['vocabulary']['unk_rate']:.2%}"
        rows["most frequent"] = " ".join(word[:_LONGEST_WORD] for word in frequent)
    rows["stages built"] = ", ".join(manifest.stages)
    return as_html(f"Release {release.id}", (), rows.items())


def as_html(caption: str, columns: Sequence[str], rows: Iterable[Sequence[str | int | None]]) -> str:
    from wordvec_tasks.report.tables import shown

    def line(tag: str, cells: Sequence[str | int | None]) -> str:
        return "".join(f'<{tag} style="text-align: left">{escape(shown(cell))}</{tag}>' for cell in cells)

    body = "".join(f"<tr>{cells}</tr>" for cells in [line("th", columns), *(line("td", row) for row in rows)] if cells)
    # The classes keep MathJax from reading a `$` in a word as the start of a formula.
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>{body}</table>'


def _sizes(manifest: Manifest) -> dict[str, int]:
    return {name: number for name, number in main_sizes(manifest.statistics).items() if number is not None}
