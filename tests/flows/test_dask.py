import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import naive
import pytest
from distributed import Client
from watching import built, eventually, processes_in, whole_latest

from wordvec_tasks import WordvecError

DASK = str(Path(sys.executable).with_name("dask"))
SETTINGS = {"vectors.dimensions": 20}


@pytest.fixture(autouse=True)
def several_shards(tmp_path):
    """A source of 4 MB or more is a shard of its own. Long gaps make one that has few tokens."""
    (tmp_path / "in").mkdir()
    for seed in range(2):
        (tmp_path / f"in/{seed}.txt").write_text(naive.zipf_text(seed, 1500, words=1500).replace(" ", " " * 260))


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, as processes of their own on loopback: the address and the workers."""
    with ExitStack() as stack:

        def start(*args):
            arguments = [DASK, *args, "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        workers = [start("worker", "--scheduler-file", "scheduler.json", "--nthreads=1", "--no-nanny") for _ in "ab"]
        client = stack.enter_context(Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_a_cluster_gives_the_bytes_of_threads_even_when_a_worker_is_killed(run, tmp_path, cluster):
    client, workers = cluster
    on_threads = run(overrides=SETTINGS | {"workspace": tmp_path / "threads"})

    def kill_a_busy_worker():
        pids = client.run(os.getpid)
        eventually(lambda: len(list(tmp_path.glob("artifacts/store/records/*"))) > 3)
        busy = eventually(lambda: [address for address, keys in client.processing().items() if keys])
        next(worker for worker in workers if worker.pid == pids[busy[0]]).kill()

    dask = SETTINGS | {"execution.engine": "dask", "execution.address": client.scheduler.address}
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_a_busy_worker)
        on_dask = run(overrides=dask)
        killing.result()
    assert on_dask.release == on_threads.release == whole_latest(tmp_path / "artifacts")
    assert built(run(overrides=dask)) == []


@pytest.mark.slow
def test_a_local_cluster_splits_the_stages_and_leaves_no_process(wordvec, run, tmp_path):
    on_threads = run(overrides=SETTINGS | {"workspace": tmp_path / "threads"})
    done = wordvec(
        "run", "in", "--json", "--set=vectors.dimensions=20", "--set=execution.engine=dask", "--set=execution.workers=2"
    )
    assert (done.returncode, done.stderr) == (0, "")
    outcome = json.loads(done.stdout)
    assert outcome["release"] == on_threads.release
    assert (outcome["stages"]["cooccurrence"]["built"], outcome["stages"]["similarity"]["built"]) == (2 + 1 + 1, 2 + 1)
    eventually(lambda: not processes_in(tmp_path))


@pytest.mark.slow
def test_a_cluster_that_loses_every_worker_fails_the_run(run, cluster, monkeypatch):
    client, workers = cluster
    monkeypatch.setattr("wordvec_flows.cluster._WORKER_SECONDS", 3)
    monkeypatch.setattr("wordvec_flows.refresh_flow.Dashboard.watch", lambda *_: [worker.kill() for worker in workers])
    with pytest.raises(WordvecError, match="no worker left"):
        run(overrides={"execution.engine": "dask", "execution.address": client.scheduler.address})
