import pytest
from prefect import flow

from wordvec_flows.engine import start_engine
from wordvec_tasks.settings.operations import ExecutionSettings
from wordvec_tasks.stages.base.engine import gather
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.store import Store


@pytest.mark.slow
def test_a_task_that_runs_alone_gets_the_cores_and_shards_get_one_each(server, tmp_path):
    def threads(runtime):
        return Artifact({}, runtime.workers)

    @flow
    def count():
        with start_engine(Store(tmp_path), ExecutionSettings(engine="dask", workers=2)) as engine:
            engine.begin("vectors")
            shards = gather([engine.submit(f"shard {number}", threads) for number in range(3)])
            return [shard.stats for shard in shards], engine.submit("SVD", threads)().stats

    assert count() == ([1, 1, 1], 2)
