import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from wordvec_tasks import open_release
from wordvec_tasks.settings.load import all_fields, dotted

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")]

# Every kind of value that the form has to carry, each unlike its default.
UNUSUAL = {
    "seed": 2**62 + 1,
    "ingest.exclude": "[]",
    "ingest.document": "line",
    "ingest.encoding": "gb18030",
    "preprocess.lowercase": "false",
    "preprocess.deduplicate": "true",
    "preprocess.remove": r"['\{\{.*?\}\}', '　+', ' $']",
    "vocabulary.size": 0,
    "vocabulary.unk": "",
    "vocabulary.extend": "latest",
    "vectors.smoothing": 1,
    "vectors.exponent": 0,
    "skipgram.subsample": 0.25,
    "execution.workers": 1,
    "execution.memory": "1.5GiB",
    "execution.retries": 0,
    "checks.max_token_drop": "none",
    "checks.max_unk_rate": 1,
    "checks.min_neighbor_overlap": 0,
    "schedule.interval": 999_999_999.5,
    "schedule.timezone": "Asia/Shanghai",
    "publish.to": "mirror",
    "publish.keep": 3,
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, server):
    with browser.new_page() as page:
        page.add_init_script("localStorage['prefect-password'] = btoa('test:pw')")
        page.set_default_timeout(90_000)
        page.route(lambda url: not url.startswith(server), lambda route: route.abort())
        yield page


@pytest.mark.parametrize("chosen", [{}, UNUSUAL], ids=["defaults", "unusual"])
def test_the_form_changes_what_was_edited_and_nothing_else(start, site, server, page, chosen, tmp_path):
    served = start("serve", site.url, *(f"--set={key}={value}" for key, value in chosen.items()), server=server)
    page.goto(f"{server}/v2/deployments/deployment/{served.deployment['id']}/run")
    page.get_by_role("spinbutton", name="Vector length").fill("4")
    assert page.get_by_role("spinbutton").first.input_value() == "4"
    page.get_by_role("switch", name="Sentences").click()
    with page.expect_response(re.compile("create_flow_run")) as submission:
        page.get_by_role("button", name="Submit").click()

    assert served.ending(submission.value.json()["id"])["type"] == "COMPLETED"
    assert used(tmp_path) == registered(served) | {"vectors.dimensions": 4, "preprocess.sentences": True}


def test_a_schedule_saved_in_the_dialog_changes_no_setting(start, site, server, page, tmp_path):
    served = start("serve", site.url, *(f"--set={key}={value}" for key, value in UNUSUAL.items()), server=server)
    page.goto(f"{server}/v2/deployments/deployment/{served.deployment['id']}")
    page.get_by_role("button", name="Schedule").first.click()
    # Each field adds its null after it is drawn, and the page is busy until all have done so.
    page.get_by_role("tab", name="as deployed").last.wait_for()
    page.evaluate("new Promise(done => requestIdleCallback(() => done()))")
    with page.expect_response(lambda got: got.request.method == "POST" and got.url.endswith("/schedules")) as saving:
        page.get_by_role("button", name="Save").click()
    assert saving.value.status == 201

    schedules = served.api("GET", f"deployments/{served.deployment['id']}/schedules")
    [added] = (schedule for schedule in schedules if not schedule["slug"])
    assert added["parameters"]["settings"]["publish"]["to"] is None
    tick = served.api("POST", f"deployments/{served.deployment['id']}/create_flow_run", parameters=added["parameters"])
    assert served.ending(tick["id"])["type"] == "COMPLETED"
    assert used(tmp_path) == registered(served)


def used(folder):
    return dict(dotted(open_release(folder / "artifacts").manifest.settings)) | {"workspace": "artifacts"}


def registered(served):
    """With what `auto` stands for in a deployment."""
    values = dict(dotted(served.deployment["parameters"]["settings"]))
    assert values.keys() == all_fields().keys()
    return values | {"vocabulary.extend": "latest", "vocabulary.ties": "spelling"}
