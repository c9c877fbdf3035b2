import pytest

from wordvec_tasks.core.errors import SettingsError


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
