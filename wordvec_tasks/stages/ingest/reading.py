"""The account that is kept of one source while it is read."""

import re
from collections import Counter
from dataclasses import dataclass, field

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.statistics import Notice
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Source

TOO_LONG = f"the record is longer than {limits.RECORD_BYTES >> 20} MiB"
_QUOTATION = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"[^"]*'[^"]*")""")


def unquoted(message: str) -> str:
    """An error may quote the file. A notice must not, since it goes into the manifest, and so to mirrors."""
    return _QUOTATION.sub("…", message)


@dataclass(eq=False)
class Reading:
    """A file, or a member of an archive. Its reader fills in what it finds."""

    name: str
    size: int
    source: Source
    settings: IngestSettings
    format: str = "text"
    encoding: str | None = None
    document: str = "row"
    text_field: str | None = None
    documents: int = 0
    repaired: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    skipped: list[Notice] = field(default_factory=list)
    resumable: bool = True
    """False once the way a record is read depends on more than the file's start and that record."""

    def reject(self, place: str, problem: str) -> None:
        """Refuse a record, or count and list it if the settings say to go on."""
        if self.settings.on_error == "fail":
            raise DataError(f'{self.name}, {place}: {problem}. Fix the record, or set ingest.on_error = "skip".')
        self.dropped["bad_record"] += 1
        self.note(place, problem)

    def note(self, place: str, problem: str) -> None:
        """List something that was left out."""
        if len(self.skipped) < limits.LISTED_RECORDS:
            self.skipped.append(
                {"name": f"{self.name}, {unquoted(place)}" if place else self.name, "reason": unquoted(problem)}
            )
