"""Keeping a limited machine's events within its projects. What is beyond never enters the log."""

from typing import Any

import msgspec

from recalld.agents import gathered
from recalld.auth import machine_limits
from recalld.auth.machine_limits import Limit
from recalld.consumers.envelopes import ForgedError
from recalld.core import events, journal
from recalld.core.events import Batch, Fault, Reason, Record
from recalld.core.journal import Entry
from recalld.notes.events import TOPIC, Written
from recalld.store.connection import Connection

_BEYOND = "is beyond the projects that this machine's invite was limited to"


def confined(connection: Connection, batch: Batch) -> Batch:
    """Raises `ForgedError`. Of a journal, each entry that is beyond becomes a dead letter alone."""
    envelope, origin = batch.envelope, batch.envelope.origin
    if (limit := machine_limits.of(connection, envelope.machine)) is None:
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
        """Only what a note of its own projects can undergo. It erases through the API."""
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
