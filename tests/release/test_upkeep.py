import json
import pickle
import shutil
from dataclasses import replace

import naive
import pytest
from watching import built, overwrite, whole_latest

from wordvec_flows import reproduce
from wordvec_flows.outcome import HeldBackError
from wordvec_tasks import open_release
from wordvec_tasks.core.errors import NewerFormatError, ReleaseError, SettingsError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.history import History, resolve
from wordvec_tasks.workspace.promoting import promote, verify

TEXTS = [naive.zipf_text(seed, 30, words=30) for seed in range(4)]


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "artifacts")


def test_gc_keeps_latest_the_newest_and_their_cache(run, workspace):
    ids = [run(text).release for text in TEXTS]
    promote(workspace, ids[0])
    collected = collect_garbage(workspace, keep=1)
    assert (collected.removed, History(workspace).release_ids()) == (ids[1:3], [ids[0], ids[3]])
    assert collected.freed_bytes > 0
    assert whole_latest(workspace.root) == ids[0]
    assert [built(run(text)) for text in (TEXTS[3], TEXTS[0])] == [[], []]
    assert built(run(TEXTS[1]))


def test_gc_spares_a_release_while_a_reader_has_it_open(run, workspace):
    first = run(TEXTS[0])
    batches = open_release(workspace.root).batches(10)
    run(TEXTS[1])
    assert collect_garbage(workspace, keep=0).in_use == [first.release]
    assert sum(len(batch) for batch, _ in batches) == first.statistics["pairs"]
    assert collect_garbage(workspace, keep=0).removed == [first.release]


def test_publish_keep_bounds_the_workspace(run, workspace):
    sizes = []
    for text in TEXTS:
        run(text, {"publish.keep": 2})
        sizes.append([len(list(folder.iterdir())) for folder in (workspace.store.objects, workspace.store.records)])
    assert len(workspace.release_ids()) == 2
    assert sizes[1] == sizes[2] == sizes[3]


def test_verify_names_missing_altered_and_stray_files(run, workspace):
    id = run(TEXTS[0]).release
    (workspace.latest / "vectors.npz").unlink()
    overwrite(workspace.latest / "vocabulary.parquet", b"x")
    (workspace.latest / "corpus/part-00009.parquet").touch()
    assert verify(workspace, id) == [
        "vocabulary.parquet is damaged",
        "vectors.npz is missing",
        "corpus/part-00009.parquet does not belong to it",
    ]


