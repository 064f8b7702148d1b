"""uvicorn on the daemon's sockets."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import uvicorn
from fastapi import FastAPI

from recalld.api.rest import routes
from recalld.api.rest.app import build
from recalld.api.token_check import BODY_LIMIT, TokenCheck
from recalld.service.context import Services

_MODULES = routes.modules()  # Now, since this module is imported off the event loop.


class _Uvicorn(uvicorn.Server):
    """Leaves signals to the daemon, ends by being cancelled, and sets no timer while idle."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        try:
            await asyncio.Future()
        finally:
            for listener in self.servers:
                listener.close()
            for connection in list(self.server_state.connections):
                connection.shutdown()


@cache
def _app() -> FastAPI:
    return build(_MODULES)


async def serve(services: Services, public: socket.socket, private: socket.socket) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(listen(services, public))
        tasks.create_task(listen(services, private, private=True))


async def listen(
    services: Services,
    listener: socket.socket,
    *,
    private: bool = False,
    tls: tuple[str, str] | None = None,
) -> None:
    """Serve one socket until cancelled. `tls` is the paths of a certificate and its key."""
    certificate, key = tls or (None, None)
    config = uvicorn.Config(
        TokenCheck(
            _app(), services, routes.open_paths(_MODULES), private=private, tls=tls is not None
        ),
        http="h11",
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        h11_max_incomplete_event_size=BODY_LIMIT,  # A whole prompt fits in a URL.
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    await _Uvicorn(config).serve([listener])
