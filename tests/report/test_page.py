import json
import re
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from wordvec_tasks import analyze
from wordvec_tasks.api.release import Release
from wordvec_tasks.release.check import Check
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.report.page import render_report
from wordvec_tasks.report.plots import frequency_plots
from wordvec_tasks.report.wordmap import word_map


def test_the_page_is_bounded_repeatable_and_true_to_the_release(build, tmp_path):
    drawn = np.random.default_rng(0).integers(5000, size=20_000)
    text = " ".join([*(f"w{number}" for number in drawn), *["long" * 50] * 40])
    release = build(text, {"vectors.dimensions": 8})
    page = render_report(release, None, [])
    assert page == (tmp_path / "artifacts/latest/report.html").read_text("utf-8")
    assert str(tmp_path) not in page
    assert "long" * 11 not in page

    data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
    assert len(data["entries"]) == 2000
    for id, count, neighbors, scores in data["entries"][1::199]:
        nearest = release.most_similar(data["words"][str(id)])
        assert (count, release.decode(neighbors)) == (release.counts[id], [word for word, _ in nearest])
        assert scores == [round(100 * score) for _, score in nearest]

    many = [{"name": f"file {number}", "sha256": "0", "reason": "binary"} for number in range(100_000)]
    manifest = release.manifest
    crowded = replace(manifest, id="0" * 12, sources=many, statistics=manifest.statistics | {"ignored": many})
    larger = render_report(Release(Reader(crowded, release.path)), release, [Check("max_unk_rate", 0.5, 0.1, False)])
    assert len(larger) - len(page) < 10_000
    assert all(fact in larger for fact in ["100,000 added", "99,980", "Held back", "FAILED"])


def test_coverage_counts_the_tokens_without_an_id():
    ranks, coverage = frequency_plots(analyze("a a a a a b b b c d", overrides={"vocabulary.size": 3}), 10)
    assert [share for _, share in coverage.points] == [0.5, 0.8]
    assert [10**height for _, height in ranks.points] == pytest.approx([5, 3])


def test_the_map_keeps_groups_together_and_labels_apart():
    random = np.random.default_rng(0)
    groups = np.arange(200) % 10
    vectors = random.normal(size=(10, 50))[groups] + 0.5 * random.normal(size=(200, 50))
    model = SimpleNamespace(vectors=vectors.astype(np.float32), words=[f"a{id:03}" for id in range(200)])
    labels = word_map(model, np.arange(200)).labels
    assert len(labels) == 200
    assert not any(a.y == b.y and abs(a.x - b.x) <= 4 for a, b in combinations(labels, 2))
    places = np.array([(label.x, label.y) for label in labels])
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort()[:, 1]
    assert (groups[nearest] == groups).mean() > 0.85


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_the_map_takes_a_few_words_without_vectors(size):
    model = SimpleNamespace(vectors=np.zeros((size, 1), np.float32), words=list("abcdefg"))
    assert len({(label.x, label.y) for label in word_map(model, np.arange(size)).labels}) == size
