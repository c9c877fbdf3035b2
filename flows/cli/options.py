"""The options that several commands share, and what they stand for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.settings.file import DEFAULT_WORKSPACE, PRESETS, read_settings_file

if TYPE_CHECKING:
    from wordvec_tasks.api.release import Release
    from wordvec_tasks.settings.settings import Settings

Folder = Annotated[
    str | None,
    typer.Option("--workspace", "-w", metavar="DIR", help="The workspace. Default: wordvec.toml's, else ./artifacts."),
]
Config = Annotated[
    Path | None, typer.Option("--config", "-c", metavar="FILE", help="A settings file. Default: ./wordvec.toml.")
]
Preset = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"Start from {' or '.join(PRESETS)}.", autocompletion=lambda: PRESETS)
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. May be repeated.")
]
Sources = Annotated[list[str] | None, typer.Argument(metavar="SOURCE", help="Files, folders, globs or URLs, in order.")]
ReleaseId = Annotated[str | None, typer.Option("--release", metavar="ID", help="A release. Default: the latest.")]
Top = Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def workspace_path(given: str | None) -> str:
    return given or str(read_settings_file().get("workspace", DEFAULT_WORKSPACE))


def opened(workspace: str | None, release: str | None) -> "Release":
    from wordvec_tasks.api.release import open_release

    return open_release(workspace_path(workspace), release)


def chosen_settings(
    workspace: str | None,
    config: Path | None = None,
    preset: str | None = None,
    overrides: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
) -> "Settings":
    from wordvec_tasks.settings.load import load_settings, parse_overrides

    arguments: dict[str, object] = {"workspace": workspace, "ingest.sources": sources}
    given = parse_overrides(overrides or ()) | {key: value for key, value in arguments.items() if value}
    return load_settings(config, preset=preset, overrides=given)


def require_sources(settings: "Settings") -> None:
    if not settings.ingest.sources:
        raise SettingsError("there is nothing to read; name a SOURCE, or set ingest.sources in wordvec.toml")
