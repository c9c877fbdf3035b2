import os
import pickle

import pytest

from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.stages.ingest.sources import Source, group_sources


def names(plan):
    return [source.name for group in plan.groups for source in group.sources]


def reasons(plan):
    return {notice["name"]: notice["reason"] for notice in plan.ignored}


def test_entries_keep_their_order_and_files_sort_within_one(stage, save, tmp_path):
    for name in ("z.txt", "in/b.txt", "in/a/c.txt", "more/x/2.md", "more/1.md", "more/3.txt", "odd[1].txt"):
        save(name, "text")
    entries = [tmp_path / name for name in ("z.txt", "in", "more/**/*.md", "odd[1].txt", "in/b.txt")]
    plan = pickle.loads(pickle.dumps(stage.plan(entries)))
    assert names(plan) == ["z.txt", "in/a/c.txt", "in/b.txt", "1.md", "x/2.md", "odd[1].txt"]
    assert reasons(plan) == {"b.txt": "listed twice"}


def test_what_a_folder_leaves_out_is_listed(stage, save, tmp_path):
    for name in ("licensed.txt", "ReadMe.md", ".git/config", "wordvec.toml", "stop.txt", "old/.wordvec-workspace"):
        save(f".in/{name}", "text")
    folder = tmp_path / ".in"
    stage.workspace = save(".in/out/a.txt", "text").parent
    (folder / "loop").symlink_to(folder)
    (folder / "dangling").symlink_to(folder / "nowhere")
    os.mkfifo(folder / "pipe")
    plan = stage.plan(folder, not_corpus=[folder / "stop.txt"])
    assert names(plan) == [".in/licensed.txt"]
    assert reasons(plan) == {
        ".in/.git": "excluded",
        ".in/ReadMe.md": "excluded",
        ".in/dangling": "broken link",
        ".in/loop": "link to a folder above",
        ".in/old": "workspace",
        ".in/out": "workspace",
        ".in/pipe": "not a regular file",
        ".in/stop.txt": "word list",
        ".in/wordvec.toml": "settings file",
    }
    assert names(stage.plan(folder / "**/*.txt", not_corpus=[folder / "stop.txt"])) == ["licensed.txt"]


@pytest.mark.parametrize("glob", ["drafts", "drafts/", "drafts/*", "in/drafts", "**/drafts/**", "*.BAK"])
def test_exclude_takes_names_and_paths(stage, save, glob):
    save("in/drafts/a.bak", "text")
    assert names(stage.plan(save("in/b.txt", "text").parent, exclude=glob)) == ["in/b.txt"]


def test_a_named_file_is_not_excluded(stage, save):
    assert names(stage.plan(save("README.md", "text"))) == ["README.md"]


def test_a_name_need_not_be_utf8(stage, save):
    [artifact] = stage.run(save(os.fsdecode(b"in/caf\xe9.txt"), "text").parent)
    assert artifact.stats["sources"][0]["name"] == "in/caf\\xe9.txt"


def test_an_entry_that_gives_nothing_is_an_error(stage, save, tmp_path):
    save("in/README", "text")
    for entry, message in [("absent", "No file"), ("*.absent", "No file"), ("in", "excluded: 1")]:
        with pytest.raises(DataError, match=message):
            stage.plan(tmp_path / entry)
    with pytest.raises(SettingsError, match=r"ingest\.sources"):
        stage.plan([])


def groups(sizes):
    sources = (Source(name, name, size, named=False) for name, size in sorted(sizes.items()))
    return {tuple(source.name for source in group.sources) for group in group_sources(sources)}


@pytest.mark.parametrize(("files", "size"), [(100_000, 500), (3000, 200_000)])
def test_many_files_make_tens_of_groups(files, size):
    assert 10 <= len(groups({f"{n}.txt": size for n in range(files)})) < 100


