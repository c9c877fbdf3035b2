"""A refresh beside a cold build: `python benchmarks/refresh.py FOLDER [--nights N]`.

The files of FOLDER are the corpus, in the order of their paths. The first run lacks the last of them, and each
refresh adds 1% of the files.
"""

import argparse
import tempfile
from pathlib import Path

from measuring import Measured, duration, gigabytes_in, print_header, print_row, wordvec_run


def early_seconds(run: Measured) -> float:
    stages = run.output["stages"]
    return float(sum(stages[name]["seconds"] for name in stages if name not in ("vectors", "similarity")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nights", type=int, default=3)
    options = parser.parse_args()
    files = sorted(file.resolve() for file in options.folder.rglob("*") if file.is_file())
    step, runs, disk = max(len(files) // 100, 1), [], 0.0
    columns = "whole run", "stages but vectors and similarity", "shards encoded", "disk added", "cosine with the parent"
    print_header("run", "tokens", *columns)
    with tempfile.TemporaryDirectory() as scratch:
        corpus, workspace, linked = Path(scratch, "corpus"), Path(scratch, "artifacts"), 0
        corpus.mkdir()
        for night in range(options.nights + 1):
            wanted = len(files) - (options.nights - night) * step
            for number in range(linked, wanted):
                (corpus / f"{number:06}-{files[number].name}").symlink_to(files[number])
            runs.append(run := wordvec_run(corpus, workspace, "--set=vocabulary.extend=latest"))
            linked, before, disk = wanted, disk, gigabytes_in(workspace)
            found, encoded = run.output["statistics"], run.output["stages"]["encode"]
            cosine = found["alignment"]["parent_cosine"]
            print_row(
                [
                    f"refresh {night}" if night else "cold",
                    f"{found['tokens'] / 1e6:.1f}M",
                    f"{run} ({run.seconds / runs[0].seconds:.2f})",
                    f"{duration(early_seconds(run))} ({early_seconds(run) / early_seconds(runs[0]):.2f})",
                    f"{encoded['built']} of {encoded['built'] + encoded['cached']}",
                    f"{(disk - before) / gigabytes_in(corpus):.1f} × the text",
                    f"{cosine:.3f}" if night else "",
                ]
            )


if __name__ == "__main__":
    main()
