"""How a release shows itself at a prompt and in a notebook. Looking at it builds nothing."""

from html import escape

from wordvec_tasks.query.model import Model
from wordvec_tasks.release.manifest import Manifest
from wordvec_tasks.stages.graph import VOCABULARY

_WORDS_SHOWN = 12
_LONGEST_WORD = 30


def summary(manifest: Manifest) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in _sizes(manifest).items())


def as_html(release: Model) -> str:
    from wordvec_tasks.report.frequency import most_frequent

    manifest = release.manifest
    rows = {name: f"{number:,}" for name, number in _sizes(manifest).items()}
    if VOCABULARY in manifest.files:
        frequent = release.spelled(most_frequent(release, _WORDS_SHOWN).tolist())
        rows["tokens without an id"] = f"{manifest.statistics['vocabulary']['unk_rate']:.2%}"
        rows["most frequent"] = " ".join(word[:_LONGEST_WORD] for word in frequent)
    rows["stages built"] = ", ".join(manifest.stages)
    cells = "".join(
        f'<tr><th>{name}</th><td style="text-align: left">{escape(value)}</td></tr>' for name, value in rows.items()
    )
    # The classes keep MathJax from reading a `$` in a word as the start of a formula.
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>Release {release.id}</caption>{cells}</table>'


def _sizes(manifest: Manifest) -> dict[str, int]:
    statistics = manifest.statistics
    sizes = {
        "documents": statistics.get("documents"),
        "tokens": statistics.get("tokens"),
        "ids": statistics["vocabulary"]["size"] if "vocabulary" in statistics else None,
        "dimensions": statistics.get("dimensions"),
    }
    return {name: number for name, number in sizes.items() if number is not None}
