"""Starts the servers, the worker and the daemon's own listeners, and keeps them running."""

import asyncio
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from typing import Any, Self

import structlog

from recalld.core import hub_address
from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, HomeMovedError, Instance
from recalld.core.threads import in_thread
from recalld.daemon import access, worker
from recalld.daemon.control import roles_of, stop_workers
from recalld.daemon.fork import Fork
from recalld.daemon.processes import WORKERS, Slot, environment_of, python, send, use_database
from recalld.daemon.servers import addresses, certificate, external
from recalld.daemon.servers.nats import Nats
from recalld.daemon.servers.postgres import Postgres

log = structlog.get_logger()

_RUNTIME = "recalld.daemon.runtime"
_SERVE_ATTEMPTS = 3
_GRACE_SECONDS = 3
_HOME_CHECK_SECONDS = 10
_FIRST_DELAY = 0.1
_LONGEST_DELAY = 15
_STABLE_SECONDS = 10


class Backoff:
    """Delays that double while failures follow each other, and start over after a good run."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._delay = 0.0
        self._resumed = clock()

    def next_delay(self) -> float:
        stable = self._clock() - self._resumed > _STABLE_SECONDS
        self._delay = _FIRST_DELAY if stable else max(_FIRST_DELAY, self._delay * 2)
        self._delay = min(self._delay, _LONGEST_DELAY)
        self._resumed = self._clock() + self._delay
        return self._delay


async def ended(slot: Slot) -> None:
    """Return when the slot's process has ended. On Linux that takes no polling."""
    loop = asyncio.get_running_loop()
    pid = slot.pid()
    if pid and sys.platform == "linux":
        # It has ended already, or the kernel or this Python (conda's) lacks the call: poll then.
        with suppress(OSError, AttributeError):
            descriptor = os.pidfd_open(pid)
            gone = asyncio.Event()
            try:
                loop.add_reader(descriptor, gone.set)
                await gone.wait()
            finally:
                loop.remove_reader(descriptor)
                os.close(descriptor)
    while pid and slot.pid() == pid:
        await asyncio.sleep(0.5)


def describe_exit(code: int | None) -> str:
    if code is None:
        return "ended"
    return f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"


