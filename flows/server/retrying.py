"""Answering a request that SQLite turned away.

SQLite refuses a transaction that has read and then writes while another writes, which lasts milliseconds. Prefect
answers 503. Its Python client would send the request again after two seconds, and its UI not at all.
"""

import asyncio
from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAUSES = [0.01, 0.02, 0.05, 0.1, 0.2, *[0.5] * 20]


def retrying(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        request: list[Message] = []

        async def is_answered(is_last: bool = False) -> bool:
            earlier, is_refused = request[::-1], False

            async def receive_again() -> Message:
                if earlier:
                    return earlier.pop()
                request.append(await receive())
                return request[-1]

            async def send_unless_refused(message: Message) -> None:
                nonlocal is_refused
                is_refused |= message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE and not is_last
                if not is_refused:
                    await send(message)

            try:
                # Routing changes the scope.
                await app(dict(scope), receive_again, send_unless_refused)
            except Exception:
                # Starlette raises the database's error after it has answered.
                if not is_refused:
                    raise
            return not is_refused

        for pause in _PAUSES:
            if await is_answered():
                return
            await asyncio.sleep(pause)
        await is_answered(is_last=True)

    return answer
