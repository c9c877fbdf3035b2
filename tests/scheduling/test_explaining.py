"""What a run says of itself: its state's message, its log and its events."""

import pickle

import pytest
from prefect.settings import PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED, PREFECT_LOCAL_STORAGE_PATH, temporary_settings
from scheduling.records import ask, events_of, log_of
from scheduling.serving import MORE, TEXT

from wordvec_flows import refresh
from wordvec_flows.events import HELD, PUBLISHED
from wordvec_flows.outcome import HeldBackError
from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.stages.graph import STAGE_NAMES
from wordvec_tasks.workspace.promoting import promote


@pytest.fixture
def attempt(server, write, tmp_path):
    """Runs the flow, and returns its state as the server has it, its log, and its result or error."""

    def attempt(changes=None, **options):
        settings = {"workspace": tmp_path / "artifacts", "ingest.sources": tmp_path / "in"} | (changes or {})
        with temporary_settings({PREFECT_LOCAL_STORAGE_PATH: tmp_path / "storage"}):
            state = refresh(settings, return_state=True, **options)
        id = state.state_details.flow_run_id
        assert not list(tmp_path.glob("storage/*"))
        return ask("GET", f"/flow_runs/{id}"), log_of(id), state.result(raise_on_failure=False)

    return attempt


def test_each_stage_logs_a_line_and_a_held_run_says_why(attempt, write, tmp_path):
    run, log, first = attempt({"publish.to": tmp_path / "mirror"})
    assert run["state"]["message"] == f"Release {first.release} is latest."
    assert [line.partition(":")[0] for line in log if " built, " in line] == list(STAGE_NAMES)
    assert len(log) == len(STAGE_NAMES) + 3

    write(TEXT[:40])
    run, more, error = attempt()
    assert (run["state_type"], type(error)) == ("FAILED", HeldBackError)
    held = error.outcome.release
    for fact in "of its tokens", "in/a.txt", "`latest` is unchanged", f"wordvec promote {held}", "report.html":
        assert fact in run["state"]["message"]
    assert more[0] == f"Result: {run['state']['message']}"
    assert not any(word in line for line in log + more for word in ("Traceback", "heron", "otter"))
    assert not hasattr(pickle.loads(pickle.dumps(error)), "outcome")

    (published, what), (also, why) = events_of(tmp_path / "artifacts", 2)
    assert (published, what["release"], what["previous"]) == (PUBLISHED, first.release, None)
    assert what["mirror"] == str(tmp_path / "mirror")
    assert what["path"] == str(tmp_path / "artifacts/releases" / first.release)
    assert (also, why["release"], why["reason"]) == (HELD, held, error.outcome.sentence())


@pytest.mark.parametrize("retries", [0, 3])
def test_bad_input_fails_with_its_file_and_no_traceback(attempt, tmp_path, retries):
    (tmp_path / "in/broken.jsonl").write_text('{"text": "one"}\n{"text": \n')
    run, log, error = attempt({"execution.retries": retries})
    assert isinstance(error, WordvecError)
    assert run["state"]["message"] == f"{str(error).rstrip('.')}. `latest` is unchanged."
    assert "broken.jsonl" in run["state"]["message"]
    assert not any("Traceback" in line for line in log)


def test_a_fault_of_ours_keeps_its_traceback(attempt, monkeypatch):
    monkeypatch.setattr("wordvec_flows.refresh_flow.mend_latest", lambda workspace: 1 / 0)
    run, log, error = attempt()
    assert (type(error), "fault in wordvec" in run["state"]["message"]) == (ZeroDivisionError, True)
    assert sum("Traceback" in line for line in log) == 1


def test_an_older_server_is_named_in_one_line(attempt, monkeypatch):
    monkeypatch.setattr("prefect.__version__", "3.999.0")
    with temporary_settings({PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: True}):
        _, log, _ = attempt(only=["ingest"])
    assert sum("is older than this client (3.999.0)" in line for line in log) == 1


@pytest.mark.slow
def test_each_change_of_latest_is_one_event_and_a_rollback_shows(attempt, write, tmp_path):
    workspace = tmp_path / "artifacts"
    first = attempt()[2].release
    attempt()
    write(TEXT + MORE)
    second = attempt()[2].release
    # With no server at hand, so the next run tells of it.
    promote(Workspace(workspace), first)
    run, _, outcome = attempt()
    assert (run["state_name"], run["tags"]) == ("Completed", ["held-by-rollback"])
    assert outcome.held and outcome.sentence() in run["state"]["message"]

    events = [(name, what["release"], what.get("rollback")) for name, what in events_of(workspace, 4)]
    assert events == [
        (PUBLISHED, first, False),
        (PUBLISHED, second, False),
        (PUBLISHED, first, True),
        (HELD, second, None),
    ]


@pytest.mark.slow
def test_a_failure_after_publishing_does_not_claim_that_latest_is_unchanged(attempt, monkeypatch, tmp_path):
    def refuse(*args, **kwargs):
        raise PermissionError("no right to delete")

    monkeypatch.setattr("wordvec_flows.refresh_flow.collect_garbage", refuse)
    run, _, _ = attempt({"publish.keep": 1, "execution.retries": 0})
    latest = Workspace(tmp_path / "artifacts").latest_id()
    assert run["state"]["message"].endswith(f"Release {latest} had already become `latest`.")
    assert events_of(tmp_path / "artifacts", 1)[0][1]["release"] == latest
