"""Finding the parsed records that were forgotten, and blanking them in the log."""

from collections.abc import Collection, Iterator
from typing import Any
from uuid import UUID

import msgspec

from recalld.agents import exported
from recalld.consumers import log, tombstones
from recalld.consumers.chain import RETRACTED, Placed, Result
from recalld.consumers.log import LogRow
from recalld.consumers.text_match import strings
from recalld.core import events, journal
from recalld.core.events import Record
from recalld.store.connection import Connection

ECHO_DISTANCE = 50
_ECHO_LENGTH = 24
QUOTE_LENGTH = 12


def find_forgotten(
    connection: Connection, rows: list[LogRow], results: list[Result], *, any_tombstones: bool
) -> tuple[set[bytes], set[UUID]]:
    """The ids of the records to blank in one source's rows, and the tombstones that name any."""
    gone: set[UUID] = set()
    if any_tombstones:
        names = {tombstones.of_title(row.envelope) for row in rows if row.envelope.title}
        names.update(name for result in results for name in names_of(result))
        gone = tombstones.among(connection, names)
    entries = results if rows[0].envelope.origin.tool == journal.TOOL else []
    blanked = {result.id for result in entries if _erased_in_journal(result)}
    return records_to_erase(results, gone) | blanked, gone


def names_of(result: Result) -> Iterator[UUID]:
    """Each id by which a record can have been forgotten."""
    if not result.record.erased:
        yield UUID(bytes=result.id)
    for placed in result.messages:
        yield from placed.names
    yield from marks_of(result)
    if result.row.envelope.origin.tool == journal.TOOL:
        for value in result.record.values:
            yield tombstones.of_subject(str(value.get("topic")), str(value.get("subject_id")))


def marks_of(result: Result) -> Iterator[UUID]:
    """The tombstone ids of a record's title and content, which outlast a rewrite of its file."""
    envelope, record = result.row.envelope, result.record
    if result.title:
        yield tombstones.of_title(envelope, result.title)
    if not result.messages and (record.values or (record.fault and record.fault.payload)):
        yield tombstones.of_content(envelope, record)


def _erased_in_journal(result: Result) -> bool:
    """A journal entry that was blanked in its file before the log saw it."""
    return any(value.get("erased") for value in result.record.values)


def records_to_erase(results: list[Result], gone: Collection[UUID]) -> set[bytes]:
    """The forgotten records, and the ones nearby that repeat their words in no message.

    Agents write many things twice, and a parser keeps only one of the two.
    """
    to_erase: set[bytes] = set()
    for place, result in enumerate(results if gone else ()):
        if any(name in gone for name in names_of(result)):
            to_erase.add(result.id)
            texts = [p.message.text.strip() for p in result.messages if _is_gone(p, gone)]
            nearby = results[max(place - ECHO_DISTANCE, 0) : place + ECHO_DISTANCE] if texts else ()
            to_erase.update(
                other.id for other in nearby if other.id not in to_erase and echoes(other, texts)
            )
    return to_erase


def _is_gone(placed: Placed, gone: Collection[UUID]) -> bool:
    return any(name in gone for name in placed.names)


def echoes(result: Result, texts: list[str]) -> bool:
    lasting = any(placed.message.revision is None for placed in result.messages)
    values = () if lasting or result.failure else result.record.values
    return any(repeats(string, texts) for string in strings(values, labels=False))


def repeats(string: str, texts: list[str]) -> bool:
    """Whether `string` is one of the texts, quotes one, or is a good part of one."""
    string = string.strip()
    part = string.rstrip(".…") if len(string) >= _ECHO_LENGTH and " " in string else None
    return any(
        string == text or (len(text) >= QUOTE_LENGTH and text in string) or (part and part in text)
        for text in texts
    )


def blank(
    connection: Connection,
    row: LogRow,
    results: list[Result],
    to_erase: set[bytes],
    gone: set[UUID],
) -> LogRow:
    envelope, records = row.envelope, []
    if tombstones.of_title(envelope) in gone:
        envelope = msgspec.structs.replace(envelope, title=None)
    for result, following in zip(results, [*results[1:], None], strict=True):
        state = b"" if following and following.id in to_erase else result.state
        record = result.record
        if result.id in to_erase:
            # A fork repeats such a message under its new key alone.
            if renamed := [p.identity for p in result.messages if p.former in gone]:
                tombstones.extend(connection, renamed)
            record = Record(record.line, _spared_messages(result, gone), erased=True, state=state)
        records.append(record)
    body = events.pack(records)
    if body != row.body or envelope != row.envelope:
        log.replace(connection, row.seq, envelope, body)
    return msgspec.structs.replace(row, envelope=envelope, body=body)


def _spared_messages(result: Result, gone: set[UUID]) -> tuple[dict[str, Any], ...]:
    """The messages that only share a record with a forgotten one."""
    meant = {placed.identity for placed in result.messages if _is_gone(placed, gone)}
    spared = [placed for placed in result.messages if placed.identity not in meant]
    if len(spared) == len(result.messages):  # The record itself was meant.
        return ()
    lines = (
        msgspec.convert(
            msgspec.structs.asdict(p.message) | {"id": p.id, "at": p.at, "position": p.position},
            exported.ExportedLine,
        )
        for p in spared
        if p.message.text and (result.record.erased or not p.message.copied)
    )
    values = [msgspec.json.decode(msgspec.json.encode(line)) for line in lines]
    if values and result.retracts:
        values.append({RETRACTED: [name.hex for name in result.retracts]})
    return tuple(values)
