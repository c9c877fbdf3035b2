import gzip
import hashlib
import os
import socket
import socketserver
import threading
import time
import traceback
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

from wordvec_tasks.core.connections import MissingError, fetch, without_secrets
from wordvec_tasks.core.errors import DataError, SettingsError, TransientError, WordvecError, is_transient
from wordvec_tasks.stages.ingest.documents import read_documents
from wordvec_tasks.stages.ingest.task import find_cached, preview

HTML = {"Content-Type": "text/html; charset=utf-8"}
SIGN_IN = b'<!DOCTYPE html><html><body><form><input name="user"><input type="password"></form></body></html>'


class Handler(BaseHTTPRequestHandler):
    """`server.answer(request)` may give a status, headers and a body in place of the usual ones."""

    def do_GET(self):
        server = self.server
        server.requests.append((self.command, self.path, time.monotonic(), self.headers))
        tag = {"ETag": hashlib.sha256(server.body).hexdigest()} if server.tagged else {}
        status, headers, body = server.answer(self) or (server.status, tag, server.body)
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(body), "Date": formatdate(usegmt=True)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            server.downloads += status == 200 and "Range" not in self.headers
            self.wfile.write(body[: server.cut])

    do_HEAD = do_GET


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def web(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        vars(server).update(body=b"one\ntwo\n", status=200, tagged=True, cut=None, downloads=0, requests=[])
        server.answer = lambda request: None
        server.root = f"http://127.0.0.1:{server.server_port}"
        server.url = f"http://ann:hunter2@127.0.0.1:{server.server_port}/my%20notes.txt?token=hunter2"
        yield server


def texts(stage, url):
    return [text for artifact in stage.run(url) for text in stage.texts(artifact)]


def test_a_download_is_fetched_again_only_when_it_changed(stage, web):
    [first], [again] = stage.run(web.url), stage.run(web.url)
    assert (stage.texts(first), again.built, web.downloads) == (["one", "two"], 0, 1)
    assert first.stats["sources"][0]["name"] == "my notes.txt"
    web.body = b"six\nten\n"
    assert stage.texts(stage.run(web.url)[0]) == ["six", "ten"]
    stored = [path for path in stage.workspace.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in stored)


def test_a_server_that_tells_no_version_is_always_asked(stage, web):
    web.tagged = False
    stage.run(web.url)
    web.body = b"six\nten\n"
    assert stage.texts(stage.run(web.url)[0]) == ["six", "ten"]


def test_a_cut_off_download_is_never_taken_for_the_whole(stage, web):
    web.cut = 4
    with pytest.raises(TransientError):
        stage.run(web.url)
    with pytest.raises(TransientError):
        read_documents(web.url)
    web.cut = None
    assert stage.texts(stage.run(web.url)[0]) == ["one", "two"]


@pytest.mark.parametrize(
    ("status", "kind"), [(404, DataError), (401, DataError), (429, TransientError), (503, TransientError)]
)
@pytest.mark.parametrize("listed", [False, True])
def test_errors_are_sorted_and_hold_no_secret(stage, web, status, kind, listed):
    [group] = stage.plan(web.url).groups
    web.status = status
    with pytest.raises(kind, match=f"HTTP {status}") as caught:
        stage.ingest(group) if listed else stage.plan(web.url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)) + repr((group, group.sources))


def test_a_dry_run_stores_no_download(stage, web):
    web.body = gzip.compress(web.body)
    [group] = stage.plan(web.url).groups
    assert preview(stage.runtime, group, stage.settings)[0].documents == ("one", "two")
    assert find_cached(stage.runtime, group, stage.settings) is None
    assert not stage.runtime.store.root.exists()


@pytest.mark.parametrize(
    ("headers", "body", "name"),
    [
        ({"Content-Type": "text/csv; charset=utf-8"}, b"id,remark\n1,one two\n2,three four\n", "export.csv"),
        ({"Content-Type": "text/tab-separated-values"}, b"id\tremark\n1\tone two\n2\tthree four\n", "export.tsv"),
        ({"Content-Type": "application/json"}, b'["one two", "three four"]', "export.json"),
        ({"Content-Type": "application/x-ndjson"}, b'"one two"\n"three four"\n', "export.jsonl"),
        ({"Content-Disposition": 'attachment; filename="a.csv"'}, b"n,x\n1,one two\n2,three four\n", "export.csv"),
        ({"Content-Type": "text/plain"}, b"one two\nthree four\n", "export"),
        (HTML, b"one two\nthree four\n", "export"),
    ],
)
def test_the_headers_tell_the_format_where_the_url_does_not(stage, web, headers, body, name):
    web.answer = lambda request: (200, headers, body)
    [artifact] = stage.run(f"{web.root}/export?id=1")
    assert (stage.texts(artifact), artifact.stats["sources"][0]["name"]) == (["one two", "three four"], name)


def test_a_suffix_counts_for_more_than_the_content_type(stage, web):
    web.answer = lambda request: (200, {"Content-Type": "text/csv"}, b"one,two\n")
    assert texts(stage, f"{web.root}/a.txt") == ["one,two"]


