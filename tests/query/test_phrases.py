import json
import math
import random
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvec_tasks import analyze
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.query import phrases

ONLY = ["vocabulary"]


def among_filler(*snippets, times=12):
    draw = random.Random(0)

    def filler():
        return " ".join(f"w{draw.randrange(200)}" for _ in range(4))

    return "".join(f"{filler()} {snippet} {filler()}\n" for snippet in snippets * times)


def counts_of(release, **options):
    return {term.phrase: term.count for term in release.phrases(**options)}


@given(st.lists(st.integers(-1, 3), max_size=80), st.integers(2, 4), st.sampled_from([3, 16, 1000]))
def test_runs_match_a_naive_count_at_any_budget(text, min_count, budget):
    with patch.object(phrases, "_POSITIONS_AT_ONCE", budget):
        levels = phrases._count_runs(np.array_split(np.array(text, np.int32), 3), 4, min_count, 4)
    for length in 2, 3, 4:
        naive = Counter(run for run in zip(*(text[at:] for at in range(length)), strict=False) if -1 not in run)
        runs = zip(*(phrases._part(levels[:length], at, 1).tolist() for at in range(length)), strict=True)
        found = dict(zip(runs, levels[length - 1].counts.tolist(), strict=True))
        assert found == {run: count for run, count in naive.items() if count >= min_count}


def test_terms_of_any_length_but_not_their_pieces(build):
    boilerplate = "all rights are hereby strictly reserved"
    text = among_filler("New York", "New York", "New York Times", "bosnia and herzegovina", boilerplate)
    release = build(text, only=ONLY)

    assert counts_of(release) == {"new york": 36, "new york times": 12, "bosnia and herzegovina": 12}
    assert boilerplate in counts_of(release, max_words=6)
    assert counts_of(release, min_count=13) == {"new york": 36}
    (best,), total = release.phrases(1), len(text.split())
    assert best.phrase == "new york"
    assert best.score == pytest.approx(math.log(30 * total / 36**2) / math.log(total / 30))
    with pytest.raises(SettingsError):
        release.phrases(max_words=1)


def test_never_across_what_was_removed(build, tmp_path):
    (tmp_path / "stop.txt").write_text("of\nas well\n")
    text = among_filler("hong kong", "yes, sir", "cup of tea", "last\nfirst", "as well", "as", "well")
    text += "".join(f"left odd{number} right\n" for number in range(12)) + "same again\n" * 12
    settings = {"preprocess": {"stopwords": tmp_path / "stop.txt", "deduplicate": True}, "vocabulary.min_count": 2}
    assert counts_of(build(text + "same\nagain\n", settings | {"vocabulary.unk": ""}, only=ONLY)) == {"hong kong": 12}


@pytest.mark.parametrize(
    ("snippets", "settings", "tokens"),
    [
        (["Hong Kong", "Windows 10", "route 66 a"], {}, ["hong_kong", "windows_10", "route_66_a"]),
        (["钢琴烤漆", "2008年"], {}, ["钢琴烤漆", "2008年"]),
        (["钢琴 老师", "型号 7"], {}, ["钢琴_老师", "型号_7"]),
        (["钢琴 老师", "=x y"], {"preprocess.tokenizer": "whitespace"}, ["钢琴_老师"]),
        (["hong/A kong/N"], {"preprocess.tags": "keep"}, ["hong_kong/N"]),
    ],
)
def test_round_trip_through_the_dictionary(build, wordvec, tmp_path, snippets, settings, tokens):
    text = among_filler(*snippets)
    build(text, settings, only=ONLY)

    assert wordvec("phrases", "--output", "terms.txt").returncode == 0

    joined = analyze(text.splitlines(), overrides=settings | {"preprocess.dictionary": tmp_path / "terms.txt"})
    assert len((tmp_path / "terms.txt").read_text("utf-8").splitlines()) == len(tokens)
    assert [joined.counts[joined.word_to_id[token]] for token in tokens] == [12] * len(tokens)


def test_command(build, wordvec):
    (term,) = build(among_filler("hong kong"), only=ONLY).phrases()
    assert wordvec("phrases").stdout == f"hong kong\t12\t{term.score:.4f}\n"
    assert json.loads(wordvec("phrases", "--json").stdout) == [vars(term)]
    refused = wordvec("phrases", "-o", "artifacts/latest/terms.txt")
    assert (refused.returncode, "workspace" in refused.stderr) == (2, True)
