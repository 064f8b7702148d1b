"""Writing to the journal, so that what was written can be read on return."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from uuid import UUID

import msgspec
import psycopg
import structlog

from recalld.agents.journal import AGENT
from recalld.consumers import log, projector
from recalld.core.instance import Instance
from recalld.core.journal import Entry, Journal
from recalld.core.redaction.current import redactor
from recalld.core.text import storable
from recalld.producers.batcher import Batcher, Location
from recalld.producers.reader import SourceReader
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger

logger = structlog.get_logger()


def record(
    instance: Instance, connection: Connection | None, entries: Sequence[Entry]
) -> list[Entry]:
    """Redact entries and append them. With a connection, they are projected on return.

    Once appended they are safe, so if the database fails after that they arrive by the queue.
    """
    bodies = [_plain(entry.body) for entry in entries]
    redactor(instance).values([[body] for body in bodies])
    safe = [msgspec.structs.replace(e, body=body) for e, body in zip(entries, bodies, strict=True)]
    if safe:
        path = Journal(instance).append(safe)
        try:
            if connection:
                catch_up(instance, connection, [path])
        except psycopg.OperationalError as error:
            logger.warning("journal_entry_waits_for_the_database", error=str(error))
    return safe


def _plain(body: dict[str, object]) -> dict[str, object]:
    """A copy in JSON's own types, with text that can be encoded."""

    def clean(value: object) -> object:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return storable(value) if isinstance(value, str) else value

    return {key: clean(value) for key, value in msgspec.to_builtins(body).items()}


def catch_up(instance: Instance, connection: Connection, paths: Iterable[Path]) -> None:
    """Put journal files in the log without the queue. The tailer's copy changes nothing."""
    batcher = Batcher(instance, redactor(instance))
    ledger = DatabaseLedger(connection, instance.identity.machine)
    sources: list[UUID] = []
    for path in paths:
        [source] = AGENT.sources(path.parent, path)
        sources.append(source.origin.id(instance.identity.owner))
        reading = SourceReader(instance, source, content=True)
        for batch, _ in batcher.batches(reading, Location(), ledger.ids(sources[-1])):
            with connection.transaction():
                log.lock(connection, sources[-1:])
                log.store(connection, batch)
    for source_id in sources:
        projector.drain(connection, only=source_id)
