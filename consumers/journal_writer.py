"""Writing journal entries, and bringing what they are about up to date."""

from collections import defaultdict
from uuid import UUID

import msgspec

from recalld.consumers import tombstones
from recalld.consumers.chain import Result
from recalld.consumers.messages import Changes
from recalld.consumers.projections import TOPICS
from recalld.core.journal import Entry
from recalld.core.text import storable_json
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("journal")
LOG_SQL = queries("log")


def write(connection: Connection, source: UUID, results: list[Result]) -> Changes:
    """The caller holds `lock_journal`."""
    changes = Changes()
    touched: dict[str, set[str]] = defaultdict(set)
    for result in results:
        record = UUID(bytes=result.id)
        if result.record.erased:
            for topic, subject in connection.execute(SQL["delete"], {"record": record}):
                touched[topic].add(subject)
        for value in () if result.failure else result.record.values:
            entry = msgspec.convert(value, Entry)
            place = {"record": record, "source": source, "seq": result.row.seq}
            connection.execute(
                SQL["put"],
                msgspec.structs.asdict(entry)
                | place
                | {"line": result.record.line, "machine": result.row.envelope.machine}
                | {"at": result.row.dated(entry.at), "body": storable_json(entry.body)},
            )
            touched[entry.topic].add(entry.subject)
            if entry.topic == tombstones.TOPIC:
                changes.stale |= _with_copies(connection, tombstones.add(connection, entry))
            else:
                result.unrecognised = entry.topic not in TOPICS
    for topic in touched.keys() & TOPICS:
        TOPICS[topic].refresh(connection, sorted(touched[topic]))
    return changes


def _with_copies(connection: Connection, sources: set[UUID]) -> set[UUID]:
    """An erasure names the sources that its author knew of. A fork may have come since."""
    if not sources:
        return sources
    copies = connection.execute(LOG_SQL["sharing_messages"], {"sources": list(sources)})
    return sources | {source for (source,) in copies}
