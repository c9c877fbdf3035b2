"""A workspace's own rules, so that `promote` and `gc` need no settings file and obey no other workspace's."""

from dataclasses import dataclass, replace
from typing import Self

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import absolute, redact
from wordvec_tasks.release.manifest import read_manifest
from wordvec_tasks.release.paths import LATEST, Workspace
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.vocabulary.settings import AUTO, FRESH
from wordvec_tasks.workspace.status import read_note, statuses_of_format_1, write_note


@dataclass(frozen=True)
class Policies:
    mirror: str | None = None
    """`publish.to`. It is stored without credentials."""
    workspace: str = ""
    """Where the workspace lay when it was given that mirror. A copy of it must not write there."""
    keep: int | None = None
    extend: str | None = None
    """`vocabulary.extend`, once the workspace has continued."""

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        return read_note(workspace.policies, cls) if workspace.policies.exists() else cls._of_format_1(workspace)

    def under(self, settings: Settings, workspace: Workspace) -> Self:
        """With what the settings say. A setting that was not given changes nothing, and `none` removes the rule."""
        policies, publish = self, settings.publish
        if "to" in publish.model_fields_set:
            policies = replace(policies, mirror=publish.to and absolute(publish.to), workspace=str(workspace.root))
        if "keep" in publish.model_fields_set:
            policies = replace(policies, keep=publish.keep)
        # A fresh start happens once: the workspace then continues from the new release.
        if (extend := settings.vocabulary.extend) != AUTO:
            policies = replace(policies, extend=self.extend and LATEST if extend == FRESH else extend)
        return policies

    def save(self, workspace: Workspace) -> None:
        stored = replace(self, mirror=self.mirror and redact(self.mirror))
        if not workspace.policies.exists() or stored != self.of(workspace):
            write_note(workspace.policies, stored)

    @classmethod
    def _of_format_1(cls, workspace: Workspace) -> Self:
        """Version 0.1.0 stored no rules, but the last run's status and manifest show them."""
        for id, status in reversed(statuses_of_format_1(workspace)):
            try:
                settings = read_manifest(workspace.releases / id).settings
            except ReleaseError:
                continue
            keep, extend = settings["publish"]["keep"], settings["vocabulary"]["extend"]
            return cls(status["mirror"], status.get("workspace", ""), keep, extend)
        return cls()
