"""The report, as Chromium shows it."""

import random

import pytest
from playwright.sync_api import expect

from wordvec_tasks import analyze, diff
from wordvec_tasks.report.page import render_report

pytestmark = pytest.mark.slow

WORDS = ["<script>alert()", "</script>", "<!--", "<unk>", "![](x)", "<img/src=x>", "&amp;", "{{7*7}}", "手机"]


@pytest.fixture
def show(page, tmp_path):
    def show(text, overrides=None, before=None):
        release = analyze(text, overrides={"vectors.dimensions": 4} | (overrides or {}))
        release.path("neighbors.parquet")
        changes = before and diff(analyze(before, overrides=overrides), release)
        (tmp_path / "report.html").write_text(render_report(release, None, [], changes=changes), "utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return release

    yield show
    assert (set(page.requested), page.troubles) == ({(tmp_path / "report.html").as_uri()}, [])


def answer(page, word):
    page.get_by_label("Look up a word").fill(word)
    return page.locator("#answer").text_content()


def test_corpus_text_stays_text(page, show):
    show(" ".join([*WORDS, "plain"]), {"preprocess.tokenizer": "whitespace"}, before="plain words")
    assert set(page.get_by_role("listbox").get_by_role("option").all_text_contents()) == {*WORDS, "plain"}
    assert set(WORDS) <= set(page.locator("#changes td").all_text_contents())
    answer(page, "手机")
    assert set(page.locator("#neighbors bdi").all_text_contents()) == {*WORDS, "plain"} - {"手机"}
    page.get_by_role("option", name="<unk>").click()
    expect(page.locator("#word")).to_have_value("<unk>")


def test_the_look_up_tells_rare_words_from_absent_ones(page, show):
    text = " ".join([*(f"w{number}" for number in random.Random(0).choices(range(3000), k=12_000)), "yak"])
    release = show(text)
    assert answer(page, "Yak").startswith("Seen once. It is rare")
    shown = [button.locator("*").all_text_contents() for button in page.locator("#neighbors button").all()]
    nearest = [(word, release.counts[release.id_of(word)], score) for word, score in release.most_similar("yak")]
    assert shown == [[word, f"{n} times" if n > 1 else "once", f"{score:.2f}"] for word, n, score in nearest]
    assert answer(page, "ya").startswith("Absent")
    assert page.locator("#known option").get_attribute("value") == "yak"

    show("cat cat cat dog dog dog yak", {"vocabulary.min_count": 3})
    assert "among the 1 left out, each seen at most 2 times" in answer(page, "yak")
    assert answer(page, "gnu") == answer(page, "yak")


@pytest.mark.parametrize("width", [320, 1280])
def test_it_fits_the_screen_and_works_by_keyboard(page, show, width):
    page.set_viewport_size({"width": width, "height": 700})
    words = [f"word{number}" for number in range(30)] + ["long" * 30]
    show(" ".join(random.Random(0).choices(words, k=600)), before="other words")
    expect(page.locator("header time")).to_contain_text("UTC")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    labels = page.get_by_role("listbox").get_by_role("option")
    boxes = [label.bounding_box() for label in labels.all()]
    assert len(boxes) == len(words)
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= width and box["height"] >= 11 for box in boxes)

    def press(key, times=1):
        for _ in range(times):
            page.keyboard.press(key)
        return page.locator(":focus")

    expect(press("Tab")).to_have_id("word")
    neighbor = press("Tab").locator("bdi").text_content()
    expect(press("Enter")).to_have_role("button")
    expect(page.locator("#word")).to_have_value(neighbor)
    expect(press("Tab", 10)).to_have_attribute("aria-selected", "true")

    press("ArrowLeft", len(words))
    top, visited = page.locator(":focus").get_attribute("y"), {page.input_value("#word")}
    assert float(press("ArrowDown").get_attribute("y")) > float(top)
    press("ArrowLeft", len(words))
    for _ in words:
        press("ArrowRight")
        visited.add(page.input_value("#word"))
    assert len(visited) == len(words)
    assert press("Tab").evaluate("element => !element.closest('#map')")
