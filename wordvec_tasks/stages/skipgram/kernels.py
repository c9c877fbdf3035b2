"""Random draws that depend on a key and a position alone, and so on no order of work."""

import numpy as np

from wordvec_tasks.compute.arrays import Doubles, Flags, Ids, Longs
from wordvec_tasks.compute.kernel import inlined, kernel


@inlined
def _uniform(key: np.uint64, counter: int) -> float:
    """The `counter`-th number of the SplitMix64 sequence that starts at `key`, in [0, 1)."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@kernel
def draw_kept(ids: Ids, keep_rates: Doubles, key: np.uint64) -> Flags:
    """Whether each position survives subsampling."""
    kept = np.empty(len(ids), np.bool_)
    for position in range(len(ids)):
        kept[position] = _uniform(key, position) < keep_rates[ids[position]]
    return kept


@kernel
def draw_pairs(
    ids: Ids, offsets: Longs, start: int, stop: int, window: int, skips: int, full_only: bool, key: np.uint64
) -> tuple[Ids, Ids]:
    """Centres and contexts for the centres at positions `start` to `stop`, in corpus order.

    `offsets` begins with the document that holds `start`.
    """
    centres, contexts = np.empty((stop - start) * skips, np.int32), np.empty((stop - start) * skips, np.int32)
    chosen = np.empty(skips, np.int64)
    pairs = document = 0
    for position in range(start, stop):
        while offsets[document + 1] <= position:
            document += 1
        first = max(position - window, offsets[document])
        available = min(position + window, offsets[document + 1] - 1) - first
        if full_only and available < 2 * window:
            continue
        for draw in range(min(skips, available)):
            slot = draw
            if available > skips:
                # Draw among the slots that are left, stepping over those taken while keeping them ascending.
                slot = int(_uniform(key, position * skips + draw) * (available - draw))
                for earlier in range(draw):
                    slot += slot >= chosen[earlier]
                for earlier in range(draw):
                    chosen[earlier], slot = min(chosen[earlier], slot), max(chosen[earlier], slot)
            chosen[draw] = slot
        for draw in range(min(skips, available)):
            context = first + chosen[draw]
            centres[pairs], contexts[pairs] = ids[position], ids[context + (context >= position)]
            pairs += 1
    return centres[:pairs], contexts[:pairs]
