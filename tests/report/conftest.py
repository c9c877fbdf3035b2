import httpx
import pytest


@pytest.fixture
def attached(server):
    """`attached()` gives the newest flow run's artifacts by key."""

    def attached():
        with httpx.Client(base_url=f"{server}/api", trust_env=False) as api:
            (run,) = api.post("/flow_runs/filter", json={"sort": "EXPECTED_START_TIME_DESC", "limit": 1}).json()
            artifacts = api.post("/artifacts/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
        return {artifact["key"]: artifact for artifact in artifacts}

    return attached
