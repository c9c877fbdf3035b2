from xml.etree import ElementTree

import pytest

from wordvec_tasks.report.trends import Refresh, panels, render_trends

REFRESHES = [
    Refresh(0, "published", {}),
    Refresh(1, "published", {"tokens": 1500, "parent_cosine": 0.97, "unk_rate": 0.0}),
    Refresh(2, "held", {"tokens": 500, "disk": 2_500_000}),
    Refresh(3, "rolled back", {"tokens": 2000}),
]


def test_each_plot_starts_at_zero_and_skips_what_was_not_measured():
    tokens, ids, unk, drift, _, disk = panels(REFRESHES, [0, 1, 2, 3])
    assert tokens.points == [(1, 0.75, "published"), (2, 0.25, "held"), (3, 1, "rolled back")]
    assert (tokens.last, [label for _, label in tokens.ticks]) == ("2k", ["0", "1k", "2k"])
    assert (ids.points, unk.points) == ([], [(1, 0, "published")])
    assert drift.points[0].y * float(drift.ticks[-1][1]) == pytest.approx(0.03)
    assert (disk.last, disk.ticks[-1][1]) == ("", "3MB")


def test_the_line_passes_held_runs_by():
    image = ElementTree.fromstring(render_trends(REFRESHES))
    tokens = image.find("{*}g")
    assert len(tokens.find("{*}polyline").get("points").split()) == 2
    assert [line.get("class") for line in tokens.findall("{*}line")] == ["held", "back"]
