"""The formats by name. A new one needs a function that writes it, and a line in `FORMATS`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from wordvec_tasks.errors import SettingsError
from wordvec_tasks.export import synonyms, training, vectors
from wordvec_tasks.export.destination import writing
from wordvec_tasks.query.release import Release


class Format(NamedTuple):
    write: Callable[..., None]
    """Takes the release and a path for each file. Its keyword-only parameters are the format's options."""
    files: tuple[str, ...] = ()
    """Their names, for a format that is a folder."""


FORMATS = {
    "word2vec": Format(vectors.write_word2vec),
    "word2vec-binary": Format(vectors.write_word2vec_binary),
    "glove": Format(vectors.write_glove),
    "glove-cooccurrence": Format(training.write_glove_cooccurrence, ("cooccurrence.bin", "vocab.txt")),
    "projector": Format(vectors.write_projector, vectors.PROJECTOR_FILES),
    "synonyms": Format(synonyms.write_synonyms),
    "batches": Format(training.write_batches),
}


def export(release: Release, format: str, path: Path | str, **options: float) -> list[Path]:
    """Write the release to `path`, a file or a folder as the format needs. Returns the files."""
    if format not in FORMATS:
        raise SettingsError(f"there is no format {format!r}; the formats are {', '.join(FORMATS)}")
    write, names = FORMATS[format]
    if foreign := sorted(options.keys() - (write.__kwdefaults__ or {}).keys()):
        raise SettingsError(f"the format {format} has no option {foreign[0]}")
    files = [Path(path, name) for name in names] or [Path(path)]
    with writing(files) as drafts:
        write(release, *drafts, **options)
    return files
