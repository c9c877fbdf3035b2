import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = {"flows": "wordvec_flows", "wordvec_tasks": "wordvec_tasks"}
STAGES = ["ingest", "preprocess", "vocabulary", "encode", "cooccurrence", "vectors", "similarity", "skipgram"]


def imports_of(path, package, nodes):
    for node in nodes(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield resolve_name("." * node.level + (node.module or ""), package)


def graph(nodes=ast.walk):
    found = {}
    for folder, top in PACKAGES.items():
        for path in (ROOT / folder).rglob("*.py"):
            module = ".".join([top, *path.relative_to(ROOT / folder).with_suffix("").parts])
            found[module] = set(imports_of(path, module.rpartition(".")[0], nodes))
    return found


def within(module, *names):
    return any(module == name or module.startswith(f"{name}.") for name in names)


def tasks(*names):
    return [f"wordvec_tasks.{name}" for name in names]


READERS = tasks("release", "query", "evaluate", "export", "report", "notebook")
TASKS = tasks("stage", *(f"stages.{stage}.task" for stage in STAGES))


@pytest.mark.parametrize(
    ("importers", "exceptions", "forbidden"),
    [
        (["wordvec_flows"], ["wordvec_flows.cli"], ["wordvec_flows.cli", "typer"]),
        (["wordvec_tasks"], [], ["wordvec_flows", "typer", "rich"]),
        (["wordvec_tasks"], TASKS + tasks("settings.operations"), ["prefect", *TASKS]),
        (tasks("stages", "settings"), [], READERS),
        (tasks("store", "compute"), [], tasks("stages", "settings") + READERS),
    ],
    ids=["flows", "tasks", "algorithms", "stages", "foundations"],
)
def test_imports_run_one_way(importers, exceptions, forbidden):
    checked = {m: imports for m, imports in graph().items() if within(m, *importers) and not within(m, *exceptions)}
    assert checked
    assert [(module, name) for module, names in checked.items() for name in names if within(name, *forbidden)] == []


def test_no_modules_import_each_other():
    assert len(list(TopologicalSorter(graph(lambda module: module.body)).static_order())) > len(STAGES)
