"""Where releases go, and how many are kept."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from wordvec_tasks.core.section import Location, Section

Folder = Literal["documents", "tokens", "corpus", "skipgram"]


def _listed(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


class PublishSettings(Section):
    """What happens once a release is made."""

    to: Location | None = None
    """A folder or fsspec URL that each new `latest` is mirrored to, such as `s3://bucket/corpus`."""
    include: Annotated[tuple[Folder, ...], BeforeValidator(_listed)] = ()
    """What the mirror gets besides the model: any of `documents`, `tokens`, `corpus` and `skipgram`. The text can be
    read back from each of them."""
    take_over: str | None = None
    """Allows replacing another workspace's mirror or exports. The error gives the value to use; `any` always works."""
    exports: dict[str, Location] = {}  # noqa: RUF012  pydantic copies it.
    """A table from export format to path or URL. These files are written again whenever `latest` changes."""
    synonym_decisions: Location | None = None
    """The file of accepted and rejected synonyms. Unset: `synonym-decisions.csv` beside the review table, or else
    beside the rules."""
    report_url: str | None = Field(default=None, pattern="^https?://")
    """The URL at which you serve the workspace or the mirror. A run links to `releases/ID/report.html` under it."""
    keep: int | None = Field(default=None, ge=1)
    """After each run, keep only this many of the newest releases, as `gc --keep` does. Unset: keep all."""
