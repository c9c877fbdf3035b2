"""wordvec beside its peers, on the same input and in one run: `python benchmarks/speed.py CORPORA [-k NAME]`.

CORPORA is the folder that corpora.py wrote. Each figure is the median of `--repeats` runs in fresh processes.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors
from measuring import WORDVEC, Measured, duration, median, of_stages, print_header, print_row, process, wordvec_run

from wordvec_tasks import Release, open_release
from wordvec_tasks.stages.vectors.associations import associations
from wordvec_tasks.stages.vectors.settings import VectorSettings

TO_IDS = "ingest", "preprocess", "vocabulary", "encode"
WHITESPACE = "--set=preprocess.tokenizer=whitespace"


@dataclass(frozen=True)
class Row:
    work: str
    peer_name: str
    ours: Measured
    peer: Measured
    target: float
    agreement: str


def agreed(holds: Any, how: str) -> str:
    if not holds:
        raise SystemExit(f"the results do not agree: {how}")
    return how


def shared(ours: list[str], theirs: Any, least: float) -> str:
    share = len(set(ours[:1000]) & set(theirs.tolist())) / 1000
    return agreed(share >= least, f"{share:.1%} of our top 1,000 words")


class Benchmark:
    def __init__(self, corpora: Path, scratch: Path, repeats: int) -> None:
        self.corpora, self.scratch, self.repeats = corpora, scratch, repeats
        self.tokens, self.workspace = corpora / "tokens.txt", scratch / "workspace"

    def ours(self, source: Path, *options: str, stages: tuple[str, ...] = ()) -> tuple[Measured, Release]:
        """Cold runs, timed whole or by their `stages`."""
        runs = []
        for _ in range(self.repeats):
            shutil.rmtree(self.workspace, ignore_errors=True)
            runs.append(wordvec_run(source, self.workspace, *options, *[f"--only={stage}" for stage in stages[-1:]]))
        return median(of_stages(run, *stages) if stages else run for run in runs), open_release(self.workspace)

    def peer(self, job: str, *arguments: object, repeats: int | None = None) -> Measured:
        def once() -> Measured:
            whole = process(sys.executable, Path(__file__).with_name("peers.py"), job, result, *arguments)
            arrays = dict(np.load(result))
            return replace(whole, seconds=float(arrays["seconds"]), output=arrays)

        result = self.scratch / "peer.npz"
        return median(once() for _ in range(repeats or self.repeats))

    def english(self) -> Iterator[Row]:
        source = self.corpora / "english.txt"
        ours, release = self.ours(source, stages=TO_IDS)
        peer = self.peer("gensim_raw_vocabulary", source)
        # gensim drops digits and one-letter words.
        how = shared(
            [word for word in release.words[1:] if word.isalpha() and word[1:]], peer.output["words"][:2000], 0.98
        )
        yield Row("raw English to ids", "gensim `simple_preprocess` + `build_vocab`", ours, peer, 8, how)

    def tokenized(self) -> Iterator[Row]:
        ours, release = self.ours(self.tokens, WHITESPACE, stages=TO_IDS)
        peer = self.peer("gensim_vocabulary", self.tokens)
        counts = release.counts[[release.word_to_id[word] for word in peer.output["words"]]]
        how = agreed(np.array_equal(counts, peer.output["counts"]), "equal counts")
        yield Row("tokenized text to ids", "gensim `build_vocab(corpus_file=...)`", ours, peer, 3, how)

    def chinese(self) -> Iterator[Row]:
        source = self.corpora / "chinese.txt"
        ours, release = self.ours(source, stages=TO_IDS)
        words = pd.read_parquet(release.parts("tokens"))["tokens"].explode().value_counts().index
        peer = self.peer("jieba_tokens", source)
        yield Row("raw Chinese to ids", "jieba", ours, peer, 10, shared(list(words), peer.output["words"], 0.97))

    def cooccurrence(self) -> Iterator[Row]:
        for window in 5, 15:
            ours, release = self.ours(self.tokens, f"--set=cooccurrence.window={window}", stages=("cooccurrence",))
            peer = self.peer("scipy_cooccurrence", self.workspace / "latest", window)
            same = (
                np.array_equal(getattr(release.cooccurrence, p), peer.output[p]) for p in ("data", "indices", "indptr")
            )
            how = agreed(all(same), "equal matrices")
            yield Row(f"co-occurrence, window {window}", "SciPy COO summed per offset", ours, peer, 4, how)

    def vectors(self) -> Iterator[Row]:
        # Flat weights, so that both sides start from the stored matrix.
        plain = "--set=vectors.weighting=flat", "--set=vectors.refinement=0", "--set=vectors.subwords=0"
        ours, release = self.ours(self.tokens, *plain, stages=("cooccurrence", "vectors"))
        matrix = associations(release.cooccurrence, VectorSettings())

        def captured(vectors: np.ndarray) -> float:
            return float(np.linalg.norm((matrix.T @ np.linalg.qr(vectors)[0]).astype(np.float64)) ** 2)

        def peer_with(iterations: int, repeats: int | None = None) -> Measured:
            return self.peer("sklearn_vectors", self.workspace / "latest", iterations, repeats=repeats)

        best, iterations = captured(release.vectors), 0
        while iterations < 10 and captured(peer_with(iterations + 1, 1).output["vectors"]) <= best:
            iterations += 1
        peer = peer_with(iterations)
        share = captured(peer.output["vectors"]) / best
        how = agreed(0.9 < share <= 1, f"`n_iter={iterations}` captures {share:.1%} of what ours does")
        counting = self.peer("scipy_cooccurrence", self.workspace / "latest", 5)
        both = Measured(counting.seconds + peer.seconds, max(counting.megabytes, peer.megabytes))
        yield Row("counts and the plain SVD", "SciPy, and scikit-learn's `randomized_svd`", ours, both, 6, how)

    def neighbors(self) -> Iterator[Row]:
        peers = {
            "vectors": ("faiss_neighbors", "FAISS `IndexFlatIP`", 7),
            "counts": ("sparse_neighbors", "sparse_dot_topn", 3),
        }
        for space, (job, name, target) in peers.items():
            options = f"--set=similarity.space={space}", "--set=similarity.min_count=1"
            ours, release = self.ours(self.tokens, *options, stages=("similarity",))
            peer = self.peer(job, self.workspace / "latest")
            scores = pd.read_parquet(release.path("neighbors.parquet"))["score"].to_numpy().reshape(-1, 20)
            # The peer lists each word itself first.
            gap = np.abs(scores[1:] - peer.output["scores"][1:, 1:]).max()
            how = agreed(gap < 1e-3, f"scores within {gap:.0e}")
            yield Row(f"top 20 for every word, {space}", name, ours, peer, target, how)

    def skipgram(self) -> Iterator[Row]:
        ours, release = self.ours(self.tokens, stages=("skipgram",))
        peer = self.peer("python_skipgrams", self.workspace / "latest")
        how = agreed(peer.output["pairs"] == release.manifest.statistics["pairs"], "as many pairs")
        yield Row("skip-gram pairs", "a Python generator with a deque", ours, peer, 25, how)

    def whole(self) -> Iterator[Row]:
        ours, release = self.ours(self.tokens)
        peers = {"gensim_skipgram": ("gensim skip-gram, 300 dimensions", 30), "hyperhyper_vectors": ("hyperhyper", 4)}
        for job, (name, target) in peers.items():
            peer = self.peer(job, self.tokens, repeats=1)
            how = shared(release.words[1:], peer.output["words"], 0.99)
            yield Row("whole `wordvec run`, cold", name, ours, peer, target, how)

    def commands(self) -> Iterator[Row]:
        def repeated(measure: Callable[[], Measured]) -> Measured:
            return median(measure() for _ in range(2 * self.repeats + 1))

        id, name = self.release.id, "`import prefect.flows`"
        peer = repeated(lambda: process(sys.executable, "-c", "import prefect.flows"))
        rerun = repeated(lambda: wordvec_run(self.tokens, self.scratch / "kept"))
        yield Row("unchanged rerun", name, rerun, peer, 1 / 3, agreed(rerun.output["release"] == id, "the same id"))
        similar = repeated(lambda: process(WORDVEC, "similar", "king", "-w", self.scratch / "kept"))
        yield Row("`wordvec similar`", name, similar, peer, 2, "")

    def queries(self) -> Iterator[Row]:
        release, keyed = self.release, KeyedVectors(self.release.vectors.shape[1])
        keyed.add_vectors(release.words[1:], release.vectors[1:])
        words = release.words[1::100]

        def per_query(ask: Callable[[str, int], Any], top: int) -> Measured:
            began = time.perf_counter()
            answers = [ask(word, top) for word in words]
            return Measured((time.perf_counter() - began) / len(words), 0, [[s for _, s in found] for found in answers])

        for kind, top, target in ("stored", 10, 50), ("computed", 50, 1):
            sides = release.most_similar, lambda word, top: keyed.most_similar(word, topn=top)
            ours, peer = (median(per_query(ask, top) for _ in range(2 * self.repeats + 1)) for ask in sides)
            how = agreed(np.allclose(ours.output, peer.output, atol=1e-5), "scores within 1e-05")
            yield Row(f"`most_similar`, {kind}", "gensim `KeyedVectors`", ours, peer, target, how)

    def batches(self) -> Iterator[Row]:
        pairs = self.release.manifest.statistics["pairs"]

        def one_pass(shuffle: bool) -> Measured:
            began = time.perf_counter()
            seen = sum(len(batch) for batch, _ in self.release.batches(shuffle=shuffle))
            return Measured(time.perf_counter() - began, 0, seen)

        for order, shuffle in ("in order", False), ("shuffled", True):
            ours = median(one_pass(shuffle) for _ in range(self.repeats))
            how = agreed(ours.output == pairs, f"{pairs / ours.seconds / 1e6:.0f}M pairs a second")
            yield Row(f"`batches()`, {order}", "20M pairs a second", ours, Measured(pairs / 20e6, 0), 1, how)

    @cached_property
    def release(self) -> Release:
        wordvec_run(self.tokens, self.scratch / "kept")
        return open_release(self.scratch / "kept")


GROUPS = [
    "english",
    "tokenized",
    "chinese",
    "cooccurrence",
    "vectors",
    "neighbors",
    "skipgram",
    "whole",
    "commands",
    "queries",
    "batches",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("-k", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_header("work", "peer", "wordvec", "peer's", "speed-up", "target", "agreement")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options.corpora, Path(scratch), options.repeats)
        # This also compiles the kernels, which only a newcomer's first run pays for.
        print(f"{benchmark.release.manifest.statistics['tokens']:,} tokens", file=sys.stderr)
        for row in (row for group in options.k for row in getattr(benchmark, group)()):
            ratio = row.peer.seconds / row.ours.seconds
            times = (side if side.megabytes else duration(side.seconds) for side in (row.ours, row.peer))
            verdict = f"{row.target:g}×" + ("" if ratio >= row.target else ", missed")
            print_row([row.work, row.peer_name, *times, f"{ratio:.3g}×", verdict, row.agreement])


if __name__ == "__main__":
    main()
