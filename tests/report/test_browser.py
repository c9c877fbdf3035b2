"""The report and the Prefect UI, as Chromium shows them."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WORDS = ["<script>alert()", "</script>", "<!--", "<unk>", "![](x)", "<img/src=x>", "&amp;", "{{7*7}}", "手机"]


@pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
def test_corpus_text_stays_text_in_the_report_and_the_ui(run, server, attached, tmp_path):
    settings = {"preprocess.tokenizer": "whitespace"}
    run("plain words\n", settings)
    run({"a.txt": " ".join(WORDS), "<u>.txt": "plain\n"}, settings)
    artifacts = attached()
    report = (tmp_path / "artifacts/latest/report.html").as_uri()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        requests, troubles = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))

        page.goto(report)
        assert set(page.locator("#map text").all_text_contents()) == {*WORDS, "plain"}
        assert {*WORDS, "in/<u>.txt"} <= set(page.locator("#changes td").all_text_contents())
        page.get_by_label("Nearest neighbours").fill("手机")
        assert set(page.locator("#neighbors bdi").all_text_contents()) == {*WORDS, "plain"} - {"手机"}
        page.locator("#map text", has_text="<unk>").click()
        expect(page.locator("#word")).to_have_value("<unk>")
        page.get_by_label("Nearest neighbours").fill("absent")
        expect(page.locator("#answer")).to_contain_text("wordvec similar")
        assert (requests, troubles) == ([report], [])

        page.goto(f"{server}/v2/artifacts/artifact/{artifacts['words-gained']['id']}")
        for word in WORDS:
            expect(page.get_by_role("cell", name=word, exact=True)).to_be_visible(timeout=30_000)
        assert troubles == []
        assert not [url for url in requests if url.endswith("/x")]
