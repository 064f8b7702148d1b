"""The API's database connections.

psycopg_pool reconnects in background threads with a growing pause, so a request would wait out its
timeout during an outage and still fail for a while after it. Here each request tries for itself.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from psycopg.pq import TransactionStatus

from recalld.core.errors import UnavailableError
from recalld.store.connection import Connection, connect, is_readable

_MOST = 16
_MOST_IDLE = 4
_SPARE_SECONDS = 12  # Postgres holds some megabytes for each connection, so a spare one goes.
_WAIT_SECONDS = 20


class Pool:
    def __init__(self, url: str) -> None:
        self.url = url
        self._idle: deque[tuple[Connection, float]] = deque()
        self._places = threading.Semaphore(_MOST)
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection in autocommit mode. Do not ask for a second while you hold one."""
        if not self._places.acquire(timeout=_WAIT_SECONDS):
            raise UnavailableError("The database is too busy to answer. See `recalld status`.")
        try:
            connection = self._take()
            try:
                yield connection
            finally:
                self._give_back(connection)
        finally:
            self._places.release()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop()[0].close()

    def _take(self) -> Connection:
        with self._lock:
            while self._idle:
                connection, _ = self._idle.pop()  # The latest has the warmest caches.
                if not is_readable(connection):  # An idle one is so only once it was closed.
                    return connection
                connection.close()
        return connect(self.url)

    def _give_back(self, connection: Connection) -> None:
        clean = connection.info.transaction_status is TransactionStatus.IDLE
        with self._lock:
            if clean and not self._closed and len(self._idle) < _MOST_IDLE:
                self._idle.append((connection, now := time.monotonic()))
                while now - self._idle[0][1] > _SPARE_SECONDS:
                    self._idle.popleft()[0].close()
            else:
                connection.close()
