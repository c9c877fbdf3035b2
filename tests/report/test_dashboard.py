import json
from threading import Event

import httpx
import pytest
from prefect import flow
from prefect.client.orchestration import SyncPrefectClient

from wordvec_flows import dashboard
from wordvec_flows.outcome import HeldBackError

TEXT = "one two three four five six seven\n"
ALWAYS = {"progress", "stages", "corpus", "checks", "changes", "neighbors"}


def rows(artifact):
    return [list(row.values()) for row in json.loads(artifact["data"])]


def test_a_first_an_unchanged_and_a_held_back_run(run, attached):
    run(TEXT)
    first = attached()
    assert first.keys() == ALWAYS
    assert first["progress"]["data"] == 100
    assert ["tokens", "7"] in rows(first["corpus"])
    assert [row[0] for row in rows(first["neighbors"])] == TEXT.split()

    run()
    unchanged = attached()
    assert unchanged.keys() == ALWAYS
    assert unchanged["changes"]["description"] == "Nothing changed."
    assert {built for _, built, _, _ in rows(unchanged["stages"])} == {"0"}

    with pytest.raises(HeldBackError):
        run("one two\n")
    held = attached()
    assert rows(held["checks"]) == [["max_token_drop", "0.7143", "0.5", "FAILED"]]
    assert "is held" in held["progress"]["description"]
    assert [word for word, _ in rows(held["words-lost"])] == TEXT.split()[2:]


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
