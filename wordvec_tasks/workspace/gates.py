"""The gates that a release passes before it becomes `latest`."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.check import Check
from wordvec_tasks.report.likeness import neighbor_overlap, vector_agreement, words_kept
from wordvec_tasks.settings.checks import CheckSettings
from wordvec_tasks.stages.graph import NEIGHBORS, VECTORS, VOCABULARY
from wordvec_tasks.workspace.figures import Figures, figures_of

log = logging.getLogger("wordvec")

# In a smaller corpus, chance alone moves every measure but its size.
_FEWEST_TOKENS = 500
_METHOD = "cooccurrence", "vectors"

Measured = tuple[str, float, str]
"""A setting's name, the value that it limits, and what that value means."""


def run_checks(release: Model, latest: Model | None, recent: Sequence[Figures], settings: CheckSettings) -> list[Check]:
    """Every check that is on and that applies. `recent` has the figures of `latest` and of the releases before it."""
    now, checks = figures_of(release.manifest), []
    measured = list(_against_recent(now, recent)) if latest and now["corpus"] != recent[-1]["corpus"] else []
    if "unk_rate" in now:
        measured.append(("max_unk_rate", now["unk_rate"], f"{now['unk_rate']:.1%} of the tokens have no id"))
    if latest and latest.id != release.id:
        measured += _against_latest(release, latest, settings)
    for name, value, finding in measured:
        if (limit := getattr(settings, name)) is not None:
            passed = value <= limit if name.startswith("max_") else value >= limit
            checks.append(Check(name, value, limit, passed, f"{finding} (checks.{name} is {limit:g})"))
    return checks


def baseline_of(latest: Model) -> Figures:
    """Its figures. Those that version 0.1.0 did not record are estimated from its vocabulary."""
    figures = figures_of(latest.manifest)
    if "entropy" not in figures and (vocabulary := latest.manifest.statistics.get("vocabulary")):
        with suppress(ReleaseError):
            counts, tokens = latest.counts[latest.is_word & (latest.counts > 0)], figures["tokens"]
            others = vocabulary["distinct_words"] - len(counts)
            shares = np.append(counts, np.full(others, vocabulary["unknown_tokens"] / max(others, 1))) / tokens
            figures["entropy"] = float(-(shares * np.log2(shares)).sum())
            figures["one_off_rate"] = (int(np.count_nonzero(counts == 1)) + others) / tokens
    return figures


def _against_recent(now: Figures, recent: Sequence[Figures]) -> Iterator[Measured]:
    """Against the best of them, so that a loss cannot pass in small steps."""
    if "tokens" in now and (sizes := [then["tokens"] for then in recent if "tokens" in then]):
        drop = 1 - now["tokens"] / max(sizes)
        if now["rules"] != recent[-1]["rules"]:
            # New stop words may remove half of the tokens, and that is no loss of text.
            drop = min(drop, 1 - now["bytes"] / max(1, *(then["bytes"] for then in recent)))
        yield "max_token_drop", max(drop, 0), f"The corpus lost {max(drop, 0):.0%} of its tokens"
    if "entropy" in now and (
        large := [then for then in recent if "entropy" in then and then["tokens"] >= _FEWEST_TOKENS]
    ):
        drop = max(1 - 2 ** (now["entropy"] - max(then["entropy"] for then in large)), 0)
        yield "max_variety_drop", drop, f"The variety of the corpus's words fell by {drop:.0%}"
        share, usual = now["one_off_rate"], min(then["one_off_rate"] for then in large)
        finding = f"{share:.0%} of the tokens occur only once, against {usual:.0%} before"
        yield "max_one_off_rise", max(share - usual, 0), finding


def _against_latest(release: Model, latest: Model, settings: CheckSettings) -> Iterator[Measured]:
    now, then = figures_of(release.manifest), figures_of(latest.manifest)

    def both_have(file: str) -> bool:
        return file in release.manifest.files and file in latest.manifest.files

    def measure(compare: Callable[[Model, Model], float | None], unreadable: float | None = None) -> float | None:
        try:
            return compare(latest, release)
        except ReleaseError as error:
            log.warning("A check could not read latest: %s", error)
            return unreadable

    if now["corpus"] != then["corpus"] and then.get("tokens", 0) >= _FEWEST_TOKENS:
        if both_have(VOCABULARY) and (kept := measure(words_kept)) is not None:
            yield "min_words_kept", kept, f"{kept:.0%} of latest's tokens are still in the corpus"
        same_method = all(getattr(release.settings, name) == getattr(latest.settings, name) for name in _METHOD)
        if same_method and both_have(VECTORS) and (agreement := measure(vector_agreement)) is not None:
            finding = f"The vectors of frequent words agree with latest's at {agreement:.2f}"
            yield "min_vector_agreement", agreement, finding
    if settings.min_neighbor_overlap is not None and both_have(NEIGHBORS):
        overlap = measure(neighbor_overlap, unreadable=0) or 0
        yield "min_neighbor_overlap", overlap, f"Frequent words kept {overlap:.0%} of their neighbours"
