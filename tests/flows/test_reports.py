import base64
import shutil

import pytest
from playwright.sync_api import sync_playwright

from wordvec_tasks.release.paths import Workspace


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_report_opens_with_the_login_of_the_ui_or_else_asks_for_it(server, build, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.getbasetemp() / "server0")
    release = build("You say goodbye and I say hello.", {"workspace": workspace.root})
    stored = f"localStorage['prefect-password'] = '{base64.b64encode(b'test:pw').decode()}'"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for script, typed in (stored, None), ("0", {"username": "test", "password": "pw"}):
            page = browser.new_context(http_credentials=typed).new_page()
            page.add_init_script(script)
            page.goto(f"{server}/reports/latest", wait_until="commit")
            # The report's own script must run too.
            page.locator("#word").fill("say", timeout=90_000)
            page.locator("#neighbors").get_by_text("hello").wait_for()
            assert release.id in page.title()
