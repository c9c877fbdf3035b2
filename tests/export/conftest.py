import random

import pytest

from wordvec_tasks import open_release
from wordvec_tasks.settings.load import settings_from

_ODD = ["a,b", '"quoted', "it's", "back\\slash", "end\\", "x=>y", "#tag", "=sum(1)", "-2+3", "@at", "北京", "<unk>"]
_ODD += ["unit\x1fsep", "unit\\u001fsep", "zero\u200bwidth", "é" * 600 + "a", "é" * 600 + "b", "...", "new_york"]


@pytest.fixture(scope="package")
def workspace(server, tmp_path_factory):
    """Awkward words in two topics and two files, and an UNK with a space in it."""
    from wordvec_flows import refresh

    folder, draw = tmp_path_factory.mktemp("export"), random.Random(0)
    for name, words in {"a.txt": _ODD, "b.txt": ["red", "green", "blue", "pink"]}.items():
        (folder / name).write_text("".join(f"line {' '.join(draw.choices(words, k=6))}\n" for _ in range(200)), "utf-8")
    (folder / "terms.txt").write_text("new york\n")
    values = {
        "workspace": folder / "artifacts",
        "ingest.sources": [folder / "a.txt", folder / "b.txt"],
        "preprocess": {"tokenizer": "whitespace", "dictionary": folder / "terms.txt"},
        "vocabulary.unk": "no word",
        "cooccurrence.weighting": "harmonic",
        "vectors.dimensions": 4,
        "similarity.top": 30,
    }
    refresh(settings_from(values))
    return folder / "artifacts"


@pytest.fixture(scope="package")
def release(workspace):
    return open_release(workspace)
