"""Choosing the server for a run, and pointing Prefect at it."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.release.paths import Workspace

from .local import LOG_FILE, Address, announced, local_server

log = logging.getLogger("wordvec")

_OLDER_SERVER = "The Prefect server (%s) is older than this client (%s), and may store no task runs. Upgrade it."
_PROBE_SECONDS = 10
_SENDING_SECONDS = 30
_INTERRUPTED_SENDING_SECONDS = 0.2


@contextmanager
def prefect_server(workspace: Path | str, ui_port: int | None = None) -> Iterator[str]:
    """Flows in this block are recorded by the server that Prefect's settings name or else by the workspace's own.

    The workspace's own serves the UI on `ui_port`, if given; 0 is any free port. Yields the address of the UI.
    """
    space = Workspace(workspace)
    _check_proxies()
    with ExitStack() as stack:
        # Started before Prefect is imported, so that both processes import side by side.
        own = None if os.environ.get("PREFECT_API_URL") else stack.enter_context(local_server(space, ui_port))

        import httpx
        from prefect.exceptions import Abort
        from prefect.settings import get_current_settings

        # A profile or a prefect.toml may name a server too.
        if own is None or get_current_settings().api.url:
            stack.close()
            stack.enter_context(_pointing_at(_named_in_settings(space)))
            _require_answer()
            advice = "check PREFECT_API_URL"
        else:
            stack.enter_context(_pointing_at(own))
            advice = f"see {space.history / LOG_FILE}"
        patience: float = _SENDING_SECONDS
        try:
            yield redact(str(get_current_settings().ui_url))
        except httpx.TransportError:
            patience = 0
            raise WordvecError(f"the Prefect server stopped answering; {advice}. No release was harmed") from None
        except Abort as stop:
            raise WordvecError(str(stop)) from None
        except KeyboardInterrupt:
            patience = _INTERRUPTED_SENDING_SECONDS
            raise
        finally:
            send_queued_records(patience)


def send_queued_records(patience: float = _SENDING_SECONDS) -> None:
    """Task runs and logs reach the server from background queues, which would be lost with the process."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # From other threads, since under a notebook's event loop Prefect would not wait.
    spread(lambda drain: drain(timeout=patience, at_exit=False), [EventsWorker.drain_all, APILogWorker.drain_all])


def warn_of_older_server() -> None:
    import httpx
    import prefect
    from packaging.version import Version
    from prefect.client.base import ServerType
    from prefect.context import SyncClientContext
    from prefect.settings import get_current_settings

    context = SyncClientContext.get()
    # Prefect's own check is off for the workspace's server, which is always of this version.
    is_wanted = get_current_settings().client.server_version_check_enabled
    if is_wanted and context and context.client.server_type == ServerType.SERVER:
        with suppress(httpx.HTTPError, ValueError):
            server, ours = Version(context.client.api_version()), Version(prefect.__version__)
            if server.release[:2] < ours.release[:2]:
                log.warning(_OLDER_SERVER, server, ours)


def _check_proxies() -> None:
    """Prefect's client sets up every proxy in the environment, even one that NO_PROXY says not to use."""
    for name, url in list(os.environ.items()):
        scheme, separator, rest = url.partition("://")
        if name.lower() not in ("http_proxy", "https_proxy", "all_proxy") or not separator:
            continue
        if scheme == "socks":
            # This is how GNOME writes a SOCKS 5 proxy.
            os.environ[name] = f"socks5://{rest}"
        elif scheme.lower() not in ("http", "https", "socks5", "socks5h"):
            raise WordvecError(f"{name} names a {scheme} proxy, which Prefect cannot use. Use socks5, or unset it")


def _named_in_settings(workspace: Workspace) -> Address | None:
    """The workspace's own server, if Prefect's settings name it. They then need not hold its password."""
    from prefect.settings import get_current_settings

    url = str(get_current_settings().api.url).rstrip("/").replace("//localhost:", "//127.0.0.1:")
    with suppress(OSError):
        if (address := announced(workspace)) and address.api == url:
            return address
    return None


def _pointing_at(address: Address | None) -> AbstractContextManager[Any]:
    """None keeps the configured server. Prefect's settings are changed just once, since that is slow."""
    from prefect import settings

    updates: dict[Any, object] = {}
    if address:
        # A proxy that the environment names could not reach this machine's loopback.
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        if "127.0.0.1" not in exempt.split(","):
            os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{exempt},127.0.0.1".lstrip(",")
        updates = {
            settings.PREFECT_API_URL: address.api,
            settings.PREFECT_UI_URL: address.origin,
            settings.PREFECT_API_AUTH_STRING: address.auth,
            settings.PREFECT_CLIENT_CSRF_SUPPORT_ENABLED: False,
            settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
        }
    # Prefect makes several requests of a server that has died, and by default retries each for a minute.
    return settings.temporary_settings(updates, set_defaults={settings.PREFECT_CLIENT_MAX_RETRIES: 3})


def _require_answer() -> None:
    """Prefect's own answer to a server that is down is a minute of retries and a long traceback."""
    import httpx
    from prefect import get_client, settings

    url = redact(str(settings.get_current_settings().api.url))
    quick: dict[Any, object] = {
        settings.PREFECT_CLIENT_MAX_RETRIES: 0,
        settings.PREFECT_API_REQUEST_TIMEOUT: _PROBE_SECONDS,
    }
    try:
        with settings.temporary_settings(quick), get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        advice = (
            "PREFECT_API_AUTH_STRING" if error.response.status_code == httpx.codes.UNAUTHORIZED else "PREFECT_API_URL"
        )
        raise WordvecError(
            f"the Prefect server at {url} answered {error.response.status_code}; check {advice}"
        ) from None
    except (httpx.TransportError, ValueError):
        raise WordvecError(f"the Prefect server at {url} is down; start it, or unset PREFECT_API_URL") from None
