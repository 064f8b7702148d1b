"""Keeping episodes current, in the time that the project stage leaves."""

import time
from collections.abc import Callable

from recalld.consumers import projector
from recalld.episodes import writer
from recalld.store.connection import Connection, hear

CHANNEL = "recalld_messages"

_IDLE_SECONDS = 50
YIELD_SECONDS = 20
"""How long it gives way to the project stage, which on a busy hub may never rest."""


def run(connection: Connection, before_step: Callable[[Connection], None]) -> None:
    writer.add_outdated(connection)
    while True:
        _give_way(connection)
        before_step(connection)
        list(connection.notifies(timeout=0))
        if not writer.step(connection):
            hear(connection, _IDLE_SECONDS)


def _give_way(connection: Connection) -> None:
    deadline = time.monotonic() + YIELD_SECONDS
    while time.monotonic() < deadline and projector.pending(connection):
        time.sleep(0.25)
