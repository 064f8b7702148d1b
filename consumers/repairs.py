"""Making projections again: where rows have gone, and where they would come out otherwise."""

from functools import partial
from uuid import UUID

import psycopg
import structlog

from recalld.consumers import log, projector
from recalld.consumers.projections import TOPICS, reset
from recalld.episodes import writer
from recalld.health import outdated
from recalld.health.accounts import unprojected
from recalld.search import index
from recalld.store import outcomes
from recalld.store.connection import Connection, despite_conflicts, is_outage
from recalld.store.outcomes import LoggedOutcome
from recalld.store.queries import queries

SQL = queries("outdated")

logger = structlog.get_logger()


def repair(connection: Connection, machine: str) -> bool:
    """Mend what was deleted from the projections. Return whether anything was."""
    connection.execute(queries("health")["drop_orphans"])
    connection.execute(log.SQL["drop_old_fragments"])
    for name, topic in TOPICS.items():
        if subjects := topic.damaged(connection):
            with connection.transaction():
                topic.refresh(connection, subjects)
            detail = f"rows were missing from the {name} projection"
            outcomes.record(
                connection, machine, LoggedOutcome.REPROJECTED, detail, count=len(subjects)
            )
    if gaps := unprojected(connection):
        for source in gaps:
            reset(connection, source)
        detail = "rows were missing from the projections"
        outcomes.record(
            connection, machine, LoggedOutcome.REPROJECTED, detail, count=sum(gaps.values())
        )
    elif count := index.unsearchable(connection):
        index.repair(connection)
        detail = "the search index did not match the messages"
        outcomes.record(connection, machine, LoggedOutcome.REINDEXED, detail, count=count)
        return True
    return bool(gaps)


def reproject(connection: Connection) -> None:
    """Project the outdated sources again, the latest first. One that fails stays outdated."""
    parsers = outdated.parsers()
    sources = outdated.projections(connection)
    for source in sources:
        try:
            despite_conflicts(partial(_reproject_session, connection, source, parsers))
        except psycopg.Error as error:
            if is_outage(error):
                raise
            logger.warning("source_not_mended", source=source.hex, error=error.diag.message_primary)
    if sources:
        writer.drain(connection)


def _reproject_session(connection: Connection, source: UUID, parsers: str) -> None:
    """In one transaction, so a reader finds the session as it was or as it will be."""
    execute = connection.execute
    with connection.transaction():
        execute("LOCK sources IN ROW EXCLUSIVE MODE")  # First, or it deadlocks with an erasure.
        execute(projector.SQL["lock"], {"source": source})
        together = execute(SQL["together"], {"source": source, "parsers": parsers})
        if not (sources := [name for (name,) in together]):
            return
        for name in sources:
            execute(projector.SQL["lock"], {"source": name})
        sessions = dict[int, str | None](execute(SQL["sessions_of"], {"sources": sources}))
        execute(queries("erasure")["untitle"], {"sources": sources})
        for name in sources:
            reset(connection, name)
        projector.catch_up(connection, sources)
        execute(projector.SQL["refresh_sessions"], {"numbers": sorted(sessions)})
        execute(SQL["drop_emptied_sessions"], {"numbers": sorted(sessions)})
        execute(SQL["drop_emptied_projects"], {"ids": list(sessions.values())})
