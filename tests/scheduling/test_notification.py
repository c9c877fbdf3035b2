import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from watching import eventually

MANUAL = Path(__file__).parents[2] / "docs" / "scheduling.md"


@pytest.mark.slow
def test_the_manuals_recipe_tells_of_failed_and_crashed_runs_only(start, site, tmp_path):
    received = []

    class Listener(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.headers["Content-Type"], json.loads(body)["text"]))
            self.send_response(204)
            self.end_headers()

    # With a password, as in the Compose stack.
    served = start("serve", site.url, env={"PREFECT_SERVER_API_AUTH_STRING": "me:pw"})
    with HTTPServer(("127.0.0.1", 0), Listener) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        recipe = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        recipe, replaced = re.subn(r"https://chat\.example\.org", f"http://127.0.0.1:{listener.server_port}", recipe)
        assert replaced == 1
        environment = os.environ | {"PREFECT_API_URL": f"{served.address}/api", "PREFECT_HOME": str(tmp_path / "home")}
        subprocess.run(
            [sys.executable, "-c", recipe], env=environment | {"PREFECT_API_AUTH_STRING": "me:pw"}, check=True
        )

        assert served.ending(served.ask())["type"] == "COMPLETED"
        served.ask({"ingest": {"sources": ['a "missing" folder']}})
        eventually(lambda: received)
        site.hold(served)
        served.child("deployment").kill()
        eventually(lambda: len(received) > 1)
        listener.shutdown()

    types, (failed, crashed) = zip(*received, strict=True)
    assert set(types) == {"application/json"}
    assert failed.startswith("Failed") and 'a "missing" folder' in failed
    assert crashed.startswith("Crashed")
