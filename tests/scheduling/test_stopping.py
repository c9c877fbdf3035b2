import os
import signal
import socket
from contextlib import ExitStack, suppress

import httpx
import pytest
from watching import eventually, processes_in, whole_latest


def unfinished_tasks(served, id):
    tasks = served.api("POST", "task_runs/filter", flow_runs={"id": {"any_": [id]}})
    return [task for task in tasks if task["state_type"] in ("PENDING", "RUNNING")]


@pytest.mark.slow
def test_a_killed_run_is_crashed_and_the_next_completes(start, site, server, tmp_path):
    served = start("serve", site.url, server=server)
    killed = site.hold(served)
    eventually(lambda: unfinished_tasks(served, killed))
    served.child("deployment").kill()
    served.says("Crashed")
    assert served.ending(killed)["type"] == "CRASHED"
    assert unfinished_tasks(served, killed) == []

    site.open.set()
    assert served.ending(served.ask())["type"] == "COMPLETED"
    whole_latest(tmp_path / "artifacts")


def test_sigterm_in_a_run_leaves_no_process(start, site, server, tmp_path):
    served = start("serve", site.url, server=server)
    id = site.hold(served)
    served.process.terminate()
    assert served.process.wait(30) == 0
    assert processes_in(tmp_path) == []
    assert served.ending(id)["type"] == "CRASHED"


@pytest.mark.slow
def test_ctrl_c_stops_the_server_and_dask_workers_too(start, site, tmp_path):
    served = start("serve", site.url, "--set", "execution.engine=dask", "--set", "execution.workers=1")
    id = site.hold(served)
    assert served.child("deployment").children()
    os.killpg(served.process.pid, signal.SIGINT)
    assert served.process.wait(30) == 0
    eventually(lambda: not processes_in(tmp_path))
    assert "Traceback" not in served.output
    assert start("ui").ending(id)["type"] == "CRASHED"


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_a_killed_serve_takes_its_run_along_and_blocks_nothing(start, site, server, shared, tmp_path):
    where = {"server": server} if shared else {}
    earlier = start("serve", site.url, **where)
    id = site.hold(earlier)
    family = [earlier.child("deployment"), *([] if shared else [earlier.child("server")])]
    earlier.process.kill()
    if shared:
        assert earlier.ending(id)["type"] == "CRASHED"

    # At once, as a service manager would.
    served = start("serve", site.url, **where)
    assert served.ending(id)["type"] == "CRASHED"
    eventually(lambda: not set(family) & set(processes_in(tmp_path)))
    site.open.set()
    assert served.ending(served.ask())["type"] == "COMPLETED"


@pytest.mark.slow
def test_a_run_can_be_cancelled_and_retried_from_the_ui(start, site, server):
    served = start("serve", site.url, server=server)
    id = site.hold(served)
    process = served.child("deployment")
    served.api("POST", f"flow_runs/{id}/set_state", state={"type": "CANCELLING"})
    served.says("Cancelled")
    assert served.ending(id)["type"] == "CANCELLED"
    assert not process.is_running()

    site.open.set()
    served.api("POST", f"flow_runs/{id}/set_state", state={"type": "SCHEDULED", "name": "AwaitingRetry"}, force=True)
    served.says("Completed")
    states = [state["type"] for state in served.api("GET", f"flow_run_states/?flow_run_id={id}")]
    assert "CRASHED" not in states


@pytest.mark.slow
def test_serve_says_so_and_ends_when_its_server_dies(start, site, tmp_path):
    served = start("serve", site.url)
    site.hold(served)
    served.child("server").kill()
    assert served.process.wait(90) == 1
    assert "Error: the Prefect server stopped answering" in served.output
    assert processes_in(tmp_path) == []


@pytest.mark.slow
def test_ui_shows_the_history_on_a_free_port_when_the_default_is_taken(start, write, wordvec, tmp_path):
    assert wordvec("run", "in").returncode == 0
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(socket.create_server(("127.0.0.1", 4200)))
        shown = start("ui", port=None)
    assert not shown.address.endswith(":4200")
    assert [run["state_type"] for run in shown.api("POST", "flow_runs/filter", limit=9)] == ["COMPLETED"]
    assert "<title>Prefect" in httpx.get(shown.address, follow_redirects=True, timeout=60).text

    taken = wordvec("ui", "-w", "other", "--port", shown.address.rpartition(":")[2])
    assert (taken.returncode, "choose another with --port" in taken.stderr) == (1, True)
    shown.process.terminate()
    assert shown.process.wait(30) == 0
    assert processes_in(tmp_path) == []
