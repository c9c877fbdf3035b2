import os
import random
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def run_example(name, *args, cwd, env=None):
    command = [sys.executable, EXAMPLES / name, *args]
    done = subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.skipif(find_spec("torch") is None, reason="needs PyTorch")
def test_skipgram_learns_topics(build, tmp_path):
    topics = {
        "cat": ["cat", "dog", "horse", "sheep", "goat", "cow"],
        "red": ["red", "green", "blue", "brown", "pink", "grey"],
        "oak": ["oak", "elm", "pine", "birch", "ash", "fir"],
    }
    draw = random.Random(0)
    lines = (" ".join(draw.choices([*words, "the", "and"], k=8)) for words in list(topics.values()) * 500)
    build("\n".join(lines), only=["skipgram"])

    output = run_example("train_skipgram.py", "artifacts", *topics, "--steps", "150", cwd=tmp_path)

    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert len(losses) == 10
    assert losses[-1] < 0.7 * losses[0]
    for word, topic in topics.items():
        assert set(re.search(rf"^{word}: (.*)", output, re.MULTILINE)[1].split(", ")) == set(topic) - {word}


@pytest.mark.slow
def test_own_flow_runs_its_step_and_caches_it(server, tmp_path):
    (tmp_path / "a.txt").write_text("too short\nalpha bravo charlie delta echo alpha bravo alpha\nbrief\n")
    env = {"PREFECT_API_URL": f"{server}/api"}

    first, second = (run_example("own_flow.py", "a.txt", cwd=tmp_path, env=env).splitlines() for _ in range(2))

    # Eight tokens at window 5: 7 + 6 + 5 + 4 + 3 pairs, each counted from both sides.
    result = "6 ids, 50 co-occurrences; first words: UNK, alpha, bravo, charlie, delta, echo"
    assert first == ["drop_short: 1 built, 0 cached", result]
    assert second == ["drop_short: 0 built, 1 cached", result]
