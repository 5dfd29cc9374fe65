"""The outermost layer: access, the size of the body, timing, and a short cut for hot routes."""

import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import orjson
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from truetaste.errors import InvalidInput, Problem, TooLarge, TrueTasteError, Unauthorized
from truetaste_app.http.access import Access, Headers
from truetaste_app.http.errors import error_response, plain_error
from truetaste_app.http.sign_in import sign_in_page
from truetaste_app.service.service import Service

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 16 * 2**20
MAX_BODY_VALUES = 2_000_000
"""A parsed value takes many times the two bytes that it may take in the body."""

Express = Callable[[Service, bytes, bytes], Awaitable[Any]]
"""Takes a query string and a body, and gives what to answer as JSON.

FastAPI's routing and dependency solving cost more than making a list does, so the two busiest
routes are called from here. It is the same function, with its input checked by the same models.
"""


class Gate:
    def __init__(
        self, api: ASGIApp, service: Service, access: Access, express: Mapping[str, Express]
    ) -> None:
        self.api, self._service, self._access, self._express = api, service, access, express

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.api(scope, receive, send)
        started, headers = time.perf_counter(), dict(scope["headers"])
        route = f"{scope['method']} {scope['path']}"
        handler, status = self._express.get(route), 200
        try:
            scope["role"] = self._access.role(scope, headers)
            body = b"" if scope["method"] == "GET" else await _read_body(headers, receive)
            if handler:
                answer = orjson.dumps(await handler(self._service, scope["query_string"], body))
                about = [
                    (b"content-type", b"application/json"),
                    (b"content-length", b"%d" % len(answer)),
                ]
                await send({"type": "http.response.start", "status": status, "headers": about})
                await send({"type": "http.response.body", "body": answer})
            else:
                status = await self._delegate(scope, body, receive, send)
        except ClientDisconnect:
            return None
        except Exception as error:
            response = _response_to(error, headers)
            status = response.status_code
            await response(scope, receive, send)
        if not handler:
            matched = getattr(scope.get("route"), "path_format", None)
            route = f"{scope['method']} {matched}" if matched and status != 405 else "other"
        return self._service.journal.time_request(route, status, time.perf_counter() - started)

    async def _delegate(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> int:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        status = 0
        # A body is JSON whatever it is called: `curl -d` calls it a form.
        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.api(scope, replay, watch)
        except Exception:
            if not status:
                raise
            log.exception("a request failed")  # Starlette has answered 500 already
        return status


def _response_to(error: Exception, headers: Headers) -> Response:
    if isinstance(error, Unauthorized) and b"text/html" in headers.get(b"accept", b""):
        return sign_in_page()
    if isinstance(error, TrueTasteError):
        return error_response(error)
    log.error("a request failed", exc_info=error)
    return plain_error(500, "internal_error", "the request failed; see the server's log")


async def _read_body(headers: Headers, receive: Receive) -> bytes:
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise InvalidInput([Problem("compressed bodies are not accepted", "Content-Encoding")])
    declared = int(headers.get(b"content-length", 0))
    parts, size, more = [], 0, True
    while max(declared, size) <= MAX_BODY_BYTES and more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message["body"])
        size, more = size + len(parts[-1]), message.get("more_body", False)
    if max(declared, size) > MAX_BODY_BYTES:
        raise TooLarge(f"the body is larger than {MAX_BODY_BYTES >> 20} MiB; send smaller batches")
    body = b"".join(parts)
    if size > MAX_BODY_VALUES and body.count(b",") + body.count(b"[") > MAX_BODY_VALUES:
        raise TooLarge(f"the body holds more than {MAX_BODY_VALUES:,} values; send smaller batches")
    return body
