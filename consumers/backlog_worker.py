"""The processes that project a backlog and make its episodes. `backlog_workers` starts the first.

On Linux it forks the others once its modules are loaded, so that loading them is paid for once.
"""

import gc
import os
import sys
import time
from multiprocessing import get_context

from recalld.consumers import episode_stage, project_stage, projector
from recalld.consumers.backlog_workers import has_backlog
from recalld.core.logs import log_to_terminal
from recalld.core.threads import when_orphaned
from recalld.episodes import writer
from recalld.store.connection import Connection, RetryingConnection, hear

_LINGER_SECONDS = 2  # The rest of a backfill may still be on its way.
_MOST_WORKERS = 4
_NICENESS = 5  # The one process that reads the files must not wait for the several that follow it.
_FORKS = sys.platform == "linux"  # A fork with no exec is unsafe on macOS.


def work(connection: Connection) -> None:
    """Return when nothing has been left to do for a moment. Messages go before episodes."""
    episodes_at = time.monotonic() + episode_stage.YIELD_SECONDS
    while True:
        if projector.step(connection):
            list(connection.notifies(timeout=0))
            if time.monotonic() > episodes_at:
                writer.step(connection)
                episodes_at = time.monotonic() + episode_stage.YIELD_SECONDS
            continue
        episodes_at = time.monotonic() + episode_stage.YIELD_SECONDS
        if _make_episodes(connection) or project_stage.turn(connection):
            continue
        if not (hear(connection, _LINGER_SECONDS) or has_backlog(connection)):
            return


def _make_episodes(connection: Connection) -> bool:
    """Go on until records arrive. Return whether they did."""
    while writer.step(connection):
        if list(connection.notifies(timeout=0)):
            return True
    return False


def _serve(url: str) -> None:
    log_to_terminal()
    gc.freeze()
    gc.set_threshold(500_000)  # More objects than a step holds, and those are in no cycles.
    when_orphaned(lambda: os._exit(0))
    RetryingConnection(url, listen=project_stage.CHANNEL).run(work)


def main() -> None:
    os.nice(_NICENESS)
    url = sys.stdin.buffer.readline().decode().removesuffix("\n")
    # One to a core: each waits for Postgres at times, and the reading of the files ends first.
    count = min(os.cpu_count() or 1, _MOST_WORKERS)
    context = get_context("fork") if _FORKS else get_context("spawn")
    others = [context.Process(target=_serve, args=[url]) for _ in range(count - 1)]
    for other in others:  # There is no thread and no connection yet.
        other.start()
    _serve(url)
    for other in others:
        other.join()
    os._exit(max((abs(other.exitcode or 0) for other in others), default=0))


if __name__ == "__main__":
    main()
