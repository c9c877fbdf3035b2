"""Commands that stay up: the Prefect UI, alone or with scheduled refreshes."""

import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.release.locks import try_lock

from ..notices import printable
from .options import Config, Folder, Overrides, Preset, Sources, chosen_settings, require_sources, workspace_path

if TYPE_CHECKING:
    from prefect.client.schemas.objects import FlowRun
    from prefect.client.schemas.responses import DeploymentResponse

    from wordvec_tasks.release.paths import Workspace

app = typer.Typer()
command = partial(app.command, rich_help_panel="Build")

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, metavar="N", help="The UI's port. Default: 4200, or else a free one.")
]

_DEFAULT_PORT = 4200


@command()
def serve(
    sources: Sources = None,
    config: Config = None,
    preset: Preset = None,
    overrides: Overrides = None,
    port: Port = None,
    workspace: Folder = None,
) -> None:
    """Refresh on a schedule, or when asked in the Prefect UI."""
    from wordvec_tasks.release.paths import Workspace

    from ..server.connect import prefect_server

    with _until_stopped() as stopped:
        settings = chosen_settings(workspace, config, preset, overrides, sources)
        require_sources(settings)
        space = Workspace(settings.workspace)
        space.create()
        # Its time of change is also the heartbeat that a health check reads.
        heartbeat = space.history / "serve.lock"
        if (lock := try_lock(heartbeat)) is None:
            raise WordvecError(f"{space.root} is served already; stop the other `wordvec serve` first")

        with lock, prefect_server(space.root, _choose_port(port)) as address:
            from ..deployment.hold import HoldNotice
            from ..deployment.register import register
            from ..deployment.supervisor import Supervisor
            from ..server.watch import answering_client, keep_polling

            with answering_client() as client:
                deployment, earlier = register(client, settings)
                _print_address(address, space)
                print(_plan(deployment), flush=True)
                supervisor = Supervisor(client, deployment, settings, _print_run)
                supervisor.recover(earlier)
                hold = HoldNotice(client, deployment, space, _print_line)

                def poll() -> None:
                    hold.update()
                    supervisor.step()
                    heartbeat.touch()

                try:
                    keep_polling(poll, stopped, supervisor.rest)
                finally:
                    supervisor.stop()


@command()
def ui(port: Port = None, workspace: Folder = None) -> None:
    """Show the workspace's runs in the Prefect UI."""
    from wordvec_tasks.release.paths import Workspace

    from ..server.connect import prefect_server

    space = Workspace(workspace_path(workspace))
    with _until_stopped() as stopped, prefect_server(space.root, _choose_port(port)) as address:
        from ..server.flow import close_killed_run
        from ..server.watch import answering_client, keep_polling

        with answering_client() as client:
            close_killed_run(space)
            _print_address(address, space)
            print(f"Showing the runs of {space.root}. Ctrl-C stops.", flush=True)
            keep_polling(client.hello, stopped)


def _print_address(address: str, space: "Workspace") -> None:
    from ..server.local import announced, how_to_log_in

    print(f"Prefect UI: {address}", flush=True)
    if (own := announced(space)) and own.origin == address:
        print(how_to_log_in(space), flush=True)


@contextmanager
def _until_stopped() -> Iterator[Event]:
    """Ctrl-C and SIGTERM are how these commands are meant to end, so neither is a failure."""
    stopped = Event()

    def interrupt(*_: object) -> None:
        # A service manager may signal the process and then its group, which must not cut the clearing up short.
        if not stopped.is_set():
            stopped.set()
            raise KeyboardInterrupt

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, interrupt)
    try:
        yield stopped
    except BaseException:
        # The code that was interrupted may have turned KeyboardInterrupt into another error, or swallowed it.
        if not stopped.is_set():
            raise


def _choose_port(given: int | None) -> int:
    if given is not None:
        return given
    with suppress(OSError), socket.create_server(("127.0.0.1", _DEFAULT_PORT)):
        return _DEFAULT_PORT
    return 0


def _plan(deployment: "DeploymentResponse") -> str:
    if not deployment.schedules:
        when = "when asked in the UI, since it has no schedule"
    elif deployment.paused or not any(schedule.active for schedule in deployment.schedules):
        when = "when asked in the UI, where its schedule is paused"
    else:
        when = " and ".join(_when(schedule.schedule) for schedule in deployment.schedules if schedule.active)
    return f"Deployment refresh/{deployment.name} runs {when}. Ctrl-C stops."


def _when(rule: Any) -> str:
    if hasattr(rule, "cron"):
        return f"at {rule.cron} ({rule.timezone or 'UTC'})"
    return f"every {rule.interval.total_seconds():,.10g} s" if hasattr(rule, "interval") else "by a rule set in the UI"


def _print_run(run: "FlowRun", dropped: int) -> None:
    took = f" after {run.total_run_time.total_seconds():,.1f} s" if run.start_time else ""
    skipped = f" ({dropped:,} missed tick{'s' * (dropped > 1)} skipped)" if dropped else ""
    what = run.state and run.state.message
    _print_line(f"{run.state_name}{took}{skipped}" + (f": {what}" if what else ""))


def _print_line(text: str) -> None:
    print(printable(redact(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}")), flush=True)
