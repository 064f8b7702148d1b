"""Hands a backlog to processes that end with it, and so give back all the memory that it took.

They run the same project and episode stages, so whatever one leaves behind is simply still due.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

import structlog

from recalld.consumers import projector
from recalld.core.instance import Instance
from recalld.core.threads import backoff
from recalld.episodes import backlog
from recalld.store import outcomes
from recalld.store.connection import Connection
from recalld.store.outcomes import LoggedOutcome

_COMMAND = (sys.executable, "-P", "-m", "recalld.consumers.backlog_worker")
# Less than this is done sooner than a process starts.
_RECORDS = 2000
_SESSIONS = 250
_MOST_WORKERS = 4

log = structlog.get_logger()


def has_backlog(connection: Connection) -> bool:
    return projector.pending(connection) > _RECORDS or backlog.state(connection).waiting > _SESSIONS


def worker_count() -> int:
    """One to a core: each waits for Postgres at times, and the reading of the files ends first."""
    return min(os.cpu_count() or 1, _MOST_WORKERS)


class BacklogWorkers:
    """Thread-safe."""

    def __init__(self, instance: Instance, url: str) -> None:
        lean = {"OPENBLAS_NUM_THREADS": "1"}  # Its other threads would spin, and get no work.
        self._environ, self._url = {**instance.environ, **instance.own_variables, **lean}, url
        self._machine = instance.identity.machine
        self._lock = threading.Lock()
        self._failures = 0

    def work_off(self, connection: Connection) -> None:
        """A stage calls this before each step of its own.

        It returns after a failure too, so that work goes on even if no process can be started.
        """
        with self._lock:
            while has_backlog(connection):
                try:
                    failure = next((f"ended with status {n}" for n in self._run() if n), None)
                except OSError as error:
                    failure = f"could not be started: {error}"
                self._failures = self._failures + 1 if failure else 0
                if failure:
                    log.warning("backlog_worker_failed", how=failure)
                    detail = f"a backlog worker {failure}"
                    outcomes.record(connection, self._machine, LoggedOutcome.RESTARTED, detail)
                    time.sleep(backoff(self._failures))
                    return

    def _run(self) -> list[int]:
        """The URL goes by standard input, which then stays open to show that the parent lives."""
        with ExitStack() as stack:
            children = [
                stack.enter_context(
                    subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, env=self._environ, bufsize=0)
                )
                for _ in range(worker_count())
            ]
            for child in children:
                assert child.stdin
                with suppress(BrokenPipeError):  # Its status says why it has ended.
                    child.stdin.write(f"{self._url}\n".encode())
            return [child.wait() for child in children]
