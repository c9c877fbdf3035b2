import json
import pickle
import shutil
import stat
from threading import Event, Thread

import boto3
import fsspec
import naive
import pytest
from fsspec.implementations.local import LocalFileSystem
from moto.server import ThreadedMotoServer
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer
from watching import whole_latest

from wordvec_tasks import open_release
from wordvec_tasks.core.errors import ReleaseError, SettingsError, TransientError
from wordvec_tasks.release.mirror import Mirror
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.mirror_upkeep import prune_mirror, verify_mirror
from wordvec_tasks.workspace.mirroring import mirror_latest

TEXT = naive.zipf_text(0, 30, words=30)
SECRET = "s3cr3t-do-not-keep"


@pytest.fixture(autouse=True)
def own_downloads(monkeypatch, tmp_path):
    monkeypatch.setattr("wordvec_tasks.release.downloads.user_cache", lambda: tmp_path / "downloads")


@pytest.fixture
def s3(monkeypatch, tmp_path):
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    endpoint = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    variables = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": SECRET, "REGION": "us-east-1"}
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    boto3.Session().client("s3", endpoint_url=endpoint).create_bucket(Bucket="mirror")
    # All of moto's servers in one process share their buckets.
    yield f"s3://mirror/{tmp_path.name}"
    moto.stop()


@pytest.fixture
def ftp(tmp_path):
    (tmp_path / "ftp").mkdir()
    users = DummyAuthorizer()
    users.add_user("me", SECRET, str(tmp_path / "ftp"), perm="elradfmw")
    handler = type("Handler", (FTPHandler,), {"authorizer": users})
    server, stopped = FTPServer(("127.0.0.1", 0), handler, ioloop=IOLoop()), Event()

    def serve():
        while not stopped.is_set():
            server.serve_forever(0.01, blocking=False, handle_exit=False)

    (thread := Thread(target=serve)).start()
    yield f"ftp://me:{SECRET}@127.0.0.1:{server.address[1]}/corpus"
    stopped.set()
    thread.join()
    server.close_all()


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow), "ftp"])
def url(request, tmp_path):
    return (tmp_path / "mirror").as_uri() if request.param == "folder" else request.getfixturevalue(request.param)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "artifacts")


@pytest.fixture
def written(monkeypatch):
    names, real = [], Mirror.put
    monkeypatch.setattr(Mirror, "put", lambda self, content, name: names.append(name) or real(self, content, name))
    return names


def objects(release, *names):
    return [f"objects/{release.manifest.files[name]}" for name in names]


def test_a_mirror_gets_what_changed_is_repaired_and_is_pruned(build, url, written, workspace):
    old, mirror = build(TEXT, {"publish.to": url, "publish.include": "skipgram"}), Mirror(url)
    assert [batch.tolist() for batch, _ in open_release(url).batches()] == [b.tolist() for b, _ in old.batches()]
    written.clear()
    new = build(overrides={"publish.to": url, "similarity.top": 3})
    own = [f"releases/{new.id}/{name}" for name in ("report.html", "manifest.json")]
    assert written == [*objects(new, "neighbors.parquet"), *own, "latest.txt"]
    assert mirror_latest(workspace, url) == 0
    assert len(written) == 4
    remote = pickle.loads(pickle.dumps(open_release(url)))
    assert (remote.id, open_release(url, old.id).id) == (new.id, old.id)
    assert remote.most_similar("w1") == new.most_similar("w1")

    for name in *objects(new, "vectors.npz"), *objects(old, "neighbors.parquet"):
        mirror.put(bytes(len(mirror.get(name))), name)
    assert verify_mirror(mirror) == {new.id: ["vectors.npz is damaged"]}
    assert "neighbors.parquet is damaged" in verify_mirror(mirror, None, workspace)[old.id]
    assert mirror_latest(workspace, url) == 2
    assert verify_mirror(mirror, None, workspace) == {new.id: [], old.id: []}

    strangers = ["notes.txt", f"objects/{'0' * 64}", f"releases/{'0' * 12}/report.html"]
    for name in strangers:
        mirror.put(b"not ours", name)
    old = old.id
    collect_garbage(workspace, keep=1)
    pruned = prune_mirror(workspace, mirror, include=())
    assert (pruned.removed, len(pruned.others)) == ([old], 2)
    model = objects(new, *(name for name in new.manifest.files if "/" not in name))
    assert mirror.find("").keys() == {*model, *own, "latest.txt", "owner.txt", *strangers}


def test_a_mirror_gets_no_text_and_says_which_setting_sends_it(build, tmp_path, served_folder):
    sentence = "patient zelda quimby diagnosed hepatitis"
    release = build(f"{TEXT}\n{sentence}", {"publish.to": tmp_path / "served/mirror"})
    parts = objects(release, *(name for name in release.manifest.files if "/" in name))
    assert parts
    assert not any((tmp_path / "served/mirror" / name).exists() for name in parts)
    assert stat.S_IMODE((tmp_path / "served/mirror").stat().st_mode) == 0o700
    remote = open_release(f"http://{served_folder}/mirror")
    assert [word for word in remote.words if word in sentence.split()] == sorted(sentence.split())
    with pytest.raises(ReleaseError, match=r"'skipgram' in publish\.include"):
        next(remote.batches())


