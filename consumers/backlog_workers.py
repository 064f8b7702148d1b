"""Hands a backlog to processes that end with it, and so give back all the memory that it took.

They run the same project and episode stages, so whatever one leaves behind is simply still due.
"""

import subprocess
import sys
import threading
import time
from contextlib import suppress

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
_RECENT_SECONDS = 2
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # Its other threads would spin, and get no work.
    # glibc would give each large array back to the kernel, which then has to clear the next one.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}

log = structlog.get_logger()


def has_backlog(connection: Connection) -> bool:
    return projector.pending(connection) > _RECORDS or backlog.state(connection).waiting > _SESSIONS


class BacklogWorkers:
    """Thread-safe."""

    def __init__(self, instance: Instance, url: str) -> None:
        self._environ, self._url = {**instance.environ, **instance.own_variables, **_TUNING}, url
        self._machine = instance.identity.machine
        self._lock = threading.Lock()
        self._failures = 0
        self._recent: list[tuple[float, int]] = []
        self._counted = 0
        """The latest row of the log that `_recent` has had."""
        self.runs = 0
        """How often a backlog has been handed over."""

    def ran_since(self, runs: int) -> bool:
        return self.runs > runs

    def work_off(self, connection: Connection) -> None:
        """A stage calls this before each step of its own.

        It returns after a failure too, so that work goes on even if no process can be started.
        """
        with self._lock:
            while self._is_due(connection):
                self.runs += 1
                try:
                    failure = f"ended with status {status}" if (status := self._run()) else None
                except OSError as error:
                    failure = f"could not be started: {error}"
                self._failures = self._failures + 1 if failure else 0
                if failure:
                    log.warning("backlog_worker_failed", how=failure)
                    detail = f"a backlog worker {failure}"
                    outcomes.record(connection, self._machine, LoggedOutcome.RESTARTED, detail)
                    time.sleep(backoff(self._failures))
                    return

    def _is_due(self, connection: Connection) -> bool:
        """Records that the stage has lately taken count too.

        It shares an interpreter with the reading of the files. So it can slow that down until it
        keeps up, and no backlog would ever form while the other cores idle.
        """
        now = time.monotonic()
        self._recent = [each for each in self._recent if now - each[0] < _RECENT_SECONDS]
        [(self._counted, new)] = connection.execute(
            projector.SQL["arrived"], {"seq": self._counted}
        )
        self._recent.append((now, new))
        if sum(records for _, records in self._recent) > _RECORDS:
            self._recent.clear()
            return True
        return has_backlog(connection)

    def _run(self) -> int:
        """The URL goes by standard input, which then stays open to show that the parent lives."""
        with subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, env=self._environ, bufsize=0
        ) as child:
            assert child.stdin
            with suppress(BrokenPipeError):  # Its status says why it has ended.
                child.stdin.write(f"{self._url}\n".encode())
            return child.wait()
