"""The stages in order: which tasks run, on what, and where their files go in a release."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from wordvec_tasks.core.errors import DataError, StaleListingError
from wordvec_tasks.release.manifest import COOCCURRENCE, LEXICON, NEIGHBORS, VECTORS, VOCABULARY, part_names
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.settings.stages import Stage
from wordvec_tasks.stage import BACKOFF_SECONDS, RetriedTask
from wordvec_tasks.stages.capacity import expected_cells, memory_needed, require_memory
from wordvec_tasks.stages.cooccurrence.task import Counting
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.encode.task import encode_shard
from wordvec_tasks.stages.ingest.sources import Plan
from wordvec_tasks.stages.ingest.task import find_sources, ingest_sources
from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, Lexicon, write_lexicon
from wordvec_tasks.stages.preprocess.scripts import check_segmentable
from wordvec_tasks.stages.preprocess.task import find_duplicates, fingerprint_shard, tokenize_shard
from wordvec_tasks.stages.similarity.task import Search
from wordvec_tasks.stages.skipgram.task import draw_skipgrams
from wordvec_tasks.stages.vectors.task import factorize
from wordvec_tasks.stages.vocabulary.task import choose_vocabulary, read_counts
from wordvec_tasks.store.artifact import Artifact

from .engine import Engine, gather
from .fanout import count, find_neighbors

log = logging.getLogger("wordvec")

_list_sources = RetriedTask(find_sources)


class Pipeline:
    """Builds the wanted stages, and collects the release's `files`, `statistics` and `sources`."""

    def __init__(self, engine: Engine, settings: Settings, stages: Sequence[Stage]) -> None:
        self.engine, self.settings, self.stages = engine, settings, stages
        self.files: dict[str, str] = {}
        self.statistics: dict[str, Any] = {}
        self.sources: list[dict[str, Any]] = []

    def ingest(self) -> list[str]:
        """Read the sources, and return the digests of the documents' parts."""
        plan, groups = self._list_and_read()
        self.sources = _listed(groups, "sources")
        self.statistics |= {
            "documents": _summed(groups, "documents"),
            "dropped": _by_reason(groups),
            "repaired": _summed(groups, "repaired"),
            "ignored": [*plan.ignored, *_listed(groups, "ignored")],
            "skipped": _listed(groups, "skipped"),
        }
        parts = [digest for group in groups for _, digest in sorted(group.files.items())]
        if not parts:
            raise DataError(self._no_tokens())
        return parts

    def build(self, documents: list[str], lexicon: Lexicon, inherited: pa.Array | None) -> None:
        """Everything after ingest. The words of `inherited` keep their ids."""
        engine, stages = self.engine, self.stages
        self.files |= part_names("documents", documents)
        if "preprocess" not in stages:
            return
        tokens = self._preprocess(documents, lexicon)
        if "vocabulary" not in stages:
            return
        words = [shard["words"] for shard in tokens]
        vocabulary = engine.submit("vocabulary", "", choose_vocabulary, words, self.settings.vocabulary, inherited)()
        self.files[VOCABULARY], self.statistics["vocabulary"] = vocabulary["vocabulary"], vocabulary.stats
        if "encode" not in stages:
            return
        cells = self._require_room(vocabulary) if "cooccurrence" in stages else 0
        corpus = gather([engine.submit("encode", label, encode_shard, t, vocabulary) for label, t in _labelled(tokens)])
        self.files |= part_names("corpus", [shard["corpus"] for shard in corpus])
        if "cooccurrence" in stages:
            positions = [shard.stats["tokens"] + shard.stats["documents"] for shard in tokens]
            self._count_and_compare(corpus, vocabulary, positions, cells)
        if "skipgram" in stages:
            self._skipgram(corpus, vocabulary)

    def _list_and_read(self, attempt: int = 0) -> tuple[Plan, list[Artifact]]:
        engine, settings = self.engine, self.settings.ingest
        workspace, not_corpus = Path(self.settings.workspace).expanduser(), word_lists(self.settings)
        plan = engine.call("list sources", _list_sources, engine.runtime, settings, workspace, not_corpus)
        try:
            return plan, gather([engine.submit("ingest", g.label, ingest_sources, g, settings) for g in plan.groups])
        except StaleListingError as error:
            if attempt == engine.retries:
                raise
            log.warning("Listing the sources again after: %s", error)
        # The file may be on its way back, as when an editor saves it.
        time.sleep(BACKOFF_SECONDS[: attempt + 1][-1])
        return self._list_and_read(attempt + 1)

    def _preprocess(self, documents: list[str], lexicon: Lexicon) -> list[Artifact]:
        submit, settings = self.engine.submit, self.settings.preprocess
        if lexicon != NO_LEXICON:
            self.files[LEXICON] = self.engine.runtime.store.put(partial(write_lexicon, lexicon=lexicon))
        duplicates: dict[str, str] = {}
        if settings.deduplicate:
            prints = gather(
                [submit("preprocess", f"hash {at}", fingerprint_shard, d) for at, d in _labelled(documents)]
            )
            duplicates = submit(
                "preprocess", "duplicates", find_duplicates, [p["fingerprints"] for p in prints]
            )().files
        tokens = gather(
            [
                submit(
                    "preprocess", at, tokenize_shard, part, settings, self.files.get(LEXICON), duplicates.get(str(n))
                )
                for n, (at, part) in enumerate(_labelled(documents))
            ]
        )
        self.files |= part_names("tokens", [shard["tokens"] for shard in tokens])
        self.statistics |= {name: _summed(tokens, name) for name in ("documents", "tokens")}
        self.statistics["repaired"] = self.statistics.get("repaired", 0) + _summed(tokens, "repaired")
        self.statistics["dropped"] = _by_reason(tokens, self.statistics.get("dropped"))
        if not self.statistics["tokens"]:
            raise DataError(self._no_tokens())
        check_segmentable([shard.stats for shard in tokens], settings)
        return tokens

    def _require_room(self, vocabulary: Artifact) -> int:
        """Refuse now what would not fit later. Returns the cells that the matrix is expected to hold."""
        settings = self.settings
        counts = read_counts(self.engine.runtime.store.path(vocabulary["vocabulary"]))
        cells = expected_cells(counts, Weights.of(settings.cooccurrence).contexts)
        dimensions = settings.vectors.dimensions if "vectors" in self.stages else 0
        top = settings.similarity.top if "similarity" in self.stages else 0
        require_memory(memory_needed(len(counts), cells, dimensions, top, self.engine.runtime.workers), len(counts))
        return cells

    def _count_and_compare(
        self, corpus: list[Artifact], vocabulary: Artifact, positions: list[int], cells: int
    ) -> None:
        engine, settings = self.engine, self.settings
        counting = Counting(tuple(shard["corpus"] for shard in corpus), vocabulary, settings.cooccurrence)
        matrix = count(engine, "cooccurrence", counting, positions, cells)
        self.files[COOCCURRENCE] = matrix["matrix"]
        self.statistics |= matrix.stats
        if "vectors" in self.stages:
            recounting = replace(counting, settings=settings.vectors.counting(settings.cooccurrence))
            weighted = matrix if recounting == counting else count(engine, "vectors", recounting, positions, cells)
            vectors = engine.submit("vectors", "SVD", factorize, weighted, settings.vectors, settings.seed)()
            self.files[VECTORS] = vectors["vectors"]
            self.statistics |= vectors.stats
        if "similarity" in self.stages:
            rows = self.files[VECTORS if settings.similarity.space == "vectors" else COOCCURRENCE]
            search = Search(rows, settings.similarity, bool(settings.vocabulary.unk), settings.vectors.smoothing)
            self.files[NEIGHBORS] = find_neighbors(engine, search)["neighbors"]

    def _skipgram(self, corpus: list[Artifact], vocabulary: Artifact) -> None:
        submit, settings, seed = self.engine.submit, self.settings.skipgram, self.settings.seed
        pairs = gather(
            [
                submit("skipgram", f"{at}, epoch {epoch + 1}", draw_skipgrams, shard, vocabulary, settings, seed, epoch)
                for epoch in range(settings.epochs)
                for at, shard in _labelled(corpus)
            ]
        )
        self.files |= part_names("skipgram", [shard["pairs"] for shard in pairs])
        self.statistics["pairs"] = _summed(pairs, "pairs")

    def _no_tokens(self) -> str:
        left_out = [*self.statistics.get("skipped", ()), *self.statistics.get("ignored", ())]
        example = " ({name}: {reason})".format(**left_out[0]) if left_out else ""
        return f"the corpus has no tokens{example}; `wordvec run --dry-run` shows what is read from each source"


def word_lists(settings: Settings) -> list[Path]:
    """The files that are settings and not corpus, wherever they lie."""
    return [Path(path) for path in (settings.preprocess.stopwords, settings.preprocess.dictionary) if path]


def _labelled(shards: Sequence[Any]) -> list[tuple[str, Any]]:
    return [(f"shard {number}/{len(shards)}", shard) for number, shard in enumerate(shards, 1)]


def _summed(artifacts: Sequence[Artifact], name: str) -> int:
    return sum(artifact.stats[name] for artifact in artifacts)


def _listed(artifacts: Sequence[Artifact], name: str) -> list[Any]:
    return [item for artifact in artifacts for item in artifact.stats[name]]


def _by_reason(artifacts: Sequence[Artifact], earlier: dict[str, int] | None = None) -> dict[str, int]:
    return dict(sum((Counter(artifact.stats["dropped"]) for artifact in artifacts), Counter(earlier)))
