import json
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from threading import Timer

import httpx
import naive
import pytest
from prefect import get_client
from scheduling.records import ask
from watching import eventually, processes_in

from wordvec_flows.server.local import local_server
from wordvec_tasks.core.errors import SettingsError, TransientError, WordvecError
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.stages.vocabulary import task

LOGIN = "test", "pw"


@pytest.fixture
def recorded(server, quick_retries):
    """`recorded(name)` is the state names of that task in the last flow run, as the server holds them."""

    def states(name):
        with get_client(sync_client=True) as client:
            flow = client.read_flow_runs(sort="START_TIME_DESC", limit=1)[0]
        filters = {"flow_runs": {"id": {"any_": [str(flow.id)]}}, "task_runs": {"name": {"any_": [name]}}}
        for run in ask("POST", "/task_runs/filter", **filters):
            if run["state_type"] in ("COMPLETED", "FAILED"):
                return [state["name"] for state in ask("GET", f"/task_run_states/?task_run_id={run['id']}")]
        return None

    return lambda name: eventually(lambda: states(name))


def failing(monkeypatch, errors):
    real = task.build_vocabulary

    def build_vocabulary(*args):
        if errors:
            raise errors.pop()
        return real(*args)

    monkeypatch.setattr(task, "build_vocabulary", build_vocabulary)


def test_a_store_hit_shows_as_cached(run, recorded):
    run("a b c")
    assert recorded("vocabulary")[-1] == "Completed"
    run()
    assert recorded("vocabulary")[-1] == recorded("preprocess shard 1/1")[-1] == "Cached"


def test_a_task_that_fails_twice_shows_its_retries(run, recorded, monkeypatch):
    failing(monkeypatch, [OSError("I/O error"), TransientError("cut off")])
    run("a b c")
    states = recorded("vocabulary")
    assert (states.count("AwaitingRetry"), states[-1]) == (2, "Completed")


def test_retries_end_at_the_setting(run, recorded, monkeypatch):
    failing(monkeypatch, [TransientError("cut off")] * 2)
    with pytest.raises(TransientError):
        run("a b c", {"execution.retries": 1})
    assert recorded("vocabulary").count("AwaitingRetry") == 1


def test_a_bad_setting_is_not_retried(run, recorded):
    with pytest.raises(WordvecError, match="min_count"):
        run("a b c", {"vocabulary.min_count": 9})
    assert recorded("vocabulary") == ["Pending", "Running", "Failed"]


def test_a_run_that_cannot_fit_is_refused_before_counting(run, monkeypatch, tmp_path):
    monkeypatch.setattr("wordvec_tasks.stages.capacity.installed_memory", lambda: 100_000)
    monkeypatch.setattr("wordvec_tasks.stages.cooccurrence.plan.count", None)
    with pytest.raises(SettingsError, match=r"vocabulary\.size"):
        run(naive.zipf_text(0, 100))


def history(workspace, query):
    with closing(sqlite3.connect(workspace / "history/prefect.db")) as database:
        return database.execute(query).fetchall()


def test_the_own_server_keeps_every_record_and_leaves_no_process(wordvec, tmp_path):
    (tmp_path / "a.txt").write_text("a b c")
    (tmp_path / "prefect.py").write_text("raise SystemExit('a user module shadowed a library')")
    dead_proxy = {"HTTP_PROXY": "http://127.0.0.1:9", "NO_PROXY": "", "no_proxy": ""}
    done = wordvec("run", "a.txt", "--set", "skipgram.epochs=120", "--json", env=dead_proxy)
    assert (done.returncode, done.stderr) == (0, "")
    assert processes_in(tmp_path) == []
    built, cached = (
        sum(stage[key] for stage in json.loads(done.stdout)["stages"].values()) for key in ("built", "cached")
    )
    workspace = tmp_path / "artifacts"
    assert history(workspace, "select state_name, count(*) from task_run group by 1") == [
        ("Cached", cached),
        ("Completed", built + len(["list", "publish"])),
    ]
    assert history(workspace, "select name, state_name from flow_run") == [("refresh a.txt", "Completed")]
    assert history(workspace, "select count(*) from events where event = 'prefect.flow-run.Completed'") == [(1,)]
    # The telemetry service writes its session id before it sends anything.
    assert history(workspace, "select * from configuration where key = 'TELEMETRY_SESSION'") == []