@pytest.mark.parametrize(
    ("path", "moves_to", "page"),
    [
        ("a.csv", None, b"<html><body>Something went wrong.</body></html>"),
        ("a.jsonl.gz", "elsewhere", b"\n<!doctype html><p>Welcome"),
        ("export", None, SIGN_IN),
        ("export", None, SIGN_IN.replace(b"<form>", b"<h1>Log in</h1>" + b"<p>Our terms.</p>" * 500)),
        ("export", None, b"<html><title>Sign in to continue</title><script>" + b"run();" * 900 + b"</script></html>"),
        ("export", "users/sign_in?next=hunter2", b"<html><p>Who are you?</p>" + b"<p>Our terms.</p>" * 500),
        ("page.html", "login", b"Who are you?"),
    ],
)
@pytest.mark.parametrize("only_for_get", [False, True])
def test_a_sign_in_page_is_not_the_corpus(stage, web, path, moves_to, page, only_for_get):
    def answer(request):
        if only_for_get and request.command == "HEAD":
            return None
        return (
            (302, {"Location": f"/{moves_to}"}, b"") if moves_to and request.path == f"/{path}" else (200, HTML, page)
        )

    web.answer = answer
    for read in (stage.run, read_documents):
        with pytest.raises(DataError, match=rf"{path} gave an HTML page.*sign-in") as caught:
            read(f"{web.root}/{path}")
        assert "hunter2" not in str(caught.value)


def test_an_article_with_a_sign_in_form_is_read(stage, web):
    web.answer = lambda request: (200, HTML, SIGN_IN.replace(b"<form>", b"<p>The otter swims.</p>" * 200 + b"<form>"))
    [artifact] = stage.run(f"{web.root}/wiki/Otter")
    assert artifact.stats["sources"][0]["name"] == "Otter.html"
    assert "The otter swims." in stage.texts(artifact)[0]


@pytest.mark.parametrize(("status", "kind"), [(202, TransientError), (204, DataError), (300, DataError)])
def test_an_answer_about_the_file_is_not_the_file(stage, web, status, kind):
    [group] = stage.plan(web.url).groups
    web.status = status
    for read in (lambda: stage.ingest(group), lambda: stage.run(web.url)):
        with pytest.raises(kind, match=f"HTTP {status}"):
            read()


def test_a_signed_url_is_sent_as_it_is_and_fetched_once(stage, web):
    def signed(signature):
        return f"/a.txt?versionId=7&X-Amz-Credential=key%2F2020%2Fs3&X-Amz-Date={signature}&X-Amz-Signature=a%2B%3D"

    def answer(request):
        if request.command != "GET" or request.path not in map(signed, (1, 2)):
            return 403, {}, b"refused"
        if "Range" in request.headers:
            return 206, {"ETag": '"7"', "Content-Range": "bytes 0-7/8"}, web.body
        return 200, {"ETag": '"7"'}, web.body

    web.answer = answer
    [first], [again] = stage.run(web.root + signed(1)), stage.run(web.root + signed(2))
    assert (stage.texts(first), again.built, web.downloads) == (["one", "two"], 0, 1)


def test_urls_that_differ_in_their_queries_are_two_sources(stage, web):
    web.answer = lambda request: (200, {"ETag": '"same"'}, b"number " + request.path[-1:].encode())
    one, two = f"{web.root}/export?id=1", f"{web.root}/export?id=2"
    assert texts(stage, [one, two, one]) == ["number 1", "number 2"]
    assert [source.name for g in stage.plan([one, two]).groups for source in g.sources] == ["export", "export (2)"]
    assert texts(stage, [two, one]) == ["number 2", "number 1"]
    assert len(list(stage.runtime.store.downloads.iterdir())) == 2


@pytest.mark.parametrize("clock", [-3600, 0, 3600])
def test_a_server_that_always_stamps_the_present_is_read_once_a_run(stage, web, clock):
    times = count(time.time() + clock, 5)
    web.answer = lambda request: (200, dict.fromkeys(("Last-Modified", "Date"), formatdate(next(times))), web.body)
    assert (texts(stage, web.url), web.downloads) == (["one", "two"], 1)
    web.body = b"six\nten\n"
    assert texts(stage, web.url) == ["six", "ten"]


def test_an_old_date_is_a_version(stage, web):
    web.answer = lambda request: (200, {"Last-Modified": formatdate(1e9, usegmt=True)}, web.body)
    assert (texts(stage, web.url), texts(stage, web.url), web.downloads) == (["one", "two"], ["one", "two"], 1)


def test_only_other_bytes_mean_that_a_download_changed(stage, web):
    tags = count()
    web.answer = lambda request: (200, {"ETag": next(tags)}, web.body)
    assert texts(stage, web.url) == ["one", "two"]
    web.answer = lambda request: (200, {"ETag": (tag := next(tags))}, b"text %04d" % tag)
    with pytest.raises(TransientError, match="changed while"):
        stage.run(web.url)


