import hashlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import boto3
import fsspec.config
import pytest
from moto.server import ThreadedMotoServer
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from wordvec_tasks.core.connections import file_system
from wordvec_tasks.core.errors import DataError, SettingsError, StaleListingError, TransientError
from wordvec_tasks.stages.ingest.documents import read_documents
from wordvec_tasks.stages.ingest.task import find_cached


def texts(stage, url):
    return [text for artifact in stage.run(url) for text in stage.texts(artifact)]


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


def fill(s3, bucket, keys):
    s3.create_bucket(Bucket=bucket)
    for key in keys:
        s3.put_object(Bucket=bucket, Key=key, Body=key.encode())


def test_a_name_in_a_bucket_means_itself_before_it_is_a_glob(stage, s3):
    fill(s3, "odd", ["news[2020].txt", "news2.txt", "in[1]/a.txt", "in[1]/sub/b.txt", "in[1]/_SUCCESS", "in1/c.txt"])
    assert texts(stage, "s3://odd/news[2020].txt") == ["news[2020].txt"]
    assert texts(stage, "s3://odd/news[1-3].txt") == ["news2.txt"]
    assert texts(stage, "s3://odd/in[1]/*.txt") == ["in[1]/a.txt"]
    assert texts(stage, "s3://odd/in[1]") == texts(stage, "s3://odd/in[1]/*") == ["in[1]/a.txt", "in[1]/sub/b.txt"]
    [group] = stage.plan("s3://odd/in1").groups
    s3.delete_object(Bucket="odd", Key="in1/c.txt")
    with pytest.raises(StaleListingError):
        stage.ingest(group)


def test_a_delta_table_in_a_bucket_is_refused(stage, s3):
    fill(s3, "lake", ["t/_delta_log/0.json", "t/day=1/a.parquet", "plain/a.parquet"])
    for entry in ("", "t", "t/day=1", "t/**/*.parquet", "t/day=1/a.parquet"):
        with pytest.raises(SettingsError, match="lake/t is a Delta table"):
            stage.plan(f"s3://lake/{entry}", exclude="_delta_log")
    for entry in ("", "plain/*.parquet"):
        [group] = stage.plan(f"s3://lake/{entry}", exclude="t").groups
        assert [source.location for source in group.sources] == ["s3://lake/plain/a.parquet"]


@pytest.fixture
def ftp(tmp_path):
    (tmp_path / "ftp").mkdir()
    users = DummyAuthorizer()
    users.add_user("ann", "hunter2", str(tmp_path / "ftp"))
    handler = type("Handler", (FTPHandler,), {"authorizer": users, "auth_failed_timeout": 0})
    server, done = FTPServer(("127.0.0.1", 0), handler, ioloop=IOLoop()), threading.Event()

    def serve():
        while not done.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve)
    thread.start()
    yield f"ftp://ann:hunter2@127.0.0.1:{server.address[1]}"
    done.set()
    thread.join()


def test_ftp_is_read_with_a_connection_for_each_thread(stage, save, ftp):
    lines = [f"line {number:02}" for number in range(20)]
    for line in lines:
        save(f"ftp/in/{line}.txt", line)
    assert texts(stage, f"{ftp}/in") == texts(stage, ftp) == texts(stage, f"{ftp}/in/*.txt") == lines
    save("ftp/in/line 00.txt", "line 99")
    assert texts(stage, f"{ftp}/in/line 00.txt") == ["line 99"]
    assert read_documents(f"{ftp}/in")["text"].to_pylist() == ["line 99", *lines[1:]]
    with ThreadPoolExecutor(1) as other:
        assert other.submit(file_system, ftp).result()[0].ftp is not file_system(ftp)[0].ftp
    with pytest.raises(DataError, match="530") as caught:
        stage.plan(ftp.replace("hunter2", "hunter3"))
    assert "hunter3" not in str(caught.value)


def test_a_connection_that_broke_is_not_used_again(stage):
    class Kept(fsspec.AbstractFileSystem):
        """fsspec keeps one instance for each thread, as it does for SFTP."""

        is_broken = False

        def info(self, path):
            if self.is_broken:
                raise ConnectionResetError
            return {"type": "file", "size": 3}

    fsspec.register_implementation("kept", Kept, clobber=True)
    file_system("kept://a.txt")[0].is_broken = True
    with pytest.raises(TransientError):
        stage.plan("kept://a.txt")
    assert stage.plan("kept://a.txt").groups[0].sources[0].size == 3


class Hub(BaseHTTPRequestHandler):
    """As much of the Hugging Face Hub's API as its library needs to read the dataset `ann/notes`."""

    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        if "/ann/notes" not in path:
            return self.send(404, b"{}", "RepoNotFound")
        if "/resolve/" in path:
            self.server.downloads += 1
            return self.send(200, files[path.partition("/resolve/")[2].partition("/")[2]])
        if "/tree/" not in path:
            return self.send(200, b'{"id": "ann/notes"}')
        folder = path.partition("/tree/")[2].partition("/")[2]
        entries = {name.rpartition("/")[0]: {"type": "directory", "oid": "0"} for name in files if "/" in name}
        for name, body in files.items():
            entries[name] = {"type": "file", "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
        deep = "recursive=true" in self.path.lower()
        inside = [n for n in entries if n.rpartition("/")[0] == folder or (deep and not folder)]
        found = json.dumps([entries[name] | {"path": name} for name in inside]).encode()
        return self.send(200, found) if inside else self.send(404, b"{}", "EntryNotFound")

    def send(self, status, body, error=""):
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Error-Code", error)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.downloads = {"README.md": b"no", "data/a.txt": b"one", "data/b.csv": b"text\ntwo"}, 0
        endpoint, resolve = f"http://127.0.0.1:{server.server_port}", socket.getaddrinfo

        def only_loopback(host, *arguments, **options):
            assert host == "127.0.0.1"
            return resolve(host, *arguments, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
        variables = {"HF_ENDPOINT": endpoint, "HF_HOME": tmp_path, "HF_HUB_DISABLE_TELEMETRY": 1, "no_proxy": "*"}
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": endpoint, "token": False})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_dataset_on_the_hugging_face_hub(stage, hub):
    assert texts(stage, "hf://datasets/ann/notes") == texts(stage, "hf://datasets/ann/notes") == ["one", "two"]
    assert hub.downloads == 2
    hub.files["data/a.txt"] = b"six"
    assert texts(stage, "hf://datasets/ann/notes") == ["six", "two"]
    for entry in ("notes/data/a.txt", "notes@v1/data/*.txt", "notes/**/*.txt"):
        url = f"hf://datasets/ann/{entry}"
        assert texts(stage, url) == read_documents(url)["text"].to_pylist() == ["six"]
    for entry in ("absent", "notes/absent.txt"):
        with pytest.raises(DataError, match="absent"):
            stage.plan(f"hf://datasets/ann/{entry}")


def test_s3_names_a_socks_proxy_that_it_cannot_use(stage, s3, monkeypatch):
    fill(s3, "proxied", ["a.txt"])
    for variable in ("all_proxy", "http_proxy"):
        monkeypatch.setenv(variable, s3.meta.endpoint_url.replace("http", "socks5"))
    assert texts(stage, "s3://proxied") == ["a.txt"]
    monkeypatch.setenv("no_proxy", "localhost")
    with pytest.raises(SettingsError, match=r"SOCKS proxy socks5://127.*HTTP_PROXY.*NO_PROXY"):
        stage.plan("s3://proxied")
