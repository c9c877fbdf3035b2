"""Making a workspace for a release that was built elsewhere, such as in a notebook."""

from pathlib import Path

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import is_url
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.manifest import REPORT
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.report.page import render_report
from wordvec_tasks.workspace.assembling import drafting
from wordvec_tasks.workspace.continuity import into_store
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.mending import keep_spares
from wordvec_tasks.workspace.promoting import promote


def save_release(release: Model, folder: str | Path) -> None:
    if not str(folder) or is_url(str(folder)):
        raise SettingsError("a release is saved in a folder on a local or shared file system; give its path")
    workspace, reader = Workspace(folder), release.reader
    with workspace.lock():
        # Its ids and vectors owe nothing to that workspace's, on which other programs may depend.
        if any(entry["by"] == "run" for entry in History(workspace).entries):
            raise SettingsError(f"{workspace.root} holds the releases of `wordvec run`; save in another folder")
        reader.complete()
        for name in reader.manifest.files:
            into_store(reader, name, workspace.store)
        with drafting(workspace, reader.manifest) as draft:
            (draft / REPORT).write_text(render_report(release, None, []), "utf-8")
        keep_spares(workspace, release.id)
        promote(workspace, release.id)
