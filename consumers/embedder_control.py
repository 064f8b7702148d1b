"""Keeps the vectors filled, from a child process that exists only while there is work.

So the consumers hold no model, and the work runs at the lowest priority, unless `sync --embeddings`
is waiting for it. A failure is an outage: `health` shows it, and it never makes a dead letter.
"""

import asyncio
import sys
import time
from contextlib import closing
from functools import partial

import msgspec
import structlog
from psycopg import Notify

from recalld.core.instance import Endpoints, Instance
from recalld.core.settings import Embeddings
from recalld.core.threads import in_thread, until
from recalld.episodes import writer
from recalld.search import vectors
from recalld.store.connection import Connection, RetryingConnection, hear

CHANNEL = "recalld_messages"
MODEL_FAILED = 3
"""The child's exit code once it has stored why."""

_CHILD = (sys.executable, "-P", "-m", "recalld.consumers.embedder")
_RECHECK_SECONDS = 600

log = structlog.get_logger()


async def serve(instance: Instance, endpoints: Endpoints, stop: asyncio.Event) -> None:
    jobs = [_supervise(instance, endpoints)] if instance.settings.embeddings.enabled else []
    await until(stop, *jobs)


def yield_to_capture(connection: Connection) -> None:
    while connection.execute(vectors.SQL["capturing"]).fetchall()[0][0]:
        time.sleep(0.25)


async def _supervise(instance: Instance, endpoints: Endpoints) -> None:
    settings = instance.settings.embeddings
    link = RetryingConnection(endpoints.database_url, listen=CHANNEL)
    await in_thread(partial(link.run, partial(_set_error, settings=settings, error=None)))
    failures = 0
    while True:
        wait = partial(_wait_for_work, settings=settings, pause=_pause(failures))
        urgent = await in_thread(partial(link.run, wait))
        while (status := await _run_child(instance, endpoints, link, urgent=urgent)) is None:
            urgent = True
        failures = failures + 1 if status else 0
        if status:
            log.warning("embedding_failed", status=status, failures=failures)
        if status not in (0, MODEL_FAILED):
            error = f"the embedder ended with status {status}; see {instance.home / 'logs'}"
            await in_thread(partial(link.run, partial(_set_error, settings=settings, error=error)))


def _pause(failures: int) -> float:
    """Each try starts a process, so a model that stays away is asked for less and less often."""
    return 300 if failures > 20 else min(2.0**failures - 1, 30)


def _set_error(connection: Connection, settings: Embeddings, error: str | None) -> None:
    vectors.set_error(connection, vectors.register(connection, settings).id, error)


def _wait_for_work(connection: Connection, settings: Embeddings, pause: float) -> bool:
    """Return whether someone is waiting for it."""
    if pause and _hurried(connection, pause):
        return True
    heard: list[Notify] = []
    connection.execute(f"LISTEN {writer.CHANNEL}")
    while True:
        yield_to_capture(connection)
        heard += connection.notifies(timeout=0)
        if any(note.payload == "hurry" for note in heard):
            return True
        model = vectors.register(connection, settings)
        if vectors.any_waiting(connection, model.id):
            return False
        if not model.complete:
            vectors.finish(connection, model.id)
        heard = hear(connection, _RECHECK_SECONDS)


def _hurried(connection: Connection, seconds: float) -> bool:
    with closing(connection.notifies(timeout=seconds)) as notes:
        return any(note.payload == "hurry" for note in notes)


async def _run_child(
    instance: Instance, endpoints: Endpoints, link: RetryingConnection, *, urgent: bool
) -> int | None:
    """Return its exit code, or None if it has to start again, as a priority cannot be raised.

    The URL goes by standard input, which then stays open to show that the parent lives.
    """
    quiet = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    child = await asyncio.create_subprocess_exec(
        *_CHILD,
        stdin=asyncio.subprocess.PIPE,
        env={**instance.environ, **instance.own_variables, **quiet},
    )
    assert child.stdin
    try:
        # The settings travel too, since the file may have been edited after the daemon read it.
        order = endpoints.database_url, instance.settings.embeddings, urgent
        child.stdin.write(msgspec.json.encode(order) + b"\n")
        while not urgent and child.returncode is None:
            if await in_thread(partial(link.run, partial(_hurried, seconds=1))):
                return None
        return await child.wait()
    finally:
        child.stdin.close()
        if child.returncode is None:
            child.kill()
            await child.wait()
