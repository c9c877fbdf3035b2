"""Pausing and suspending a run, as the UI and Prefect's API do."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from scheduling.records import ask, log_of
from watching import eventually, whole_latest

from wordvec_flows import pausing, refresh

SUSPENDED = {"type": "PAUSED", "name": "Suspended", "state_details": {"pause_reschedule": True}}


@pytest.mark.slow
def test_a_suspended_run_stops_outlasts_a_restart_and_resumes(start, site, server, tmp_path):
    served = start("serve", site.url, server=server)
    id = site.hold(served)
    # A younger run would not yet look at its state.
    time.sleep(pausing._LOOK_SECONDS)
    served.api("POST", f"flow_runs/{id}/set_state", state=SUSPENDED, force=True)
    site.open.set()
    served.says("Suspended")
    assert not (tmp_path / "artifacts/latest").exists()
    assert "Traceback" not in served.output
    served.process.terminate()
    served.process.wait(30)

    served = start("serve", site.url, server=server)
    assert served.ending(served.ask({"workspace": "artifacts", "vectors.dimensions": 2}))["type"] == "COMPLETED"
    served.api("POST", f"flow_runs/{id}/resume")
    assert served.ending(id)["type"] == "COMPLETED"
    whole_latest(tmp_path / "artifacts")
    assert "CRASHED" not in [state["type"] for state in served.api("GET", f"flow_run_states/?flow_run_id={id}")]


@pytest.fixture
def stuck(server, site, tmp_path, monkeypatch):
    """The id and the future state of a direct run, which waits for its corpus until the site opens."""
    monkeypatch.setattr("wordvec_flows.pausing._LOOK_SECONDS", 0.05)
    site.open.clear()
    settings = {"workspace": tmp_path / "artifacts", "ingest.sources": site.url}
    with ThreadPoolExecutor() as pool:
        future = pool.submit(copy_context().run, refresh, settings, ["preprocess"], return_state=True)
        eventually(site.asked.is_set)
        time.sleep(pausing._LOOK_SECONDS)
        [claim] = tmp_path.glob("artifacts/history/runs/*")
        yield claim.name, future
        site.open.set()
        ask("POST", f"/flow_runs/{claim.name}/resume")


@pytest.mark.parametrize(("then", "ending"), [("RUNNING", "Completed"), ("CANCELLING", "Cancelled")])
def test_a_paused_run_waits_between_stages(stuck, site, tmp_path, then, ending):
    id, future = stuck
    ask("POST", f"/flow_runs/{id}/set_state", state={"type": "PAUSED"})
    site.open.set()
    eventually(lambda: any("is paused" in line for line in log_of(id)))
    assert not future.done() and not any(line.startswith("preprocess") for line in log_of(id))
    ask("POST", f"/flow_runs/{id}/set_state", state={"type": then}, force=True)
    assert future.result(90).name == ending
    assert (tmp_path / "artifacts/latest").exists() == (ending == "Completed")


def test_a_run_with_no_deployment_declines_to_be_suspended(stuck, site):
    id, future = stuck
    ask("POST", f"/flow_runs/{id}/set_state", state=SUSPENDED, force=True)
    site.open.set()
    assert future.result(90).is_completed()
    assert any("this one goes on" in line for line in log_of(id))
