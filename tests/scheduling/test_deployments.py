"""Deployments that Prefect runs. Most runs here are started as a worker's process starts them, but in this one."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from uuid import uuid4

import prefect
import pytest
from packaging.version import Version
from prefect import get_client
from prefect.blocks.system import Secret
from prefect.flow_engine import run_flow
from prefect.flows import load_flow_from_entrypoint
from scheduling.records import ask, events_of, log_of
from scheduling.serving import MORE, PASSWORD, TEXT
from watching import eventually, whole_latest

from wordvec_flows import refresh
from wordvec_tasks import open_release
from wordvec_tasks.core.errors import SettingsError

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


@pytest.fixture
def deploy(server, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pool = ask("POST", "/work_pools/", name=uuid4().hex, type="process")["name"]

    def deploy(settings):
        return refresh.deploy(pool, pool, parameters={"settings": settings}, print_next_steps=False)

    return deploy


def work(deployment, **parameters):
    with get_client(sync_client=True) as client:
        run = client.create_flow_run_from_deployment(deployment, parameters=parameters)
        flow = load_flow_from_entrypoint(client.read_deployment(deployment).entrypoint)
    ask("POST", f"/flow_runs/{run.id}/set_state", state={"type": "PENDING"})
    run_flow(flow, run, return_type="state")
    return ask("GET", f"/flow_runs/{run.id}")


def test_a_run_changes_only_what_it_names_and_a_null_names_nothing(deploy, tmp_path):
    chosen = {"ingest.sources": "in", "vectors.dimensions": 3, "checks.max_token_drop": None, "publish.keep": 4}
    deployment = deploy(chosen | {"execution.workers": 1})
    nulls = {"vocabulary": {"size": 9}, "publish": {"keep": None}, "execution": {"workers": "none"}}
    assert work(deployment, settings=nulls, only=None)["state_type"] == "COMPLETED"
    used = open_release(tmp_path / "artifacts").manifest.settings
    assert (used["vectors"]["dimensions"], used["checks"]["max_token_drop"], used["publish"]["keep"]) == (3, None, 4)
    assert (used["vocabulary"]["size"], used["vocabulary"]["extend"], used["execution"]["workers"]) == (
        9,
        "latest",
        None,
    )


@pytest.mark.parametrize("key", ["workspace", "publish.to"])
def test_a_relative_output_is_refused_unless_the_deployment_names_a_folder(deploy, tmp_path, key):
    deployment = deploy({"ingest.sources": "in"})
    relative = {"workspace": "lost"} if key == "workspace" else {"publish": {"to": "lost"}}
    state = work(deployment, settings=relative)["state"]
    assert (state["type"], state["message"].startswith(f"{key} is the relative path")) == ("FAILED", True)
    assert not (tmp_path / "lost").exists()

    # The first is a step that was not carried out.
    for folder, ending in (tmp_path / "elsewhere", "FAILED"), (tmp_path, "COMPLETED"):
        step = {"prefect.deployments.steps.set_working_directory": {"directory": str(folder)}}
        ask("PATCH", f"/deployments/{deployment}", pull_steps=[step])
        assert work(deployment, settings=relative, only=["ingest"])["state_type"] == ending


@pytest.mark.parametrize("kind", ["env", "secret"])
def test_a_named_password_is_read_at_run_time_and_never_stored(deploy, site, kind, monkeypatch, tmp_path):
    with pytest.raises(SettingsError, match="must not store the credentials"):
        deploy({"ingest.sources": site.url})
    name = f"site{site.server_port}"
    named = site.url.replace(PASSWORD, f"${{{kind}:{name}}}")
    deployment = deploy({"ingest.sources": named})
    assert name in work(deployment)["state"]["message"]

    monkeypatch.setenv(name, PASSWORD) if kind == "env" else Secret(value=PASSWORD).save(name)
    run = work(deployment, only=["ingest"])
    assert (run["state_type"], run["parameters"]["settings"]["ingest"]["sources"]) == ("COMPLETED", [named])
    assert PASSWORD not in str([run, log_of(run["id"]), ask("GET", f"/deployments/{deployment}")])
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()]

    edited = work(deployment, settings={"ingest": {"sources": [named.replace("corpus", "other")]}})
    assert "a run cannot add or change" in edited["state"]["message"]


@pytest.mark.slow
def test_the_teams_page_leads_to_a_refresh_on_a_worker_and_a_flow_after_it(server, wordvec, tmp_path):
    blocks = re.findall(r"(?ms)^```(yaml|python|sh)\n(.*?)^```", (ROOT / "docs/team.md").read_text())
    shipped, pull, train, more, commands, from_python = (code for _, code in blocks)
    assert shipped == (ROOT / "prefect.yaml").read_text()
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.txt").write_text(TEXT)
    if Version(prefect.__version__) < Version("3.10"):
        shipped = re.sub(r"(?<=workspace: )|(?<=sources: \[)", f"{tmp_path}/", shipped)
        shipped = pull.replace("/srv/wordvec", str(tmp_path)) + shipped
    (tmp_path / "prefect.yaml").write_text(shipped + more)
    (tmp_path / "train.py").write_text(train)
    environment = os.environ | {
        "PREFECT_API_URL": f"{server}/api",
        "PREFECT_HOME": str(tmp_path / "home"),
        "PREFECT_WORKER_QUERY_SECONDS": "1",
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    }
    here = {"cwd": tmp_path, "env": environment}
    subprocess.run(["bash", "-ec", commands], **here, check=True)
    subprocess.run([sys.executable, "-c", from_python], **here, check=True)

    def ended(name, count):
        time.sleep(1)
        states = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        runs = ask("POST", "/flow_runs/filter", deployments={"name": {"any_": [name]}}, flow_runs=states)
        assert all(run["state_type"] == "COMPLETED" for run in runs), [log_of(run["id"]) for run in runs]
        return len(runs) >= count and sorted(runs, key=lambda run: run["created"])

    def trained_on(count):
        run = eventually(lambda: ended("after-refresh", count), 400)[-1]
        return eventually(lambda: re.search(r"Training on release (\w+)", "\n".join(log_of(run["id"]))))[1]

    workspace = tmp_path / "artifacts"
    with subprocess.Popen([BIN / "prefect", "worker", "start", "--pool", "wordvec"], **here) as worker:
        try:
            eventually(lambda: ended("nightly", 1), 400)
            first = whole_latest(workspace)
            assert trained_on(1) == first

            # This deployment has no pull step, so its run starts in a temporary folder.
            (tmp_path / "corpus/b.txt").write_text(MORE)
            ask(
                "POST", f"/deployments/{ask('GET', '/deployments/name/refresh/hourly')['id']}/create_flow_run", name="b"
            )
            assert trained_on(2) == whole_latest(workspace) != first

            assert wordvec("promote", first, server=server).returncode == 0
            assert trained_on(3) == first
        finally:
            worker.terminate()
    assert len(events_of(workspace, 3)) == 3
    assert ask("GET", "/deployments/name/refresh/nightly")["schedules"][0]["schedule"]["cron"] == "0 3 * * *"
