"""Noticing that a process has ended, and pacing the attempts to bring it back."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from recalld.daemon.processes import Slot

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
