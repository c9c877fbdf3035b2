"""Other shapes of corpus, and every command and call: `python benchmarks/shapes.py CORPORA [-k runs calls]`.

CORPORA is the folder that corpora.py wrote. Each figure is one run.
"""

import argparse
import gzip
import html
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.test.utils import datapath
from measuring import WORDVEC, Measured, duration, print_header, print_row, process, wordvec_run

from wordvec_tasks import analyze, diff, open_release
from wordvec_tasks.stages.graph import STAGE_NAMES

SEVEN_WORDS = "You say goodbye and I say hello."


def runs(corpora: Path, scratch: Path) -> Iterator[tuple[str, Measured]]:
    source, workspace = scratch / "source", scratch / "workspace"
    text = (corpora / "english.txt").read_text("utf-8")
    lines, words = text.splitlines(), text.split()

    def cold(name: str, write: Callable[[Path], object], *options: str, **env: str) -> Measured:
        for folder in source, workspace:
            shutil.rmtree(folder, ignore_errors=True)
        source.mkdir()
        write(source / name)
        return wordvec_run(source, workspace, *options, env=env)

    def plain(content: str, *options: str, **env: str) -> Measured:
        return cold("a.txt", lambda path: path.write_text(content, "utf-8"), *options, **env)

    def many_files(folder: Path) -> None:
        folder.mkdir()
        for number, share in enumerate(np.array_split(np.array(lines, object), 100_000)):
            (folder / f"{number}.txt").write_text("\n".join(share), "utf-8")

    nothing_kept = {"NUMBA_CACHE_DIR": str(scratch / "kernels"), "XDG_CACHE_HOME": str(scratch / "cache")}
    yield "seven words, a newcomer's first run", plain(SEVEN_WORDS, **nothing_kept)
    yield "seven words", plain(SEVEN_WORDS)
    yield "English", plain(text, "--set=vocabulary.extend=latest")
    with (source / "a.txt").open("a", encoding="utf-8") as file:
        file.write("\n".join(lines[::100]))
    yield "the same, refreshed after 1% more", wordvec_run(source, workspace, "--set=vocabulary.extend=latest")
    yield "one line", plain(" ".join(words))
    yield "three-word documents", plain("\n".join(" ".join(words[at : at + 3]) for at in range(0, len(words), 3)))
    yield "100,000 files", cold("files", many_files)
    yield "gzip", cold("a.txt.gz", lambda path: path.write_bytes(gzip.compress(text.encode(), 1)))
    table = pd.DataFrame({"id": range(len(lines)), "text": lines})
    yield "JSON Lines", cold("a.jsonl", lambda path: table.to_json(path, orient="records", lines=True))
    yield "a JSON array", cold("a.json", lambda path: table.to_json(path, orient="records"))
    yield "CSV", cold("a.csv", lambda path: table.to_csv(path, index=False))
    yield "Parquet", cold("a.parquet", table.to_parquet)
    pages = "".join(f'<doc id="{at}">\n<p>{html.escape(line)}</p>\n</doc>\n' for at, line in enumerate(lines))
    yield "markup", plain(pages)
    with closing(sqlite3.connect(database := scratch / "texts.db")) as connection:
        table.to_sql("texts", connection)
    shutil.rmtree(workspace)
    yield "SQLite", wordvec_run(f"sqlite:///{database}", workspace, "--set=ingest.query=SELECT text FROM texts")
    yield "Chinese", plain((corpora / "chinese.txt").read_text("utf-8"))
    yield "500,000 ids", plain(text, "--set=preprocess.tokenizer=whitespace", "--set=vocabulary.size=500000")


def calls(source: Path, scratch: Path) -> dict[str, float]:
    """The seconds that each command and Python call takes on a release of `source`."""
    workspace, pairs = scratch / source.stem, datapath("wordsim353.tsv")
    wordvec_run(source, workspace, "--set=seed=1")
    id = wordvec_run(source, workspace).output["release"]
    commands = ["similar Say", "similar say --top 100", "similarity say you", "analogy you say i", "collocates say"]
    commands += ["similar sayings --guess", "contexts say", "diff --word say"]
    commands += ["phrases", f"evaluate {pairs}", f"evaluate {datapath('questions-words.txt')}"]
    formats = ["word2vec", "word2vec-binary", "glove", "glove-cooccurrence", "projector", "batches"]
    formats += ["synonyms", "synonyms-review"]
    commands += [f"export {name} {scratch / f'{source.stem}-{name}'}" for name in formats]
    commands += [f"run --dry-run {source}", "releases", "diff", "verify", f"promote {id}", f"reproduce {id}", "gc"]
    seconds = {}
    for command in commands:
        label = re.sub(r" /\S*", "", command.replace(datapath(""), "")).replace(id, "ID")
        seconds[f"`wordvec {label}`"] = process(WORDVEC, *command.split(), "-w", workspace).seconds

    release, lines = open_release(workspace), source.read_text("utf-8").splitlines()
    table, words = pd.DataFrame({"text": lines}), release.words[1:31]
    for label, call in {
        "open_release": lambda: open_release(workspace),
        "vocabulary": lambda: release.vocabulary,
        "encode": lambda: release.encode(SEVEN_WORDS),
        "most_similar, first call": lambda: release.most_similar("say"),
        "analogy, first call": lambda: release.analogy("you", "say", "i"),
        "batches with 5 negatives, a pass": lambda: sum(1 for _ in release.batches(shuffle=True, negatives=5)),
        "a guess": lambda: release.vector("sayingly", guess=True),
        "doesnt_match": lambda: release.doesnt_match(words),
        "to_gensim": release.to_gensim,
        "tables of 30 words": lambda: (release.neighbors_table(words), release.cooccurrence_table(words)),
        "plot of 30 words": lambda: release.plot(words),
        "contexts": lambda: release.contexts("say"),
        "embed, one text": lambda: release.embed([SEVEN_WORDS]),
        "embed, every document": lambda: release.embed(lines),
        "diff": lambda: diff(release, release),
        "analyze a DataFrame, and save": lambda: analyze(table).save(scratch / f"{source.stem}-saved"),
        "analyze lists of tokens, to neighbours": lambda: analyze([line.split() for line in lines]).most_similar("say"),
    }.items():
        began = time.perf_counter()
        call()
        seconds[f"Python: {label}"] = time.perf_counter() - began
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("-k", nargs="+", choices=["runs", "calls"], default=["runs", "calls"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "runs" in options.k:
            print_header("corpus", "whole run", *STAGE_NAMES)
            for name, run in runs(options.corpora, scratch):
                print_row([name, run, *(f"{stage['seconds']:.2f}" for stage in run.output["stages"].values())])
        if "calls" in options.k:
            (scratch / "seven.txt").write_text(SEVEN_WORDS)
            small, large = (
                calls(source, scratch) for source in (scratch / "seven.txt", options.corpora / "english.txt")
            )
            print_header("call", "seven words", "English")
            for label in small:
                print_row([label, duration(small[label]), duration(large[label])])


if __name__ == "__main__":
    main()
