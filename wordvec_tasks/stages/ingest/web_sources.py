"""What a web server's answer says about a source: its name, format and version, and whether it is the file at all."""

import codecs
import re
from contextlib import suppress
from email.message import Message
from urllib.parse import unquote, urlsplit

import requests

from wordvec_tasks.core import web
from wordvec_tasks.core.connections import reaching, require_file
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.stages.ingest.sources import Source

HEAD_BYTES = 1 << 18

_SUFFIXES = {
    "csv": ("csv", "comma-separated-values"),
    "tsv": ("tsv", "tab-separated-values"),
    "jsonl": ("ndjson", "jsonl", "jsonlines", "json-lines"),
    "json": ("json",),
    "html": ("html", "xhtml+xml"),
    "xml": ("xml",),
    "srt": ("subrip",),
    "vtt": ("vtt",),
}
_SUFFIX_OF = {subtype: suffix for suffix, subtypes in _SUFFIXES.items() for subtype in subtypes}
_PACKING = r"gz|gzip|bz2|xz|zst|zstd"
_TEXT = r"txt|text|csv|tsv|tab|json|jsonl|ndjson|xml|srt|vtt|conllu"
_FORMAT = re.compile(rf"\.({_TEXT}|x?html?)(?:\.(?:{_PACKING}))*$", re.IGNORECASE)
_NEVER_A_PAGE = re.compile(rf"\.({_TEXT}|{_PACKING}|md|log|zip|tar|tgz|parquet|arrow|feather)$", re.IGNORECASE)
# Servers state these two whatever the file holds.
_DEFAULT_CHARSETS = ("utf-8", "iso8859-1", "ascii")

_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?"
    rb"<(?:!--|(?:!doctype html|html|head|body|meta|title|script|style|link|form|div|center|table|h1|p|a)[\s>])",
    re.IGNORECASE,
)
_SIGN_IN_ADDRESS = re.compile(r"(?<![a-z])(?:(?:service)?log[-_]?[io]n|sign[-_]?in|sso|saml2?|o?auth2?|authorize)\b")
_SIGN_IN_FORM = re.compile(
    rb"""type\s*=\s*["']?password|name\s*=\s*["']?SAMLRequest|http-equiv\s*=\s*["']?refresh[^<>]*url=""", re.IGNORECASE
)
_SIGN_IN_TITLE = re.compile(
    rb"<(?:title|h1)[^<>]*>[^<]{0,60}(?:\b(?:sign|log)[ -]?(?:in|on)\b|virus scan warning|just a moment\.\.\.|%s)"
    % "登录|登入".encode(),
    re.IGNORECASE,
)
_FOLDER_TITLE = re.compile(rb"<title>\s*(?:Index of|Directory listing for) /", re.IGNORECASE)
_UNSEEN = re.compile(rb"<(script|style)\b.*?(?:</\1|\Z)|<[^<>]*>|\s+", re.IGNORECASE | re.DOTALL)
# An article may have a sign-in form in its margin, but it also has text.
_ARTICLE_BYTES = 1000


def describe(url: str) -> Source:
    """Asks for no more than the file's start."""
    with reaching(url):
        # Signed URLs allow only GET, and some servers answer HEAD wrongly or not at all.
        with suppress(requests.ConnectionError), web.request("HEAD", url, {"Accept-Encoding": "identity"}) as response:
            if response.status_code == 200 and _subtype(response) not in _SUFFIXES["html"]:
                return _source(url, response, b"")
        start = {"Accept-Encoding": "identity", "Range": f"bytes=0-{HEAD_BYTES - 1}"}
        with web.request("GET", url, start) as response:
            # An empty file has no first byte.
            if response.status_code == 416:
                return Source(_name_in(url), url, 0, named=True, remote=True)
            if response.status_code != 206:
                require_file(response)
            head = response.raw.read(HEAD_BYTES, decode_content=True) if _may_be_page(response) else b""
            require_corpus(url, response, head)
            return _source(url, response, head)


