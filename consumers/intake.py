"""The store stage: from queue messages to the log. A bad one becomes a dead letter."""

import hashlib
from datetime import UTC, datetime

import psycopg
import structlog

from recalld.consumers import envelopes, log, projector, revisions
from recalld.consumers.envelopes import Delivery, ForgedError
from recalld.core import events, queue
from recalld.core.events import Batch, Fault, Reason, Rules, Stage
from recalld.core.redaction import Redactor
from recalld.core.text import storable
from recalld.store import dead_letters
from recalld.store.connection import Connection, is_poison
from recalld.store.queries import queries

SQL = queries("log")
_PAYLOAD_LIMIT = 8 * 1024
_SUBJECT_LIMIT = 512
_MOST_PARTS = events.LARGEST_BODY // queue.PART_BYTES

logger = structlog.get_logger()


def take(
    connection: Connection, deliveries: list[Delivery], redactor: Redactor, owner: str = "default"
) -> None:
    """Commit each as records, as a dead letter or as waiting. Only then may they be acked."""
    with connection.transaction():
        batches = []
        for delivery in deliveries:
            whole: Delivery | None = delivery
            try:
                whole = _assembled(connection, delivery)
                if whole and (batch := _open(connection, whole, owner)):
                    batches.append((whole, *_scrubbed(batch, redactor)))
            except events.BODY_ERRORS as error:
                _refuse(connection, whole or delivery, error, redactor)
        log.lock(connection, (batch.envelope.source for _, batch, _ in batches))
        reset = set()
        for delivery, batch, scrubbed in batches:
            try:
                with connection.transaction():
                    if log.append(connection, batch, scrubbed):
                        continue
                    revisions.refresh(connection, batch, scrubbed)
                    if log.store(connection, batch, scrubbed):
                        reset.add(batch.envelope.source)
            except (*events.BODY_ERRORS, psycopg.Error) as error:
                if isinstance(error, psycopg.Error) and not is_poison(error):
                    raise
                _refuse(connection, delivery, error, redactor)
        projector.catch_up(connection, reset)


def _scrubbed(batch: Batch, redactor: Redactor) -> tuple[Batch, list[str]]:
    """The event under this hub's rules too, and their version if that took another pass."""
    if Rules.of(batch.envelope.rules).redaction == redactor.version:
        return batch, []
    try:
        return revisions.scrubbed(batch, redactor), [redactor.version]
    except events.BODY_ERRORS as error:  # Projecting makes a dead letter of each of its records.
        logger.info("body_unreadable", source=batch.envelope.source.hex, error=str(error))
        return batch, [redactor.version]


def release(connection: Connection, redactor: Redactor, owner: str = "default") -> int:
    """Store the events that were waiting for a build such as this. Return how many."""
    released = 0
    while True:
        with connection.transaction():
            wanted = {"version": events.VERSION}
            row = connection.execute(SQL["unpark"], wanted, binary=True).fetchone()
            if row is None:
                return released
            take(connection, [Delivery(row[0], {}, row[1])], redactor, owner)
        released += 1


def _assembled(connection: Connection, delivery: Delivery) -> Delivery | None:
    """The whole event, or None if parts of it are still to come, perhaps to another consumer."""
    label = delivery.headers.get(queue.PART_HEADER)
    if not label:
        return delivery
    event, part, parts = label.split()
    if not (event.isalnum() and len(event) <= 64 and 0 <= int(part) < int(parts) <= _MOST_PARTS):
        raise ValueError(f"bad {queue.PART_HEADER} header")
    where = {"event": " ".join([*delivery.sender, event]), "part": int(part), "parts": int(parts)}
    connection.execute(SQL["lock_fragments"], where)
    connection.execute(SQL["add_fragment"], where | {"data": delivery.data})
    taken = connection.execute(SQL["take_fragments"], where, binary=True).fetchall()
    return delivery._replace(data=b"".join(piece for (piece,) in taken)) if taken else None


def _open(connection: Connection, delivery: Delivery, owner: str) -> Batch | None:
    """None if it is from a newer version. Left in the queue, those would fill it for everyone."""
    version = envelopes.version(delivery)
    if version <= events.VERSION:
        return envelopes.confined(connection, envelopes.checked(delivery, owner))
    connection.execute(
        SQL["park"],
        {
            "digest": events.digest(*delivery.sender, hashlib.sha256(delivery.data).hexdigest()),
            "machine": delivery.sender[0],
            "subject": queue.capture_subject(*delivery.sender),
            "version": version,
            "data": delivery.data,
        },
    )
    return None


def _refuse(
    connection: Connection, delivery: Delivery, error: Exception, redactor: Redactor
) -> None:
    reason, detail = Reason.MALFORMED_EVENT, str(error)
    if isinstance(error, ForgedError):
        reason = Reason.FORGED_EVENT
    elif isinstance(error, psycopg.Error):
        reason, detail = Reason.REJECTED_BY_DATABASE, error.diag.message_primary or detail
    text = delivery.data[: queue.PART_BYTES].decode(errors="replace")
    fault = Fault(reason, redactor.damaged(detail), redactor.damaged(text)[:_PAYLOAD_LIMIT])
    subject = storable(delivery.subject[:_SUBJECT_LIMIT])
    site = dead_letters.FailureSite(*delivery.sender, subject, datetime.now(UTC))
    letter = events.digest("refused", subject, fault.payload)
    dead_letters.write(connection, letter, site, Stage.STORE, fault)
