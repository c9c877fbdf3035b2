"""The formats by name. A new one needs a function that writes it, and a line in `FORMATS`."""

from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from wordvec_tasks.core.errors import SettingsError

if TYPE_CHECKING:
    from wordvec_tasks.query.model import Model


class Format(NamedTuple):
    writer: str
    """A function of the release, a path for each file, and the options.

    It is named and not imported, so that the command line can list the formats without loading NumPy.
    """
    files: tuple[str, ...] = ()
    """Their names, for a format that is a folder."""
    options: tuple[str, ...] = ()
    keeper: str | None = None
    """For a file that people write in: a context manager of its path and the options, which saves their work."""


RULES, REVIEW = "synonyms", "synonyms-review"
DECISIONS = "synonym-decisions.csv"

_SYNONYM_OPTIONS = "decisions", "top", "min_score", "min_count"

FORMATS = {
    "word2vec": Format("vectors:write_word2vec"),
    "word2vec-binary": Format("vectors:write_word2vec_binary"),
    "glove": Format("vectors:write_glove"),
    "glove-cooccurrence": Format("training:write_glove_cooccurrence", ("cooccurrence.bin", "vocab.txt")),
    "projector": Format("vectors:write_projector", ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")),
    REVIEW: Format("review:write_review", options=_SYNONYM_OPTIONS, keeper="review:keeping_decisions"),
    RULES: Format("synonyms:write_synonyms", options=_SYNONYM_OPTIONS),
    "batches": Format("training:write_batches"),
}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise SettingsError(f"there is no format {name!r}; the formats are {', '.join(FORMATS)}")
    return FORMATS[name]


def export(release: "Model", format: str, path: Path | str, **options: float | str | Path) -> list[Path]:
    """Write the release to `path`, a file or a folder as the format needs. Returns the files."""
    from wordvec_tasks.export.writing import writing

    writer, names, known, keeper = format_named(format)
    write = resolve_name(f"{__package__}.{writer}")
    if foreign := sorted(options.keys() - set(known)):
        raise SettingsError(f"the format {format} has no option {foreign[0]}")
    files = [Path(path, name) for name in names] or [Path(path)]
    decisions = Path(str(options.get("decisions") or files[0].parent / DECISIONS))
    if decisions.expanduser().resolve() == files[0].expanduser().resolve():
        raise SettingsError(f"{path} is the file of decisions, and would be overwritten; choose another name")
    keeping = resolve_name(f"{__package__}.{keeper}")(Path(path), options) if keeper else nullcontext(options)
    with writing(files, release) as drafts, keeping as settled:
        write(release, *drafts, **settled)
    return files
