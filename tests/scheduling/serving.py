"""`wordvec serve` from outside, and a corpus server that can keep a run waiting."""

import base64
import os
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil
from watching import WORDVEC, eventually

PASSWORD = "s3cr3t-of-the-site"
TEXT = "the heron waits in the reeds\nthe otter swims past the heron\nthe reeds bend in the wind\n" * 4
MORE = "a badger digs a sett\n" * 9


class Served:
    """A `serve` or `ui` command, from the moment that it has printed its address."""

    def __init__(self, folder, log, args, env):
        self.log = log
        login = (os.environ | env).get("PREFECT_SERVER_API_AUTH_STRING")
        self.auth = tuple(login.split(":")) if login else None
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [WORDVEC, *map(str, args)],
                cwd=folder,
                env=os.environ | env,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def wait_until_up(self):
        eventually(lambda: "Ctrl-C stops" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.address = re.search(r"Prefect UI: (\S+)", self.output)[1]
        if name := re.search(r"Deployment (\S+)", self.output):
            self.deployment = self.api("GET", f"deployments/name/{name[1]}")

    @property
    def output(self):
        return self.log.read_text()

    def says(self, text):
        eventually(lambda: text in self.output or self.process.poll() is not None)
        assert text in self.output

    def api(self, method, path, **body):
        response = httpx.request(method, f"{self.address}/api/{path}", json=body or None, auth=self.auth, timeout=60)
        return response.raise_for_status().json() if response.content or response.is_error else None

    def runs(self, *types):
        only = {"state": {"type": {"any_": types}}} if types else {}
        ours = {"id": {"any_": [self.deployment["id"]]}}
        return self.api("POST", "flow_runs/filter", deployments=ours, flow_runs=only, sort="EXPECTED_START_TIME_ASC")

    def ask(self, settings=None):
        """Start a run as the UI does, and return its id."""
        parameters = {"settings": settings} if settings else {}
        return self.api("POST", f"deployments/{self.deployment['id']}/create_flow_run", parameters=parameters)["id"]

    def ending(self, id):
        def final():
            time.sleep(0.2)
            state = self.api("GET", f"flow_runs/{id}")["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

        return eventually(final)

    def child(self, part):
        """The process of the run (`deployment`) or of the `server`."""
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if f"wordvec_flows.{part}.process" in child.cmdline())


class Site(ThreadingHTTPServer):
    """Serves TEXT to whoever knows the password. While `open` is clear, requests wait."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Page)
        self.open, self.asked = threading.Event(), threading.Event()
        self.open.set()
        self.url = f"http://reader:{PASSWORD}@127.0.0.1:{self.server_port}/corpus.txt"

    def hold(self, served):
        """Start a run, and return its id once it is stuck in the middle of a task."""
        self.open.clear()
        self.asked.clear()
        id = served.ask()
        eventually(self.asked.is_set)
        return id

    def handle_error(self, request, client_address):
        """Runs are killed in the middle of their requests."""


class _Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.set()
        self.server.open.wait()
        expected = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()
        known = self.headers["Authorization"] == expected or self.path.endswith(f"?key={PASSWORD}")
        status = 401 if not known else 200 if self.path.startswith("/corpus.txt") else 500
        self.send_response(status)
        self.send_header("Content-Length", str(len(TEXT)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(TEXT.encode())

    do_HEAD = do_GET

    def log_message(self, *args):
        pass
