"""Verifying a release, and making it `latest` by hand. Whoever changes a workspace holds its lock."""

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import RUN_REPAIRS_IT, ReleaseError
from wordvec_tasks.release.manifest import read_manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.workspace.figures import figures_of
from wordvec_tasks.workspace.history import History


def verify(workspace: Workspace, id: str) -> list[str]:
    """Hash every file of the release, and say what is wrong with it."""
    folder = workspace.releases / id
    try:
        reader = Reader.of_folder(folder)
    except ReleaseError as error:
        return [str(error)]

    def problem(name: str) -> str | None:
        try:
            reader.path(name)
        except ReleaseError as error:
            return str(error).removeprefix(f"{folder}/").removesuffix(RUN_REPAIRS_IT)
        return None

    manifest = reader.manifest
    problems = [found for found in spread(problem, manifest.files) if found]
    # Readers find parts by their pattern, so a stray one would be taken for data.
    parts = (part.relative_to(folder).as_posix() for part in folder.glob("*/part-*.parquet"))
    problems += [f"{name} does not belong to it" for name in sorted(parts) if name not in manifest.files]
    return problems if manifest.id == id else [*problems, f"its manifest is that of {manifest.id}"]


def promote(workspace: Workspace, id: str) -> bool:
    """Make a whole release `latest`, whatever its checks said. Returns whether that was a rollback."""
    if problems := verify(workspace, id):
        raise ReleaseError(f"release {id} is damaged and was not promoted: {'; '.join(problems)}")
    history = History(workspace)
    goes_back = history.is_older(id)
    workspace.point_latest_at(id)
    figures = None if id in history.made else figures_of(read_manifest(workspace.releases / id))
    history.record(id, "rolled back" if goes_back else "published", "person", figures)
    return goes_back
