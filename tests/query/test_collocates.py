import json
import math
import subprocess
import sys
from collections import Counter

import pytest

from wordvec_tasks import analyze
from wordvec_tasks.core.errors import SettingsError, UnknownWordError

LINES = ["the strong tea"] * 12 + ["the green tea"] * 5 + ["oolong tea", "tea tea", *["the strong man", "the end"] * 20]
LINES += [f"tea rare{number}" for number in range(30)]
SETTINGS = {"vocabulary.size": 8, "cooccurrence.window": 2}


def test_counts_and_scores_match_a_naive_count():
    model = analyze(LINES, overrides=SETTINGS)
    documents = [line.split() for line in LINES]
    totals = Counter(word for words in documents for word in words if word in model.word_to_id)
    seen = Counter(
        other
        for words in documents
        for at, word in enumerate(words)
        for other in words[max(at - 2, 0) : at] + words[at + 1 : at + 3]
        if word == "tea" and other in totals
    )
    found = model.collocates("TEA", 100)
    assert {context.word: context.count for context in found} == {w: n for w, n in seen.items() if w != "tea"}
    for context in found:
        count, expected = context.count, seen.total() * totals[context.word] / totals.total()
        deviance = 2 * (count * math.log(count / expected) - count + expected)
        assert context.score == pytest.approx(math.copysign(deviance, count - expected))
    assert [context.score for context in found] == sorted((context.score for context in found), reverse=True)


def test_a_one_off_pair_does_not_lead_and_unk_is_never_listed():
    model = analyze(LINES, overrides=SETTINGS)
    words = [context.word for context in model.collocates("tea")]
    assert model.cooccurrence[model.id_of("tea"), 0] == 30
    assert "UNK" not in words
    # PMI would tie these two, since neither occurs without tea.
    assert words.index("green") < words.index("oolong")


def test_edges():
    model = analyze(["alone", "a b"])
    assert model.collocates("alone") == []
    with pytest.raises(UnknownWordError, match="alone"):
        model.collocates("alome")
    with pytest.raises(SettingsError):
        model.collocates("a", 0)


def test_a_release_answers_alike_and_without_heavy_imports(build, wordvec, tmp_path):
    settings = SETTINGS | {"cooccurrence.weighting": "harmonic"}
    build("\n".join(LINES), settings, only=["cooccurrence"])
    expected = analyze(LINES, overrides=settings).collocates("tea", 3)
    assert json.loads(wordvec("collocates", "tea", "--top", 3, "--json").stdout) == [vars(c) for c in expected]
    assert wordvec("collocates", "tea").stdout.splitlines()[1].split()[0] == expected[0].word

    script = """import sys, wordvec_flows.cli, wordvec_tasks
wordvec_tasks.open_release().collocates("Tea")
print({"prefect", "numba", "pandas", "scipy"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"
