"""Giving memory back once searches have stopped for a while."""

import threading
import time
from collections.abc import Callable


class IdleRelease:
    """Calls `rest` once, when `seconds` have passed since `stir`. Then it holds no thread."""

    def __init__(self, seconds: float, rest: Callable[[], None]) -> None:
        self._seconds, self._rest = seconds, rest
        self._lock = threading.Lock()
        self._due: float | None = None

    def stir(self) -> None:
        with self._lock:
            if self._due is None:
                threading.Thread(target=self._wait, name="lull", daemon=True).start()
            self._due = time.monotonic() + self._seconds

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
