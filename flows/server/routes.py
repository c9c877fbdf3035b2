"""Preparing each route of Prefect's API when a request first needs it. A run uses a dozen of some two hundred."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import Depends, FastAPI
from prefect.server.utilities.server import PrefectRouter
from starlette.routing import compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

_add_route = PrefectRouter.add_api_route


@dataclass(frozen=True)
class _Route:
    rank: int
    router: PrefectRouter
    path: str
    endpoint: Callable[..., Any]
    options: dict[str, Any]

    def matches(self, method: str, path: str) -> bool:
        is_near = path.startswith(self.router.prefix) and method in (self.options.get("methods") or ["GET"])
        return is_near and bool(compile_path(self.router.prefix + self.path)[0].match(path))


class PostponedRoutes:
    """To be made before Prefect's routers are imported."""

    def __init__(self) -> None:
        self._waiting: list[_Route] = []
        self._ranks: dict[int, int] = {}

        def postpone(router: PrefectRouter, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
            self._waiting.append(_Route(len(self._waiting), router, path, endpoint, options))

        PrefectRouter.add_api_route = postpone  # type: ignore[method-assign, assignment]

    def middleware(self, app: ASGIApp, api: FastAPI) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "http":
                path = scope["path"].removeprefix(scope["root_path"])
                for route in [route for route in self._waiting if route.matches(scope["method"], path)]:
                    self._add(api, route)
            await app(scope, receive, send)

        return answer

    def _add(self, api: FastAPI, route: _Route) -> None:
        from prefect.server.api.server import enforce_minimum_version

        router = PrefectRouter(prefix=route.router.prefix, dependencies=route.router.dependencies)
        _add_route(router, route.path, route.endpoint, **route.options)
        api.include_router(router, dependencies=[Depends(enforce_minimum_version)])
        self._waiting.remove(route)
        # Of two routes that match a path, the one that was declared first answers.
        self._ranks[id(api.routes[-1])] = route.rank
        api.routes.sort(key=lambda added: self._ranks.get(id(added), -1))