def test_ids_in_the_order_of_the_text_are_sent_only_on_request(run, wordvec, workspace, tmp_path):
    mirrored = {"publish.to": tmp_path / "mirror"}
    plain = run(TEXT).release
    refused = wordvec("promote", plain, "--set=publish.to=mirror")
    assert (refused.returncode, "vocabulary.extend=none" in refused.stderr) == (1, True)
    with pytest.raises(ReleaseError, match="order of the text"):
        run(overrides=mirrored | {"vocabulary.extend": "latest"})
    assert not (tmp_path / "mirror").exists()
    assert run(overrides=mirrored | {"vocabulary.extend": "none"}).release == open_release(tmp_path / "mirror").id
    assert wordvec("promote", plain).returncode == 1
    assert workspace.latest_id() == open_release(tmp_path / "mirror").id != plain
    chosen = run(overrides=mirrored | {"vocabulary.extend": "none", "vocabulary.ties": "appearance"})
    assert chosen.release == open_release(tmp_path / "mirror").id


def test_a_mirror_belongs_to_one_workspace(run, workspace, tmp_path):
    mirrored = {"publish.to": tmp_path / "mirror"}
    first = run(TEXT, mirrored).release
    shutil.copytree(workspace.root, tmp_path / "copy", symlinks=True)
    for other in "copy", "second":
        with pytest.raises(SettingsError, match="another workspace") as refusal:
            run(TEXT + "more", mirrored | {"workspace": tmp_path / other})
        with pytest.raises(SettingsError, match="another workspace"):
            prune_mirror(Workspace(tmp_path / other), Mirror(str(tmp_path / "mirror")), ())
    assert open_release(tmp_path / "mirror").id == first

    taking = mirrored | {"publish.take_over": str(refusal.value).rpartition("=")[2]}
    second = run(overrides=taking | {"workspace": tmp_path / "second"}).release
    assert open_release(tmp_path / "mirror").id == second != first
    for settings in mirrored, taking | {"workspace": tmp_path / "copy"}:
        with pytest.raises(SettingsError, match="another workspace"):
            run(overrides=settings)
    pruned = prune_mirror(Workspace(tmp_path / "second"), Mirror(str(tmp_path / "mirror")), ())
    assert (pruned.files, pruned.others) == (0, [f"releases/{first}"])


def test_reading_a_mirror_is_retried(build, tmp_path, monkeypatch):
    release, real, faults = build(TEXT, {"publish.to": tmp_path / "mirror"}), LocalFileSystem.get_file, [1, 1]

    def flaky(*args, **options):
        if faults and faults.pop():
            raise ConnectionResetError
        return real(*args, **options)

    monkeypatch.setattr(LocalFileSystem, "get_file", flaky)
    monkeypatch.setattr("wordvec_tasks.release.mirror.BACKOFF_SECONDS", [0, 0, 0])
    assert (open_release(tmp_path / "mirror").words, faults) == (release.words, [])


def test_a_failed_upload_leaves_the_mirror_whole_and_the_next_run_ends_it(run, tmp_path, monkeypatch, quick_retries):
    settings = {"publish.to": tmp_path / "mirror", "execution.retries": 1}
    old = run(TEXT, settings)
    with monkeypatch.context() as patch:
        patch.setattr("fsspec.implementations.local.LocalFileSystem.put_file", lambda *args: 1 / 0)
        with pytest.raises(TransientError):
            run(TEXT + "more", settings)
    assert open_release(tmp_path / "mirror").id == old.release
    assert (
        run(overrides=settings).release == open_release(tmp_path / "mirror").id == whole_latest(tmp_path / "artifacts")
    )


def test_a_damaged_object_is_refused_and_the_next_run_replaces_it(build, wordvec, tmp_path):
    release = build(TEXT, {"publish.to": tmp_path / "mirror"})
    damaged = tmp_path / "mirror" / objects(release, "vocabulary.parquet")[0]
    damaged.write_bytes(bytes(damaged.stat().st_size))
    with pytest.raises(ReleaseError, match="damaged"):
        open_release(tmp_path / "mirror").most_similar("w1")
    checked = wordvec("verify", "-w", "mirror")
    assert (checked.returncode, "vocabulary.parquet is damaged" in checked.stdout) == (1, True)
    build(overrides={"publish.to": tmp_path / "mirror"})
    assert open_release(tmp_path / "mirror").most_similar("w1") == release.most_similar("w1")
    rows = json.loads(wordvec("verify", "--json").stdout)
    assert [(row["mirror"], row["ok"]) for row in rows] == [(None, True), (str(tmp_path / "mirror"), True)]


def test_a_rollback_reaches_the_mirror_but_not_from_a_copy(run, wordvec, tmp_path):
    old, _ = (run(text, {"publish.to": tmp_path / "mirror"}) for text in (TEXT, TEXT + "more"))
    shutil.copytree(tmp_path / "artifacts", tmp_path / "copy", symlinks=True)
    assert "left alone" in wordvec("promote", old.release, "-w", "copy").stdout
    assert open_release(tmp_path / "mirror").id != old.release
    for command in ["promote", old.release], ["releases"]:
        assert "Scheduled runs will not publish" in wordvec(*command).stdout
    assert open_release(tmp_path / "mirror").id == old.release


@pytest.mark.slow
def test_credentials_reach_no_file_no_record_and_no_output(wordvec, tmp_path, s3, served_folder):
    (tmp_path / "served/a.txt").write_text(TEXT)
    outputs = [
        wordvec(
            "run",
            f"http://user:{SECRET}@{served_folder}/a.txt?token={SECRET}",
            "--debug",
            "--json",
            f"--set=publish.to={to}",
            "--set=execution.retries=0",
        )
        for to in (s3, f"ftp://user:{SECRET}@127.0.0.1:1/corpus")
    ]
    assert [output.returncode for output in outputs] == [0, 1]
    assert open_release(s3).id == json.loads(outputs[0].stdout)["release"]
    assert not any(SECRET in output.stdout + output.stderr for output in outputs)
    files = [path for path in (tmp_path / "artifacts").rglob("*") if path.is_file()]
    assert any(path.name == "prefect.db" for path in files)
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []
