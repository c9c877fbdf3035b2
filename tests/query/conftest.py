import random

import pytest

from wordvec_tasks import analyze

STEMS = {
    "kitchen": ["cook", "boil", "roast", "season", "peel", "stew"],
    "sport": ["kick", "jump", "sprint", "tackl", "throw", "defend"],
    "office": ["print", "mail", "report", "sign", "budget", "audit"],
}


def topic_lines(seed, lines=900):
    """Each line keeps to one topic, whose name comes with it. There are words of every frequency."""
    draw = random.Random(seed)
    for topic in list(STEMS) * (lines // 3):
        words = [stem + ending for ending in ("", "ing", "ed", "s") for stem in STEMS[topic]]
        words += [f"{topic[0]}{a}{b}" for a in "aeiou" for b in "bcdfghklmnprstvz"]
        weights = [1 / rank**1.3 for rank in range(3, len(words) + 3)]
        yield " ".join(["the", *draw.choices(words, weights, k=9)]), topic


@pytest.fixture(scope="session")
def labelled():
    return [list(column) for column in zip(*topic_lines(0), strict=True)]


@pytest.fixture(scope="session")
def analyzed(labelled):
    return analyze(labelled[0], overrides={"vectors.dimensions": 20, "similarity.min_count": 5})


@pytest.fixture(scope="session")
def stored(labelled, tmp_path_factory):
    model = analyze(labelled[0], overrides={"vectors.dimensions": 20, "similarity.min_count": 5})
    return model.save(tmp_path_factory.mktemp("saved"))


@pytest.fixture(params=["analyzed", "stored"])
def model(request):
    return request.getfixturevalue(request.param)