def test_calling_the_flow_from_python_uses_the_workspaces_history(tmp_path):
    (tmp_path / "a.txt").write_text("a b c")
    program = "from wordvec_flows import refresh\nfor _ in 1, 2: refresh({'ingest.sources': 'a.txt'}, ['ingest'])"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True, timeout=120)
    states = history(tmp_path / "artifacts", "select state_name from task_run where name like 'ingest%' order by id")
    assert states == [("Completed",), ("Cached",)]


def test_a_server_without_a_ui_has_the_whole_api_behind_its_login(tmp_path):
    with local_server(Workspace(tmp_path)) as address, httpx.Client(base_url=address.api, timeout=200) as api:
        assert api.post("variables/count").status_code == 401
        api.auth = tuple(address.auth.split(":"))
        id = api.post("variables/", json={"name": "count", "value": 7}).json()["id"]
        assert [api.get(f"variables/{path}").json()["value"] for path in (id, "name/count")] == [7, 7]
        assert api.post("variables/count").json() == 1
        assert api.post("variables/", json={"value": 7}).status_code == 422
        assert api.get("nothing").status_code == 404
    assert (tmp_path / "history/server.log").read_text() == ""


@pytest.mark.slow
def test_a_server_without_a_ui_removes_old_events(wordvec, tmp_path):
    (tmp_path / "a.txt").write_text("a b c")
    assert wordvec("run", "a.txt", "--only", "ingest").returncode == 0
    workspace, count = tmp_path / "artifacts", "select count(*) from events"
    with closing(sqlite3.connect(workspace / "history/prefect.db")) as database, database:
        assert database.execute("update events set occurred = datetime('now', '-9 days')").rowcount
    with local_server(Workspace(workspace)):
        eventually(lambda: history(workspace, count) == [(0,)])


def test_a_configured_server_that_is_down_gets_one_line(wordvec, tmp_path):
    (tmp_path / "a.txt").write_text("a b c")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        failed = wordvec("run", "a.txt", server=f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert failed.returncode == 1
    assert [" is down" in line for line in failed.stderr.splitlines()] == [True]


def test_the_own_server_answers_no_other_site(server):
    assert httpx.get(f"{server}/api/health", headers={"Host": "rebound.example"}, timeout=60).status_code == 400
    answer = httpx.get(f"{server}/api/health", headers={"Origin": "https://other.example"}, timeout=60)
    assert "access-control-allow-origin" not in answer.headers


def test_a_write_that_collides_with_another_is_not_refused(server, tmp_path_factory):
    """The UI, unlike Prefect's Python client, would not send it again."""
    with httpx.Client(base_url=f"{server}/api", auth=LOGIN, timeout=90) as client:
        flow = client.post("flows/", json={"name": "colliding"}).raise_for_status().json()["id"]
        deployment = client.post("deployments/", json={"name": "one", "flow_id": flow}).raise_for_status().json()["id"]
        schedules, added = f"deployments/{deployment}/schedules", {"schedule": {"cron": "0 0 1 1 *"}, "active": False}
        client.post(schedules, json=[added]).raise_for_status()
        file = tmp_path_factory.getbasetemp() / "server0/history/prefect.db"
        with closing(sqlite3.connect(file, timeout=90, check_same_thread=False)) as other:
            other.execute("BEGIN IMMEDIATE")
            (ending := Timer(0.5, other.rollback)).start()
            answer = client.post(schedules, json=[added])
            ending.join()
        assert (answer.status_code, len(client.get(schedules).json())) == (201, 2)


def test_an_odd_path_and_a_damaged_history_stop_nothing(wordvec, tmp_path):
    (tmp_path / "a.txt").write_text("a b c")
    workspace = tmp_path / "what? 100%20"
    (workspace / "history").mkdir(parents=True)
    (workspace / ".wordvec-workspace").touch()
    (workspace / "history/prefect.db").write_text("not a database" * 99)
    assert wordvec("run", "a.txt", "-w", workspace, "--only", "ingest").returncode == 0
    assert history(workspace, "select state_name from flow_run") == [("Completed",)]
