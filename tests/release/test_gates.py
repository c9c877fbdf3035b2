import random

import naive
import pytest
from watching import overwrite, whole_latest

from wordvec_flows.outcome import HeldBackError
from wordvec_tasks import open_release
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.gates import baseline_of
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.promoting import promote

TEXT = naive.zipf_text(0, 100, words=60)
TRUNCATED = TEXT[: len(TEXT) // 3]


@pytest.mark.parametrize(
    ("text", "check"),
    [
        (TRUNCATED, {}),
        (TEXT, {"vocabulary.size": 5, "checks.max_unk_rate": 0.2}),
        (naive.zipf_text(1, 100, words=60), {"checks.min_neighbor_overlap": 0.8}),
    ],
    ids=["max_token_drop", "max_unk_rate", "min_neighbor_overlap"],
)
def test_a_failed_check_holds_the_release_back_until_it_is_promoted(run, tmp_path, request, text, check):
    workspace, good = tmp_path / "artifacts", run(TEXT)
    for _ in "first try", "rerun":
        with pytest.raises(HeldBackError, match=request.node.callspec.id) as held:
            run(text, check)
        assert whole_latest(workspace) == good.release
    promote(Workspace(workspace), held.value.outcome.release)
    assert whole_latest(workspace) == held.value.outcome.release == run(overrides=check).release


def test_a_small_change_passes_every_check(run):
    run(TEXT)
    outcome = run(TEXT + "w1 w2", {"checks.max_unk_rate": 0, "checks.min_neighbor_overlap": 0.8})
    assert ([check.passed for check in outcome.checks], outcome.held) == ([True] * 6, None)


def test_other_sources_are_not_compared_but_another_spelling_is(run, tmp_path, monkeypatch):
    run(TEXT)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(HeldBackError):
        run(TRUNCATED, {"ingest.sources": "./in/"})
    assert run(overrides={"ingest.sources": "in/a.txt"}).held is None


def test_a_partial_release_does_not_replace_a_fuller_one(run, tmp_path):
    partial = run(TEXT, only=["vocabulary"])
    assert (list(partial.stages), partial.held) == (["ingest", "preprocess", "vocabulary"], None)
    with pytest.raises(ReleaseError, match="--only"):
        open_release(tmp_path / "artifacts").most_similar("w1")
    full = run()
    assert "vectors" in run(only=["skipgram"]).held
    assert whole_latest(tmp_path / "artifacts") == full.release


@pytest.mark.parametrize("act", ["run", "promote"])
def test_a_rollback_holds_until_a_person_acts(run, tmp_path, act):
    workspace, good, _ = Workspace(tmp_path / "artifacts"), run(TEXT), run(TEXT + "spam spam")
    promote(workspace, good.release)
    for more in "", "\nw1 w2":
        outcome = run(TEXT + "spam spam" + more)
        assert "rolled back" in outcome.held
    assert run(TEXT).held is None
    assert (whole_latest(workspace.root), History(workspace).on_hold) == (good.release, True)
    run(by_hand=True) if act == "run" else promote(workspace, good.release)
    assert run(TEXT + "w3 w4").release == whole_latest(workspace.root) != good.release


def hexadecimal(digits):
    draw = random.Random(0).getrandbits
    return "".join(" ".join(f"{draw(4 * digits):x}" for _ in range(12)) + "\n" for _ in range(100))


@pytest.mark.parametrize(
    ("ruin", "check"),
    [
        ("Error 503: service unavailable\n" * 300, "max_variety_drop"),
        (TEXT + "Error 503: service unavailable\n" * 3000, "max_variety_drop"),
        (hexadecimal(8), "max_one_off_rise"),
        (TEXT + hexadecimal(8), "max_one_off_rise"),
        (hexadecimal(2), "min_words_kept"),
    ],
    ids=["error line", "added error lines", "hexadecimal", "added hexadecimal", "short hexadecimal"],
)
def test_ruin_of_the_same_size_is_held_by_default(run, tmp_path, ruin, check):
    good = run(TEXT, only=["vocabulary"])
    with pytest.raises(HeldBackError, match=check) as held:
        run(ruin, only=["vocabulary"])
    message = str(held.value)
    assert "1 changed (in/a.txt)" in message
    assert "`latest` is unchanged" in message
    assert f"wordvec promote {held.value.outcome.release}" in message
    assert whole_latest(tmp_path / "artifacts") == good.release


def test_text_whose_words_are_shuffled_is_held_by_its_vectors(run):
    random_ = random.Random(0)
    lines = [[f"t{topic}w{random_.randrange(10)}" for _ in range(10)] for topic in range(25) for _ in range(80)]
    settings, tokens = {"vectors.dimensions": 30}, [token for line in lines for token in line]
    run("\n".join(map(" ".join, lines)), settings)
    assert run("\n".join(" ".join(random_.sample(line, 10)) for line in lines), settings).held is None
    random_.shuffle(tokens)
    with pytest.raises(HeldBackError, match="min_vector_agreement"):
        run("\n".join(" ".join(tokens[at : at + 10]) for at in range(0, len(tokens), 10)), settings)


def test_a_loss_in_small_steps_is_held_also_after_gc_until_it_is_accepted(run, tmp_path):
    lines, settings = naive.zipf_text(0, 400, words=60).splitlines(keepends=True), {"publish.keep": 1}
    for size in 400, 300, 220:
        run("".join(lines[:size]), settings, only=["vocabulary"])
    with pytest.raises(HeldBackError, match="lost 60% of its tokens") as held:
        run("".join(lines[:160]), settings, only=["vocabulary"])
    promote(Workspace(tmp_path / "artifacts"), held.value.outcome.release)
    assert run("".join(lines[:150]), settings, only=["vocabulary"]).held is None


def test_ordinary_life_passes(run, tmp_path):
    (tmp_path / "stop.txt").write_text("\n".join(f"w{number}" for number in range(12)))
    grown, topic = TEXT + naive.zipf_text(1, 50, words=60), naive.zipf_text(2, 150, words=60).replace("w", "new")
    nights = [
        (TEXT, {}),
        (grown, {}),
        (grown + topic, {}),
        (grown + topic, {"preprocess.remove": [r"\w+[1-9]\b"]}),
        (grown + topic, {}),
        (grown + topic + "w1", {"preprocess.stopwords": tmp_path / "stop.txt"}),
    ]
    assert [run(text, {"vocabulary.extend": "latest"} | more, only=["vocabulary"]).held for text, more in nights] == [
        None
    ] * 6


def test_other_sources_are_compared_in_a_workspace_that_continues(run, tmp_path):
    run(TEXT, {"vocabulary.extend": "latest"}, only=["vocabulary"])
    (tmp_path / "other.txt").write_text("just three tokens")
    with pytest.raises(HeldBackError, match=r"1 missing \(in/a.txt\), 1 new \(other.txt\)"):
        run(overrides={"ingest.sources": tmp_path / "other.txt"}, only=["vocabulary"])


def test_a_damaged_release_is_not_promoted(run, tmp_path):
    workspace, old, new = tmp_path / "artifacts", run(TEXT), run(TEXT + "more")
    overwrite(workspace / "releases" / old.release / "vocabulary.parquet", b"")
    with pytest.raises(ReleaseError, match=r"vocabulary\.parquet is damaged"):
        promote(Workspace(workspace), old.release)
    assert whole_latest(workspace) == new.release


def test_a_damaged_latest_fails_the_check_that_needs_it_and_blocks_nothing_else(run, tmp_path):
    run(TEXT)
    overwrite(tmp_path / "artifacts/latest/neighbors.parquet", b"x")
    with pytest.raises(HeldBackError, match="min_neighbor_overlap"):
        run(TEXT + "w1 w2", {"checks.min_neighbor_overlap": 0.1})
    assert run().release == whole_latest(tmp_path / "artifacts")


@pytest.mark.parametrize("lost", ["latest", "latest/manifest.json", "latest/vocabulary.parquet"])
def test_damage_to_latest_turns_off_neither_the_checks_nor_the_stable_ids(run, build, tmp_path, lost):
    extend, path = {"vocabulary.extend": "latest"}, tmp_path / "artifacts" / lost
    words = build(TEXT, extend).words
    path.unlink() if lost == "latest" else overwrite(path, b"x")
    with pytest.raises(HeldBackError, match="max_token_drop"):
        run(TRUNCATED, extend)
    assert build("new " * 999 + TEXT, extend).words == [*words, "", "new"]  # A cut-off word took an id.


def test_nothing_passes_unchecked_when_latest_is_beyond_mending(run, tmp_path):
    run(TEXT)
    for manifest in tmp_path.glob("artifacts/**/*manifest.json"):
        overwrite(manifest, b"x")
    with pytest.raises(HeldBackError, match="damaged"):
        run(TRUNCATED)


def test_new_stop_words_in_the_same_file_are_no_loss(run, tmp_path):
    settings = {"preprocess.stopwords": tmp_path / "stop.txt"}
    for stopwords, more in (1, ""), (15, ""), (15, "w20 w21"):
        (tmp_path / "stop.txt").write_text("".join(f"w{59 - n if stopwords == 1 else n}\n" for n in range(stopwords)))
        assert run(TEXT + more, settings, only=["vocabulary"]).held is None


def test_a_kill_before_the_log_is_written_loses_no_baseline(run, tmp_path):
    lines, log = TEXT.splitlines(keepends=True), Workspace(tmp_path / "artifacts").log
    run(TEXT, only=["vocabulary"])
    before = log.read_bytes()
    run("".join(lines[:60]), only=["vocabulary"])
    log.write_bytes(before)
    run("".join(lines[:58]), only=["vocabulary"])
    with pytest.raises(HeldBackError, match="lost 60%"):
        run("".join(lines[:40]), only=["vocabulary"])


def test_the_figures_that_an_old_release_lacks_are_estimated(build):
    release = build(TEXT, {"vocabulary.size": 40}, only=["vocabulary"])
    exact = baseline_of(release)
    del release.manifest.statistics["vocabulary"]["entropy"]
    assert baseline_of(release)["entropy"] == pytest.approx(exact["entropy"], abs=0.05)
