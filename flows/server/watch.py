"""Staying with a server for as long as it answers."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

import httpx
from prefect import get_client, settings
from prefect.client.orchestration import SyncPrefectClient

log = logging.getLogger("wordvec")

_POLL_SECONDS = 1
_HICCUP_SECONDS = 5
_OUTAGE_SECONDS = 20
_REQUEST_SECONDS = 20
_START_SECONDS = 300


@contextmanager
def answering_client() -> Iterator[SyncPrefectClient]:
    """Waits until the server is up. The client retries just once, so that `keep_polling` soon sees an outage."""
    with settings.temporary_settings({settings.PREFECT_CLIENT_MAX_RETRIES: 1}):
        # The workspace's own server takes requests at once, but answers only when its database is ready.
        with get_client({"timeout": _START_SECONDS}, sync_client=True) as client:
            client.read_flows(limit=1)
        client = get_client({"timeout": _REQUEST_SECONDS}, sync_client=True)
    with client:
        yield client


def keep_polling(poll: Callable[[], object], stopped: Event, rest: Callable[[float], None] = time.sleep) -> None:
    """Call `poll` every second, and bear with a server that restarts."""
    down_since: float | None = None
    is_told = False
    while not stopped.is_set():
        try:
            poll()
        except httpx.HTTPError as error:
            down_since = down_since or time.monotonic()
            if time.monotonic() - down_since > _OUTAGE_SECONDS and is_told:
                raise httpx.TransportError(str(error)) from error
            # A busy SQLite turns a request away now and then, which is no news.
            if time.monotonic() - down_since > _HICCUP_SECONDS and not is_told:
                log.warning("The Prefect server does not answer; trying for %d seconds in all.", _OUTAGE_SECONDS)
                is_told = True
        else:
            if is_told:
                log.warning("The Prefect server answers again.")
            down_since, is_told = None, False
        rest(_POLL_SECONDS)
