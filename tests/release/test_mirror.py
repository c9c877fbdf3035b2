import json
import pickle
import shutil

import boto3
import fsspec
import naive
import pytest
from moto.server import ThreadedMotoServer
from watching import whole_latest

from wordvec_tasks import open_release
from wordvec_tasks.core.errors import ReleaseError, TransientError
from wordvec_tasks.release.mirror import Mirror

TEXT = naive.zipf_text(0, 30, words=30)
SECRET = "s3cr3t-do-not-keep"


@pytest.fixture(autouse=True)
def own_downloads(monkeypatch, tmp_path):
    monkeypatch.setattr("wordvec_tasks.release.mirror.user_cache", lambda: tmp_path / "downloads")


@pytest.fixture
def s3(monkeypatch):
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    endpoint = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    variables = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": SECRET, "REGION": "us-east-1"}
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    boto3.Session().client("s3", endpoint_url=endpoint).create_bucket(Bucket="mirror")
    yield "s3://mirror/corpus"
    moto.stop()


@pytest.fixture(params=["folder", "s3"])
def url(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else (tmp_path / "mirror").as_uri()


@pytest.fixture
def written(monkeypatch):
    names, real = [], Mirror._writing
    monkeypatch.setattr(Mirror, "_writing", lambda self, name: names.append(name) or real(self, name))
    return names


def test_only_what_changed_is_uploaded_and_the_pointer_last(build, url, written):
    old = build(TEXT, {"publish.to": url})
    written.clear()
    new = build(overrides={"publish.to": url, "similarity.top": 3})
    folder = f"releases/{new.id}"
    neighbors = f"objects/{new.manifest.files['neighbors.parquet']}"
    assert written == [neighbors, f"{folder}/report.html", f"{folder}/manifest.json", "latest.txt"]
    build(overrides={"publish.to": url, "similarity.top": 3})
    assert len(written) == 4

    remote = pickle.loads(pickle.dumps(open_release(url)))
    assert (remote.id, open_release(url, old.id).id) == (new.id, old.id)
    assert remote.most_similar("w1") == new.most_similar("w1")
    assert [batch.tolist() for batch, _ in remote.batches()] == [batch.tolist() for batch, _ in new.batches()]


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


def test_a_damaged_download_is_refused(build, tmp_path):
    release = build(TEXT, {"publish.to": tmp_path / "mirror"})
    (tmp_path / "mirror/objects" / release.manifest.files["vocabulary.parquet"]).write_text("x")
    with pytest.raises(ReleaseError, match="damaged"):
        open_release(tmp_path / "mirror").most_similar("w1")


def test_a_rollback_reaches_the_mirror_but_not_from_a_copy(run, wordvec, tmp_path):
    old, _ = (run(text, {"publish.to": tmp_path / "mirror"}) for text in (TEXT, TEXT + "more"))
    shutil.copytree(tmp_path / "artifacts", tmp_path / "copy", symlinks=True)
    assert "left alone" in wordvec("promote", old.release, "-w", "copy").stdout
    assert open_release(tmp_path / "mirror").id != old.release
    assert wordvec("promote", old.release).returncode == 0
    assert open_release(tmp_path / "mirror").id == old.release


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
