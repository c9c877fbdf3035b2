"""Default vectors beside gensim's skip-gram and fastText: `python benchmarks/quality.py SETS PEERS TOKENS...`.

Each TOKENS file has a document on each line, with spaces between its tokens. The peers are trained on it into a
folder of its name in PEERS, unless they are there already. SETS has the folders `english` and `chinese`, each with
the files `pairs-*`, `analogies` and `unknown`, in any format that `wordvec evaluate` reads. docs/vectors.md says where
they are from.
"""

import argparse
import json
import re
import resource
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from measuring import duration, print_header, print_row, wordvec_run
from scipy.stats import spearmanr
from train_peers import is_chinese, train_peers

from wordvec_tasks import Release, cosine, open_release
from wordvec_tasks.evaluate.benchmarks import read_benchmark
from wordvec_tasks.evaluate.scores import evaluate

MEASURES = "word similarity", "semantic analogies", "all analogies", "pairs with unknown words"
ANALOGY_WORDS = 30_000
FREQUENT_WORDS = 5_000
WHITESPACE = "--set", "preprocess.tokenizer=whitespace"


def scores(words: list[str], vector_of: Callable[[str], np.ndarray], sets: Path) -> list[float]:
    """The `MEASURES`. `vector_of` gives zeros where it has no answer, and such a pair scores 0."""
    vectors = np.array([vector_of(word) for word in words])
    similarity = np.mean([evaluate(words, vectors, read_benchmark(path)).spearman for path in sets.glob("pairs-*")])
    analogies = evaluate(words[:ANALOGY_WORDS], vectors[:ANALOGY_WORDS], read_benchmark(sets / "analogies"))
    # Google's syntactic sections are named `gram1-...` to `gram9-...`.
    semantic = [part for name, part in analogies.sections.items() if part.covered and not name.startswith("gram")]
    pairs = read_benchmark(sets / "unknown")
    cosines = [cosine(*(vector_of(word.lower()) for word in pair)) for pair in pairs.items]
    return [
        similarity,
        np.average([part.cos_add for part in semantic], weights=[part.covered for part in semantic]),
        analogies.cos_add,
        spearmanr(cosines, pairs.ratings).statistic,
    ]


def vectors_of_peer(peer: KeyedVectors) -> Callable[[str], np.ndarray]:
    return lambda word: peer[word] if word in peer else np.zeros(peer.vector_size)


def read_synonyms(wordnet: Path) -> dict[str, set[str]]:
    synonyms = defaultdict(set)
    for line in (line for path in wordnet.glob("data.*") for line in path.read_text().splitlines()):
        if not line.startswith(" "):
            fields = line.split()
            words = [re.sub(r"\(.*", "", word).lower() for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
            for word in words:
                synonyms[word].update(words)
    return synonyms


def look_alike(first: str, second: str) -> bool:
    """Whether they begin with the same three letters, or share four in a row."""
    return first[:3] == second[:3] or any(first[at : at + 4] in second for at in range(len(first) - 3))


def different_synonyms(release: Release, synonyms: dict[str, set[str]]) -> int:
    lists = ((word, release.most_similar(word, 10)) for word in release.words[1 : FREQUENT_WORDS + 1])
    return sum(near in synonyms[word] and not look_alike(word, near) for word, found in lists for near, _ in found)


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(tokens: Path, sets: Path, folder: Path, wordnet: Path | None, workspace: Path) -> None:
    train_peers(tokens, folder)
    peers = {name: KeyedVectors.load(str(folder / f"{name}.kv"), mmap="r") for name in ("skip-gram", "fastText")}
    times = {name: json.loads((folder / f"{name}.json").read_text()) for name in peers}
    before = cpu_seconds_of_children()
    run = wordvec_run(tokens, workspace, *WHITESPACE)
    times["wordvec"] = {"seconds": run.seconds, "cpu_seconds": cpu_seconds_of_children() - before}

    release = open_release(workspace)
    words = [word for word in release.words[1:] if word in peers["skip-gram"]]
    sets /= "chinese" if is_chinese(words) else "english"
    sides = {name: vectors_of_peer(peer) for name, peer in peers.items()}
    sides["wordvec"] = partial(release.vector, guess=True)
    found = {name: scores(words, vector_of, sets) for name, vector_of in sides.items()}
    corpus = f"{tokens.stem}, {release.manifest.statistics['tokens'] / 1e6:.1f}M tokens"
    for name, row in found.items():
        print_row([corpus, name, *(f"{score:.3f}" for score in row), *map(duration, times[name].values())])
    leads = found["wordvec"] - np.max([found[name] for name in peers], axis=0)
    speeds = (min(times[name][kind] for name in peers) / ours for kind, ours in times["wordvec"].items())
    print_row([corpus, "our lead", *(f"{lead:+.3f}" for lead in leads), *(f"{speed:.0f}×" for speed in speeds)])

    if wordnet and sets.name == "english":
        plain = wordvec_run(tokens, workspace, *WHITESPACE, "--set", "vectors.subwords=0").output["release"]
        synonyms = read_synonyms(wordnet)
        on, off = (different_synonyms(side, synonyms) for side in (release, open_release(workspace, plain)))
        print_row([corpus, f"synonyms that look different: {on}, and {off} without subwords"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("tokens", type=Path, nargs="+")
    parser.add_argument("--wordnet", type=Path, help="also count synonyms in the lists, from WordNet's folder")
    options = parser.parse_args()
    print_header("corpus", "vectors", *MEASURES, "time", "CPU time")
    for tokens in options.tokens:
        with tempfile.TemporaryDirectory() as scratch:
            compare(tokens, options.sets, options.peers / tokens.stem, options.wordnet, Path(scratch))


if __name__ == "__main__":
    main()
