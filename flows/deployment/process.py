"""One served run: `python -m wordvec_flows.deployment.process RUN_ID`, as the leader of a process group.

Standard input brings one line, the served settings with their credentials, and stays open while `serve` lives.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from threading import Thread, Timer
from uuid import UUID

from prefect import get_client
from prefect.exceptions import Abort, Pause
from prefect.flow_engine import run_flow
from prefect.states import Crashed, Failed

from wordvec_tasks.core.errors import SettingsError

from ..failures import explain
from ..notices import log_to_stderr
from ..parameters.worker import run_settings
from ..refresh_flow import refresh
from ..server.connect import send_queued_records
from ..server.flow import close_run
from ..tuning import tune_process

_LAST_WORD_SECONDS = 1.5


def main(id: UUID) -> None:
    tune_process()
    log_to_stderr()
    served = json.loads(sys.stdin.readline())
    Thread(target=_end_with_serve, args=[id], daemon=True).start()
    _run(id, served)
    send_queued_records()
    os._exit(0)


def _run(id: UUID, served: dict[str, object]) -> None:
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(id)
        try:
            settings = run_settings(client, run, served)
        except SettingsError as error:
            client.set_flow_run_state(id, Failed(message=f"{explain(error)}. `latest` is unchanged."))
            return
    # The run was suspended or ended from the UI, and has its state already.
    with suppress(Pause, Abort):
        run_flow(refresh, run, run.parameters | {"settings": settings}, return_type="state")


def _end_with_serve(id: UUID) -> None:
    os.read(sys.stdin.fileno(), 1)
    # The server may have gone with `serve`. Then the next `serve` closes the run.
    Timer(_LAST_WORD_SECONDS, os.killpg, [0, signal.SIGKILL]).start()
    try:
        with get_client(sync_client=True) as client:
            close_run(client, id, Crashed(message="`wordvec serve` was killed."))
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(UUID(sys.argv[1]))
