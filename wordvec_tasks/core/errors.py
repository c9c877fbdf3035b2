"""The faults that users are told about, and which of them are worth another try."""

import errno

RUN_REPAIRS_IT = "; `wordvec run` builds it again"

_LASTING = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EPERM, errno.ENAMETOOLONG, errno.ENOTDIR}


class WordvecError(Exception):
    """A fault whose message names the cause and what to do, so that it needs no traceback."""


class SettingsError(WordvecError, ValueError):
    """A wrong call or setting."""


class DataError(WordvecError, ValueError):
    """Input that cannot be read as it is."""


class TransientError(WordvecError):
    """A fault that may pass, such as a cut-off download or a source that changed while it was read."""


class StaleListingError(WordvecError):
    """A source that vanished after it was listed. Reading it again cannot help, but listing again can."""


class ReleaseError(WordvecError):
    """A release that is missing, damaged or held back, or that lacks the stage that was asked for."""


class NewerFormatError(WordvecError):
    """A release from a later wordvec. Unlike a damaged one, it must not be repaired or removed."""


class UnknownWordError(WordvecError, KeyError):
    """A word outside the vocabulary."""

    # `KeyError` would print its message in quotes.
    __str__ = Exception.__str__


def is_transient(error: BaseException) -> bool:
    """Whether waiting may help. A full disk or a refused permission needs a person instead."""
    return isinstance(error, TransientError) or (isinstance(error, OSError) and error.errno not in _LASTING)


def require_range(name: str, value: float, least: float, most: float | None = None) -> None:
    if not (least <= value and (most is None or value <= most)):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise SettingsError(f"{name} must be {allowed}, not {value}")
