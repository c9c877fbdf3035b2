"""What `gc` does beyond removing releases, so that deleted text is gone. The caller holds the workspace's lock."""

import re
from collections.abc import Iterator
from contextlib import suppress

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.query.words import Words
from wordvec_tasks.release.downloads import forget_downloads
from wordvec_tasks.release.manifest import read_manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.store.files import remove
from wordvec_tasks.workspace.garbage import Collected
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.runs import last_made
from wordvec_tasks.workspace.status import read_status, statuses_of_format_1

_DIGEST = re.compile("[0-9a-f]{32,}")


def purge_caches(workspace: Workspace, also: list[str]) -> list[str]:
    """Clear the store and this user's downloads of what the remaining releases do not say themselves.

    `also` are further releases that are gone. Returns why some of it stays.
    """
    store, kept = workspace.store, workspace.release_ids()
    known: set[str] = set()
    for id in kept:
        known.update(read_status(workspace, id).cache)
        with suppress(ReleaseError):
            known.update(_texts(vars(read_manifest(workspace.releases / id))))
    # A record can outlive its corpus if its files came out the same, and its statistics may quote that corpus.
    for record in store.records.glob("*"):
        statistics = (store.read(record) or {}).get("stats")
        if not all(text in known or _DIGEST.fullmatch(text) for text in _texts(statistics)):
            record.unlink()
    # The digest of a short file would confirm a guess at its text.
    for memo in store.memos.glob("*"):
        if (content := store.read(memo)) is None or not known.issuperset(_texts(content["value"])):
            memo.unlink()
    for leftover in store.scratch.glob("*"):
        remove(leftover)
    gone = {*History(workspace).made, *also}.difference(kept)
    return [
        f"A reader has its download of release {id} open. Stop it, and run `gc` again." for id in forget_downloads(gone)
    ]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def older_releases(workspace: Workspace, collected: Collected, extended: str | None) -> list[str]:
    """Why releases remain that may hold text which the last run no longer found, and what to do about each."""
    if not collected.kept:
        return []
    history, latest = History(workspace), workspace.latest_id()
    newest = last_made(workspace) or collected.kept[-1]
    reasons, others = [], []
    if newest in dict(statuses_of_format_1(workspace)):
        reasons.append(f"Version 0.1.0 made release {newest}, which may spell deleted words. Run `wordvec run` once.")
    elif lost := _lost_words(workspace, newest):
        reasons.append(
            f"Release {newest} still spells words that its corpus has lost ({lost:,}). "
            "Run once with --set vocabulary.retire=true."
        )
    for id in collected.kept:
        if id == newest:
            continue
        if id == latest:
            why = "rolled back" if newest in history.rolled_back else "held"
            advice = "Run again, and accept the new release if it is held."
            if newest in collected.kept:
                advice = f"Accept that one with `wordvec promote {newest}`, or fix the corpus and run again."
            reasons.append(f"Release {id} is still latest, because the newer {newest} was {why}. {advice}")
        elif id in collected.in_use:
            reasons.append(f"A reader has release {id} open. Stop it, and run `gc` again.")
        elif extended and id.startswith(extended):
            reasons.append(f"vocabulary.extend names release {id}. Set it to latest, and run again.")
        else:
            others.append(id)
    if others:
        count = f"{len(others):,} older releases are" if len(others) > 1 else "One older release is"
        reasons.append(f"{count} kept. Use --keep 1 to remove {'them' if len(others) > 1 else 'it'}.")
    return reasons


def _lost_words(workspace: Workspace, id: str) -> int:
    """How many words keep their place although the corpus no longer has them."""
    with suppress(ReleaseError):
        release = Words(Reader.of_folder(workspace.releases / id))
        return int((release.is_word & (release.counts == 0)).sum())
    return 0
