"""Cache keys: a change rebuilds all that it reaches, and nothing else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

import naive
import pytest

import wordvec_tasks
from wordvec_tasks.settings.load import all_fields, dotted, settings_from
from wordvec_tasks.settings.settings import OPERATIONS
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import Engine
from wordvec_tasks.stages.graph import STAGE_NAMES, STAGES, stages_needed
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.stages.preprocess.task import store_lexicon
from wordvec_tasks.store.cached import Runtime
from wordvec_tasks.store.store import Store

BASE = {"ingest.sources": "in", "vocabulary.size": 40, "vectors.dimensions": 6, "similarity.top": 4}
LINES = [*naive.zipf_text(0, 60, words=50).splitlines(), "Hong Kong/ns, 漢語 <b>w1</b>. W2 w3!", "w1 w2", "w1 w2"]
# Another value for each setting whose type does not suggest one.
OTHER = {
    "ingest.sources": "in/a.csv",
    "ingest.exclude": ["b.csv"],
    "ingest.text_field": "title",
    "ingest.header": "true",
    "ingest.multiline": "true",
    "ingest.delimiter": ",",
    "ingest.encoding": "latin-1",
    "preprocess.stopwords": "list.txt",
    "preprocess.dictionary": "list.txt",
    "preprocess.remove": ["w1"],
    "vocabulary.unk": "",
    "vocabulary.extend": "latest",
    "similarity.min_count": 20,
    "skipgram.num_skips": 1,
    "skipgram.batch_size": 64,
}
# The stages that read a setting, where they are not just the one that it is named after.
READ_BY = {
    "seed": ["vectors", "skipgram"],
    "preprocess.tokenizer": ["ingest", "preprocess"],
    "vocabulary.extend": [],
    "vocabulary.unk": ["vocabulary", "encode", "similarity"],
    "skipgram.batch_size": [],
    **{f"cooccurrence.{name}": ["cooccurrence", "vectors"] for name in ("window", "direction", "unk")},
}


def other_values(key):
    field, value = all_fields()[key], dict(dotted(settings_from(BASE).model_dump()))[key]
    if key in OTHER:
        return [OTHER[key]]
    if get_origin(field.annotation) is Literal:
        return [choice for choice in get_args(field.annotation) if choice != value]
    if field.annotation in (bool, int, float):
        return [{bool: not value, int: value + 1, float: value / 2 or 0.01}[field.annotation]]
    raise AssertionError(f"add a value for {key} to OTHER")


class Watching(Engine):
    def __init__(self, runtime):
        super().__init__(runtime)
        self.built, self.files_by_stage = set(), {name: [] for name in STAGE_NAMES}

    def submit(self, *args):
        artifact = super().submit(*args)()
        self.built |= {self.stage} if artifact.built else set()
        self.files_by_stage[self.stage].append(artifact.files)
        return lambda: artifact


def build(store, changes):
    settings, engine = settings_from(BASE, changes), Watching(Runtime(Store(store), 1))
    lexicon = store_lexicon(engine.runtime.store, settings.preprocess)
    pipeline = Pipeline(Build(engine, settings, settings.seed, lexicon))
    pipeline.run(stages_needed(None, settings))
    return pipeline


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    (folder / "in").mkdir()
    rows = "".join(f'about w{n % 9},"{line}"\n' for n, line in enumerate(LINES))
    (folder / "in/a.csv").write_text(f"title,text\n{rows}", "utf-8")
    (folder / "in/b.csv").write_text("title,text\nthe end,w4 w5 w6\n")
    (folder / "list.txt").write_text("hong kong\nw2\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, build(folder / "store", {}).build.engine.files_by_stage


# A query is refused without a database, so the tests of databases change it.
KEYS = [key for key in all_fields() if key.partition(".")[0] not in OPERATIONS and key != "ingest.query"]


@pytest.mark.parametrize("key", KEYS)
def test_a_changed_setting_equals_a_cold_build_and_rebuilds_nothing_else(warm, tmp_path, monkeypatch, key):
    folder, before = warm
    monkeypatch.chdir(folder)
    for number, value in enumerate(other_values(key)):
        store = shutil.copytree(folder / "store", tmp_path / f"warm-{number}")
        again, cold = build(store, {key: value}), build(tmp_path / f"cold-{number}", {key: value})
        assert (again.files, again.build.statistics) == (cold.files, cold.build.statistics)
        assert again.build.sources == cold.build.sources

        engine, reached = again.build.engine, set(READ_BY.get(key, [key.partition(".")[0]]))
        changed = {stage.package for stage in STAGES if engine.files_by_stage[stage.name] != before[stage.name]}
        reached |= {stage.name for stage in STAGES if changed.intersection(stage.needs(again.build.settings))}
        assert engine.built <= reached


def test_editing_an_imported_file_reaches_the_cache_and_the_compiled_kernels(tmp_path):
    package = tmp_path / "wordvec_tasks"
    shutil.copytree(Path(wordvec_tasks.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "compute/probe.py").write_text(
        "from wordvec_tasks.compute.kernel import kernel\n"
        "from wordvec_tasks.compute.piece import piece\n"
        "from wordvec_tasks.store.artifact import Artifact\n"
        "from wordvec_tasks.store.cached import cached\n"
        "@kernel\ndef whole():\n    return piece()\n"
        "@cached\ndef build(runtime):\n    return Artifact({}, whole())\n"
    )
    program = (
        "from wordvec_tasks import Runtime, Store\nfrom wordvec_tasks.compute.probe import build, whole\n"
        "made = build(Runtime(Store('store')))\nprint(made.stats, made.built, whole(), len(whole.stats.cache_hits))"
    )
    seen = []
    for value in 1, 1, 20:
        source = f"from wordvec_tasks.compute.kernel import inlined\n@inlined\ndef piece():\n    return {value}\n"
        (package / "compute/piece.py").write_text(source)
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True)
        seen.append(done.stdout.split() or done.stderr)
    assert seen == [b"1 1 1 0".split(), b"1 0 1 1".split(), b"20 1 20 0".split()]
