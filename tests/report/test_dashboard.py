import json
from threading import Event

import httpx
import pytest
from prefect import flow
from prefect.client.orchestration import SyncPrefectClient

from wordvec_flows import dashboard
from wordvec_flows.outcome import HeldBackError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.promoting import promote

TEXT = "one two three four five six seven\n"
ALWAYS = {"progress", "stages", "corpus", "checks", "changes", "neighbors", "report", "recent-refreshes"}


def rows(artifact):
    return [list(row.values()) for row in json.loads(artifact["data"])]


def test_a_first_an_unchanged_and_a_held_back_run(run, attached, tmp_path):
    release = run(TEXT).release
    first = attached()
    assert f"{tmp_path}/artifacts/releases/{release}/report.html" in first["report"]["data"]
    assert first.keys() == ALWAYS
    assert first["progress"]["data"] == 100
    assert ["tokens", "7"] in rows(first["corpus"])
    assert [row[0] for row in rows(first["neighbors"])] == TEXT.split()

    run(None, {"publish.report_url": "https://example.org/my corpus/"})
    unchanged = attached()
    assert f"(https://example.org/my%20corpus/releases/{release}/report.html)" in unchanged["report"]["data"]
    assert unchanged.keys() == ALWAYS
    assert unchanged["changes"]["description"] == "Nothing changed."
    assert {built for _, built, _, _ in rows(unchanged["stages"])} == {"0"}

    with pytest.raises(HeldBackError):
        run("one two\n")
    held = attached()
    assert rows(held["checks"])[0] == ["FAILED", "The corpus lost 71% of its tokens (checks.max_token_drop is 0.5)"]
    assert "is held" in held["progress"]["description"]
    assert "5 lost" in held["changes"]["description"]
    assert "seven" not in json.dumps(held)

    workspace = Workspace(tmp_path / "artifacts")
    promote(workspace, History(workspace).entries[-1]["release"])
    promote(workspace, release)
    plotted = dashboard.recent_refreshes(History(workspace))
    assert [(each.action, each.figures["tokens"], "seconds" in each.figures) for each in plotted] == [
        ("published", 7, True),
        ("held", 2, True),
        ("published", 2, False),
        ("rolled back", 7, False),
    ]


def test_many_reports_of_progress_make_one_request(server, attached, monkeypatch):
    monkeypatch.setattr(dashboard, "_PROGRESS_SECONDS", 0.5)

    @flow
    def halfway():
        board = dashboard.Dashboard(["ingest", "preprocess", "vocabulary"])
        for finished in range(101):
            board.watch("ingest", finished, 100)
        board.watch("preprocess", 1, 2)
        board._update.join()

    halfway()
    progress = attached()["progress"]
    assert (progress["data"], progress["description"]) == (37.5, "preprocess: 1 of 2 tasks done")


@pytest.mark.parametrize("hangs", [False, True])
def test_a_server_in_trouble_neither_fails_nor_holds_the_run(run, monkeypatch, caplog, hangs):
    released, gave_up = Event(), Event()

    def refuse(client, artifact):
        if hangs:
            released.wait(60)
            gave_up.set()
        raise httpx.ConnectError("refused")

    monkeypatch.setattr(SyncPrefectClient, "create_artifact", refuse)
    monkeypatch.setattr(dashboard, "_PATIENCE_SECONDS", 0.2)
    assert run(TEXT, only=["ingest"]).held is None
    assert not gave_up.is_set()
    released.set()
    assert "reached the Prefect UI" in caplog.text
