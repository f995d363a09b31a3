"""What every request passes through: the key, the limit on its size, the metrics, and a log that names no student."""

import hmac
import logging
import re
import time
import traceback
from collections.abc import Callable, Collection
from http import HTTPStatus

import msgspec
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dkt.service.follower import Version
from dkt.service.limits import MOST_BYTES
from dkt.service.metrics import Metrics

OPEN = re.compile(r"/(health|ready|ping|docs|redoc|openapi\.json|static-offline-docs/.*)")
STATELESS = "/invocations"
LOOPBACK_NAME = re.compile(rb"(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?")
TOO_LARGE = f"A request holds at most {MOST_BYTES:,} bytes."


def reply(version: Version, code: int = 200, /, **fields: object) -> Response:
    return Response(msgspec.json.encode(fields | {"model_version": version}), code, media_type="application/json")


def refusal(version: Version, status: int, message: str) -> Response:
    # A message may quote what was sent, and half of a surrogate pair cannot be encoded.
    return reply(version, status, error_code=HTTPStatus(status).name, message=message.encode(errors="replace").decode())


class Gate:
    def __init__(self, app: ASGIApp, keys: Collection[str], version: Callable[[], Version], metrics: Metrics) -> None:
        self.app, self.keys, self.version, self.metrics = app, [key.encode() for key in keys], version, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        if not (refused := self._refuse(scope["path"], dict(scope["headers"]))):
            if (body := await _read_body(receive)) is None:
                return  # the client has gone
            refused = refusal(self.version(), 413, TOO_LARGE) if len(body) > MOST_BYTES else None
            receive = _starting_with(body, receive)
        try:
            await (refused or self.app)(scope, receive, noting_status)
        except Exception as error:  # the app has replied 500. The error's own words may hold a student's id
            stack = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger(__name__).error("A request failed with %s, at:\n%s", type(error).__name__, stack)
        self.metrics.count(getattr(scope.get("route"), "path", "other"), status, time.perf_counter() - started)

    def _refuse(self, path: str, headers: dict[bytes, bytes]) -> Response | None:
        if OPEN.fullmatch(path):
            return None
        if self.keys and not self._has_key(headers):
            response = refusal(self.version(), 401, "Send the API key, in the header Authorization: Bearer KEY.")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        # Or any web page could reach the service, by pointing a name of its own at this machine.
        if not self.keys and path != STATELESS and not LOOPBACK_NAME.fullmatch(headers.get(b"host", b"")):
            return refusal(self.version(), 403, "With no API key set, the service answers only as localhost.")
        if int(headers.get(b"content-length", 0)) > MOST_BYTES:
            return refusal(self.version(), 413, TOO_LARGE)
        return None

    def _has_key(self, headers: dict[bytes, bytes]) -> bool:
        scheme, _, bearer = headers.get(b"authorization", b"").partition(b" ")
        given = bearer.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")
        return any(hmac.compare_digest(given, key) for key in self.keys)


async def _read_body(receive: Receive) -> bytes | None:
    """It stops once the body is past the limit. None if the client went away."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if not message.get("more_body") or len(body) > MOST_BYTES:
            return bytes(body)
    return None


def _starting_with(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
