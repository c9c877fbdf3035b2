"""Words as other tools can read them. Their formats have no quoting, so a word that would break one is respelled."""

import logging
import re
from collections.abc import Callable, Sequence

log = logging.getLogger("wordvec")

BREAKING = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]")
"""What some reader takes for the end of a word, a line or a string, or drops."""


def labels(words: Sequence[str], respell: Callable[[str], str] = str) -> list[str]:
    """A distinct label for each word: the word itself wherever it can be. `respell` adds a format's own rules.

    A retired id has no word. It gets a label too, so that a row's number stays its id.
    """
    taken, spelled = set(words), list(words)
    changed = []
    for id, word in enumerate(words):
        label = respell(BREAKING.sub(lambda found: f"\\u{ord(found[0]):04x}", word)) if word else f"<retired-{id}>"
        if label != word:
            spelled[id] = label if label not in taken else f"{label}~{id}"
            while spelled[id] in taken:
                spelled[id] += "~"
            taken.add(spelled[id])
            if word:
                changed.append(id)
    if changed:
        example = f"{words[changed[0]]!r:.40} as {spelled[changed[0]]:.40}"
        log.warning("Words respelled to suit the format: %d, such as %s.", len(changed), example)
    return spelled
