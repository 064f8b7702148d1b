"""Keeping messages and their index up with the log."""

from collections.abc import Callable

from recalld.consumers import projector
from recalld.search import index
from recalld.store.connection import Connection, hear

CHANNEL = "recalld_log"

_TAKE_OVER_SECONDS = 5  # While another consumer has the work, and might die with it.
_IDLE_SECONDS = 50  # New work sends a notification. This finds rows changed by hand.


def turn(connection: Connection) -> bool:
    """Take one step, or else tidy the index. Return whether there may be more to do."""
    if projector.step(connection):
        list(connection.notifies(timeout=0))
        return True
    return bool(hear(connection, 0.25)) or index.tidy(connection)


def run(
    connection: Connection, before_step: Callable[[Connection], None], ends: Callable[[], bool]
) -> None:
    """`ends` is asked whenever there is nothing to do."""
    while True:
        before_step(connection)
        if not turn(connection):
            if ends():
                return
            _wait(connection)


def _wait(connection: Connection) -> None:
    if projector.pending(connection):
        hear(connection, _TAKE_OVER_SECONDS)
        return
    while not (hear(connection, _IDLE_SECONDS) or projector.pending(connection)):
        pass
