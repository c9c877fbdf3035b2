"""What a run writes to its log in Prefect. It never spells a word of the corpus, since `gc` cannot reach that log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client, get_run_logger
from prefect.client.schemas.actions import LogCreate
from prefect.client.schemas.filters import LogFilter, LogFilterFlowRunId
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run

from wordvec_tasks.core.urls import redact
from wordvec_tasks.stages.base.build import Build

from .progress import StageSummary


class _ToRunLog(APILogHandler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._run = flow_run.id

    def emit(self, record: logging.LogRecord) -> None:
        if flow_run.id == self._run:
            plain = {"msg": redact(record.getMessage()), "args": None, "exc_info": None, "exc_text": None}
            super().emit(logging.makeLogRecord(vars(record) | plain))


@contextmanager
def notices_in_run_log() -> Iterator[None]:
    """The warnings that a terminal would show, such as that the run waits for another."""
    log, handler = logging.getLogger("wordvec"), _ToRunLog()
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def log_first(level: int, message: str) -> None:
    """The UI opens a run on the start of its log, and keeps the state's message a click away. So it goes there too."""
    context: Any = FlowRunContext.get()
    run = context.flow_run
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        first = client.read_logs(LogFilter(flow_run_id=LogFilterFlowRunId(any_=[run.id])), limit=1)
        when = min([run.start_time, *(line.timestamp for line in first)]) - timedelta(milliseconds=1)
        result = f"Result: {message}"
        client.create_logs([LogCreate(name="wordvec", level=level, message=result, timestamp=when, flow_run_id=run.id)])


def tag_run(tag: str) -> None:
    """Tags show in the list of runs."""
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), tags=sorted({*flow_run.tags, tag}))


def log_stage(stage: str, summary: StageSummary, build: Build) -> None:
    work = f"{summary['built']:,} built, {summary['cached']:,} cached, {summary['seconds']:.1f} s"
    get_run_logger().info("%s: %s (%s).", stage, _result(stage, build), work)


def _result(stage: str, build: Build) -> str:
    found = build.statistics
    match stage:
        case "ingest":
            skipped = f", and {len(found['skipped']):,} skipped" if found["skipped"] else ""
            return f"{_counted(found['documents'], 'document')} from {_counted(len(build.sources), 'source')}{skipped}"
        case "preprocess" | "encode" if "tokens" in found:
            return f"{found['tokens']:,} tokens"
        case "vocabulary":
            words = found["vocabulary"]
            return f"{words['size']:,} ids, and {words['unk_rate']:.1%} of the tokens have none"
        case "cooccurrence":
            return f"{found['cells']:,} cells"
        case "vectors":
            return f"{found['dimensions']:,} dimensions"
        case "similarity":
            return "found the nearest neighbours"
        case "skipgram":
            return f"{found['pairs']:,} pairs"
    return "done"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
