"""A workspace's own rules, so that `promote` and `gc` need no settings file and obey no other workspace's."""

from dataclasses import dataclass, field, replace
from typing import Self

from wordvec_tasks.core.errors import ReleaseError, SettingsError
from wordvec_tasks.core.urls import absolute, redact
from wordvec_tasks.release.manifest import read_manifest
from wordvec_tasks.release.paths import LATEST, Workspace
from wordvec_tasks.settings.publish import Folder, PublishSettings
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
    include: list[Folder] = field(default_factory=list)
    exports: dict[str, str] = field(default_factory=dict)
    synonym_decisions: str | None = None
    exporter: str = ""
    """Where the workspace lay when it was given those exports."""
    old_mirrors: dict[str, str] = field(default_factory=dict)
    """Each mirror that version 0.1.0 wrote to, with where the workspace lay then."""

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        return read_note(workspace.policies, cls) if workspace.policies.exists() else cls._of_format_1(workspace)

    def under(self, settings: Settings, workspace: Workspace) -> Self:
        """With what the settings say. A setting that was not given changes nothing, and `none` removes the rule."""
        policies, publish = self, settings.publish
        if "to" in publish.model_fields_set:
            policies = replace(policies, mirror=publish.to and absolute(publish.to), workspace=str(workspace.root))
        # A run that mirrors without it sends only the model, whatever earlier runs sent.
        if publish.model_fields_set & {"to", "include"}:
            policies = replace(policies, include=list(publish.include))
        if "exports" in publish.model_fields_set:
            exports = {format: absolute(target) for format, target in publish.exports.items()}
            decisions = publish.synonym_decisions and absolute(publish.synonym_decisions)
            policies = replace(policies, exports=exports, synonym_decisions=decisions, exporter=str(workspace.root))
        if "keep" in publish.model_fields_set:
            policies = replace(policies, keep=publish.keep)
        # A fresh start happens once: the workspace then continues from the new release.
        if (extend := settings.vocabulary.extend) != AUTO:
            policies = replace(policies, extend=self.extend and LATEST if extend == FRESH else extend)
        return policies

    def mirror_with_login(self) -> str:
        assert self.mirror
        return _with_login(self.mirror, "publish.to")

    def destinations(self, workspace: Workspace) -> PublishSettings:
        """Where `latest` goes. A copy of a workspace writes to none of the original's places."""
        here = str(workspace.root)
        exports = self.exports if self.exporter == here else {}
        decisions = self.synonym_decisions if exports else None
        return PublishSettings(
            to=self.mirror_with_login() if self.mirror and self.workspace == here else None,
            include=tuple(self.include),
            exports={format: _with_login(target, f"publish.exports.{format}") for format, target in exports.items()},
            synonym_decisions=decisions and _with_login(decisions, "publish.synonym_decisions"),
        )

    def save(self, workspace: Workspace) -> None:
        stored = replace(
            self,
            mirror=self.mirror and redact(self.mirror),
            exports={format: redact(target) for format, target in self.exports.items()},
            synonym_decisions=self.synonym_decisions and redact(self.synonym_decisions),
        )
        if not workspace.policies.exists() or stored != self.of(workspace):
            write_note(workspace.policies, stored)

    @classmethod
    def _of_format_1(cls, workspace: Workspace) -> Self:
        """Version 0.1.0 stored no rules, but the last run's status and manifest show them."""
        statuses = statuses_of_format_1(workspace)
        mirrors = {old["mirror"].rstrip("/"): old.get("workspace", "") for _, old in statuses if old["mirror"]}
        for id, status in reversed(statuses):
            try:
                settings = read_manifest(workspace.releases / id).settings
            except ReleaseError:
                continue
            keep, extend = settings["publish"]["keep"], settings["vocabulary"]["extend"]
            return cls(status["mirror"], status.get("workspace", ""), keep, extend, old_mirrors=mirrors)
        return cls(old_mirrors=mirrors)


def _with_login(location: str, key: str) -> str:
    if "***" in location:
        raise SettingsError(f"{key} is {location}, and its login is not stored. Give it with --set {key}=URL")
    return location