def require_corpus(url: str, response: requests.Response, head: bytes) -> None:
    """Refuse a page that a server sends in place of the file, with the status 200. `head` is the body's start."""
    if not _may_be_page(response) or response.headers.get("Content-Disposition", "").startswith("attachment"):
        return
    is_page = _PAGE.match(head)
    labelled = _subtype(response) in _SUFFIXES["html"]
    if is_page and _FOLDER_TITLE.search(head):
        raise DataError(f"{redact(url)} is a list of a folder's files. Put the URL of each file in ingest.sources.")
    if (
        ((is_page or labelled) and _is_sign_in(response.url) and not _is_sign_in(url))
        or (is_page and labelled and _NEVER_A_PAGE.search(_name_in(url)))
        or (is_page and _asks_to_sign_in(head))
    ):
        moved = f" from {redact(response.url)}" if response.history else ""
        raise DataError(
            f"{redact(url)} gave an HTML page{moved}, such as a sign-in page, and not the file. Put a direct "
            "download link, with any credentials, in ingest.sources. If the page is the corpus, save it as a file."
        )


def _source(url: str, response: requests.Response, head: bytes) -> Source:
    headers = response.headers
    length = headers.get("Content-Range" if response.status_code == 206 else "Content-Length", "").rpartition("/")[2]
    size = int(length) if length.isdecimal() and headers.get("Content-Encoding", "identity") == "identity" else 0
    tag = next(filter(None, map(headers.get, ("ETag", "Content-MD5", "Digest"))), None)
    # This date counts whole seconds, so another edit may yet get the same one. Some servers always give the present.
    if not tag and (age := web.seconds_after(response, "Last-Modified")) is not None and age <= -2:
        tag = headers["Last-Modified"]
    version = f"{size} {tag}" if tag else None
    return Source(
        _name(url, response, head), url, size, True, remote=True, version=version, encoding=_charset(response)
    )


def _name(url: str, response: requests.Response, head: bytes) -> str:
    """The address's last part, with the suffix of the format if it has none."""
    name = _name_in(url)
    if _FORMAT.search(name) or _NEVER_A_PAGE.search(name):
        return name
    offered = _FORMAT.search(_header(response, "Content-Disposition").get_filename(""))
    found = offered or _FORMAT.search(_name_in(response.url))
    suffix = found[1].lower() if found else _SUFFIX_OF.get(_subtype(response))
    # HTML is the type that many servers give to all that they do not know.
    return f"{name}.{suffix}" if suffix and (found or suffix != "html" or _PAGE.match(head)) else name


def _name_in(url: str) -> str:
    address = urlsplit(url)
    return unquote(address.path.rstrip("/").rpartition("/")[2]) or address.hostname or "download"


def _asks_to_sign_in(page: bytes) -> bool:
    signs = [sign for sign in (_SIGN_IN_FORM, _SIGN_IN_TITLE) if sign.search(page)]
    return len(signs) == 2 or (bool(signs) and len(_UNSEEN.sub(b"", page)) < _ARTICLE_BYTES)


def _is_sign_in(url: str) -> bool:
    address = urlsplit(url.lower())
    return _SIGN_IN_ADDRESS.search(f"{address.hostname}{address.path}") is not None


def _may_be_page(response: requests.Response) -> bool:
    return "Content-Type" not in response.headers or _subtype(response) in _SUFFIXES["html"]


def _subtype(response: requests.Response) -> str:
    return _header(response, "Content-Type").get_content_subtype().removeprefix("x-")


def _charset(response: requests.Response) -> str | None:
    try:
        name = codecs.lookup(_header(response, "Content-Type").get_content_charset("")).name
        "a".encode(name)
    except (LookupError, ValueError):
        return None
    # On the web, these two labels stand for the larger character set.
    return None if name in _DEFAULT_CHARSETS else "gb18030" if name in ("gb2312", "gbk") else name


def _header(response: requests.Response, name: str) -> Message:
    message = Message()
    message[name] = response.headers.get(name, "")
    return message
