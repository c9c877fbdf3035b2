"""Changes of meaning are planted in real text: the docstrings of NumPy and pandas."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import orjson
import pytest

from wordvec_flows.cli.demo_corpus import write_docstrings
from wordvec_tasks import analyze
from wordvec_tasks.report.frequency import compare_words
from wordvec_tasks.report.meaning import compare_meanings

SETTINGS = {"vocabulary.min_count": 5, "vectors.dimensions": 100}
# Unrelated words that occur some tens, hundreds and thousands of times.
SWAPS = [("eigenvalues", "holidays"), ("polynomial", "timezone"), ("axis", "dtype")]


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    files = write_docstrings(tmp_path_factory.mktemp("docstrings"))
    return [orjson.loads(line)["text"].lower() for file in files for line in file.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def original(texts):
    return analyze(texts, overrides=SETTINGS)


def rewritten(texts, replacements, **overrides):
    pattern = re.compile(rf"\b({'|'.join(replacements)})\b")
    planted = [pattern.sub(lambda match: replacements[match[0]], text) for text in texts]
    return analyze(planted, overrides=SETTINGS | overrides)


def resampled(texts):
    return [texts[at] for at in np.random.default_rng(0).integers(len(texts), size=len(texts))]


def with_vectors(model, vectors, rotation=None):
    names = "words", "word_to_id", "counts", "is_word"
    changed = {"vectors": vectors.astype(np.float32), "guesser": replace(model.guesser, rotation=rotation)}
    return SimpleNamespace(**{name: getattr(model, name) for name in names}, **changed)


@pytest.mark.parametrize(("first", "second"), SWAPS)
def test_swapped_words_lead_the_list_amid_the_noise_of_a_resample(texts, original, first, second):
    moved = compare_meanings(original, rewritten(resampled(texts), {first: second, second: first})).moved
    assert {move.word for move in moved[:2]} == {first, second}
    assert all(move.overlap <= 0.2 and move.distance > 2 * move.usual_distance for move in moved[:2])


def test_a_word_that_gains_a_second_sense_leads_the_list(texts, original):
    leader = compare_meanings(original, rewritten(texts, {"polynomial": "week"})).moved[0]
    assert leader.word == "week"
    assert {"chebyshev", "legendre", "coefficients"} & set(leader.new_neighbors) - set(leader.old_neighbors)


def test_a_swap_is_found_across_other_dimensions_and_scales(texts, original):
    other = {"vectors.dimensions": 60, "vectors.exponent": 1, "seed": 5}
    moved = compare_meanings(original, rewritten(texts, {"polynomial": "timezone", "timezone": "polynomial"}, **other))
    assert {move.word for move in moved.moved[:2]} == {"polynomial", "timezone"}


def test_a_resample_reports_almost_nothing(texts, original):
    resample = analyze(resampled(texts), overrides=SETTINGS)
    meanings = compare_meanings(original, resample)
    assert meanings.compared > 1500
    assert meanings.moved_total <= meanings.compared / 300
    assert compare_words(original, resample).shifts_total <= len(original.words) / 200


def test_one_percent_more_text_reports_almost_nothing(texts, original):
    shorter = analyze([text for at, text in enumerate(texts) if at % 100], overrides=SETTINGS)
    assert compare_meanings(shorter, original).moved_total <= 2
    assert compare_words(shorter, original).shifts_total == 0


def test_a_rotation_moves_nothing(original):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 100)))[0].astype(np.float32)
    meanings = compare_meanings(original, with_vectors(original, original.vectors @ rotation, rotation))
    assert (meanings.moved, meanings.median_distance) == ([], 0)


def test_a_rotation_changes_no_finding(texts, original):
    other = rewritten(texts, {"axis": "dtype", "dtype": "axis"})
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 100)))[0].astype(np.float32)
    rotated = with_vectors(other, other.vectors @ rotation, rotation)
    found, expected = (
        {move.word: move.distance for move in compare_meanings(original, new).moved} for new in (rotated, other)
    )
    assert found == pytest.approx(expected, abs=0.002) and {"axis", "dtype"} <= found.keys()


def test_zero_and_garbled_vectors_are_left_out(original):
    vectors = original.vectors.copy()
    vectors[1:5] = np.array([[0], [np.nan], [np.inf], [3e38]])
    meanings = compare_meanings(with_vectors(original, vectors), original)
    assert (meanings.moved, meanings.compared) == ([], compare_meanings(original, original).compared - 4)
