"""Every id that a workspace has handed out, with a keyed digest in place of its word."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from wordvec_tasks.compute.arrays import Longs

DIGEST_BYTES = 16

_UNKNOWN = bytes(DIGEST_BYTES)


class Ledger:
    """It lets a word that returns get its old id back, though no release spells the word any more."""

    def __init__(self, key: bytes, digests: bytes = b"") -> None:
        self._key, self.digests = key, digests

    def __len__(self) -> int:
        return len(self.digests) // DIGEST_BYTES

    def ids_of(self, words: Sequence[str]) -> Longs:
        """The id that each word has had, or -1."""
        ids = {digest: id for id, digest in enumerate(self._entries())}
        return np.array([ids.get(digest, -1) for digest in self._digests_of(words)], np.int64)

    def with_words(self, words: Sequence[str]) -> "Ledger | None":
        """The ledger that holds a release's word list too. None if the release numbers its words in another way."""
        ours, theirs = self._entries(), list(self._digests_of(words))
        size = max(len(ours), len(theirs))
        pairs = list(zip(*(entries + [_UNKNOWN] * (size - len(entries)) for entries in (ours, theirs)), strict=True))
        merged = [max(pair) for pair in pairs]
        known = [digest for digest in merged if digest != _UNKNOWN]
        if len(set(known)) < len(known) or any(old != new and _UNKNOWN not in (old, new) for old, new in pairs):
            return None
        return Ledger(self._key, b"".join(merged))

    def _entries(self) -> list[bytes]:
        return [self.digests[at : at + DIGEST_BYTES] for at in range(0, len(self) * DIGEST_BYTES, DIGEST_BYTES)]

    def _digests_of(self, words: Sequence[str]) -> Iterable[bytes]:
        for word in words:
            yield hashlib.blake2b(word.encode(), key=self._key, digest_size=DIGEST_BYTES).digest() if word else _UNKNOWN
