"""What was forgotten, without its content. It is checked before anything is stored."""

from collections.abc import Iterable
from uuid import UUID

import msgspec

from recalld.core import events, journal
from recalld.core.events import Batch, Envelope, Record
from recalld.core.journal import Entry, Erasure
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("erasure")
TOPIC = journal.ERASURE
PROJECT = "project"
"""Stands for the topic in the tombstone of a project."""


def of_subject(topic: str, subject: str) -> UUID:
    return events.digest("subject", topic, subject)


def of_title(envelope: Envelope, title: str | None = None) -> UUID:
    return events.digest("title", envelope.origin.session, title or envelope.title or "")


def of_content(envelope: Envelope, record: Record) -> UUID:
    """For a record with no message to go by. Its id changes when its file is rewritten."""
    content = msgspec.json.encode([record.values, record.fault and record.fault.payload])
    return events.digest("content", envelope.origin.session, content.decode())


def exist(connection: Connection) -> bool:
    [(found,)] = connection.execute(SQL["any"])
    return bool(found)


def among(connection: Connection, ids: Iterable[UUID]) -> set[UUID]:
    return {found for (found,) in connection.execute(SQL["among"], {"ids": list(ids)}, binary=True)}


def add(connection: Connection, entry: Entry) -> set[UUID]:
    """Return the sources to project again; none if these tombstones were there already.

    It waits for the other projectors, as one may be writing a fork without these tombstones. That
    comes first: they and the episode stage would otherwise wait in turn for the rows changed here.
    """
    connection.execute(SQL["await_projectors"])
    erasure = msgspec.convert(entry.body, Erasure)
    ids, sources = ([UUID(int=n) for n in numbers] for numbers in (erasure.ids, erasure.sources))
    if not connection.execute(SQL["add"], {"ids": ids}).rowcount:
        return set()
    states = {UUID(int=n): bytes(state) for n, state in erasure.states}
    connection.execute(SQL["keep_states"], {"ids": list(states), "states": list(states.values())})
    connection.execute(SQL["untitle"], {"sources": sources})
    connection.execute(SQL["delete_letters"], {"ids": ids})
    return set(sources)


def extend(connection: Connection, ids: list[UUID]) -> None:
    """More names for what was forgotten. They follow from the log, and so need no journal entry."""
    connection.execute(SQL["add"], {"ids": ids})


def with_states(
    connection: Connection, records: list[tuple[bytes, Record]]
) -> list[tuple[bytes, Record]]:
    """A record that was blanked before it was parsed gets the state that its erasure kept.

    Without it, the messages after it that have no ids of their own would be named differently.
    """
    bare = [UUID(bytes=name) for name, record in records if record.erased and not record.state]
    if not bare:
        return records
    found = connection.execute(SQL["states"], {"ids": bare}, binary=True)
    states = {name.bytes: state for name, state in found}
    return [
        (name, msgspec.structs.replace(record, state=states[name]) if name in states else record)
        for name, record in records
    ]


def applied(connection: Connection, batch: Batch) -> Batch:
    """The batch without what was forgotten, as when a file is sent again after a restore."""
    if not exist(connection):
        return batch
    ids = [UUID(bytes=record_id) for record_id in events.split_ids(batch.ids)]
    gone = among(connection, [*ids, of_title(batch.envelope)])
    if of_title(batch.envelope) in gone:
        batch = msgspec.structs.replace(
            batch, envelope=msgspec.structs.replace(batch.envelope, title=None)
        )
    if gone.isdisjoint(ids):
        return batch
    records = [
        Record(record.line, erased=True) if record_id in gone else record
        for record_id, record in zip(ids, events.unpack(batch.body), strict=True)
    ]
    return msgspec.structs.replace(batch, body=events.pack(records))
