from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import power_divergence

from wordvec_tasks import analyze
from wordvec_tasks.report.frequency import compare_words, log_likelihood_ratio

texts = st.lists(st.sampled_from(["a", "b", "c", "d", "苹果", "手机"]), min_size=1, max_size=20)


def corpus(**counts):
    return analyze(" ".join(Counter(counts).elements()))


@given(st.integers(0, 900), st.integers(1, 900), st.integers(1000, 10**9), st.integers(1000, 10**9))
def test_the_likelihood_ratio_is_scipys(before, after, total_before, total_after):
    expected = np.array([total_before, total_after]) * (before + after) / (total_before + total_after)
    reference = power_divergence([before, after], expected, lambda_="log-likelihood").statistic
    found = log_likelihood_ratio(np.array([before]), np.array([after]), total_before, total_after)
    assert found[0] == pytest.approx(reference, abs=1e-6)


@given(texts, texts, st.sampled_from(["UNK", ""]), st.sampled_from(["UNK", ""]))
def test_words_and_ids_match_sets_and_lists(before, after, old_unk, new_unk):
    old = analyze(" ".join(before), overrides={"vocabulary.unk": old_unk})
    new = analyze(" ".join(after), overrides={"vocabulary.unk": new_unk})
    changes = compare_words(old, new)
    assert {row.word: row.count for row in changes.gained} == Counter(word for word in after if word not in before)
    assert {row.word: row.count for row in changes.lost} == Counter(word for word in before if word not in after)
    assert changes.ids_changed == sum(new.words[id : id + 1] != [word] for id, word in enumerate(old.words))
    assert changes.ids_stable == (new.words[: len(old.words)] == old.words)


def test_shifts_are_ranked_by_evidence_and_not_by_ratio():
    old = corpus(filler=50_000, common=1000, middling=100, rare=1)
    new = corpus(filler=50_000, common=2000, middling=300, rare=20)
    assert [shift.word for shift in compare_words(old, new).shifts] == ["common", "middling"]


def test_growth_in_proportion_is_no_shift():
    assert compare_words(corpus(a=1000, b=300), corpus(a=5000, b=1500)).shifts == []


def test_lists_are_cut_but_totals_are_not():
    changes = compare_words(corpus(a=1), corpus(b=1, c=3, d=2), top=2)
    assert ([row.word for row in changes.gained], changes.gained_total) == (["c", "d"], 3)
