"""`publish.exports`, through real refreshes."""

import csv
import io
import random
import shutil

import fsspec
import pytest

from wordvec_tasks import open_release
from wordvec_tasks.core.errors import SettingsError, WordvecError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.exporting import check_exports, export_latest, stale_exports
from wordvec_tasks.workspace.promoting import promote

SETTINGS = {"vectors.dimensions": 3, "vocabulary.extend": "latest"}
COLOURS, PETS = ["red", "green", "blue", "zyzzyva"], ["cat", "dog", "hen"]


def corpus(*topics):
    draw = random.Random(0)
    return "".join(f"{' '.join(draw.choices(words, k=6))}\n" for words in topics for _ in range(30))


@pytest.fixture
def s3(monkeypatch):
    from moto.server import ThreadedMotoServer

    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{moto.get_host_and_port()[1]}")
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.setenv(name, "test")
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    fsspec.filesystem("s3").mkdir("search")
    yield "s3://search"
    moto.stop()


@pytest.fixture(params=["path", pytest.param("s3", marks=pytest.mark.slow)])
def out(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else f"{tmp_path}/out"


def read(location):
    with fsspec.open(location, use_listings_cache=False) as file:
        return file.read().decode("utf-8-sig")


def write(location, text):
    with fsspec.open(location, "wb") as file:
        file.write(text.encode())


def test_exports_follow_latest_and_hold_only_accepted_pairs_of_the_corpus(run, tmp_path, out):
    workspace = Workspace(tmp_path / "artifacts")
    names = {"synonyms": "rules.txt", "word2vec": "v.txt", "projector": "board", "synonyms-review": "review.csv"}
    exports = {format: f"{out}/{name}" for format, name in names.items()}
    first = run(corpus(COLOURS, PETS), SETTINGS).release
    assert set(export_latest(workspace, exports)) == set(exports.values())
    assert export_latest(workspace, exports) == []
    assert read(exports["synonyms"]) == ""
    vectors = read(exports["word2vec"])

    header, *rows = csv.reader(io.StringIO(read(exports["synonyms-review"])))
    answers = {("cat", "dog"): "yes", ("red", "zyzzyva"): "yes", ("cat", "hen"): "no"}
    lines = [header[:3], *([answers.get(tuple(sorted(row[1:3])), ""), *row[1:3]] for row in rows)]
    write(exports["synonyms-review"], "\n".join(map(",".join, lines)))
    assert export_latest(workspace, exports) == [exports["synonyms-review"], exports["synonyms"]]
    assert len(read(exports["synonyms-review"]).splitlines()) == 1 + len(rows) - len(answers)
    accepted = ["cat => cat, dog", "dog => dog, cat", "red => red, zyzzyva", "zyzzyva => zyzzyva, red"]
    assert read(exports["synonyms"]).splitlines() == accepted

    run(corpus([*COLOURS[:3], "pink"], PETS), SETTINGS)
    assert set(stale_exports(workspace)) == set(exports.values())
    export_latest(workspace, exports)
    assert stale_exports(workspace) == []
    assert read(exports["synonyms"]).splitlines() == accepted[:2]
    for name in "v.txt", "review.csv", "board/metadata.tsv":
        assert ("pink" in read(f"{out}/{name}"), "zyzzyva" in read(f"{out}/{name}")) == (True, False)
    (tmp_path / "v.txt").write_text(read(exports["word2vec"]))
    names = [word or f"<retired-{id}>" for id, word in enumerate(open_release(workspace.root).words)]

    promote(workspace, first)
    export_latest(workspace, exports)
    assert (read(exports["word2vec"]), read(exports["synonyms"]).splitlines()) == (vectors, accepted)

    # Without this error, a lost file would quietly empty the search engine's rules.
    fsspec.url_to_fs(out)[0].rm(f"{out}/synonym-decisions.csv")
    with pytest.raises(WordvecError, match="is gone"):
        export_latest(workspace, exports)
    assert read(exports["synonyms"]).splitlines() == accepted

    peer = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(tmp_path / "v.txt")
    assert peer.index_to_key == names


def test_a_failed_or_deleted_export_is_finished_by_the_next_run(run, tmp_path):
    blocked, free = tmp_path / "out/a.txt", tmp_path / "out/b.txt"
    settings = SETTINGS | {"publish.exports": {"word2vec": blocked, "glove": free}}
    blocked.mkdir(parents=True)
    with pytest.raises(WordvecError, match=r"word2vec to .*is a folder"):
        run(corpus(PETS), settings)
    written = free.stat().st_mtime_ns
    blocked.rmdir()
    run(None, settings)
    assert blocked.read_text().partition("\n")[2] == free.read_text()
    assert free.stat().st_mtime_ns == written
    free.unlink()
    run(None, settings)
    assert free.exists()

    # It leaves the settings, and so keeps words that the corpus loses.
    run(corpus(PETS, COLOURS), SETTINGS | {"publish.exports": {"glove": free}})
    assert stale_exports(Workspace(tmp_path / "artifacts")) == [str(blocked)]
    blocked.unlink()
    assert stale_exports(Workspace(tmp_path / "artifacts")) == []


@pytest.mark.parametrize(
    ("exports", "message"), [({"csv": "a"}, "no format"), ({"glove": "a", "word2vec": "a"}, "same")]
)
def test_a_wrong_table_is_refused(exports, message):
    with pytest.raises(SettingsError, match=message):
        check_exports(exports)


def test_another_workspace_or_a_copy_leaves_the_exports_alone(run, tmp_path):
    file = tmp_path / "out/v.txt"
    settings = SETTINGS | {"publish.exports": {"glove": file}}
    run(corpus(PETS), settings)
    shutil.copytree(tmp_path / "artifacts", tmp_path / "copy", symlinks=True)
    for other in "trial", "copy":
        with pytest.raises(SettingsError, match="which this workspace did not write"):
            run(corpus(PETS, COLOURS), settings | {"workspace": tmp_path / other})
    assert "zyzzyva" not in file.read_text()
    run(None, settings | {"workspace": tmp_path / "trial", "publish.exports": "none"})
    run(None, settings | {"workspace": tmp_path / "trial", "publish.take_over": "exports"})
    assert "zyzzyva" in file.read_text()
