import gzip
import hashlib
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import fsspec.config
import pytest
from moto.server import ThreadedMotoServer

from wordvec_tasks.core.errors import DataError, SettingsError, TransientError
from wordvec_tasks.stages.ingest.documents import read_documents
from wordvec_tasks.stages.ingest.task import find_cached, preview


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body)))
        if self.server.tagged:
            self.send_header("ETag", hashlib.sha256(self.server.body).hexdigest())
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.server.downloads += 1
        self.wfile.write(self.server.body[: self.server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(body=b"one\ntwo\n", status=200, tagged=True, cut=None, downloads=0)
        server.url = f"http://ann:hunter2@127.0.0.1:{server.server_port}/my%20notes.txt?token=hunter2"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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


@pytest.fixture
def s3(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"})
    yield boto3.client(
        "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="dummy", aws_secret_access_key="dummy"
    )
    server.stop()


def test_s3_files_folders_and_globs(stage, s3):
    s3.create_bucket(Bucket="corpus")
    for key, body in {"in/b.txt": b"two", "in/a/c.csv": b"text\none", "in/README": b"no", "in/empty/": b""}.items():
        s3.put_object(Bucket="corpus", Key=key, Body=body)
    [folder] = stage.run("s3://corpus/in/")
    assert stage.texts(folder) == ["one", "two"]
    assert [source["name"] for source in folder.stats["sources"]] == ["in/a/c.csv", "in/b.txt"]
    [group] = stage.plan("s3://corpus/in").groups
    assert find_cached(stage.runtime, group, stage.settings).files == folder.files
    s3.put_object(Bucket="corpus", Key="in/b.txt", Body=b"six")
    for entry in ("s3://corpus/in/*.txt", "s3://corpus/in/b.txt"):
        assert stage.texts(stage.run(entry)[0]) == read_documents(entry)["text"].to_pylist() == ["six"]
    with pytest.raises(DataError, match="absent"):
        stage.plan("s3://corpus/absent")
    with pytest.raises(SettingsError, match=r"s3://\*\*\*@corpus"):
        stage.plan("s3://key:secret@corpus/in")