class Supervisor:
    """A failure while starting up ends the daemon. After that, everything is retried for ever.

    The caller holds the home's lock. Leaving the `with` block stops every process.
    """

    def __init__(self, instance: Instance, stop: asyncio.Event) -> None:
        self._instance = instance
        self._stop = stop
        self._postgres = Postgres(instance)
        self._nats: Nats | None = None
        self._roles = roles_of(instance)
        self._worker = Slot(instance, "worker")
        self._worker_roles = [name for name in WORKERS if name in self._roles]
        self._first_worker: Fork | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._serving: asyncio.Task[None] | None = None
        self._restarts: deque[str] = deque(maxlen=1000)
        self._restarted = asyncio.Event()
        self._exit = ExitStack()

    def __enter__(self) -> Self:
        if self._worker_roles and sys.platform == "linux":  # On macOS, a fork must exec.
            worker.import_roles(self._worker_roles)
            self._first_worker = self._worker.fork(self._become_worker)
        return self

    def __exit__(self, *_: object) -> None:
        with self._exit:
            self._postgres.slot.retire()
            self._worker.stop()
            if self._nats:
                self._nats.slot.retire()
                self._nats.stop()

    async def run(self, on_ready: Callable[[], None]) -> bool:
        """Serve until told to stop. Returns whether it had started up by then."""
        startup = asyncio.create_task(self._start_up())
        stopped = asyncio.create_task(self._stop.wait())
        self._spawn(self._watch_home())
        try:
            await asyncio.wait([startup, stopped], return_when=asyncio.FIRST_COMPLETED)
            if not startup.done():
                return False
            startup.result()
            Slot(self._instance, "ready").claim(os.getpid())
            log.info("daemon_ready", pid=os.getpid(), home=str(self._instance.home))
            on_ready()
            await stopped
            if self._instance.has_moved():
                raise HomeMovedError(self._instance.home)
            return True
        finally:
            self._stop.set()
            Slot(self._instance, "ready").vacate()
            if self._instance.has_moved() and self._nats and (pid := self._nats.slot.pid()):
                send(pid, signal.SIGKILL)  # Given time, it makes its folders again at the old path.
            for task in (startup, *self._tasks):
                task.cancel()
            if pid := self._worker.pid():
                send(pid, signal.SIGTERM)
            if self._serving:
                await asyncio.wait([self._serving], timeout=_GRACE_SECONDS)

    async def _watch_home(self) -> None:
        while not self._instance.has_moved():
            await asyncio.sleep(_HOME_CHECK_SECONDS)
        self._stop.set()

    async def _start_up(self) -> None:
        self._endpoints = self._settle_endpoints()
        self._instance.endpoints_file.save(self._endpoints)
        if self._worker_roles:
            self._start_worker()
            self._spawn(self._keep(self._worker, self._start_worker))
        # The imports overlap the servers' start, but not each other.
        self._imports = asyncio.ensure_future(in_thread(partial(import_module, _RUNTIME)))
        if self._endpoints.database_url:
            await asyncio.gather(self._start_database(), self._start_nats())
            self._spawn(self._record_restarts())
        elif not self._instance.membership:  # A joined machine has to start while its hub is away.
            await self._start_nats()

        runtime = (await self._imports).Runtime(self._instance, self._endpoints)
        ready = asyncio.Event()
        self._serving = asyncio.create_task(self._keep_serving(runtime.serve, ready))
        listening = self._spawn(ready.wait())
        await asyncio.wait([self._serving, listening], return_when=asyncio.FIRST_COMPLETED)
        if self._serving.done():
            self._serving.result()
        self._spawn(runtime.run_jobs())
        if self._nats:
            self._spawn(self._nats.keep_watch())

    def _settle_endpoints(self) -> Endpoints:
        """Adopt or clear what a killed daemon left, and choose the addresses."""
        instance, settings = self._instance, self._instance.settings
        log.info("daemon_starting", pid=os.getpid())
        access.check_restore(instance)
        stop_workers(instance)
        if settings.hub.listen and not instance.membership:
            certificate.ensure(instance, hub_address.address(instance))
        database_url, nats_url = "", instance.hub_nats_url or settings.nats_url
        if not (use_database(self._roles) or nats_url):
            raise RecalldError("Producers alone need `nats_url`, or a hub to join.")
        if use_database(self._roles):
            database_url = settings.database_url or self._postgres.url()
        if database_url == self._postgres.url():
            self._exit.enter_context(self._postgres.in_use())
        else:
            self._postgres.stop_if_unused()
        if nats_url:
            Slot(instance, "nats").stop(signal.SIGINT)
            Slot(instance, "nats").vacate()
        else:
            self._nats = Nats(instance)
            nats_url = self._nats.url()
        urls = addresses.of_api(instance) if "api" in self._roles else ("", "", "")
        return Endpoints(database_url, nats_url, *urls, self._roles)

    async def _start_database(self) -> None:
        embedded = not self._instance.settings.database_url
        if embedded:
            await in_thread(self._postgres.ensure)
        await self._imports
        await in_thread(self._migrate)
        Slot(self._instance, "migrated").claim(os.getpid())
        if embedded:
            self._spawn(self._keep(self._postgres.slot, self._restart_postgres))

    def _restart_postgres(self) -> None:
        self._postgres.ensure()
        self._migrate()

    def _migrate(self) -> None:
        access.upgrade(self._instance, self._endpoints.database_url)

    async def _start_nats(self) -> None:
        if self._nats is None:
            await self._imports
            machine, replicas = (
                self._instance.identity.machine,
                self._instance.settings.stream_replicas,
            )
            await external.check_nats(self._endpoints.nats_url, machine, replicas)
        else:
            await in_thread(self._nats.ensure)
            self._spawn(self._keep(self._nats.slot, self._nats.ensure))

    def _become_worker(self) -> None:
        os.environ.update(environment_of(self._instance))
        os.chdir("/")
        worker.main(self._worker_roles)

    def _start_worker(self) -> None:
        """It is on record under each of its roles too, which is how `status` names it."""
        first, self._first_worker = self._first_worker, None
        if first:
            self._worker.release(first)
        else:
            command = python("recalld.daemon.worker", *self._worker_roles)
            self._worker.spawn(command, environment_of(self._instance))
        if pid := self._worker.pid():
            for role in self._worker_roles:
                Slot(self._instance, role).claim(pid)

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[None]:
        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(_log_failure)
        return self._tasks[-1]

    async def _keep(self, slot: Slot, start: Callable[[], None]) -> None:
        backoff = Backoff()
        while True:
            await ended(slot)
            how = describe_exit(await in_thread(slot.reap))
            log.warning("process_ended", process=slot.name, how=how, log=str(slot.log))
            while True:
                await asyncio.sleep(backoff.next_delay())
                try:
                    await in_thread(start)
                    break
                except Exception as error:  # noqa: BLE001 - a full disk, for one, passes
                    log.error("restart_failed", process=slot.name, error=str(error))
            self._note_restart(f"{slot.name} {how}")

    async def _keep_serving(self, serve: Callable[..., Any], ready: asyncio.Event) -> None:
        backoff, attempts = Backoff(), 0
        while not self._stop.is_set():
            try:
                await serve(self._stop, ready)
                how = "returned"
            except (Exception, SystemExit) as error:  # uvicorn exits if its port is taken.
                log.exception("listeners_failed")
                how = f"raised {type(error).__name__}"
                attempts += 1
                if attempts >= _SERVE_ATTEMPTS and not ready.is_set():
                    raise RecalldError(f"Its listeners {how}: {error}") from error
            if not self._stop.is_set():
                await asyncio.sleep(backoff.next_delay())
                self._note_restart(f"the daemon's listeners {how}")

    def _note_restart(self, detail: str) -> None:
        self._restarts.append(detail)
        self._restarted.set()

    async def _record_restarts(self) -> None:
        """Restarts wait here while the database is away."""
        from recalld.store.connection import connect
        from recalld.store.outcomes import LoggedOutcome, record

        def write() -> None:
            with connect(self._endpoints.database_url) as connection:
                while self._restarts:
                    machine = self._instance.identity.machine
                    record(connection, machine, LoggedOutcome.RESTARTED, self._restarts[0])
                    self._restarts.popleft()

        backoff = Backoff()
        while await self._restarted.wait():
            self._restarted.clear()
            try:
                await in_thread(write)
            except Exception as error:  # noqa: BLE001 - retried
                log.warning("restart_not_recorded_yet", error=str(error))
                await asyncio.sleep(backoff.next_delay())
                self._restarted.set()


def _log_failure(task: asyncio.Task[None]) -> None:
    """Nothing awaits the supervisor's tasks, so an error in one would go unseen."""
    if not task.cancelled() and (error := task.exception()):
        log.error("task_failed", exc_info=error)
