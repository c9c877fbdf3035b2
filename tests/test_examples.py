import os
import random
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from wordvec_tasks import open_release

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
def test_the_notebook_goes_from_a_csv_to_a_classifier(tmp_path):
    import nbclient
    import nbformat

    draw = random.Random(0)
    opinions = [["awful", "dreadful", "boring", "dull"], ["wonderful", "wonderfully", "moving", "superb"]]
    filler = ["the", "actor", "film", "plot", "was", "and", *(f"word{number}" for number in range(30))]
    texts = (" ".join(draw.choices(filler + opinions[row % 2] * 5, k=15)) for row in range(400))
    (tmp_path / "reviews.csv").write_text("text,label\n" + "".join(f"{t},{row % 2}\n" for row, t in enumerate(texts)))

    notebook = nbformat.read(EXAMPLES / "reviews.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=240)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert any("image/png" in data for data in shown)
    assert any("most frequent" in data.get("text/html", "") for data in shown)
    assert any("dreadful" in data.get("text/html", "") and "neighbor" in data["text/html"] for data in shown)
    assert float(re.search(r"accuracy: (\S+)", "".join(output.get("text", "") for output in outputs))[1]) > 0.9
    assert "awful" in open_release(tmp_path / "review-vectors")


@pytest.mark.slow
def test_own_flow_runs_its_step_and_caches_it(server, tmp_path):
    (tmp_path / "a.txt").write_text("too short\nalpha bravo charlie delta echo alpha bravo alpha\nbrief\n")
    env = {"PREFECT_API_URL": f"{server}/api"}

    first, second = (run_example("own_flow.py", "a.txt", cwd=tmp_path, env=env).splitlines() for _ in range(2))

    # Eight tokens at window 5: 7 + 6 + 5 + 4 + 3 pairs, each counted from both sides.
    result = "6 ids, 50 co-occurrences; first words: UNK, alpha, bravo, charlie, delta, echo"
    assert first == ["drop_short: 1 built, 0 cached", result]
    assert second == ["drop_short: 0 built, 1 cached", result]
