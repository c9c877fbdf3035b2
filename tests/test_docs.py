"""The docs' examples, run in order in one folder. A `console` block is shown but not run."""

import doctest
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from watching import WORDVEC

from wordvec_tasks.settings.load import all_fields
from wordvec_tasks.settings.template import settings_reference

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("README*.md")), ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def reviews(seed):
    choose = random.Random(seed).choice
    kinds = [
        (["酒店", "宾馆"], ["的房间", "的前台", "的早餐"], ["很干净", "很安静", "不太方便"]),
        (["电脑", "蓝莓云盘"], ["的速度", "的价格", "的屏幕"], ["很快", "很划算", "不太稳定"]),
    ]
    rows = ("，".join("".join(map(choose, kind)) for _ in range(3)) for kind in kinds * 150)
    return "".join(["编号,评论\r\n", *(f"{number},{row}\r\n" for number, row in enumerate(rows))]).encode("gbk")


@pytest.fixture
def follow(server, tmp_path, monkeypatch):
    words = ["the", "night", "nightly", "day", "morning", *(f"word{n}" for n in range(150))]
    draw = random.Random(0).choices
    (tmp_path / "book.txt").write_text("".join(" ".join(draw(words, k=30)) + ".\n" for _ in range(200)))
    (tmp_path / "reviews.csv").write_bytes(reviews(0))
    (tmp_path / "reviews-next-day.csv").write_bytes(reviews(1))
    (tmp_path / "terms.txt").write_text("蓝莓云盘\n", "utf-8")
    (tmp_path / "stop.txt").write_text("的\n很\n", "utf-8")
    monkeypatch.chdir(tmp_path)
    path = f"{Path(WORDVEC).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PREFECT_API_URL": f"{server}/api", "PATH": path}

    def follow(page, languages="sh|pycon|python"):
        names = {}
        blocks = re.findall(rf"(?ms)^```({languages})\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"))
        assert blocks
        for language, code in blocks:
            if language == "sh":
                done = subprocess.run(["bash", "-ec", code], env=environment, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
            elif language == "python":
                exec(code, names)
            else:
                examples = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
                assert doctest.DocTestRunner().run(examples, clear_globs=False).failed == 0
                names = examples.globs

    return follow


def test_the_tutorial(follow, tmp_path):
    follow("tutorial.md")
    assert re.search(r"(?m)^酒店 => .*宾馆", (tmp_path / "synonyms.txt").read_text("utf-8"))


def test_the_python_api_and_the_artifacts(follow):
    follow("python.md")
    follow("artifacts.md")
    follow("../README.md", "python")
    follow("queries.md")


def test_the_page_for_gensims_users(follow):
    pytest.importorskip("gensim")
    follow("gensim.md")


@pytest.mark.slow
def test_the_chinese_readme(follow, tmp_path):
    follow("../README.zh-CN.md")
    assert "\n蓝莓云盘 " in (tmp_path / "vectors.txt").read_text("utf-8")


def test_both_readmes_have_the_same_figures_and_pages():
    english, chinese = ((ROOT / name).read_text("utf-8") for name in ("README.md", "README.zh-CN.md"))
    for pattern in r"(?<=\| )[\d.]+%?(?= )", r"(?:docs|examples)/[\w/]+\.\w+":
        assert set(re.findall(pattern, english)) == set(re.findall(pattern, chinese)) != set()


def test_every_setting_that_the_docs_name_exists():
    sections = "|".join({key.partition(".")[0] for key in all_fields() if "." in key})
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(rf"(?<![\w./])(?:{sections})\.(?!(?:npz|parquet|md|txt|tsv|bin)\b)[a-z_]+", text))
    assert named
    assert named - all_fields().keys() == set()


def test_the_settings_page_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text("utf-8") == settings_reference(), "run `make docs/settings.md`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
