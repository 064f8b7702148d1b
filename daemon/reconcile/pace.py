"""How often to reconcile: with many files, less often."""

import time
from collections.abc import Callable

_SHARE_OF_A_CORE = 0.00125  # Postgres spends a third as much again.
_LONGEST_PAUSE_SECONDS = 600


def cost_of(work: Callable[[], object]) -> float:
    """The CPU seconds that it takes."""
    began = time.thread_time()
    work()
    return time.thread_time() - began


def pause(every: float, cost: float) -> float:
    return max(every, min(cost / _SHARE_OF_A_CORE, _LONGEST_PAUSE_SECONDS) * every / 60)
