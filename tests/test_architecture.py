import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

from wordvec_tasks.core import code
from wordvec_tasks.stages.graph import STAGES

ROOT = Path(__file__).parent.parent
PACKAGES = {"flows": "wordvec_flows", "wordvec_tasks": "wordvec_tasks"}
LAYERS = "core compute store stages settings release evaluate query export report workspace api"
FILES = {
    ".".join([top, *path.relative_to(ROOT / folder).with_suffix("").parts]): path
    for folder, top in PACKAGES.items()
    for path in (ROOT / folder).rglob("*.py")
}


def imports_of(module):
    """All of them: inside functions and for type checking too."""
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (source := resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0]))
            yield from {f"{source}.{alias.name}" for alias in node.names} & FILES.keys()


GRAPH = {module: set(imports_of(module)) for module in FILES}


def within(module, *names):
    return any(module == name or module.startswith(f"{name}.") for name in names)


def test_a_folder_imports_only_those_before_it():
    places = {f"wordvec_tasks.{name}": place for place, name in enumerate(LAYERS.split())}

    def layer(module):
        return len(places) if within(module, "wordvec_flows") else places[".".join(module.split(".")[:2])]

    ours = [(module, name) for module, names in GRAPH.items() for name in names if name in FILES]
    assert len(ours) > 300
    assert [(module, name) for module, name in ours if layer(name) > layer(module)] == []


@pytest.mark.parametrize("unit", ["module", "package"])
def test_nothing_imports_in_a_circle(unit):
    def unit_of(module):
        return module if unit == "module" else module.rpartition(".")[0]

    edges = {}
    for module, names in GRAPH.items():
        used = {unit_of(name) for name in names if name in FILES} - {unit_of(module)}
        edges.setdefault(unit_of(module), set()).update(used)
    assert len(list(TopologicalSorter(edges).static_order())) > 20


@pytest.mark.parametrize(
    ("importer", "exceptions", "forbidden"),
    [
        ("wordvec_flows", ["wordvec_flows.cli"], ["wordvec_flows.cli", "typer"]),
        ("wordvec_tasks", [], ["typer", "rich"]),
        (
            "wordvec_tasks",
            [f"wordvec_tasks.{name}" for name in ("stages.base.prefect_task", "stages.prefect_tasks", "settings")],
            ["prefect", "wordvec_tasks.stages.base.prefect_task"],
        ),
    ],
    ids=["flows", "tasks", "prefect"],
)
def test_prefect_and_the_terminal_stay_at_the_edge(importer, exceptions, forbidden):
    checked = {m: imports for m, imports in GRAPH.items() if within(m, importer) and not within(m, *exceptions)}
    assert checked
    assert [(module, name) for module, names in checked.items() for name in names if within(name, *forbidden)] == []


def test_the_graph_loads_without_heavy_libraries():
    program = "import sys, wordvec_tasks.stages.graph; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"prefect", "numba", "numpy", "pydantic"}.isdisjoint(loaded)


def test_cache_keys_see_every_import_of_the_stages():
    for module in code._reached_from([stage.plan for stage in STAGES]) & FILES.keys():
        assert code.imports_of(module) == GRAPH[module], module
    assert {"numpy", "pyarrow", "regex", "rjieba", "unicodedata"} <= code.libraries_of(STAGES[1].plan).keys()
    assert "rjieba" not in code.libraries_of("wordvec_tasks.stages.vectors.task")
