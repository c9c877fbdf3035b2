"""Serving each release's report at `/reports/ID`, behind the same login as the API."""

import base64
import hmac
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from wordvec_tasks.release.manifest import REPORT, is_release_id
from wordvec_tasks.release.paths import LATEST, Workspace

_NOT_KEPT = {"Cache-Control": "no-store"}

# A link carries no login. This page sends the one that the Prefect UI stored, or else has the browser ask for it.
_LOGGING_IN = """<!doctype html>
<title>wordvec report</title>
<noscript><a href="?ask">Log in</a></noscript>
<script>
addEventListener("load", async () => {
  const login = localStorage.getItem("prefect-password");
  const answer = login && await fetch(location.pathname, {headers: {Authorization: `Basic ${login}`}});
  if (!answer || answer.status === 401) return location.replace("?ask");
  const page = await answer.text();
  document.open();
  document.write(page);
  document.close();
});
</script>
"""


def report_route(workspace: Workspace, login: str) -> Route:
    # A browser always sends a colon, even if the login has none.
    accepted = [b"Basic " + base64.b64encode(text.encode()) for text in (login, f"{login}:")]

    def report(request: Request) -> Response:
        given = request.headers.get("Authorization", "").encode("latin-1")
        if not any(hmac.compare_digest(given, header) for header in accepted):
            if "ask" not in request.query_params:
                return HTMLResponse(_LOGGING_IN, HTTPStatus.UNAUTHORIZED, _NOT_KEPT)
            challenge = {"WWW-Authenticate": 'Basic realm="wordvec", charset="UTF-8"'}
            return PlainTextResponse("Log in as you do in the Prefect UI.", HTTPStatus.UNAUTHORIZED, challenge)
        name = request.path_params["release"]
        id = workspace.latest_id() if name == LATEST else name
        if id and is_release_id(id) and (page := workspace.releases / id / REPORT).is_file():
            return FileResponse(page, headers=_NOT_KEPT)
        gone = "This workspace has no such release. It may have been removed; `wordvec releases` lists the others."
        return PlainTextResponse(gone, HTTPStatus.NOT_FOUND)

    return Route("/reports/{release}", report)
