"""Messages for a terminal."""

import logging
import sys

from wordvec_tasks.core.urls import redact


def printable(text: str) -> str:
    """Corpus text with its control characters spelled out, so that it cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because progress bars redirect it.
        print(printable(redact(record.getMessage())), file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    log = logging.getLogger("wordvec")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
