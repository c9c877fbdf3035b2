"""What someone sees who opens a run in the Prefect UI."""

import json
import os
import re

import pytest
from playwright.sync_api import expect
from watching import started

pytestmark = pytest.mark.slow

ODD = ["<script>alert()", "<unk>", "![](x)", "<img/src=x>", "&amp;", "手机"]


def test_a_held_run_explains_itself_and_links_to_its_report(wordvec, page, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/monday.txt").write_text("one two three four five six seven\n" * 9)
    (tmp_path / "in/tuesday.txt").write_text("one two\n")
    command = "run", "in", "--set", "preprocess.tokenizer=whitespace", "--json"
    assert wordvec(*command).returncode == 0
    (tmp_path / "in/monday.txt").unlink()
    (tmp_path / "in/![](x).txt").write_text(" ".join(ODD), "utf-8")
    held = json.loads(wordvec(*command).stdout)["release"]

    # The runs had a server of their own, on another port.
    with started(tmp_path, "ui") as ui:
        address = re.search(r"http://[\d.:]+", ui.stdout.readline())[0]
        login = os.environ["PREFECT_SERVER_API_AUTH_STRING"]
        page.goto(f"{address}/v2/runs")
        page.locator("input[type=password]").fill(login)
        page.keyboard.press("Enter")
        run = page.request.post(
            f"{address}/api/flow_runs/filter",
            data={"sort": "EXPECTED_START_TIME_DESC", "limit": 1},
            headers={"Authorization": f"Basic {page.evaluate('btoa', login)}"},
        ).json()[0]["id"]
        expect(page.locator("input[type=password]")).to_be_hidden()

        page.goto(f"{address}/v2/runs/flow-run/{run}")
        message = page.get_by_text(f"Release {held} is held").first
        expect(message).to_be_in_viewport()
        for fact in "of its tokens", "monday.txt", "is unchanged", f"wordvec promote {held}":
            expect(message).to_contain_text(fact)

        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("recent-refreshes").click()
        expect(page.locator("img[src^='data:image/svg+xml;base64']")).to_have_js_property("naturalWidth", 790)
        page.go_back()
        page.get_by_text("words-gained").click()
        for word in ODD:
            expect(page.get_by_role("cell", name=word, exact=True)).to_be_visible()
        page.go_back()
        page.get_by_role("heading", name="report", exact=True).click()
        page.get_by_role("link", name=f"Open the report of release {held}", exact=True).click()
        expect(page.get_by_role("heading", name=f"wordvec release {held}")).to_be_visible()
        page.get_by_label("Look up a word").fill("手机")
        expect(page.locator("#answer")).to_contain_text("Seen once")
    # The UI's own graph raises errors when it is left. A dialog, though, would be corpus text that ran.
    assert [trouble for trouble in page.troubles if isinstance(trouble, str)] == []
    assert not [url for url in page.requested if url.endswith("/x")]
