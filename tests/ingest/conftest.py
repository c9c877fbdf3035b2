import pytest

from wordvec_tasks.stages.ingest import limits, parts
from wordvec_tasks.stages.ingest.documents import read_documents
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.task import find_sources, ingest_sources
from wordvec_tasks.store.cached import Runtime
from wordvec_tasks.store.parquet import read_table
from wordvec_tasks.store.store import Store


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def texts_of(save):
    """Save a file, and read its documents."""
    return lambda name, content, **settings: read_documents(save(name, content), IngestSettings(**settings))[
        "text"
    ].to_pylist()


class Stage:
    """The whole stage on one store, without a Prefect server."""

    def __init__(self, workspace, workers=2):
        self.workspace = workspace
        self.runtime = Runtime(Store(workspace / "store"), workers)

    def plan(self, sources, not_corpus=(), **settings):
        self.settings = IngestSettings(sources=sources, **settings)
        return find_sources(self.runtime, self.settings, self.workspace, not_corpus)

    def ingest(self, group):
        return ingest_sources(self.runtime, group, self.settings)

    def run(self, sources, **settings):
        return [self.ingest(group) for group in self.plan(sources, **settings).groups]

    def tables(self, artifact):
        return [read_table(self.runtime.store.path(digest)) for _, digest in sorted(artifact.files.items())]

    def texts(self, artifact):
        return [text for table in self.tables(artifact) for text in table["text"].to_pylist()]


@pytest.fixture
def new_stage(tmp_path_factory):
    return lambda workers=2: Stage(tmp_path_factory.mktemp("workspace"), workers)


@pytest.fixture
def stage(new_stage):
    return new_stage()


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 4096)
    monkeypatch.setattr(limits, "ROW_BYTES", 512)
