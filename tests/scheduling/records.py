"""What the session's Prefect server has recorded."""

import time

from prefect import get_client
from prefect.client.schemas.filters import LogFilter
from watching import eventually

from wordvec_flows.server.connect import send_queued_records


def ask(method, path, **body):
    with get_client(sync_client=True) as client:
        response = client.request(method, path, json=body or None)
    return response.json() if response.content else None


def log_of(run):
    send_queued_records()
    with get_client(sync_client=True) as client:
        return [line.message for line in client.read_logs(LogFilter(flow_run_id={"any_": [run]}))]


def events_of(workspace, count):
    """The name and payload of each of the workspace's events, once there are `count` of them."""
    send_queued_records()

    def found():
        time.sleep(0.2)
        newest = ask("POST", "/events/filter", filter={"event": {"prefix": ["wordvec."]}})["events"]
        events = [event for event in reversed(newest) if event["resource"]["wordvec.workspace"] == str(workspace)]
        return len(events) >= count and [(event["event"], event["payload"]) for event in events]

    return eventually(found)
