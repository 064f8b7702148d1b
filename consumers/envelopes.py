"""Opening an event, and checking that its sender may send it.

The sender is read from the subject, which NATS has authorised.
"""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

import msgspec

from recalld.agents import gathered
from recalld.auth import members
from recalld.auth.members import Limit
from recalld.core import events, journal, queue
from recalld.core.events import Batch, Fault, Reason, Record
from recalld.core.journal import Entry
from recalld.notes.events import TOPIC, Written
from recalld.store.connection import Connection

_Version = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_NAME_LIMIT = 128
_TIMES = datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_BEYOND = "is beyond the projects that this machine's invite was limited to"


class ForgedError(ValueError):
    """The envelope claims to be somebody else's."""


class Delivery(NamedTuple):
    subject: str
    headers: dict[str, str]
    data: bytes

    @property
    def sender(self) -> tuple[str, str]:
        """The machine and the tool, fit to be stored and to be part of another subject."""
        machine, _, tool = self.subject.removeprefix("recalld.capture.").partition(".")
        return _token(machine), _token(tool)


def _token(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name[:_NAME_LIMIT]) or "_"


class _Versioned(msgspec.Struct):
    version: _Version


class _AnyBatch(msgspec.Struct):
    envelope: _Versioned


def version(delivery: Delivery) -> int:
    """The header comes first, since a later version may encode all the rest in another way."""
    declared = msgspec.convert(
        delivery.headers.get(queue.VERSION_HEADER, 0), _Version, strict=False
    )
    if declared > events.VERSION:
        return declared
    return msgspec.msgpack.decode(delivery.data, type=_AnyBatch).envelope.version


def checked(delivery: Delivery, owner: str) -> Batch:
    """Raises `ForgedError`, or another of `events.BODY_ERRORS` if it is malformed."""
    batch = msgspec.msgpack.decode(delivery.data, type=Batch)
    envelope = batch.envelope
    machine, tool = envelope.machine, envelope.origin.tool
    if (machine, tool) != delivery.sender:
        raise ForgedError(
            f"the envelope names {machine!r:.130} and {tool!r:.130}, unlike its subject"
        )
    if envelope.owner != owner:
        raise ForgedError(f"the envelope names the owner {envelope.owner!r:.130}, not this hub's")
    if envelope.version < 1:
        raise ValueError(f"there is no version {envelope.version}")
    if envelope.modified_at.tzinfo is None or not _TIMES[0] < envelope.modified_at < _TIMES[1]:
        raise ValueError("`modified_at` has no zone, or is no time that a file can have")
    ids = events.split_ids(batch.ids)
    if not ids or len(ids[-1]) != events.ID_BYTES or len(set(ids)) != len(ids):
        raise ValueError("the record ids are malformed")
    if batch.parent is not None and len(batch.parent) != events.ID_BYTES:
        raise ValueError("the parent's id is malformed")
    return batch


def confined(connection: Connection, batch: Batch) -> Batch:
    """Raise `ForgedError` if a limited machine sends what is outside its projects.

    Of a journal, only the entries that are outside become dead letters.
    """
    envelope, origin = batch.envelope, batch.envelope.origin
    if (limit := members.limit_of(connection, envelope.machine)) is None:
        return batch
    if limit.foreign_sources(connection, [envelope.source]):
        raise ForgedError(f"its source {_BEYOND}")
    if origin.tool == journal.TOOL:
        return _of_journal(connection, limit, batch)
    if (
        not (envelope.repository and envelope.repository.identity in limit.projects)
        or origin.tool == gathered.DISTIL
        or limit.is_foreign_session(connection, origin.tool, origin.session)
    ):
        raise ForgedError(f"it {_BEYOND}")
    return batch


def _of_journal(connection: Connection, limit: Limit, batch: Batch) -> Batch:
    records = events.unpack(batch.body)
    subjects = (str(value.get("subject_id")) for record in records for value in record.values)
    notes = limit.notes(connection, subjects)

    def allows(value: dict[str, Any]) -> bool:
        """Only events of its own projects' notes. Its erasures have to come through the API."""
        try:
            entry = msgspec.convert(value, Entry)
            if entry.erased:
                return not entry.body
            if entry.topic != TOPIC:
                return False
            if entry.type != "written":
                return notes.get(entry.subject, False)
            project = msgspec.convert(entry.body, Written).project
        except msgspec.ValidationError:
            return False
        return project in limit.projects and notes.setdefault(entry.subject, True)

    refusal = Fault(Reason.FORGED_EVENT, f"the journal's entry {_BEYOND}")
    kept = [r if all(map(allows, r.values)) else Record(r.line, fault=refusal) for r in records]
    return msgspec.structs.replace(batch, body=events.pack(kept))
