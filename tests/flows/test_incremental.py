import random

import naive
import pytest
from watching import NO_CHECKS, built

from wordvec_tasks import open_release
from wordvec_tasks.core.errors import SettingsError

SETTINGS = NO_CHECKS | {"vectors.dimensions": 8}
EXTEND = NO_CHECKS | {"vocabulary.extend": "latest"}


def edit(folder, choose):
    path = choose.choice(sorted(folder.iterdir()))
    lines = path.read_text().splitlines(keepends=True)
    new = naive.zipf_text(choose.randrange(10**6), choose.choice([1, 5, 100]), words=60)
    match choose.choice(["add", "append", "change", "rename", "delete"]):
        case "add":
            (folder / f"{choose.randrange(10**6)}.txt").write_text(new)
        case "append":
            path.write_text("".join([*lines, new]))
        case "change":
            lines[choose.randrange(len(lines))] = new
            path.write_text("".join(lines))
        case "rename":
            path.rename(folder / f"{choose.randrange(10**6)}.txt")
        case "delete":
            path.unlink()


@pytest.mark.parametrize(
    ("seed", "settings"),
    [(0, {}), (1, {"preprocess.deduplicate": True, "vocabulary.size": 30, "skipgram.subsample": 0.01})],
)
def test_a_refresh_after_any_edits_equals_a_cold_build(build, tmp_path, small_shards, seed, settings):
    choose = random.Random(seed)
    build({f"{n}.txt": naive.zipf_text(n % 5, 120 if n == 3 else 8, words=60) for n in range(9)}, SETTINGS | settings)
    for step in range(4):
        for _ in range(2):
            edit(tmp_path / "in", choose)
        warm = build(overrides=SETTINGS | settings)
        cold = build(overrides=SETTINGS | settings | {"workspace": tmp_path / f"cold-{step}"})
        assert warm.manifest.statistics == cold.manifest.statistics
        assert warm.id == cold.id
        assert all(warm.path(name).read_bytes() == cold.path(name).read_bytes() for name in cold.manifest.files)


def test_only_the_shards_touched_are_read_and_tokenized(run, tmp_path, small_shards):
    large = naive.zipf_text(0, 500)
    files = {"large.txt": large} | {f"small-{n:02}.txt": naive.zipf_text(n, 12) for n in range(30)}
    shards = run(files, only=["preprocess"]).stages["preprocess"]["built"]
    assert shards > 8
    changes = {
        "append": lambda: (tmp_path / "in/large.txt").write_text(large + "one more line\n"),
        "edit": lambda: (tmp_path / "in/small-10.txt").write_text(naive.zipf_text(99, 12)),
        "add": lambda: (tmp_path / "in/small-20b.txt").write_text("new file"),
        "rename": lambda: (tmp_path / "in/small-05.txt").rename(tmp_path / "in/small-05b.txt"),
        "delete": (tmp_path / "in/small-25.txt").unlink,
    }
    for name, change in changes.items():
        change()
        stages = run(only=["preprocess"]).stages
        assert stages["ingest"]["built"] == stages["preprocess"]["built"] <= 2, name


def test_extending_keeps_ids_and_spares_the_untouched_shards(run, tmp_path, small_shards):
    text = naive.zipf_text(0, 200)
    first = run(text, EXTEND, only=["encode"])
    assert built(run(overrides=EXTEND, only=["encode"])) == []
    second = run(text + "novel " * 300, EXTEND, only=["encode"])
    old, new = (open_release(tmp_path / "artifacts", outcome.release) for outcome in (first, second))
    assert new.words == [*old.words, "novel"]
    assert second.stages["encode"]["cached"] >= len(old.parts("corpus")) - 1 > 0
    mapping = new.manifest.id_mapping
    assert (mapping["previous"], mapping["extends_previous"], mapping["inherited"]) == (old.id, True, len(old.words))
    assert mapping["digest"] != old.manifest.id_mapping["digest"]
    assert run(overrides=EXTEND, only=["encode"]).release == new.id


def test_renumbering_is_recorded(run):
    run("a a b")
    assert run("a b b").extends_previous is False


def test_extending_with_another_unk_is_refused(run):
    run("a b")
    with pytest.raises(SettingsError, match=r"vocabulary\.unk"):
        run(overrides=EXTEND | {"vocabulary.unk": ""})
