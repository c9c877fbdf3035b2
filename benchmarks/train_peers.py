"""Train the peers of the quality benchmark: `python benchmarks/train_peers.py TOKENS FOLDER`.

TOKENS has a document on each line, with spaces between its tokens. Both peers get the 49,999 most frequent words,
as wordvec does. A peer whose vectors are in FOLDER already is not trained again.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from gensim.models import FastText, Word2Vec
from gensim.utils import RULE_DISCARD, RULE_KEEP

WORDS = 49_999
WORKERS = 2


def is_chinese(words: Collection[str]) -> bool:
    return 2 * sum("\u4e00" <= word[0] <= "\u9fff" for word in words) > len(words)


def train_peers(tokens: Path, folder: Path) -> None:
    with tokens.open(encoding="utf-8") as lines:
        counts = Counter(token for line in lines for token in line.split())
    words = dict(counts.most_common(WORDS))
    common = {
        "corpus_file": str(tokens),
        "sg": 1,
        "vector_size": 300,
        "epochs": 5,
        "workers": WORKERS,
        "trim_rule": lambda word, *_: RULE_KEEP if word in words else RULE_DISCARD,
    }
    ngrams = {"min_n": 1, "max_n": 2} if is_chinese(words) else {}
    peers = {"skip-gram": lambda: Word2Vec(**common), "fastText": lambda: FastText(**common, **ngrams)}
    folder.mkdir(parents=True, exist_ok=True)
    for name, train in peers.items():
        if not (timing := folder / f"{name}.json").exists():
            wall, cpu = time.perf_counter(), time.process_time()
            vectors = train().wv
            seconds = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
            vectors.save(str(folder / f"{name}.kv"))
            timing.write_text(json.dumps(seconds))


if __name__ == "__main__":
    train_peers(Path(sys.argv[1]), Path(sys.argv[2]))
