"""Settings for how and when a run happens. None of them changes a byte of a release."""

from typing import Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import ByteSize, Field, field_validator, model_validator

from wordvec_tasks.core.section import Location, Section


class ExecutionSettings(Section):
    """What a run may use."""

    workers: int | None = Field(default=None, ge=1, le=4096)
    """The number of threads or Dask workers. Unset: all usable cores, or all workers at `address`."""
    memory: ByteSize = Field(default="4GB", gt=0, validate_default=True)
    """The limit on working buffers, for all workers together. The finished matrix and the SVD must fit in RAM."""
    retries: int = Field(default=3, ge=0, le=100)
    """How many times to try again after a temporary fault, such as an interrupted download."""
    engine: Literal["threads", "dask"] = "threads"
    """`dask` runs the same tasks on a cluster, and needs the `dask` extra."""
    address: Location | None = None
    """A Dask scheduler, such as `tcp://scheduler:8786`. Unset: a local cluster."""

    @model_validator(mode="after")
    def _address_needs_dask(self) -> Self:
        if self.address and self.engine != "dask":
            raise ValueError('address is for a Dask scheduler; set engine = "dask" too')
        return self


class ScheduleSettings(Section):
    """When `wordvec serve` refreshes. With neither `cron` nor `interval`, runs are started from the UI."""

    cron: str | None = None
    """A cron expression, such as `0 3 * * *`."""
    interval: float | None = Field(default=None, ge=1, le=10**9)
    """Seconds between runs."""
    timezone: str | None = None
    """An IANA name, such as `Asia/Shanghai`. Unset: UTC."""

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str | None) -> str | None:
        if cron is None:
            return None
        from prefect.client.schemas.schedules import CronSchedule  # The parser that will read it, but a slow import.

        try:
            CronSchedule(cron=cron)
        except ValueError:
            raise ValueError("is not a cron expression, such as '0 3 * * *'") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_timezone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("is not an IANA time zone, such as 'Asia/Shanghai'") from None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.cron and self.interval:
            raise ValueError("set cron or interval, not both")
        return self
