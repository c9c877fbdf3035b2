import shutil

import httpx
import pytest


@pytest.fixture
def attached(server, monkeypatch):
    """`attached()` gives the newest flow run's artifacts by key."""
    monkeypatch.setattr("wordvec_flows.dashboard._PATIENCE_SECONDS", 90)

    def attached():
        with httpx.Client(base_url=f"{server}/api", auth=("test", "pw"), trust_env=False, timeout=60) as api:
            (run,) = api.post("/flow_runs/filter", json={"sort": "EXPECTED_START_TIME_DESC", "limit": 1}).json()
            artifacts = api.post("/artifacts/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
        return {artifact["key"]: artifact for artifact in artifacts}

    return attached


@pytest.fixture
def page():
    """A page in Chromium. `page.requested` lists its URLs, and `page.troubles` its errors and dialogs."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_context(viewport={"width": 1440, "height": 900}).new_page()
        page.set_default_timeout(60_000)
        page.requested, page.troubles = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: page.troubles.append(error))
        page.on("dialog", lambda dialog: (page.troubles.append(dialog.message), dialog.dismiss()))
        yield page
