"""Time, memory and disk as the corpus grows: `python benchmarks/scale.py SCRATCH MILLIONS... [--whole]`.

The text is synthetic: independent draws from a Zipf law with no upper bound, so the vocabulary grows with it.
Words in random order make more distinct pairs than real text does. Each size is built cold, and then refreshed
after 1% more text is appended to its file.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from measuring import duration, gigabytes_in, print_header, print_row, wordvec_run

LINE = 40
BLOCK = 4_000_000
# P(rank > r) = (1 + r / SHIFT) ** -TAIL, which leaves about 4% of tokens outside the top 50,000.
SHIFT, TAIL = 40, 0.45
LETTERS = bytes.maketrans(b"0123456789", b"etaoinshrd")


def append_text(path: Path, tokens: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    with path.open("ab") as file:
        for start in range(0, tokens, BLOCK):
            count = min(BLOCK, tokens - start)
            ranks = np.minimum(SHIFT * random.pareto(TAIL, count), 2**40).astype(np.int64)
            lines = pa.ListArray.from_arrays(np.r_[0:count:LINE, count], pc.cast(ranks, pa.string()))
            text = pc.binary_join(lines, " ")
            file.write("\n".join([*text.to_pylist(), ""]).encode().translate(LETTERS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("millions", type=int, nargs="+")
    parser.add_argument("--memory", default="1GB")
    parser.add_argument("--whole", action="store_true", help="build the vectors and the similarity index too")
    options = parser.parse_args()
    source, workspace = options.scratch / "synthetic.txt", options.scratch / "scale-workspace"
    options.scratch.mkdir(parents=True, exist_ok=True)
    source.unlink(missing_ok=True)
    print_header("run", "tokens", "text", "distinct words", "cells", "whole run", "workspace", "stages")
    for millions in options.millions:
        only = [] if options.whole else ["--only=cooccurrence,skipgram"]
        settings = f"--set=execution.memory={options.memory}", "--set=vocabulary.extend=latest", *only
        for seed, (kind, tokens) in enumerate({"cold": millions * 10**6, "refresh": millions * 10**4}.items()):
            append_text(source, tokens, seed)
            run = wordvec_run(source, workspace, *settings)
            found = run.output["statistics"]
            stages = ", ".join(f"{name} {duration(stage['seconds'])}" for name, stage in run.output["stages"].items())
            text, words = f"{source.stat().st_size / 1e9:.2f} GB", f"{found['vocabulary']['distinct_words']:,}"
            disk = f"{gigabytes_in(workspace):.1f} GB"
            print_row([kind, f"{found['tokens']:,}", text, words, f"{found['cells']:,}", run, disk, stages])
        shutil.rmtree(workspace)
        source.unlink()


if __name__ == "__main__":
    main()
