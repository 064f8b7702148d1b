"""Keeping episodes current, in the time that the project stage leaves."""

import time
from collections.abc import Callable

from recalld.consumers import projector
from recalld.episodes import backlog, writer
from recalld.search import episode_terms
from recalld.store.connection import Connection, hear

CHANNEL = "recalld_messages"

_IDLE_SECONDS = 50
_QUIET_SECONDS = 3  # The latest episodes are made again with each message.
YIELD_SECONDS = 20
"""How long it gives way to the project stage, which on a busy hub may never rest."""


def run(
    connection: Connection, before_step: Callable[[Connection], None], ends: Callable[[], bool]
) -> None:
    """`ends` is asked whenever there is nothing to do."""
    stored_up_to = 0
    while True:
        _give_way(connection)
        before_step(connection)
        list(connection.notifies(timeout=0))
        if writer.step(connection) or hear(connection, _QUIET_SECONDS):
            continue
        while (number := episode_terms.store(connection, stored_up_to)) != stored_up_to:
            stored_up_to = number
            if hear(connection, 0):
                break
        else:
            if ends():
                return
            while not (hear(connection, _IDLE_SECONDS) or backlog.state(connection).waiting):
                pass


def _give_way(connection: Connection) -> None:
    deadline = time.monotonic() + YIELD_SECONDS
    while time.monotonic() < deadline and projector.pending(connection):
        time.sleep(0.25)
