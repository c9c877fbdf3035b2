"""Output that nobody reads must not fail a command, least of all after it has published a release."""

import io
import os
import sys
from typing import Any


class _Unread(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def bear_closed_streams() -> None:
    for descriptor, name in (1, "stdout"), (2, "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            # Otherwise the next file to be opened would get this number, and with it a child process's output.
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            os.set_inheritable(descriptor, True)
        encoding, errors = (stream.encoding, stream.errors) if stream else ("utf-8", "replace")
        by_line = bool(stream and (stream.line_buffering or stream.write_through))
        file = io.BufferedWriter(_Unread(descriptor, "w", closefd=False))
        setattr(sys, name, io.TextIOWrapper(file, encoding, errors, line_buffering=by_line))
