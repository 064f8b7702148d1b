"""Background distillation, and the child process that takes over when there is much of it.

A thread of the daemon would share the interpreter with the hooks for as long as the backlog lasts.
"""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import psycopg

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.logs import log_to_terminal
from recalld.core.threads import when_orphaned
from recalld.distil import threads
from recalld.service.distil import Distilled, fold_due
from recalld.store.connection import Connection, connect
from recalld.store.queries import queries

_RESTED = timedelta(minutes=5)
_TURN_SECONDS = 5  # Between turns `recalld distil` can have the lock.
_NICENESS = 10
_OUTAGE = 3


def size(connection: Connection) -> int:
    """How many threads the rules could fold now."""
    before = datetime.now(UTC) - _RESTED
    return sum(thread.is_ripe(before) for thread in threads.due(connection, None, has_model=False))


def turn(instance: Instance, connection: Connection, seconds: float) -> tuple[Distilled, bool]:
    """Fold the threads that have been idle. Also return whether time ran out with work left."""
    until, before = time.monotonic() + seconds, datetime.now(UTC) - _RESTED
    result = fold_due(instance, connection, None, until=until, before=before)
    unfinished = bool(result.left or result.unchecked)
    return result, unfinished and not result.notices and time.monotonic() >= until


def work_off(instance: Instance, url: str) -> None:
    """Return once the child has finished, or has stopped because capture is busy.

    The URL goes by standard input, which then stays open to show that the parent lives.
    """
    folders = {"RECALLD_HOME": str(instance.home), "RECALLD_CACHE": str(instance.cache)}
    command, environ = [sys.executable, "-P", "-m", __name__], {**instance.environ, **folders}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environ, bufsize=0) as child:
        assert child.stdin
        child.stdin.write(f"{url}\n".encode())
        status = child.wait()
    if status == _OUTAGE:
        raise UnavailableError("The database went away during distillation.")
    if status:
        raise RecalldError(
            f"the distiller ended with status {status}; see {instance.home / 'logs'}"
        )


def _is_capturing(connection: Connection) -> bool:
    [(_, pending, _)] = connection.execute(queries("distil")["pulse"])
    return bool(pending)


def main() -> None:
    log_to_terminal()
    url, instance = sys.stdin.buffer.readline().decode().removesuffix("\n"), Instance()
    when_orphaned(lambda: os._exit(0))
    os.nice(_NICENESS)
    try:
        with connect(url) as connection:
            while True:
                result, more = turn(instance, connection, _TURN_SECONDS)
                if not (more and (result.folded or result.unchecked)) or _is_capturing(connection):
                    break
    except (psycopg.OperationalError, UnavailableError):
        sys.exit(_OUTAGE)


if __name__ == "__main__":
    main()
