"""A short version of benchmarks/year.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.slow
def test_forty_nights_have_no_false_alarm_no_missed_ruin_and_no_id_with_two_words(server, tmp_path):
    random, days = np.random.default_rng(0), []
    for day in range(60):
        # Words lie on a ring, and those of a line lie near each other. Each day brings a few words of its own.
        lines = [[f"w{word % 280}" for word in random.integers(280) + random.integers(30, size=12)] for _ in range(60)]
        days.append(tmp_path / f"{day:03}.txt")
        days[-1].write_text("".join(f"{' '.join(line)} day{day}n{n % 4}\n" for n, line in enumerate(lines)))
    (tmp_path / "pairs.tsv").write_text("".join(f"w0\tw{n + 1}\t{12 - n}\n" for n in range(12)))

    replay = runpy.run_path(Path(__file__).parents[2] / "benchmarks/year.py")["replay"]
    year = replay(days, tmp_path / "pairs.tsv", tmp_path, 40, 12, {"vocabulary.size": 300, "vectors.dimensions": 16})
    assert (year.false_alarms, year.missed, year.renamed_ids, year.held) == ([], [], 0, 13)
    assert year.kills
    assert [row["upper half without an id"] for row in year.rows] == [0] * 6
    assert year.rows[-1]["cosine with night 1"] > 0.7
    assert year.rows[-1]["releases and cache MB"] < 3 * year.rows[2]["releases and cache MB"]
