"""Finding a workspace that exists, and the rules that hold in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import absolute, redact

from .options import workspace_path

if TYPE_CHECKING:
    from wordvec_tasks.release.paths import Workspace
    from wordvec_tasks.settings.settings import Settings
    from wordvec_tasks.workspace.policies import Policies


def existing(path: str) -> "Workspace":
    from wordvec_tasks.release.paths import Workspace

    space = Workspace(path)
    if not space.exists():
        raise ReleaseError(f"{path} is not a workspace; make one with `wordvec run`, or name a --workspace")
    return space


def policies_for(
    space: "Workspace",
    config: Path | None,
    overrides: Sequence[str] | None,
    save: bool = True,
    with_logins: bool = True,
) -> tuple["Policies", "Settings"]:
    """The workspace's own. The current folder's settings file counts only if it is this workspace's."""
    from wordvec_tasks.settings.file import read_settings_file
    from wordvec_tasks.settings.load import parse_overrides, settings_from
    from wordvec_tasks.workspace.policies import Policies

    from ..secrets import with_secrets

    is_its_own = config or absolute(workspace_path(None)) == absolute(str(space.root))
    file, given = read_settings_file(config) if is_its_own else {}, parse_overrides(overrides or ())
    stored, settings = Policies.of(space), settings_from(file, given)
    if save:
        # Those of an old workspace come from its releases, which may now be removed.
        stored.save(space)
    if not with_logins:
        return replace(stored.under(settings, space), mirror=stored.mirror), settings
    # The sources' logins are not needed here, and may not be set.
    publish = with_secrets(settings_from({"publish": settings.publish.model_dump(exclude_unset=True)})).publish
    settings = settings.model_copy(update={"publish": publish})
    policies = stored.under(settings, space)
    # Here `publish.to` may be given just for its login.
    if "include" not in settings.publish.model_fields_set and redact(policies.mirror or "") == stored.mirror:
        policies = replace(policies, include=stored.include)
    return policies, settings
