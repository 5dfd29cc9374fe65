"""uvicorn's fast HTTP protocol, with the limits on a request's head and time that it lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from truetaste_app.http.errors import plain_error

MAX_HEAD_BYTES = 2**20
MAX_SILENCE_SECONDS, MAX_UPLOAD_SECONDS = 20.0, 300.0
CHECK_SECONDS = 5.0


class BoundedProtocol(HttpToolsProtocol):
    """Headers are collected before any key is checked, so anybody could fill the memory."""

    _held_bytes = 0
    _is_receiving = False
    _silent_for = _receiving_for = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # uvicorn starts this timer only after a first response.
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )
        self._check = self.loop.call_later(CHECK_SECONDS, self._end_if_stalled)

    def connection_lost(self, exc: Exception | None) -> None:
        self._check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._held_bytes += len(data)
        self._silent_for = 0.0
        super().data_received(data)
        if self._held_bytes > MAX_HEAD_BYTES:
            self.send_400_response(f"The headers are larger than {MAX_HEAD_BYTES >> 20} MiB.")

    def on_headers_complete(self) -> None:
        self._held_bytes, self._is_receiving = 0, True
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._held_bytes, self._is_receiving, self._receiving_for = 0, False, 0.0
        super().on_message_complete()

    def _end_if_stalled(self) -> None:
        """One timer a connection: one a request would slow the busiest routes."""
        is_awaited = (self._is_receiving or self._held_bytes) and not self.flow.read_paused
        if is_awaited:
            self._silent_for += CHECK_SECONDS
            self._receiving_for += CHECK_SECONDS
        if self._silent_for <= MAX_SILENCE_SECONDS and self._receiving_for <= MAX_UPLOAD_SECONDS:
            self._check = self.loop.call_later(CHECK_SECONDS, self._end_if_stalled)
            return
        if not (self._is_receiving and self.cycle.response_started):
            detail = "the request stalled or came too slowly; nothing was stored"
            answer = plain_error(408, "request_timeout", detail, {"Connection": "close"})
            head = b"".join(b"%s: %s\r\n" % header for header in answer.raw_headers)
            self.transport.write(STATUS_LINE[408] + head + b"\r\n" + answer.body)
        self.transport.close()
