"""Replacing bodies in the log while their ids stay: read again from a file, or redacted further.

A changed source is marked in the same transaction, and `repairs` projects it again.
"""

from collections.abc import Sequence
from uuid import UUID

import msgspec
from msgspec.structs import replace

from recalld.consumers import log, tombstones
from recalld.core import events
from recalld.core.events import Batch, Envelope, Record, Rules
from recalld.core.redaction import Redactor
from recalld.core.redaction.spans import mark
from recalld.health import outdated
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("outdated")
_CUSTOM_MARK = mark("custom").encode()


def refresh(
    connection: Connection, batch: Batch, scrubbed: Sequence[str] = (), *, forced: bool = False
) -> None:
    """Give the records of `batch` that other rules made their new bodies. It needs `log.lock`.

    `scrubbed` is as for `log.store`. With `forced`, whichever rules and machine made them.
    """
    ids, sent = events.split_ids(batch.ids), batch.envelope
    where = {"source": sent.source, "depth": batch.depth, "end": batch.depth + len(ids)}
    where |= {"machine": sent.machine, "rules": sent.rules, "forced": forced}
    if not (rows := dict[int, list[int]](connection.execute(SQL["made_otherwise"], where))):
        return
    _hold_off_projectors(connection, sent.source)
    rules = Rules.of(sent.rules)
    fresh = dict(zip(ids, events.unpack(tombstones.applied(connection, batch).body), strict=True))
    for seq, unread in rows.items():
        [row] = log.read(connection, [seq])
        held = events.split_ids(row.ids)
        if fresh.keys().isdisjoint(held) or rules.slimming < Rules.of(row.envelope.rules).slimming:
            continue
        old = [record for _, record in row.records()]
        new = [
            _newer(record, fresh[name], forced) if name in fresh else record
            for name, record in zip(held, old, strict=True)
        ]
        _replace(connection, row, _renewed(row.envelope, sent), new, changed=new != old)
        places = unread if row.envelope.rules == sent.rules else range(len(held))
        connection.execute(
            SQL["mark_read"],
            {
                "seq": seq,
                "unread": [place for place in places if held[place] not in fresh],
                "scrubbed": [rules.redaction, *scrubbed],
                "whole": all(fresh.get(name) == r for name, r in zip(held, new, strict=True)),
            },
        )


def _newer(old: Record, fresh: Record, forced: bool) -> Record:
    """Reading again neither uncovers what a person's own rule hid, nor withholds what was kept."""
    if old.erased or fresh.erased or fresh.withheld or fresh.written_back:
        return old
    uncovers = old.withheld or _custom_marks(fresh) < _custom_marks(old)
    return old if uncovers and not forced else fresh


def _custom_marks(record: Record) -> int:
    return msgspec.json.encode(record).count(_CUSTOM_MARK) if record.redactions else 0


def _renewed(old: Envelope, sent: Envelope) -> Envelope:
    """A checkout may have gone since, so a project that git named is kept."""
    envelope = replace(old, rules=sent.rules, origin=sent.origin)
    by_path = old.repository is None or old.repository.identity.startswith("path:")
    if by_path and sent.repository and _CUSTOM_MARK not in msgspec.json.encode(old.repository):
        return replace(envelope, repository=sent.repository)
    return envelope


def scrubbed(batch: Batch, redactor: Redactor) -> Batch:
    """An event whose sender has other rules, redacted by these as well."""
    envelope, records = _redacted(redactor, batch.envelope, events.unpack(batch.body))
    return replace(batch, envelope=envelope, body=events.pack(records))


def scrub(connection: Connection, source: UUID, redactor: Redactor, *, again: bool = False) -> int:
    """Redact the rows that have not passed these rules, or `again` all. Count changed records."""
    total, rules = 0, {"version": redactor.version}
    with connection.transaction():
        log.lock(connection, [source])
        _hold_off_projectors(connection, source)
        which = rules | {"source": source, "all": again}
        seqs = [seq for (seq,) in connection.execute(SQL["unscrubbed_rows"], which)]
        for seq in seqs:
            [row] = log.read(connection, [seq])
            old = [record for _, record in row.records()]
            envelope, new = _redacted(redactor, row.envelope, old)
            # Values are redacted in place, so it is the counts and the faults that differ.
            count = sum(after != before for after, before in zip(new, old, strict=True))
            _replace(connection, row, envelope, new, changed=bool(count))
            total += count
        connection.execute(SQL["mark_scrubbed"], rules | {"seqs": seqs})
    return total


def scrub_letters(connection: Connection, redactor: Redactor) -> int:
    """Redact the dead letters that are not made from the log. Return how many changed."""
    sql, changed = queries("dead"), 0
    for letter, detail, payload in connection.execute(sql["outside_the_log"]).fetchall():
        clean = {"detail": redactor.damaged(detail), "payload": redactor.damaged(payload)}
        if clean != {"detail": detail, "payload": payload}:
            changed += connection.execute(sql["rewrite"], clean | {"id": letter}).rowcount
    return changed


def _redacted(
    redactor: Redactor, envelope: Envelope, records: list[Record]
) -> tuple[Envelope, list[Record]]:
    clean = []
    for record, count in zip(records, redactor.values([r.values for r in records]), strict=True):
        if fault := record.fault:
            detail, payload = redactor.damaged(fault.detail), redactor.damaged(fault.payload)
            fault = replace(fault, detail=detail, payload=payload)
        clean.append(replace(record, fault=fault, redactions=record.redactions + count))
    return replace(envelope.redacted(redactor.text, ""), rules=envelope.rules), clean


def _hold_off_projectors(connection: Connection, source: UUID) -> None:
    """A projector that has read the old body would otherwise overwrite the outdated mark."""
    connection.execute(queries("projection")["lock"], {"source": source})


def _replace(
    connection: Connection,
    row: log.LogRow,
    envelope: Envelope,
    records: list[Record],
    *,
    changed: bool,
) -> None:
    if changed or envelope != row.envelope:
        log.replace(connection, row.seq, envelope, events.pack(records) if changed else row.body)
    if changed or replace(envelope, rules=row.envelope.rules) != row.envelope:
        connection.execute(SQL["mark_revised"], {"source": envelope.source})
        outdated.wake_mender(connection)
