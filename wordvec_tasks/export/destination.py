"""Where a user's file may be written, and writing it whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.paths import MARKER, Workspace
from wordvec_tasks.store.files import replacing, sync

# Readers such as gensim would unpack a file with such a name.
_PACKED = {".gz", ".bz2", ".xz", ".zst", ".zip"}


@contextmanager
def writing(paths: Sequence[Path], release: Model | None = None) -> Iterator[list[Path]]:
    """Yield a name to write to for each path. No file is replaced until all are written.

    None may be a file that `release` was made from.
    """
    if release:
        _spare_inputs(paths, release)
    targets = [_checked(path) for path in paths]
    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(target)) for target in targets]
        yield drafts
        for draft in drafts:
            sync(draft)


def _spare_inputs(paths: Sequence[Path], release: Model) -> None:
    named = [*release.settings.ingest.sources, *map(str, release.settings.preprocess.word_lists())]
    inputs = {Path(entry).expanduser().resolve() for entry in named}
    sources = tuple(f"/{source['name']}" for source in release.manifest.sources)
    for path in paths:
        target = path.expanduser().resolve()
        if target in inputs or (
            target.exists() and inputs.intersection(target.parents) and str(target).endswith(sources)
        ):
            raise SettingsError(
                f"{path} is one of this release's inputs, and would be overwritten; choose another name"
            )


def _checked(path: Path) -> Path:
    if str(path) == "-":
        raise SettingsError("this cannot be written to standard output; give a file's name")
    target = path.expanduser().resolve()
    if target.exists() and not target.is_file():
        raise SettingsError(f"{path} is {'a folder' if target.is_dir() else 'no regular file'}; give a file's name")
    if target.suffix.lower() in _PACKED:
        raise SettingsError(f"{path} would not be compressed; leave out {target.suffix}, and compress it afterwards")
    for folder in target.parents:
        if folder.exists() and not folder.is_dir():
            raise SettingsError(f"{folder} is a file, and a folder is needed there; choose another path")
        if (folder / MARKER).exists() and any(map(target.is_relative_to, Workspace(folder).reserved)):
            raise SettingsError(f"{path} lies among the files of the workspace {folder}; choose a path outside them")
    return target
