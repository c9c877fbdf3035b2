"""Default vectors beside gensim's skip-gram: `python benchmarks/quality.py CORPORA WORDSIM_240`.

CORPORA is the folder that corpora.py wrote, and WORDSIM_240 the Chinese word-pair file of Wang Xiang et al.
gensim trains on the release's own tokens, and both are scored on the words that both know.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from gensim.test.utils import datapath
from measuring import duration, print_header, print_row, process, wordvec_run

from wordvec_tasks import Release, open_release
from wordvec_tasks.evaluate.benchmarks import read_benchmark
from wordvec_tasks.evaluate.scores import AnalogyScore, evaluate
from wordvec_tasks.store.parquet import read_groups

ENGLISH_SETS = [Path(datapath(name)) for name in ("wordsim353.tsv", "simlex999.txt", "questions-words.txt")]


def write_tokens(release: Release, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for group in (group for part in release.parts("tokens") for group in read_groups(part)):
            file.writelines(" ".join(tokens) + "\n" for tokens in group["tokens"].to_pylist())


def scores(words: list[str], vectors: np.ndarray, sets: list[Path]) -> list[str]:
    found = [evaluate(words, vectors, read_benchmark(path), str.lower) for path in sets]
    pairs = [score for score in found if not isinstance(score, AnalogyScore)]
    analogies = [score for score in found if isinstance(score, AnalogyScore)]
    return [
        ", ".join(f"{score.spearman:.3f} ({score.covered})" for score in pairs),
        f"{np.mean([score.spearman for score in pairs]):.3f}",
        ", ".join(f"{score.cos_add:.3f} ({score.covered:,})" for score in analogies),
    ]


def compare(source: Path, sets: list[Path], scratch: Path) -> None:
    ours = wordvec_run(source, scratch / "workspace")
    release = open_release(scratch / "workspace")
    write_tokens(release, scratch / "tokens.txt")
    peers = Path(__file__).with_name("peers.py")
    peer = process(sys.executable, peers, "gensim_skipgram", scratch / "gensim.npz", scratch / "tokens.txt")
    trained = np.load(scratch / "gensim.npz")
    their_ids = {word: id for id, word in enumerate(trained["words"].tolist())}
    words = [word for word in release.words[1:] if word in their_ids]
    sides = {
        "wordvec": (ours, release.vectors[[release.word_to_id[word] for word in words]]),
        "gensim": (peer, trained["vectors"][[their_ids[word] for word in words]]),
    }
    corpus = f"{source.stem}, {release.manifest.statistics['tokens'] / 1e6:.1f}M tokens"
    for name, (run, vectors) in sides.items():
        print_row([corpus, name, *scores(words, vectors, sets), duration(run.seconds)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("wordsim_240", type=Path)
    options = parser.parse_args()
    print_header("corpus", "vectors", "Spearman (pairs)", "mean", "3CosAdd (questions)", "whole run")
    chinese = [options.wordsim_240]
    for name, sets in {"english": ENGLISH_SETS, "manuals": ENGLISH_SETS, "chinese": chinese, "news": chinese}.items():
        with tempfile.TemporaryDirectory() as scratch:
            compare(options.corpora / f"{name}.txt", sets, Path(scratch))


if __name__ == "__main__":
    main()
