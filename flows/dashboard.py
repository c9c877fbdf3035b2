"""What a run attaches to the Prefect UI.

Requests are sent from threads of their own, so that a server in trouble can neither fail a run nor hold it up.
"""

import json
import logging
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import copy_context
from threading import Lock, Timer
from urllib.parse import quote
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.runtime import flow_run

from wordvec_tasks.query.model import Model
from wordvec_tasks.release.manifest import REPORT
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.report.changes import Changes
from wordvec_tasks.report.frequency import most_frequent
from wordvec_tasks.report.tables import (
    Table,
    change_tables,
    checks_table,
    notes,
    omissions_table,
    shown,
    statistics_table,
)
from wordvec_tasks.report.trends import Refresh, render_trends
from wordvec_tasks.stages.graph import NEIGHBORS
from wordvec_tasks.workspace.history import History

from .links import lasting_link
from .notices import printable
from .outcome import Outcome

log = logging.getLogger("wordvec")

_PROGRESS_SECONDS = 2.0
_PATIENCE_SECONDS = 5.0
_SAMPLE_RANKS = 1, 3, 10, 30, 100, 200, 300, 500, 1000, 2000
_SAMPLE_NEIGHBORS = 6
_REFRESHES_PLOTTED = 30


class Dashboard:
    """To be made inside the flow run."""

    def __init__(self, stages: Sequence[str]) -> None:
        self._done = dict.fromkeys(stages, 0.0)
        self._status = ""
        self._finished = False
        self._client, self._run = get_client(sync_client=True), UUID(flow_run.id)
        self._progress: UUID | None = None
        self._progress_lock = Lock()
        self._update: Timer | None = None

    def watch(self, stage: str, finished: int, submitted: int) -> None:
        """The update is sent a little later, and stands for all that have come by then."""
        self._done[stage] = max(self._done[stage], finished / submitted)
        self._status = f"{stage}: {finished} of {submitted} tasks done"
        if not (self._update and self._update.is_alive()):
            self._update = _later(_PROGRESS_SECONDS, self._send_progress)

    def show(self, workspace: Workspace, outcome: Outcome, changes: Changes | None, report_url: str | None) -> None:
        if self._update:
            self._update.cancel()
        # A description is Markdown, so it holds neither corpus text nor the names of sources.
        fate = "held, and latest is unchanged" if outcome.held else "latest"
        self._finished, self._status = True, f"Release {outcome.release} is {fate}."
        deadline, complete = time.monotonic() + _PATIENCE_SECONDS, False

        def send() -> None:
            nonlocal complete
            self._send_progress()
            for artifact in _artifacts(workspace, outcome, changes, report_url):
                if time.monotonic() > deadline:
                    return
                self._create(*artifact)
            complete = True

        _later(0, send).join(_PATIENCE_SECONDS)
        if not complete:
            log.warning("Not all of this run's artifacts reached the Prefect UI. The release is not affected.")

    def _send_progress(self) -> None:
        with self._progress_lock:
            # Publishing counts as one more stage.
            percent = 100.0 if self._finished else round(100 * sum(self._done.values()) / (len(self._done) + 1), 1)
            if self._progress:
                self._client.update_artifact(self._progress, ArtifactUpdate(data=percent, description=self._status))
            else:
                self._progress = self._create("progress", "progress", percent, self._status)

    def _create(self, type: str, key: str, data: str | float, description: str) -> UUID:
        artifact = ArtifactCreate(type=type, key=key, data=data, description=description, flow_run_id=self._run)
        return self._client.create_artifact(artifact).id


def _later(seconds: float, send: Callable[[], None]) -> Timer:
    def attempt() -> None:
        try:
            send()
        except Exception:
            log.debug("An artifact was not attached.", exc_info=True)

    timer = Timer(seconds, copy_context().run, [attempt])
    timer.daemon = True
    timer.start()
    return timer


def _artifacts(
    workspace: Workspace, outcome: Outcome, changes: Changes | None, report_url: str | None
) -> Iterator[tuple[str, str, str, str]]:
    """The type, key, data and description of each."""
    link = lasting_link(workspace, outcome.release, report_url)
    if link == str(workspace.releases / outcome.release / REPORT):
        text = f"The report is this file. For a link to it, set `publish.report_url`.\n\n    {printable(link)}"
    else:
        text = f"[Open the report of release {outcome.release}]({quote(link, safe=':/%')})"
    yield "markdown", "report", text, "The release's words, map and changes."

    for table in _tables(Model(Reader.of_folder(workspace.releases / outcome.release)), outcome, changes):
        # The description is Markdown, which would swallow `<unk>` and fetch images: corpus text goes in cells only.
        rows = [dict(zip(table.columns, map(shown, row), strict=True)) for row in table.rows]
        yield "table", table.title.lower().replace(" ", "-"), json.dumps(rows), table.remark or table.title

    if refreshes := recent_refreshes(History(workspace)):
        image = f"data:image/svg+xml;base64,{b64encode(render_trends(refreshes).encode()).decode()}"
        yield "image", "recent-refreshes", image, "The recent refreshes that made a new release, and the rollbacks."


def recent_refreshes(history: History) -> list[Refresh]:
    """A person's promotion builds nothing, so it has only the sizes of the release that it chose."""
    refreshes = []
    for entry in history.entries[-_REFRESHES_PLOTTED:]:
        figures: Mapping[str, object] = entry.get("figures", {})
        if entry["by"] == "person":
            built = history.made.get(entry["release"], entry).get("figures", {})
            figures = {name: built.get(name) for name in ("tokens", "words", "unk_rate")}
        refreshes.append(Refresh(entry["time"], entry["action"], figures))
    return refreshes


def _tables(release: Model, outcome: Outcome, changes: Changes | None) -> Iterator[Table]:
    stages = [(name, s["built"], s["cached"], f"{s['seconds']:.2f}") for name, s in outcome.stages.items()]
    yield Table("Stages", ["stage", "built", "cached", "seconds"], stages)

    corpus, omissions = statistics_table(outcome.statistics), omissions_table(outcome.statistics)
    omitted = [(f"{fate}: {what}", count) for fate, what, count in omissions.rows]
    yield Table(
        corpus.title,
        corpus.columns,
        [*corpus.rows, *omitted],
        " ".join(notes(outcome.statistics, release.manifest.sources)),
    )

    yield checks_table(outcome.checks)

    if changes:
        yield from change_tables(changes)
    else:
        why = "Nothing changed." if outcome.previous else "There was no earlier release to compare with."
        yield Table("Changes", ["before", "after"], [(outcome.previous, outcome.release)], why)

    if NEIGHBORS in release.manifest.files:
        yield _sample_neighbors(release)


def _sample_neighbors(release: Model) -> Table:
    ids = most_frequent(release, _SAMPLE_RANKS[-1])
    if len(ids) > len(_SAMPLE_RANKS):
        ids = ids[[rank - 1 for rank in _SAMPLE_RANKS if rank <= len(ids)]]
    nearest = (release.spelled(release.stored_neighbors(id, _SAMPLE_NEIGHBORS)[0]) for id in ids)
    rows = [
        (release.words[id], int(release.counts[id]), ", ".join(near)) for id, near in zip(ids, nearest, strict=True)
    ]
    return Table(
        "Neighbors", ["word", "count", "nearest"], rows, "The nearest neighbours of words of many frequencies."
    )
