"""Where releases go, and how many are kept."""

from pydantic import Field

from wordvec_tasks.core.section import Location, Section


class PublishSettings(Section):
    """What happens once a release is made."""

    to: Location | None = None
    """An fsspec URL that each new `latest` is mirrored to, such as `s3://bucket/corpus`."""
    keep: int | None = Field(default=None, ge=1)
    """After each run, keep only this many of the newest releases, as `gc --keep` does. Unset: keep all."""