def test_a_log_that_grows_on_a_server_gives_its_whole_lines(stage, web):
    log, sizes = b"".join(b'{"text": "line %d"}\n' % n for n in range(10)), count(25, 19)
    web.answer = lambda request: (200, {"ETag": (size := next(sizes))}, log[:size])
    assert texts(stage, f"{web.root}/a.jsonl") == ["line 0", "line 1"]


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True), (202, False)])
def test_retry_after_is_obeyed(stage, web, status, as_date):
    pause = {"Date": formatdate(1e9), "Retry-After": formatdate(1e9 + 1) if as_date else 1}
    web.answer = lambda request: (status, pause, b"wait") if len(web.requests) == 1 else None
    assert texts(stage, web.url) == ["one", "two"]
    assert web.requests[1][2] - web.requests[0][2] >= 1


def test_a_long_pause_ends_the_run_without_another_request(stage, web):
    web.answer = lambda request: (429, {"Retry-After": 7200}, b"")
    with pytest.raises(WordvecError, match="120 minutes") as caught:
        stage.run(web.url)
    assert (is_transient(caught.value), len(web.requests)) == (False, 1)


def test_compression_in_transit_is_taken_off(web, tmp_path):
    web.answer = lambda request: (200, {"Content-Encoding": "gzip", "ETag": 1}, gzip.compress(web.body))
    fetch(web.url, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == web.body
    web.answer = lambda request: (404, {}, b"")
    with pytest.raises(MissingError):
        fetch(web.url, tmp_path / "copy")


def test_a_login_is_not_sent_on_to_another_server(stage, web):
    elsewhere = f"http://localhost:{web.server_port}/b.txt"
    web.answer = lambda request: None if request.path == "/b.txt" else (302, {"Location": elsewhere}, b"")
    assert texts(stage, web.url) == ["one", "two"]
    logins = {(path == "/b.txt", headers["Authorization"]) for _, path, _, headers in web.requests}
    assert logins == {(False, "Basic YW5uOmh1bnRlcjI="), (True, None)}


class Socks(socketserver.StreamRequestHandler):
    """A SOCKS5 proxy that leads only to the test's web server."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        is_name = self.rfile.read(4)[3] == 3
        self.rfile.read((self.rfile.read(1)[0] if is_name else 4) + 2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.used = True
        with socket.create_connection(self.server.target) as web:
            web.sendall(b"".join(iter(self.rfile.readline, b"\r\n")) + b"\r\n")
            self.wfile.write(web.makefile("rb").read())


@pytest.mark.parametrize(
    ("variable", "scheme"), [("ALL_PROXY", "socks5"), ("http_proxy", "socks5h"), ("all_proxy", "socks")]
)
def test_a_socks_proxy_is_used_unless_the_host_is_exempt(stage, web, monkeypatch, variable, scheme):
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)) as proxy:
        proxy.target, proxy.used = web.server_address, False
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        assert (texts(stage, web.url), proxy.used) == (["one", "two"], True)
    with pytest.raises(TransientError, match=r"proxy socks5h?://127.*NO_PROXY") as caught:
        stage.run(web.url)
    assert "hunter2" not in str(caught.value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert texts(stage, web.url) == ["one", "two"]


def test_an_unknown_kind_of_proxy_is_named(stage, web, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"quic://bob:secret@127.0.0.1:{web.server_port}")
    with pytest.raises(SettingsError, match=r"quic://\*\*\*@127.*ALL_PROXY"):
        stage.run(web.url)


def test_the_parts_of_a_url_are_hidden_where_a_library_quotes_them():
    url = "ftp://ann:p%40ss@host/a.txt?token=abc"
    assert without_secrets("ann cannot use p@ss for /a.txt?token=abc", url) == "*** cannot use *** for /a.txt?***"


@pytest.mark.parametrize(("stated", "written"), [("iso-8859-15", "iso-8859-15"), ("iso-8859-1", "utf-8")])
def test_a_servers_charset_counts_unless_it_is_a_default(stage, web, stated, written):
    web.answer = lambda request: (
        200,
        {"Content-Type": f"text/plain; charset={stated}"},
        "un cœur simple".encode(written),
    )
    assert texts(stage, web.url) == ["un cœur simple"]


def test_a_password_that_breaks_the_url_is_not_shown(stage, web):
    with pytest.raises(DataError) as caught:
        stage.plan(web.url.replace(":hunter2@", ":hunter2/x@"))
    assert "hunter2" not in str(caught.value)


def test_a_folders_index_is_not_the_corpus(stage, web):
    web.answer = lambda request: (200, HTML, b'<html><title>Index of /data</title><a href="a.txt">a.txt</a></html>')
    with pytest.raises(DataError, match="URL of each file"):
        stage.plan(f"{web.root}/data/")


def test_an_http_proxy_is_used(stage, web, monkeypatch):
    monkeypatch.setenv("http_proxy", web.root)
    assert texts(stage, url := f"http://localhost:{web.server_port}/a.txt") == ["one", "two"]
    assert {path for _, path, _, _ in web.requests} == {url}
