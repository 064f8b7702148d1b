"""Telling when the log has stopped growing, so that what looks after it can come less often."""

import time
from collections.abc import Callable

from recalld.core.heap import QUIET_SECONDS
from recalld.store.connection import Connection, hear
from recalld.store.queries import queries

CHANNEL = "recalld_log"

_PENDING = queries("health")["any_pending"]
_GATHER_SHARE = 0.1  # Or a busy hub would wake it for each event.


def follow(
    connection: Connection, tell: Callable[[bool], object], seconds: float = QUIET_SECONDS
) -> None:
    """Tell True once the log has had no new row for `seconds`, and False as soon as it has one.

    The connection listens on `CHANNEL`. What came before it is not known, so it begins with False.
    """
    while True:
        tell(False)
        while hear(connection, seconds) or connection.execute(_PENDING).fetchall()[0][0]:
            time.sleep(seconds * _GATHER_SHARE)
        tell(True)
        while not hear(connection, None):
            pass
