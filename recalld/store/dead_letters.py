"""Writing dead letters, for every stage."""

from datetime import datetime
from uuid import UUID

import msgspec

from recalld.core.events import Fault, Stage
from recalld.core.text import storable
from recalld.store.connection import Connection
from recalld.store.queries import queries

CHANNEL = "recalld_dead"


class FailureSite(msgspec.Struct, frozen=True):
    """Where a failure happened."""

    machine: str
    tool: str
    path: str
    written_at: datetime
    source: UUID | None = None
    seq: int | None = None
    line: int | None = None


def write(
    connection: Connection, letter: UUID, site: FailureSite, stage: Stage, fault: Fault
) -> None:
    """Idempotent. A letter that was dismissed stays so, even through a rebuild."""
    connection.execute(
        queries("dead")["write"],
        msgspec.structs.asdict(site)
        | {
            "id": letter,
            "subject": letter.hex,
            "stage": stage.value,
            "reason": fault.reason.value,
            "detail": storable(fault.detail),
            "payload": storable(fault.payload),
        },
    )
    wake_announcer(connection)


def wake_announcer(connection: Connection) -> None:
    connection.execute("SELECT pg_notify(%s, '')", (CHANNEL,))
