"""Reaching a URL of any protocol, and telling lasting faults from passing ones without showing credentials."""

import io
import re
import shutil
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

import fsspec
import requests
from requests.utils import get_environ_proxies

from wordvec_tasks.core import web
from wordvec_tasks.core.errors import DataError, SettingsError, TransientError, WordvecError, is_transient
from wordvec_tasks.core.urls import redact

_BLOCK_BYTES = 1 << 20
_EXTRAS = {"s3": "s3", "s3a": "s3", "hf": "hf"}
_PASSING_STATUSES = (202, 408, 425, 429)
_LASTING = (FileNotFoundError, PermissionError, NotImplementedError, ValueError)
# By name, since their libraries need not be installed.
_LASTING_NAMES = {
    *("NoCredentialsError", "PartialCredentialsError", "ParamValidationError"),
    *("TooManyRedirects", "error_perm", "AuthenticationException"),
}
_LOGIN = re.compile(r"://([^/]*|[^/:]+:(?!\d+/).*)@")


class MissingError(DataError):
    """The server has no such file."""


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def file_system(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL that is not HTTP, and the path in it.

    Call this in the thread that uses it: where a connection is not thread-safe, as FTP's, each thread gets its own.
    """
    scheme = url.partition("://")[0].lower()
    if scheme in ("s3", "s3a") and "@" in urlsplit(url).netloc:
        raise SettingsError(f"{redact(url)}: give S3 keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead.")
    patience = {"timeout": web.SILENCE_SECONDS} if scheme in ("ftp", "sftp", "ssh") else {}
    try:
        files, path = fsspec.url_to_fs(url, use_listings_cache=False, **patience)
    except (ImportError, ValueError) as error:
        lacks_extra = isinstance(error, ImportError) and scheme in _EXTRAS
        advice = f"Install wordvec[{_EXTRAS[scheme]}]" if lacks_extra else without_secrets(str(error), url).rstrip(".")
        raise SettingsError(f"Cannot open {redact(url)}. {advice}.") from None
    if scheme in ("s3", "s3a"):
        _refuse_socks(url, files.s3.meta.endpoint_url)
    # Hugging Face's file system keeps its listings whatever it is told.
    files.invalidate_cache()
    return files, path


@contextmanager
def open_url(url: str, check: Callable[[requests.Response], None] = lambda response: None) -> Iterator[IO[bytes]]:
    """Read a file from its start. `check` sees a web server's answer first."""
    with ExitStack() as stack:
        with reaching(url):
            if is_http(url):
                response = stack.enter_context(web.request("GET", url))
                require_file(response)
                check(response)
                response.raw.decode_content = True
                file = response.raw
            else:
                files, path = file_system(url)
                file = stack.enter_context(files.open(path, block_size=_BLOCK_BYTES))
        yield io.BufferedReader(_Body(url, file))


def fetch(url: str, target: Path) -> None:
    """Copy a file to the disk."""
    with reaching(url):
        if is_http(url):
            with open_url(url) as file, target.open("wb") as copy:
                shutil.copyfileobj(file, copy, _BLOCK_BYTES)
        else:
            files, path = file_system(url)
            files.get_file(path, str(target))


def require_file(response: requests.Response) -> None:
    """Other successful answers, such as 202 Accepted and 204 No Content, are messages about a file."""
    if response.status_code not in (200, 203):
        raise requests.HTTPError(response=response)


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Turn the many errors of the libraries into a lasting DataError or a passing TransientError."""
    try:
        yield
    except WordvecError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and not is_transient(error):
            raise DataError(f"Cannot transfer {redact(url)} ({error.strerror}).") from None
        if not is_http(url):
            _forget_connections(url)
        raise _sorted(error, url) from None


def without_secrets(text: str, url: str) -> str:
    """Libraries also quote the parts of a URL by themselves, where `redact` cannot know them."""
    login = _LOGIN.search(url)
    query = url.partition("?")[2]
    secrets = {*(re.split("[:/@?#]", login[1]) if login else ()), query if "=" in query else ""}
    text = text.replace(url, redact(url))
    for secret in sorted(filter(None, secrets | set(map(unquote, secrets))), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return redact(text)


class _Body(io.RawIOBase):
    def __init__(self, url: str, file: Any) -> None:
        self._url, self._file = url, file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reaching(self._url):
            block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


def _sorted(error: BaseException, url: str) -> WordvecError:
    chain = [error]
    while len(chain) < 10 and (cause := chain[-1].__cause__ or chain[-1].__context__):
        chain.append(cause)
    status = next(filter(None, map(_status_of, chain)), None)
    # The outer errors of a web request only repeat its address.
    shown = chain[-1] if is_http(url) else error
    detail = without_secrets(f"{type(shown).__name__}: {shown}", url).strip()
    failed = f"Cannot reach {redact(url)} ({f'HTTP {status}' if status else detail})."
    if status in (404, 410) or (isinstance(error, FileNotFoundError) and not status):
        return MissingError(f"{failed} Check the address and credentials.")
    if isinstance(shown, ssl.SSLCertVerificationError):
        return DataError(f"{failed} If you trust its issuer, name a file with that certificate in SSL_CERT_FILE.")
    if status == 202:
        return TransientError(f"{failed} The server is still preparing the file. Run again later.")
    if status:
        lasting = status < 500 and status not in _PASSING_STATUSES
    else:
        lasting = any(isinstance(e, _LASTING) or type(e).__name__ in _LASTING_NAMES for e in (error, shown))
    if status in (None, 407) and (advice := _proxy_advice(error, url)):
        return (DataError if lasting or not is_http(url) else TransientError)(f"{failed} {advice}")
    return DataError(f"{failed} Check the address and credentials.") if lasting else TransientError(failed)


def _status_of(error: BaseException) -> int | None:
    status = getattr(getattr(error, "response", None), "status_code", getattr(error, "status", None))
    return status if isinstance(status, int) else None


def _proxy_advice(error: BaseException, url: str) -> str | None:
    if is_http(url):
        proxy = web.proxy_for(url)
        return proxy and f"The request went to the proxy {redact(proxy)}. Check it, or add the host to NO_PROXY."
    if re.search(r"socks\w*://|socks proxy", str(error), re.IGNORECASE):
        return "Its library cannot use the SOCKS proxy in ALL_PROXY or HTTPS_PROXY. Name an HTTP proxy there, or none."
    return None


def _refuse_socks(url: str, endpoint: str) -> None:
    """The S3 library would take the word `socks5` for the name of an HTTP proxy. It does not read ALL_PROXY."""
    protocol = urlsplit(endpoint).scheme
    if (proxy := get_environ_proxies(endpoint).get(protocol, "")).lower().startswith("socks") and "://" in proxy:
        raise SettingsError(
            f"Cannot open {redact(url)}: the S3 library cannot use the SOCKS proxy {redact(proxy)}. Name an HTTP proxy "
            f"in {protocol.upper()}_PROXY, or add {urlsplit(endpoint).hostname} to NO_PROXY."
        )


def _forget_connections(url: str) -> None:
    """fsspec would hand a broken connection to every retry."""
    if known := fsspec.registry.get(url.partition("://")[0].lower()):
        known.clear_instance_cache()