def test_reproduce_needs_neither_sources_word_lists_cache_nor_earlier_releases(run, workspace, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/terms.txt").write_text("w0 w1\n")
    settings = {"preprocess.dictionary": tmp_path / "in/terms.txt", "vocabulary.extend": "latest", "publish.keep": 1}
    run(TEXTS[0] + "gone", settings)
    id = run(TEXTS[1], settings).release
    shutil.rmtree(tmp_path / "in")
    shutil.rmtree(workspace.store.root)
    result = reproduce({"workspace": workspace.root}, id)
    assert (result.different, result.identical) == ([], sorted(open_release(workspace.root).manifest.files))
    assert {"w0_w1", ""} <= set(open_release(workspace.root).words)


def test_reproduce_notices_a_file_that_the_documents_do_not_give(build, workspace):
    manifest = build(TEXTS[0]).manifest
    forged = replace(manifest, files=manifest.files | {"vectors.npz": "0" * 64})
    overwrite(workspace.latest / "manifest.json", forged.to_bytes())
    assert reproduce({"workspace": workspace.root}, "latest").different == ["vectors.npz"]


def test_a_newer_format_is_refused_and_left_alone(run, workspace):
    run(TEXTS[0])
    manifest = workspace.latest / "manifest.json"
    overwrite(manifest, json.dumps({"format": 99}).encode())
    for attempt in lambda: open_release(workspace.root), lambda: collect_garbage(workspace, 0), run:
        with pytest.raises(NewerFormatError, match="upgrade wordvec"):
            attempt()
    assert json.loads(manifest.read_text()) == {"format": 99}


def test_a_release_opens_from_its_own_folder_and_in_another_process(build, workspace, tmp_path):
    release = build(TEXTS[0])
    shutil.copytree(workspace.latest, tmp_path / "copied")
    build(TEXTS[1])
    for opened in release, open_release(tmp_path / "copied"), open_release(workspace.root, release.id[:6]):
        assert pickle.loads(pickle.dumps(opened)).most_similar("w1") == release.most_similar("w1")


def test_gc_removes_the_downloads_that_latest_was_not_made_from(run, workspace, tmp_path, served_folder):
    for name, text in zip("ab", TEXTS, strict=False):
        (tmp_path / "served" / name).write_text(text)
        run(overrides={"ingest.sources": f"http://{served_folder}/{name}"})
    collect_garbage(workspace, keep=None)
    assert [copy.read_text() for copy in workspace.store.downloads.iterdir()] == [TEXTS[1]]


def test_gc_keeps_a_rollback_target_and_the_extended_release(run, workspace):
    base = run(TEXTS[0]).release
    settings = {"publish.keep": 2, "vocabulary.extend": base}
    good = [run(text, settings).release for text in TEXTS[1:]]
    for truncated in "w1 w2", "w1 w3":
        with pytest.raises(HeldBackError):
            run(truncated, settings)
    assert History(workspace).release_ids()[:3] == [base, *good[1:]]
    assert resolve(workspace, "previous") == good[1]


@pytest.mark.parametrize("name", ["latest", "status/weekly.md", "store/objects/mine", "releases/v1.zip"])
def test_a_folder_with_its_own_use_for_our_names_is_left_alone(run, wordvec, workspace, name):
    (workspace.root / name).parent.mkdir(parents=True)
    (workspace.root / name).write_text("mine")
    with pytest.raises(SettingsError, match="no workspace"):
        run(TEXTS[0], {"publish.keep": 1})
    assert wordvec("gc").returncode == 1
    assert (workspace.root / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["cooccurrence.npz", "skipgram/part-00000.parquet"])
def test_a_few_damaged_bytes_give_an_error_and_no_answer(build, name):
    release = build(TEXTS[0], {"similarity.space": "counts"})
    content = bytearray(release.path(name).read_bytes())
    content[len(content) // 5 : len(content) // 5 + 4] = b"\x7f" * 4
    overwrite(release.path(name), content)
    with pytest.raises(ReleaseError, match="builds it again"):
        release = open_release(release.reader.location)
        release.most_similar("w1", 25), list(release.batches())


def test_gc_keeps_the_download_of_a_source_that_was_skipped(run, workspace, tmp_path, served_folder):
    for name, text in {"a.txt": TEXTS[0], "b.json": "{broken"}.items():
        (tmp_path / "served" / name).write_text(text)
    sources = [f"http://{served_folder}/{name}" for name in ("a.txt", "b.json")]
    assert run(overrides={"ingest.sources": sources, "ingest.on_error": "skip"}).statistics["skipped"]
    collect_garbage(workspace, keep=1)
    assert {copy.read_text() for copy in workspace.store.downloads.iterdir()} == {TEXTS[0], "{broken"}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("skipgram/part-00000.parquet", lambda release, folder: release.export("batches", folder / "out.npz")),
        ("documents/part-00000.parquet", lambda release, folder: release.phrases()),
        ("neighbors.parquet", lambda release, folder: release.path("neighbors.parquet")),
    ],
)
def test_every_way_into_a_release_notices_one_changed_bit(build, workspace, tmp_path, name, read):
    content = bytearray(build(TEXTS[0]).path(name).read_bytes())
    content[len(content) // 5] ^= 1
    overwrite(workspace.latest / name, content)
    with pytest.raises(ReleaseError, match="is damaged"):
        read(open_release(workspace.root), tmp_path)
    assert not (tmp_path / "out.npz").exists()


def test_reproduce_prints_the_requirements_that_would_match(build, wordvec, server, workspace):
    manifest = build(TEXTS[0]).manifest
    other = {"files": manifest.files | {"vectors.npz": "0" * 64}, "libraries": manifest.libraries | {"numpy": "1.0"}}
    overwrite(workspace.latest / "manifest.json", replace(manifest, **other, code="0" * 12).to_bytes())
    done = wordvec("reproduce", "latest", server=server)
    assert done.returncode == 1
    assert {"numpy==1.0", f"wordvec=={manifest.libraries['wordvec']}"} < set(done.stdout.splitlines())
    assert "(code 000000000000)" in done.stderr
