import random
import re

from wordvec_flows.cli.summary import print_outcome


def test_every_screen_tells_of_retired_ids_encodings_and_the_parents_vectors(run, attached, tmp_path, capsys):
    text = " ".join(random.Random(0).choices([f"w{number}" for number in range(150)], k=4000))
    settings = {"vocabulary.extend": "latest", "vectors.dimensions": 4}

    def screens(outcome):
        print_outcome(outcome, tmp_path / "artifacts")
        report = (tmp_path / "artifacts/latest/report.html").read_text("utf-8")
        return capsys.readouterr().out, report, attached()["corpus"]["description"]

    assert not any(re.search("be compared|encoding|live w", each) for each in screens(run(f"{text} zyzzyva", settings)))

    (tmp_path / "in/b.txt").write_text("w1 w2", "utf-16")
    summary, report, _ = shown = screens(run(text, settings))
    assert all(re.search(r"can be compared .* is [01]\.\d{3}", each) and "1 utf-16" in each for each in shown)
    assert "152 ids (150 live words, 1 retired)" in summary
    assert "<dt>live words</dt><dd>150</dd>" in report
    assert "zyzzyva" not in summary + report + str(attached())

    shown = screens(run(None, settings | {"vectors.dimensions": 6}))
    assert all(re.search("cannot be compared .*dimensions", each) for each in shown)
