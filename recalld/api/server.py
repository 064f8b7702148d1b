"""The API's sockets. They take connections at once; what answers them is loaded when needed."""

import asyncio
import os
import socket
import sys
import threading
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from urllib.parse import urlsplit

import psycopg
import structlog

from recalld.agents.hooks import launcher
from recalld.api.hooks import listener
from recalld.api.sockets import hub_socket, private_socket, tcp_socket
from recalld.client import socket_paths
from recalld.core.errors import RecalldError
from recalld.core.hub_address import certificate_files
from recalld.core.instance import Endpoints
from recalld.core.threads import in_thread
from recalld.service.context import Services
from recalld.store.queries import queries

_QUIET_SECONDS = 3
_WARMING_NICENESS = 10  # Not the lowest: the thread holds the GIL at times, and others wait.

log = structlog.get_logger()


async def serve(services: Services, endpoints: Endpoints, listening: asyncio.Event) -> None:
    """Serve until cancelled."""
    instance, address = services.instance, urlsplit(endpoints.api_url)
    with ExitStack() as stack:
        public = stack.enter_context(tcp_socket(str(address.hostname), address.port or 0))
        private = stack.enter_context(
            private_socket(instance, socket_paths.socket_path(instance.home))
        )
        wanted = asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_warm_when_quiet(services, wanted))
            tasks.create_task(_serve_hooks(services, listening))
            tasks.create_task(_serve_other_machines(services))
            await _until_wanted(wanted, public, private)
            web = await in_thread(partial(import_module, "recalld.api.http_server"))
            await web.serve(services, public, private)


async def _serve_other_machines(services: Services) -> None:
    """On a second port, which speaks only TLS, if `[hub] listen` is set."""
    instance = services.instance
    host = instance.settings.hub.listen
    endpoints = instance.endpoints_file.load() if host else None
    if host and endpoints and endpoints.hub_url:
        with hub_socket(host, urlsplit(endpoints.hub_url).port or 0) as port:
            web = await in_thread(partial(import_module, "recalld.api.http_server"))
            certificate, key = certificate_files(instance)
            await web.listen(services, port, tls=(str(certificate), str(key)))


async def _serve_hooks(services: Services, listening: asyncio.Event) -> None:
    """If an agent is connected, the daemon is ready only once its first prompt can be on time."""
    if (services.instance.home / launcher.FOLDER).exists():
        await listener.attempt("warming", partial(_prepare_for_prompts, services))
    await listener.serve(services.instance, partial(_hooks_memory, services), listening)


def _prepare_for_prompts(services: Services) -> None:
    from recalld.service import briefs

    briefs.prepare(services)


def _hooks_memory(services: Services) -> listener.Memory:
    from recalld.service.briefs import Local

    return Local(services)


async def _until_wanted(wanted: asyncio.Event, *listeners: socket.socket) -> None:
    """The first connection waits in the kernel's queue meanwhile."""
    loop = asyncio.get_running_loop()
    for each in listeners:
        loop.add_reader(each, wanted.set)
    try:
        await wanted.wait()
    finally:
        for each in listeners:
            loop.remove_reader(each)


async def _warm_when_quiet(services: Services, wanted: asyncio.Event) -> None:
    """Load the app, the model and the index, once that takes nothing from a backfill."""
    before = None
    while True:
        now = await in_thread(partial(_captured, services))
        if now is not None and now == before:
            break
        before = now
        await asyncio.sleep(_QUIET_SECONDS)
    wanted.set()
    await in_thread(partial(_warm, services))


def _captured(services: Services) -> int | None:
    """How many records the log holds, or None while some wait or the database is away."""
    try:
        with services.pool.connection() as connection:
            [(logged, pending)] = connection.execute(queries("health")["progress"])
    except (psycopg.Error, RecalldError) as error:
        log.debug("warming_put_off", error=str(error))
        return None
    return None if pending else int(logged)


def _warm(services: Services) -> None:
    try:
        searcher = services.searcher
        if sys.platform == "linux":  # Elsewhere a priority is the whole process's.
            niceness = max(os.getpriority(os.PRIO_PROCESS, 0), _WARMING_NICENESS)
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), niceness)
        searcher.warm()  # It may download, so it holds no connection.
        with services.pool.connection() as connection:
            searcher.warm(connection)
    except Exception:  # The first search loads what it needs, and reports what it cannot.
        log.exception("warming_failed")
    else:
        log.info("search_warmed")
