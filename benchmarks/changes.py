"""How well `diff` and the check on vectors tell change from chance: `python benchmarks/changes.py TOKENS`.

TOKENS has a document on each line, with spaces between its tokens.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from measuring import print_header, print_row

from wordvec_tasks import Release, analyze
from wordvec_tasks.report.likeness import vector_agreement
from wordvec_tasks.report.meaning import compare_meanings

Documents = list[list[str]]
COUNTS = 40, 200, 1000
OTHER_SETTINGS = {"vectors.dimensions": 100, "vectors.exponent": 0, "seed": 1}


def planted(documents: Documents, chance: random.Random) -> tuple[dict[str, str], set[str], set[str]]:
    """What to replace, the 18 words that this swaps in pairs, and the 12 that also take over another word's uses."""
    counts = Counter(token for document in documents for token in document)
    replaced, swapped, widened = {}, set(), set()
    for count in COUNTS:
        words = chance.sample(sorted(counts, key=lambda word: abs(counts[word] - count))[:30], 14)
        replaced |= dict(zip(words[:10], words[3:6] + words[:3] + words[10:], strict=True))
        swapped.update(words[:6])
        widened.update(words[10:])
    return replaced, swapped, widened


def trials(documents: Documents, scratch: Path) -> None:
    def built(texts: Documents, replaced: dict[str, str] | None = None, settings: dict | None = None) -> Release:
        lines = (" ".join(map(replaced.get, text, text) if replaced else text) for text in texts)
        (path := scratch / f"{len(list(scratch.iterdir()))}.txt").write_text("\n".join(lines), "utf-8")
        return analyze(
            path, overrides={"preprocess.tokenizer": "whitespace", "ingest.document": "line"} | (settings or {})
        )

    def compare(name: str, old: Release, new: Release, *changed: set[str]) -> None:
        changes = compare_meanings(old, new, top=100)
        listed = {move.word for move in changes.moved}
        found = [f"{len(listed & words)} of {len(words)}" for words in changed] or ["", ""]
        others = len(listed.difference(*changed))
        print_row([name, f"{changes.compared:,}", *found, others, f"{vector_agreement(old, new):.2f}"])

    chance = random.Random(0)
    earlier, middle = documents[: len(documents) * 100 // 101], len(documents) // 2
    first, resampled = built(earlier), chance.choices(earlier, k=len(earlier))
    replaced, *changed = planted(earlier, chance)
    compare("1% more documents", first, built(documents))
    compare("the same, with other settings", first, built(documents, settings=OTHER_SETTINGS))
    compare("documents resampled", first, built(resampled))
    compare("one half against the other", built(documents[:middle]), built(documents[middle:]))
    compare("1% more, 30 words changed", first, built(documents, replaced), *changed)
    compare("resampled, 30 words changed", first, built(resampled, replaced), *changed)
    tokens = [token for document in earlier for token in document]
    chance.shuffle(tokens)
    compare("all words in random order", first, built([tokens[at : at + 50] for at in range(0, len(tokens), 50)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokens", type=Path)
    lines = parser.parse_args().tokens.read_text("utf-8").splitlines()
    print_header("second release", "compared", "swapped found", "second meanings found", "others listed", "agreement")
    with tempfile.TemporaryDirectory() as scratch:
        trials([line.split() for line in lines], Path(scratch))


if __name__ == "__main__":
    main()
