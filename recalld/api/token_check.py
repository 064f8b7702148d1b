"""What every request passes first: Host, Origin, size and token."""

import asyncio
import os
import re
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

import structlog
from msgspec.structs import replace
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recalld.api.errors import RefusedError, explain
from recalld.api.rest.router import CONTEXT, SERVICES, failure
from recalld.auth import tokens
from recalld.auth.access import Access
from recalld.client import local
from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.text import one_line, storable
from recalld.history.locations import CallerLocation, LocatedFolder
from recalld.service.context import Caller, Context, Services

BODY_LIMIT = 1 << 20

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
_LEFT_EMPTY = re.compile(rb"(?:^|&)(?!q=)\w+=(?=&|$)")  # Such a parameter was not given.
_TOKEN_SECONDS = 10
_DRAIN_SECONDS = 1

log = structlog.get_logger()


class TokenCheck:
    """On the `private` socket the folder's permissions have already shown who is asking."""

    def __init__(
        self,
        app: ASGIApp,
        services: Services,
        open_paths: frozenset[str],
        *,
        private: bool,
        tls: bool = False,
    ) -> None:
        self._app, self._services, self._tls = app, services, tls
        self._open_paths, self._private = open_paths, private
        self._threads = ThreadPoolExecutor(4, "tokens")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, body = Headers(scope=scope), _Body(receive)
        scope[SERVICES] = self._services
        try:
            _check_origin(headers, tls=self._tls)
            _check_size(int(headers.get("content-length", 0)))
            if scope["path"] not in self._open_paths:
                bearer = None if self._private else await self._identify(headers)
                access = bearer.access if bearer else Access()
                caller = _caller(bearer, headers, afar=self._tls)
                scope[CONTEXT] = Context(self._services, access, caller)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                raise RecalldError("The URL holds a NUL character (%00).")
            scope["query_string"] = _LEFT_EMPTY.sub(b"", scope["query_string"])
            whole = await body.read()
        except Exception as error:  # noqa: BLE001 - answered, and logged if it is a bug
            if "expect" not in headers:
                await body.discard()
            await failure(*explain(error))(scope, receive, send)
        else:
            if whole:
                await self._app(scope, body.replay, send)

    async def _identify(self, headers: Headers) -> tokens.Bearer:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise RefusedError(
                HTTPStatus.UNAUTHORIZED,
                "Send `Authorization: Bearer TOKEN`. `recalld token create NAME` makes one.",
            )
        found = None
        if tokens.is_well_formed(token := token.strip()):
            lookup = asyncio.wrap_future(self._threads.submit(self._look_up, token))
            try:
                async with asyncio.timeout(_TOKEN_SECONDS):
                    found = await lookup
            except TimeoutError:
                raise UnavailableError(
                    f"The database did not answer in {_TOKEN_SECONDS} s. See `recalld status`."
                ) from None
        if found is None:
            raise RefusedError(
                HTTPStatus.UNAUTHORIZED,
                "The token is wrong or was revoked. `recalld token create NAME` makes another.",
            )
        return found

    def _look_up(self, token: str) -> tokens.Bearer | None:
        with self._services.pool.connection() as connection:
            return tokens.authenticate(connection, token)


class _Body:
    """Read whole before the app sees it, since a chunked one does not announce its size."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._ended = False
        self._whole: bytes | None = None

    async def read(self) -> bool:
        """False if the client went away."""
        data = bytearray()
        while not self._ended:
            message = await self._next()
            if message["type"] == "http.disconnect":
                return False
            data += message.get("body", b"")
            _check_size(len(data))
        self._whole = bytes(data)
        return True

    async def replay(self) -> Message:
        whole, self._whole = self._whole, None
        return await self._receive() if whole is None else {"type": "http.request", "body": whole}

    async def discard(self) -> None:
        """Most clients read no answer until they have sent all, and would see only a reset."""
        try:
            async with asyncio.timeout(_DRAIN_SECONDS):
                while not self._ended:
                    await self._next()
        except TimeoutError:
            log.info("refused_body_left_unread")

    async def _next(self) -> Message:
        message = await self._receive()
        self._ended = not message.get("more_body", False)
        return message


def _check_origin(headers: Headers, *, tls: bool) -> None:
    """Keeps web pages out, even one whose name was made to resolve to this machine.

    Under TLS any Host will do, since such a name does not pass for the certificate's.
    """
    host = headers.get("host", "").lower()
    if not (tls or _LOOPBACK.fullmatch(host)):
        message = f"The Host {host[:100]!r} is not this server. Use the URL in `recalld status`."
        raise RefusedError(HTTPStatus.FORBIDDEN, message)
    own = f"{'https' if tls else 'http'}://{host}"
    if (origin := headers.get("origin")) is not None and origin.lower() != own:
        message = f"Requests from the Origin {origin[:100]!r} are not allowed."
        raise RefusedError(HTTPStatus.FORBIDDEN, message)


def _check_size(size: int) -> None:
    if size > BODY_LIMIT:
        message = f"The request's body is over the limit of {BODY_LIMIT:,} bytes."
        raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)


def _caller(bearer: tokens.Bearer | None, headers: Headers, *, afar: bool) -> Caller:
    def label(text: str) -> str | None:
        return storable(one_line(unquote(text), 200)) or None

    folder = os.fsdecode(unquote_to_bytes(headers.get(local.FOLDER, "")))
    if folder and ("\0" in folder or not folder.startswith("/")):
        raise RecalldError("The header Recalld-Folder must be an absolute path, percent-encoded.")
    machine = bearer.name if bearer and bearer.machine else None
    whereabouts = None
    if described := headers.get(local.WHEREABOUTS):
        whereabouts = CallerLocation.decode(described)
        if not machine:  # A checkout's anchor results are stored, so not every token may send them.
            whereabouts = replace(whereabouts, glimpse=None)
    elif afar or machine:
        whereabouts = CallerLocation(LocatedFolder(storable(folder)) if folder else None)
    return Caller(
        token=bearer.name if bearer else None,
        machine=machine,
        whereabouts=whereabouts,
        client=label(headers.get(local.CLIENT) or headers.get("user-agent", "")),
        session=label(headers.get(local.SESSION, "")),
        folder=Path(folder) if folder and not whereabouts else None,
    )
