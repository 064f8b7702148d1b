"""Giving memory back to the system after a burst of work."""

import asyncio
import ctypes
import gc
import threading
import time
from collections.abc import Callable

AT_WORK_SECONDS = 30 * 60
"""For how long after its last sign an agent counts as at work, and what it needs stays loaded."""
QUIET_SECONDS = 120
"""After so long with nothing new to capture, what only checks comes less often."""

_LOOK_SECONDS = 10
_BURST_CPU_SECONDS = 0.5
_IDLE_CPU_SECONDS = 0.1


def trim_heap() -> None:
    """glibc keeps freed memory until it is told. Other allocators have no such call."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


async def trim_when_idle() -> None:
    """Run until cancelled. Only a burst earns a collection, which can take 0.2 s."""
    trimmed_at = looked_at = idle_at = 0.0
    busy_at = time.monotonic()
    while True:
        quiet = time.monotonic() - busy_at > QUIET_SECONDS
        await asyncio.sleep(QUIET_SECONDS / 2 if quiet else _LOOK_SECONDS)
        used = time.process_time()
        if used - looked_at > _BURST_CPU_SECONDS:
            busy_at = time.monotonic()
        elif used - looked_at < _IDLE_CPU_SECONDS:
            if used - idle_at > _BURST_CPU_SECONDS:
                gc.collect()
            if used - trimmed_at > _BURST_CPU_SECONDS:
                trim_heap()
                trimmed_at = used
            idle_at = used = time.process_time()
        looked_at = used


class IdleTimer:
    """Calls `rest` once, when `seconds` have passed since `touch`. Then it holds no thread."""

    def __init__(self, seconds: float, rest: Callable[[], None]) -> None:
        self._seconds, self._rest = seconds, rest
        self._lock = threading.Lock()
        self._due: float | None = None

    def touch(self, seconds: float = 0) -> None:
        """Longer `seconds` than its own hold even if a plain touch follows."""
        with self._lock:
            if self._due is None:
                threading.Thread(target=self._wait, name="idle", daemon=True).start()
            self._due = max(self._due or 0, time.monotonic() + max(seconds, self._seconds))

    def _wait(self) -> None:
        while left := self._left():
            time.sleep(left)
        self._rest()

    def _left(self) -> float:
        with self._lock:
            left = max((self._due or 0) - time.monotonic(), 0)
            if not left:
                self._due = None
            return left
