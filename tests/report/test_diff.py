import json
import shutil

import pytest

from wordvec_flows.outcome import HeldBackError
from wordvec_tasks import open_release
from wordvec_tasks.report.changes import Change, SourceChanges, diff
from wordvec_tasks.report.frequency import Counted
from wordvec_tasks.report.page import render_report

TEXT = "one two three four five six seven\n"


def test_sources_settings_sizes_and_words(build, tmp_path):
    old = build({"kept.txt": TEXT, "edited.txt": "red fox\n", "gone.txt": "我们 喜欢 苹果\n"})
    (tmp_path / "in/gone.txt").unlink()
    settings = {"vocabulary.extend": "latest", "vectors.dimensions": 2, "execution.workers": 1}
    new = build({"edited.txt": "red red fox\n", "new.txt": "手机\n"}, settings)

    changes = diff(old, new)
    assert changes.sources == SourceChanges(["in/new.txt"], ["in/gone.txt"], ["in/edited.txt"])
    assert changes.settings.keys() == {"vocabulary.extend", "vectors.dimensions"}
    assert changes.sizes["tokens"] == Change(12, 11)
    assert changes.words.ids_stable
    assert changes.words.gained == [Counted("手机", 1)]
    assert {row.word for row in changes.words.lost} == {"我们", "喜欢", "苹果"}
    assert changes.meanings is None
    assert "that needs 100 words" in changes.notes[0]

    same = diff(new, new)
    assert (same.sources, same.settings) == (SourceChanges([], [], []), {})
    assert (same.words.ids_changed, same.words.gained, same.words.lost, same.words.shifts) == (0, [], [], [])


def test_releases_that_lack_stages(build):
    releases = [build(TEXT, only=[stage]) for stage in ("ingest", "vocabulary", "vectors")]
    for old, new in zip(releases, releases[1:] + releases[:1], strict=True):
        assert "has no v" in diff(old, new).notes[0]
        assert "has no v" in render_report(new, old, [])
    assert diff(*releases[:2]).sizes["tokens"] == Change(None, 7)


def test_a_damaged_previous_release_stops_nothing(build, run, tmp_path):
    old = build(TEXT)
    folder = tmp_path / "artifacts/releases" / old.id
    for name in "vocabulary.parquet", "vectors.npz":
        whole = (folder / name).read_bytes()
        for at, content in enumerate([None, b"", whole[:100], whole[:140] + b"?" * 40 + whole[180:]]):
            copy = shutil.copytree(folder, tmp_path / f"{name}{at}")
            (copy / name).unlink()
            if content is not None:
                (copy / name).write_bytes(content)
            assert f"{name} of release {old.id} is missing or damaged" in diff(open_release(copy), old).notes[0]

    for name in "vocabulary.parquet", "vectors.npz", "neighbors.parquet":
        (folder / name).unlink()
    outcome = run(TEXT + "eight nine\n")
    assert open_release(tmp_path / "artifacts").id == outcome.release != old.id
    assert "missing or damaged" in (tmp_path / "artifacts/latest/report.html").read_text("utf-8")


def test_the_command_compares_latest_with_the_release_before_it(run, wordvec):
    first = run(TEXT).release
    alone = wordvec("diff")
    assert alone.returncode == 1
    assert f"no release was published before {first}" in alone.stderr

    with pytest.raises(HeldBackError) as held:
        run("one\n", only=["preprocess"])
    latest = run(TEXT + "\x1b[2J\n", {"preprocess.tokenizer": "whitespace"}).release
    found = json.loads(wordvec("diff", "--json").stdout)
    assert (found["old"], found["new"], found["words"]["gained_total"]) == (first, latest, 1)
    assert "\\x1b[2j" in wordvec("diff").stdout
    named = wordvec("diff", first[:6], held.value.outcome.release)
    assert "-6 (-85.7%)" in named.stdout
