"""Commands that make releases."""

import os
import tempfile
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.settings.file import DEFAULT_FILE
from wordvec_tasks.stages.graph import STAGE_NAMES, stages_needed

from ..server.starting import quick_imports
from .options import Config, Folder, Json, Overrides, Preset, Sources, chosen_settings, opened, require_sources
from .output import print_json, print_table, progress_bars

if TYPE_CHECKING:
    from wordvec_tasks.settings.settings import Settings

app = typer.Typer()
command = partial(app.command, rich_help_panel="Build")

Only = Annotated[
    str | None,
    typer.Option(
        metavar="STAGE,...",
        help=f"Build these, and what they need: {', '.join(STAGE_NAMES)}.",
        autocompletion=lambda: STAGE_NAMES,
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show how each source would be read, and build nothing.")]

_DEMO_WORKSPACE = "demo-artifacts"
_DEMO_WORDS = "mean", "integer", "column", "rows"


@command()
def run(
    sources: Sources = None,
    config: Config = None,
    preset: Preset = None,
    overrides: Overrides = None,
    only: Only = None,
    dry_run: DryRun = False,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Run the refresh flow and publish a release."""
    settings = chosen_settings(workspace, config, preset, overrides, sources)
    stages = stages_needed([name.strip() for name in only.split(",")] if only else None, settings)
    require_sources(settings)
    if dry_run:
        from ..secrets import with_secrets
        from .dry_run import show_plan

        show_plan(with_secrets(settings), json)
    else:
        _refresh(settings, [stage.name for stage in stages] if only else None, json)


@command()
def demo(workspace: Folder = None, json: Json = False) -> None:
    """Run on the docstrings of the installed NumPy and pandas, then ask a few questions."""
    from wordvec_tasks.settings.load import settings_from

    from .demo_corpus import write_docstrings

    workspace = workspace or _DEMO_WORKSPACE
    with tempfile.TemporaryDirectory() as folder:
        values = {"workspace": workspace, "ingest.sources": write_docstrings(Path(folder)), "vocabulary.min_count": 5}
        _refresh(settings_from(values, {"vectors.dimensions": 100}), None, json)
    if not json:
        release = opened(workspace, None)
        print()
        print_table((word, ", ".join(near for near, _ in release.most_similar(word, 6))) for word in _DEMO_WORDS)
        print(f"\nAsk your own: wordvec similar matrix -w {workspace}")


@command()
def init(
    sources: Sources = None,
    preset: Preset = None,
    overrides: Overrides = None,
    workspace: Folder = None,
) -> None:
    """Write a commented wordvec.toml, set up for scheduled refreshes."""
    from wordvec_tasks.settings.load import dotted, parse_overrides, preset_values, settings_from
    from wordvec_tasks.settings.template import settings_template

    if DEFAULT_FILE.exists():
        raise SettingsError(f"{DEFAULT_FILE} exists already; edit it, or delete it first")
    given = {"ingest.sources": sources or [], "vocabulary.extend": "latest", "publish.keep": 10}
    given |= dict(dotted(preset_values(preset))) | parse_overrides(overrides or ())
    given |= {"workspace": workspace} if workspace else {}
    # Checked and typed, so that `--set seed=1` is written as a number.
    named = {*given, *(key.rpartition(".")[0] for key in given)}
    chosen = {key: value for key, value in dotted(settings_from(given).model_dump()) if key in named}
    DEFAULT_FILE.write_text(settings_template(chosen), "utf-8")
    first = "Next," if sources else "List your corpus under ingest.sources, and then"
    print(f"Wrote {DEFAULT_FILE}. {first} run `wordvec run`.")


def _refresh(settings: "Settings", only: list[str] | None, json: bool) -> None:
    from ..server.connect import prefect_server

    with ExitStack() as stack:
        with quick_imports():
            stack.enter_context(prefect_server(settings.workspace))
            from ..outcome import HeldBackError
            from ..refresh_flow import refresh
            from .summary import print_outcome

            # In the time that the server takes to start.
            for stage in stages_needed(only, settings):
                import_module(stage.plan)
        _warm_up(settings.workspace)
        show = print_json if json else partial(print_outcome, workspace=settings.workspace)
        try:
            with progress_bars():
                outcome = refresh(settings, only, override_rollback=True)
        except HeldBackError as error:
            show(error.outcome)
            raise
        show(outcome)


def _warm_up(workspace: str) -> None:
    """Load the first kernels too, or compile them, if they are sure to be needed. An unchanged rerun uses none."""
    from wordvec_tasks.release.paths import Workspace

    if not (os.environ.get("PREFECT_API_URL") or Workspace(workspace).latest.exists()):
        from wordvec_tasks import analyze

        analyze("Warm up.").cooccurrence  # noqa: B018
