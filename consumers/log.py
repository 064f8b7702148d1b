"""The log: each record goes in once, in any order, however often it is sent."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from uuid import UUID

import msgspec

from recalld.consumers import tombstones
from recalld.consumers.projections import reset
from recalld.core import events
from recalld.core.events import Batch, Envelope, Record, Rules
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("log")
_CLOCK_TOLERANCE = timedelta(minutes=5)
_DATE_TOLERANCE = timedelta(days=1)  # More than a wrong time zone can add.


class LogRow(msgspec.Struct, frozen=True):
    seq: int
    depth: int
    parent: bytes | None
    ids: bytes
    torn: bool
    envelope: Envelope
    body: bytes
    received_at: datetime | None = None

    def dated(self, at: datetime) -> datetime:
        """Correct a record's time: if the sender's clock is ahead, cap it at the row's arrival.

        A record that is dated far beyond its arrival gets its file's time.
        """
        if (arrived := self.received_at) is None:
            return at
        zoned = at if at.tzinfo else at.replace(tzinfo=arrived.tzinfo)
        if zoned is at and at <= arrived:
            return at
        if self.envelope.modified_at - arrived > _CLOCK_TOLERANCE:
            return min(zoned, arrived)
        if zoned - arrived > _DATE_TOLERANCE:
            return min(self.envelope.modified_at, arrived)
        return at

    def records(self) -> list[tuple[bytes, Record]]:
        """Each record with its id. If the body was damaged in the database, each is a fault."""
        ids = events.split_ids(self.ids)
        try:
            return list(zip(ids, events.unpack(self.body), strict=True))
        except events.BODY_ERRORS as error:
            fault = events.Fault(events.Reason.MALFORMED_EVENT, f"its body cannot be read: {error}")
            return [(i, Record(self.depth + n, fault=fault)) for n, i in enumerate(ids, 1)]


def read(connection: Connection, seqs: list[int]) -> list[LogRow]:
    rows = {row.seq: row for row in fetch(connection, LogRow, SQL["rows"], seqs=seqs)}
    return [rows[seq] for seq in seqs if seq in rows]


def lock(connection: Connection, sources: Iterable[UUID]) -> None:
    """Hold these sources until the transaction ends. `store` needs it."""
    connection.execute(SQL["lock_for_storing"], {"sources": list(sources)})


def append(connection: Connection, batch: Batch, scrubbed: Sequence[str]) -> bool:
    """The usual case of `store`, in one statement. Return False if the batch needs all of it."""
    return _insert(connection, batch, scrubbed, checked=False)


def store(connection: Connection, batch: Batch, scrubbed: Sequence[str] = ()) -> bool:
    """Add the records of `batch` that the log lacks. Return whether that reset their source.

    `scrubbed` names the redaction rules that it has passed since it was made.
    """
    ids, source = events.split_ids(batch.ids), batch.envelope.source
    span = {"source": source, "depth": batch.depth, "end": batch.depth + len(ids)}
    near = connection.execute(SQL["near"], span, binary=True).fetchall()
    held = {record_id for _, _, row in near for record_id in events.split_ids(row)}
    new = [place for place, record_id in enumerate(ids) if record_id not in held]
    if not new:
        return False
    batch = tombstones.applied(connection, batch)
    if len(new) == len(ids):
        _insert(connection, batch, scrubbed)
    else:
        records = events.unpack(batch.body)
        for run in _runs(new) if batch.parent else [new]:
            part = msgspec.structs.replace(
                batch,
                ids=b"".join(ids[place] for place in run),
                body=events.pack([records[place] for place in run]),
            )
            if batch.parent and run[0]:
                part = msgspec.structs.replace(
                    part, depth=batch.depth + run[0], parent=ids[run[0] - 1]
                )
            _insert(connection, part, scrubbed)
    added = {ids[place] for place in new}
    followers = [seq for seq, parent, _ in near if parent in added]
    return bool(followers) and _put_in_order(connection, source, followers)


def _put_in_order(connection: Connection, source: UUID, followers: list[int]) -> bool:
    """These rows overtook their parents, as happens between consumers.

    If they were parsed without them, that is taken back.
    """
    connection.execute(queries("projection")["lock"], {"source": source})
    [(parsed,)] = connection.execute(SQL["any_projected"], {"seqs": followers})
    if parsed:
        reset(connection, source)
    return bool(parsed)


def _runs(places: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for place in places:
        if runs and runs[-1][-1] == place - 1:
            runs[-1].append(place)
        else:
            runs.append([place])
    return runs


def _insert(
    connection: Connection, batch: Batch, scrubbed: Sequence[str], *, checked: bool = True
) -> bool:
    ids, envelope = events.split_ids(batch.ids), batch.envelope
    inserted = connection.execute(
        SQL["insert"],
        msgspec.structs.asdict(batch)
        | {
            "source": envelope.source,
            "machine": envelope.machine,
            "tool": envelope.origin.tool,
            "count": len(ids),
            "scrubbed": [Rules.of(envelope.rules).redaction, *scrubbed],
            "checksum": events.checksum(ids),
            "envelope": msgspec.json.encode(envelope).decode(),
            "end": batch.depth + len(ids),
            "checked": checked,
        },
    )
    return bool(inserted.rowcount)


def replace(connection: Connection, seq: int, envelope: Envelope, body: bytes) -> None:
    text = msgspec.json.encode(envelope).decode()
    connection.execute(SQL["replace_body"], {"seq": seq, "body": body, "envelope": text})
