"""The process that projects a backlog and makes its episodes. `backlog_workers` starts it."""

import gc
import os
import sys
import time

from recalld.consumers import episode_stage, project_stage, projector
from recalld.consumers.backlog_workers import has_backlog
from recalld.core.logs import log_to_terminal
from recalld.core.threads import when_orphaned
from recalld.episodes import writer
from recalld.store.connection import Connection, RetryingConnection, hear

_LINGER_SECONDS = 2  # The rest of a backfill may still be on its way.
_NICENESS = 5  # The one process that reads the files must not wait for the several that follow it.


def work(connection: Connection) -> None:
    """Return when nothing has been left to do for a moment. Messages go before episodes."""
    episodes_at = time.monotonic() + episode_stage.YIELD_SECONDS
    while True:
        if projector.step(connection):
            list(connection.notifies(timeout=0))
            if time.monotonic() < episodes_at:
                continue
        episodes_at = time.monotonic() + episode_stage.YIELD_SECONDS
        if writer.step(connection) or project_stage.turn(connection):
            continue
        if not (hear(connection, _LINGER_SECONDS) or has_backlog(connection)):
            return


def main() -> None:
    log_to_terminal()
    os.nice(_NICENESS)
    url = sys.stdin.buffer.readline().decode().removesuffix("\n")
    when_orphaned(lambda: os._exit(0))
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)  # A batch is millions of objects and holds no cycles.
    RetryingConnection(url, listen=project_stage.CHANNEL).run(work)
    os._exit(0)


if __name__ == "__main__":
    main()
