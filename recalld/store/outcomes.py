"""Things that happened, from a closed list that feeds the log, the metrics and `health`."""

from enum import StrEnum

import structlog

from recalld.store.connection import Connection

log = structlog.get_logger()


class LoggedOutcome(StrEnum):
    REPUBLISHED = "republished"
    REPROJECTED = "reprojected"
    REINDEXED = "reindexed"
    REDACTED = "redacted"
    RESCRUBBED = "rescrubbed"
    SOURCE_LOST = "source_lost"
    RESTARTED = "restarted"
    BACKED_UP = "backed_up"
    BACKUP_FAILED = "backup_failed"
    RESTORED = "restored"
    UPKEEP_FAILED = "upkeep_failed"


def record(
    connection: Connection,
    machine: str,
    outcome: LoggedOutcome,
    detail: str,
    *,
    tool: str | None = None,
    count: int = 1,
) -> None:
    log.info(outcome.value, tool=tool, count=count, detail=detail)
    connection.execute(
        "INSERT INTO outcomes (machine, tool, outcome, count, detail) VALUES (%s, %s, %s, %s, %s)",
        (machine, tool, outcome.value, count, detail),
    )
