"""`refresh` inside a user's own program."""

import os
import pickle
import subprocess
import sys

import pytest
from prefect import flow, task
from prefect.results import ResultRecord
from prefect.settings import PREFECT_LOCAL_STORAGE_PATH, temporary_settings
from scheduling.records import ask
from scheduling.serving import PASSWORD
from watching import whole_latest

from wordvec_flows import refresh
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.settings.load import settings_from

PARENTS = """
import asyncio
from wordvec_flows import refresh
from prefect import flow

def settings(workspace):
    return {"workspace": workspace, "ingest.sources": "in"}

@flow
def plain():
    return refresh(settings("plain")).release

@flow
async def waiting():
    return refresh.with_options(name="inner")(settings("waiting")).release

print(refresh.with_options(retries=1)(settings("alone")).release, plain(), asyncio.run(waiting()))
"""


@pytest.mark.slow
def test_with_no_server_it_runs_alone_and_under_a_sync_or_async_parent(write, tmp_path):
    environment = os.environ | {
        "PREFECT_HOME": str(tmp_path / "home"),
        "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "400",
    }
    done = subprocess.run(
        [sys.executable, "-c", PARENTS], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [whole_latest(tmp_path / name) for name in ("alone", "plain", "waiting")]
    assert [path.parts[-3] for path in tmp_path.glob("*/history/prefect.db")] == ["alone"]


def test_a_password_reaches_neither_the_records_nor_a_pickle(server, site, tmp_path):
    values = {"workspace": str(tmp_path / "artifacts"), "ingest": {"sources": [site.url]}}

    @task(persist_result=True)
    def choose():
        return settings_from(values)

    @flow
    def parent():
        changed = refresh.with_options(name="changed")
        states = [changed(given, ["ingest"], return_state=True) for given in (values, choose(), choose.submit())]
        assert all(state.is_completed() for state in states)
        return [state.state_details.flow_run_id for state in states]

    with temporary_settings({PREFECT_LOCAL_STORAGE_PATH: tmp_path / "storage"}):
        assert PASSWORD not in str([ask("GET", f"/flow_runs/{id}") for id in parent()])

    [stored, *_] = (ResultRecord.deserialize(file.read_bytes()).result for file in tmp_path.glob("storage/*"))
    assert stored.ingest.sources == (f"http://***@127.0.0.1:{site.server_port}/corpus.txt",)
    with pytest.raises(SettingsError, match="were removed when the settings were stored"):
        refresh(stored)


def test_a_pickle_changes_nothing_but_credentials():
    values = {
        "preprocess.remove": r"https?://\S+@",
        "publish.to": "ftp://me:${env:P}@host/x",
        "execution.memory": "1GB",
    }
    settings = settings_from(values)
    copy = pickle.loads(pickle.dumps(settings))
    assert (copy, copy.publish.model_fields_set) == (settings, {"to"})
    assert PASSWORD.encode() not in pickle.dumps(settings_from({"publish.exports.word2vec": f"ftp://a:{PASSWORD}@b/c"}))
