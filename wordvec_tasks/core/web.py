"""HTTP requests, with time-outs, the environment's proxy, and the pauses that a server asks for."""

import os
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from requests.utils import get_environ_proxies, get_netrc_auth, select_proxy, urldefragauth

from wordvec_tasks.core.errors import SettingsError, WordvecError
from wordvec_tasks.core.urls import redact

SILENCE_SECONDS = 60
LONGEST_PAUSE_SECONDS = 600

_TRIES = 3
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")

# When each server may be asked again. Threads and retried tasks all share it.
_paused_until: dict[str, float] = {}


@contextmanager
def request(method: str, url: str, headers: Mapping[str, str] | None = None) -> Iterator[requests.Response]:
    """The answer after any redirects, whatever its status, with the body still to be read."""
    address, trusted = urlsplit(url), ssl.get_default_verify_paths()
    login = unquote_to_bytes(address.username or ""), unquote_to_bytes(address.password or "")
    with requests.Session() as session:
        # Left to itself, requests would keep the first address's proxy for every redirect.
        session.trust_env = False
        session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or trusted.cafile or trusted.capath or True
        session.auth = HTTPBasicAuth(*login) if any(login) else get_netrc_auth(url)
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Adapter())
        for tries_left in reversed(range(_TRIES)):
            response = session.request(
                method, urldefragauth(url), headers=headers, stream=True, timeout=SILENCE_SECONDS
            )
            with response:
                if not (_note_pause(response) and tries_left):
                    yield response
                    return


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names for this HTTP address, unless `NO_PROXY` exempts it."""
    proxy = select_proxy(url, get_environ_proxies(url))
    if not proxy:
        return None
    scheme, _, rest = proxy.rpartition("://")
    # Desktop settings write `socks://`, with no version.
    scheme = {"": "http", "socks": "socks5h"}.get(scheme.lower(), scheme.lower())
    if scheme not in _PROXY_SCHEMES:
        raise SettingsError(
            f"The environment names the proxy {redact(proxy)}, which is neither HTTP nor SOCKS. "
            "Fix HTTP_PROXY, HTTPS_PROXY or ALL_PROXY, or add the host to NO_PROXY."
        )
    return f"{scheme}://{rest}"


def seconds_after(response: requests.Response, header: str) -> float | None:
    """How long after the answer the header's date lies. The server's own clock counts, since ours may differ."""
    date, now = (parsedate_tz(response.headers.get(name, "")) for name in (header, "Date"))
    return mktime_tz(date) - (mktime_tz(now) if now else time.time()) if date else None


class _Adapter(HTTPAdapter):
    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        url = str(request.url)
        time.sleep(max(0.0, _paused_until.get(urlsplit(url).netloc, 0.0) - time.monotonic()))
        proxy = proxy_for(url)
        options["proxies"] = {"all": proxy} if proxy else {}
        return super().send(request, *args, **options)


def _note_pause(response: requests.Response) -> bool:
    """Whether the server asked us to come back later."""
    if response.status_code not in (202, 403, 408, 425, 429) and response.status_code < 500:
        return False
    asked = response.headers.get("Retry-After", "").strip()
    seconds = float(asked) if asked.isdecimal() else seconds_after(response, "Retry-After")
    if seconds is None:
        return False
    if seconds > LONGEST_PAUSE_SECONDS:
        raise WordvecError(
            f"The server of {redact(response.url)} asks for a pause of {seconds / 60:,.0f} minutes "
            f"(HTTP {response.status_code} with Retry-After). Run again after that time."
        )
    server = urlsplit(response.url).netloc
    _paused_until[server] = max(_paused_until.get(server, 0.0), time.monotonic() + seconds)
    return True
