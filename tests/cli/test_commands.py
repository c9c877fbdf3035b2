import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from watching import WORDVEC, whole_latest

from wordvec_tasks import analyze
from wordvec_tasks.stages.graph import STAGE_NAMES

SENTENCE = "You say goodbye and I say hello."


def answer(done):
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_init_dry_run_run_and_upkeep(wordvec, server, tmp_path):
    (tmp_path / "a.txt").write_text(SENTENCE)
    assert wordvec("init", "a.txt", "--preset", "textbook", "-w", "space").returncode == 0
    assert 'extend = "latest"' in (tmp_path / "wordvec.toml").read_text().splitlines()
    assert wordvec("init").returncode == 2

    (source,) = answer(wordvec("run", "--dry-run", "--json"))["sources"]
    assert (source["name"], source["cached"], source["tokens"][:2]) == ("a.txt", False, ["you", "say"])
    assert not (tmp_path / "space").exists()

    ran = answer(wordvec("run", "--json", server=server))
    assert list(ran["stages"]) == list(STAGE_NAMES)
    assert all(set(stage) == {"built", "cached", "seconds"} for stage in ran["stages"].values())
    assert [(row["id"], row["state"]) for row in answer(wordvec("releases", "--json"))] == [(ran["release"], "latest")]
    assert answer(wordvec("verify", "--json"))[0]["ok"]
    assert answer(wordvec("gc", "--keep", "0", "--json"))["kept"] == [ran["release"]]
    assert "identical" in wordvec("reproduce", ran["release"], server=server).stdout
    (tmp_path / "space/latest/vectors.npz").unlink()
    assert wordvec("verify").returncode == 1


def test_queries(wordvec, run):
    run(SENTENCE, preset="textbook")
    assert answer(wordvec("similar", "SAY", "--top", "2", "--json")) == [
        {"word": "and", "score": pytest.approx(0.5**0.5), "count": 1},
        {"word": ".", "score": 0.5, "count": 1},
    ]
    assert wordvec("similar", "you", "i", "--top=1").stdout == "you  goodbye  0.7071  1\ni    goodbye  1.0000  1\n"
    assert answer(wordvec("similarity", "you", "i", "--json")) == {"score": pytest.approx(0.5**0.5)}
    unknown = wordvec("similar", "helo")
    assert (unknown.returncode, unknown.stdout) == (1, "")
    assert "not found" in unknown.stderr
    assert "hello" in unknown.stderr
    assert "--guess" in unknown.stderr


def test_an_unknown_word_is_guessed_only_when_asked(wordvec, tmp_path):
    analyze(["we cooked rice", "we cooks rice", "they jump high"]).save(tmp_path / "artifacts")
    guessed = wordvec("similar", "cooking", "--guess", "--top", "2")
    assert set(guessed.stdout.split()[::3]) == {"cooked", "cooks"}
    assert "guessed from its spelling" in guessed.stderr
    assert wordvec("similar", "cooking").returncode == 1


@pytest.mark.parametrize("query", ["similar Say goods --guess", "contexts say", "diff latest --word say"])
def test_a_query_imports_nothing_heavy(tmp_path, query):
    analyze(f"{SENTENCE} Good!").save(tmp_path / "artifacts")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", WORDVEC, *query.split()], cwd=tmp_path, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert imported & {"numpy", "prefect", "numba", "pandas", "scipy"} == {"numpy"}


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        (["missing.txt"], 1, "missing.txt"),
        (["empty.txt"], 1, "no tokens"),
        (["in", "--set", "vocabulary.sise=3"], 2, "vocabulary.size"),
        (["in", "--only", "vector"], 2, "vectors"),
        (["in", "-c", "missing.toml"], 2, "missing.toml"),
        ([], 2, "SOURCE"),
    ],
)
def test_bad_input_gets_one_line_and_publishes_nothing(wordvec, run, server, tmp_path, arguments, code, named):
    before = run(SENTENCE)
    (tmp_path / "empty.txt").write_text("...\n")
    failed = wordvec("run", *arguments, server=server)
    assert (failed.returncode, failed.stdout, len(failed.stderr.splitlines())) == (code, "", 1)
    assert named in failed.stderr
    assert [folder.name for folder in tmp_path.glob("artifacts/releases/*")] == [before.release]
    assert whole_latest(tmp_path / "artifacts") == before.release


def test_a_terminal_gets_progress_bars_and_stdout_the_table(server, tmp_path):
    (tmp_path / "a.txt").write_text(SENTENCE)
    screen, terminal = pty.openpty()
    environment = os.environ | {"PREFECT_API_URL": f"{server}/api", "TERM": "xterm"}
    command = [WORDVEC, "run", "a.txt"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
            while chunk := reader.read(4096):
                shown += chunk
        table = process.stdout.read().decode()
    assert "━" in shown.decode()
    assert b"cooccurrence" in shown
    assert table.split()[:7] == ["stage", "built", "cached", "seconds", "ingest", "1", "0"]


def test_diff_compares_two_workspaces_and_given_words(wordvec, tmp_path):
    old = analyze(["red apple pie", "red cherry pie"], "textbook").save(tmp_path / "north")
    new = analyze(["new apple case", "new phone case"], "textbook").save(tmp_path / "south")
    found = answer(wordvec("diff", "north", "south", "--json"))
    assert (found["old"], found["new"], found["words"]["gained_total"]) == (old.id, new.id, 3)
    shown = wordvec("diff", "north", "-w", "south", "--word", "apple", "--word", "pie", "--top", "1").stdout
    lines = {" ".join(line.split()) for line in shown.splitlines()}
    assert {"neighbours before cherry", "neighbours after phone", "count after not in the vocabulary"} < lines


def test_corpus_words_cannot_steer_the_terminal(wordvec, run):
    run("a \x1b[2J [bold]b", {"preprocess.tokenizer": "whitespace", "preprocess.lowercase": False})
    assert set(wordvec("similar", "a").stdout.split()[::3]) == {r"\x1b[2J", "[bold]b"}


def test_a_closed_pipe_is_no_error(run, tmp_path):
    run(" ".join(f"word{n}" for n in range(900)), only=["similarity"], preset="textbook")
    command = f"'{WORDVEC}' similar {' '.join(f'word{n}' for n in range(30))} --top 800 | head -1"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (len(done.stdout.splitlines()), done.stderr) == (1, "")


@pytest.mark.slow
def test_the_demo_finds_related_words(wordvec, tmp_path):
    assert wordvec("demo").returncode == 0
    near = answer(wordvec("similar", "rows", "-w", "demo-artifacts", "--json"))
    assert "columns" in [row["word"] for row in near]


def test_the_help_shows_a_value_only_for_options_that_take_one(wordvec):
    shown = wordvec("gc", "--help").stdout
    assert ("--json" in shown, "DIR" in shown, "bool" in shown) == (True, True, False)
