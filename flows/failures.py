"""What to tell a person about an error."""

import errno

from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.core.urls import redact

EXPECTED = WordvecError, OSError, MemoryError
"""Faults that their message explains. Only the others need a traceback."""

_ADVICE: dict[int | None, str] = {
    errno.ENOSPC: "; free some disk space, for instance with `wordvec gc`, and run again",
    **dict.fromkeys([errno.EROFS, errno.EACCES], "; check its permissions, or choose another --workspace"),
}


def explain(error: Exception) -> str:
    if isinstance(error, WordvecError):
        return redact(str(error))
    if isinstance(error, MemoryError):
        return "out of memory; lower vocabulary.size or execution.memory"
    if isinstance(error, OSError):
        return redact(f"{error}{_ADVICE.get(error.errno, '')}")
    return redact(f"{type(error).__name__}: {error}. This is a fault in wordvec; --debug shows where")