def test_a_change_reaches_only_its_own_group():
    sizes = {f"{n:04}.txt": 200_000 for n in range(1000)}
    before = groups(sizes)
    assert groups(sizes | {"0500.txt": 200_100}) == before
    assert len(before - groups(sizes | {"0500a.txt": 10})) == 1
    assert ("0500a.txt",) in groups(sizes | {"0500a.txt": 50_000_000})
    for name in list(sizes)[::40]:
        assert len(groups({other: size for other, size in sizes.items() if other != name}) - before) <= 1


def test_a_glob_may_start_in_a_folder_with_brackets_in_its_name(stage, save):
    folder = save("news [2020]/a.txt", "one").parent
    assert stage.texts(stage.run(f"{folder}/*.txt")[0]) == ["one"]


def test_what_other_programs_leave_beside_their_data_is_listed(stage, save, tmp_path):
    kept = ["#python.log", "_posts/a.md", "a.txt", "part-0.jsonl", "train.orig"]
    left = {
        "job record": ["_SUCCESS", "_committed_12", "_metadata", "_temporary"],
        "dataset record": ["cache-0123456789abcdef.arrow", "dataset_dict.json", "dataset_info.json"],
        "backup copy": ["#a.txt#", "a.bak", "a.txt.orig", "a.txt.~1~", "a.txt~", "a (conflicted copy 2020).txt"],
        "unfinished copy": ["a.csv.crdownload", "a.txt.tmp"],
    }
    for name in kept + [name for names in left.values() for name in names]:
        save(f"in/{name}" + "/0/part-0.jsonl" * (name == "_temporary"), "text")
    for settings in ({}, {"exclude": "*.pdf"}):
        plan = stage.plan(tmp_path / "in", **settings)
        assert names(plan) == [f"in/{name}" for name in kept]
        assert reasons(plan) == {f"in/{name}": reason for reason, names in left.items() for name in names}
    as_by_a_shell = [tmp_path / "in" / name for name in ("_SUCCESS", "_temporary", "a.txt~", "part-0.jsonl")]
    assert names(stage.plan(as_by_a_shell)) == ["a.txt~", "part-0.jsonl"]


def test_a_datasets_state_is_told_from_a_corpus_of_that_name(stage, save):
    save("in/a/state.json", '{\n  "_data_files": [{"filename": "data-00000-of-00001.arrow"}], "_split": "train"}')
    [artifact] = stage.run(save("in/state.json", '[{"text": "one two"}]').parent)
    assert stage.texts(artifact) == ["one two"]
    assert artifact.stats["ignored"] == [{"name": "in/a/state.json", "reason": "dataset record"}]


@pytest.mark.parametrize(
    ("mark", "kind"),
    [("_delta_log/0.json", "Delta"), (".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_with_a_history_is_refused_however_it_is_named(stage, save, tmp_path, mark, kind):
    for name in (f"t[1]/{mark}", "t[1]/data/day=1/a.parquet", "other/a.parquet"):
        save(f"in/{name}", "text")
    for entry in ("", "t[1]", "t[1]/data", "**/*.parquet", "t[1]/data/day=1/a.parquet"):
        with pytest.raises(SettingsError, match=rf"t\[1\] is an? {kind} table"):
            stage.plan(tmp_path / "in" / entry, exclude=["*.json", "_delta_log"])
    assert names(stage.plan(tmp_path / "in", exclude="t?1?")) == ["in/other/a.parquet"]


def test_two_versions_of_a_saved_dataset_are_refused(stage, save, tmp_path):
    for name in ("test/data-00000-of-00001", "train/data-00000-of-00002", "train/data-00001-of-00002"):
        save(f"in/{name}.arrow", "rows")
    assert len(names(stage.plan(tmp_path / "in"))) == 3
    save("in/train/data-00000-of-00001.arrow", "rows")
    with pytest.raises(SettingsError, match="two versions"):
        stage.plan(tmp_path / "in")
