import json
import re
from base64 import b64decode
from dataclasses import replace
from datetime import UTC, datetime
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
from wordvec_tasks.report.tables import notes, statistics_table
from wordvec_tasks.report.wordmap import word_maps


def data_of(page):
    return json.loads(re.search('application/json">(.*?)</script>', page)[1])


def test_the_page_is_bounded_repeatable_and_true_to_the_release(build, tmp_path):
    drawn = np.random.default_rng(0).integers(5000, size=20_000)
    text = " ".join([*(f"w{number}" for number in drawn), *["long" * 50] * 40])
    release = build(text, {"vectors.dimensions": 8})
    page = (tmp_path / "artifacts/latest/report.html").read_text("utf-8")
    built = datetime.fromisoformat(re.search('datetime="(.*?)"', page)[1])
    assert abs((datetime.now(UTC) - built).total_seconds()) < 600
    assert page == render_report(release, None, [], built=built)
    assert str(tmp_path) not in page
    assert "long" * 11 not in page

    data = data_of(page)
    counts = [count for count, repeats in data["counts"] for _ in range(repeats)]
    lengths, neighbors, scores = (
        np.frombuffer(b64decode(data[key]), dtype)
        for key, dtype in {"lengths": "u1", "neighbors": "<u2", "scores": "i1"}.items()
    )
    assert len(data["words"]) == len(release.words) - 1 > 4000
    for number in range(1, len(counts), 199):
        word, part = data["words"][number], slice(int(lengths[:number].sum()), int(lengths[: number + 1].sum()))
        nearest = release.most_similar(word)
        assert counts[number] == release.counts[release.id_of(word)]
        assert [data["words"][other][:39] for other in neighbors[part]] == [other[:39] for other, _ in nearest]
        assert scores[part].tolist() == [round(100 * score) for _, score in nearest]

    many = [{"name": f"file {number}", "sha256": "0", "reason": "binary"} for number in range(100_000)]
    manifest = release.manifest
    crowded = replace(manifest, id="0" * 12, sources=many, statistics=manifest.statistics | {"ignored": many})
    larger = render_report(Release(Reader(crowded, release.path)), release, [Check("max_unk_rate", 0.5, 0.1, False)])
    assert len(larger) - len(page) < 10_000
    assert all(fact in larger for fact in ["100,000 added", "99,980", "failed a check", "FAILED"])


@pytest.mark.parametrize(
    ("overrides", "listed", "unlisted", "count"),
    [({}, 10, 0, 0), ({"vocabulary.size": 2}, 10, 3, 3), ({"vocabulary.min_count": 3}, 10, 2, 2), ({}, 2, 2, 2)],
)
def test_the_page_says_how_rare_the_words_it_lacks_are_and_spells_none(monkeypatch, overrides, listed, unlisted, count):
    monkeypatch.setattr("wordvec_tasks.report.lookup._WORDS", listed)
    release = analyze("qqa qqa qqa qqa qqb qqb qqb qqc qqc qqd", overrides=overrides)
    page = render_report(release, None, [])
    data = data_of(page)
    assert (data["unlisted"], data["unlisted_count"]) == (unlisted, count)
    assert set(re.findall("qq.", page)) <= set(release.words)


def test_rare_words_are_not_listed_in_the_order_of_the_text():
    page = render_report(analyze("patient zoe adams diagnosed"), None, [])
    assert data_of(page)["words"] == ["adams", "diagnosed", "patient", "zoe"]


def test_notes_on_vectors_encodings_and_retired_ids():
    utf8 = [{"encoding": name} for name in ("utf-8", "utf-8-sig", None)]
    assert notes({}, utf8) == []
    assert notes({}, [*utf8, {"encoding": "gb18030"}]) == ["Sources by encoding: 2 utf-8, 1 gb18030."]
    (good,) = notes({"alignment": {"aligned": True, "parent_cosine": 0.9871, "reason": None}}, [])
    (bad,) = notes({"alignment": {"aligned": False, "parent_cosine": None, "reason": "the dimensions differ"}}, [])
    assert re.search("can be compared.*0.987", good)
    assert re.search("cannot be compared.*the dimensions differ", bad)
    old = {"size": 10, "unk": "UNK", "distinct_words": 6, "unk_rate": 0}
    assert "live words" not in dict(statistics_table({"vocabulary": old}).rows)
    assert dict(statistics_table({"vocabulary": old | {"retired": 3}}).rows)["live words"] == 6


def test_coverage_counts_the_tokens_without_an_id():
    ranks, coverage = frequency_plots(analyze("a a a a a b b b c d", overrides={"vocabulary.size": 3}), 10)
    assert [share for _, share in coverage.points] == [0.5, 0.8]
    assert [10**height for _, height in ranks.points] == pytest.approx([5, 3])


@pytest.mark.parametrize("shape", [0, 1])
def test_the_map_keeps_groups_together_and_labels_apart(shape):
    random = np.random.default_rng(0)
    groups = np.arange(200) % 10
    vectors = random.normal(size=(10, 50))[groups] + 0.5 * random.normal(size=(200, 50))
    model = SimpleNamespace(vectors=vectors.astype(np.float32), words=[f"a{id:03}" for id in range(200)])
    labels = word_maps(model, np.arange(200))[shape].labels
    assert len(labels) == 200
    assert not any(a.y == b.y and abs(a.x - b.x) <= 4 for a, b in combinations(labels, 2))
    places = np.array([(label.x, label.y) for label in labels])
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort()[:, 1]
    assert (groups[nearest] == groups).mean() > 0.85


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_the_map_takes_a_few_words_without_vectors(size):
    model = SimpleNamespace(vectors=np.zeros((size, 1), np.float32), words=list("abcdefg"))
    for each in word_maps(model, np.arange(size)):
        assert len({(label.x, label.y) for label in each.labels}) == size
