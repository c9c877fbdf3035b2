import pytest

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.load import settings_from
from wordvec_tasks.workspace.delivering import check_destinations


@pytest.mark.parametrize(
    ("source", "refused", "allowed"),
    [
        ("in", ["in/v.txt", "in/new/v.txt"], ["in/skipped/v.txt", "out/v.txt"]),
        ("in/**/*.txt", ["in/v.txt", "in/new/deep/v.txt"], ["in/v.vec", "v.txt"]),
        (".", ["v.txt"], ["artifacts/exports/v.txt"]),
    ],
)
def test_an_export_is_not_written_where_the_next_run_reads(build, tmp_path, monkeypatch, source, refused, allowed):
    monkeypatch.chdir(tmp_path)
    settings = {"ingest.sources": source, "ingest.exclude": ["skipped"]}
    release = build("a b c a b", settings)
    monkeypatch.chdir(tmp_path.parent)
    for name in refused:
        with pytest.raises(SettingsError, match="would read it as corpus"):
            release.export("glove", tmp_path / name)
    for name in allowed:
        release.export("glove", tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert build(overrides=settings).id == release.id


@pytest.mark.parametrize(
    ("source", "key", "refused", "allowed"),
    [
        ("in/*", "to", "in/mirror", "in/skipped"),
        ("in", "to", "in/mirror", "in/skipped"),
        ("**/*.html", "to", "mirror", "artifacts/mirror"),
        ("s3://bucket/in", "to", "s3://bucket/in/mirror", "mirror"),
        ("s3://key:secret@bucket/in/*.txt", "exports.glove", "s3://bucket/in/v.txt", "v.txt"),
        ("s3://bucket/a.txt", "exports.glove", "s3://bucket/a.txt", "a.txt"),
        ("in", "exports.projector", "file://HERE/in", "board"),
    ],
)
def test_no_mirror_or_scheduled_export_lies_in_the_corpus(tmp_path, monkeypatch, source, key, refused, allowed):
    monkeypatch.chdir(tmp_path)
    (workspace := Workspace("artifacts")).create()
    corpus = {"ingest.sources": source, "ingest.exclude": ["skipped"]}
    with pytest.raises(SettingsError, match="would read it as corpus"):
        check_destinations(workspace, settings_from(corpus, {f"publish.{key}": refused.replace("HERE", str(tmp_path))}))
    check_destinations(workspace, settings_from(corpus, {f"publish.{key}": allowed}))
