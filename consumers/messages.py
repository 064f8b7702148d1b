"""Writing messages and their sessions: each message once, whatever order its copies come in."""

from datetime import datetime
from functools import cache
from itertools import groupby
from operator import attrgetter
from uuid import UUID

import msgspec

from recalld.consumers import usage
from recalld.consumers.chain import Placed, Result
from recalld.core.text import storable
from recalld.history import projects
from recalld.search import index
from recalld.store import arrays
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("projection")
_COLUMN_TYPES = (
    "int8", "int8", "int8", "int8", "timestamptz", "bytea", "bytea", "int4", "bool", "text", "text",
    "text", "text", "text", "bytea", "bytea", "text", "bool",
)  # fmt: skip
"""`bytea` passes on what is in a column's binary form already: the ids, the files and the text."""
_TITLE_LIMIT = 300


class Changes(msgspec.Struct):
    """What the index and the sessions have to catch up with."""

    added: dict[int, index.Document] = {}
    removed: list[int] = []
    sessions: set[int] = set()
    stale: set[UUID] = set()
    """Sources to project again, because something in them was forgotten."""

    def take(self, later: "Changes") -> None:
        self.removed += [number for number in later.removed if not self.added.pop(number, None)]
        self.added |= later.added
        self.sessions |= later.sessions
        self.stale |= later.stale

    def earliest(self) -> dict[int, datetime]:
        """For each session, the time of the first message that was added."""
        found: dict[int, datetime] = {}
        for document in self.added.values():
            if document.at < found.setdefault(document.session, document.at):
                found[document.session] = document.at
        return found


class _Claim(msgspec.Struct, frozen=True):
    """One session's copy of a message."""

    number: int
    """Of the session."""
    session: str
    copied: bool
    revision: int | None
    source: bytes = b""
    subagent: str | None = None
    """The source's."""

    def beats(self, held: "_Claim") -> bool:
        if self.session == held.session and self.number != held.number:  # That one is orphaned.
            return True
        if (self.session, self.copied) != (held.session, held.copied):
            return (self.copied, self.session) < (held.copied, held.session)
        return self.revision is not None and self.revision >= (held.revision or 0)


_Offers = dict[bytes, tuple[_Claim, Placed]]
"""The best copy so far of each message, by its id."""


def write(connection: Connection, results: list[Result]) -> Changes:
    """Write what some records hold. Those of each source stand together, in their order."""
    by_source = [list(group) for _, group in groupby(results, attrgetter("source"))]
    offered: _Offers = {}
    retracted: set[bytes] = set()
    for group in by_source:
        _offer(connection, group, offered, retracted)
        _retitle(connection, group)
        _move(connection, group)

    changes, outdated = Changes(), list(retracted)
    ids = arrays.Uuids(offered.keys() - retracted if retracted else offered)
    for message_id, *held in connection.execute(SQL["held"], {"ids": ids}, binary=True):
        if offered[message_id][0].beats(_Claim(*held)):
            outdated.append(message_id)
        else:
            del offered[message_id]
    if outdated:
        gone = connection.execute(SQL["delete_messages"], {"ids": arrays.Uuids(outdated)})
        for number, session in gone:
            changes.removed.append(number)
            changes.sessions.add(session)
    if offered:
        changes.added = _insert(connection, offered)
        changes.sessions.update(document.session for document in changes.added.values())
    usage.write(connection, by_source)
    return changes


def _offer(
    connection: Connection, results: list[Result], offered: _Offers, retracted: set[bytes]
) -> None:
    """Add one source's messages, and open their sessions."""
    source, origin = results[0].source.bytes, results[0].row.envelope.origin
    sessions: dict[str, int] = {}
    claims: dict[object, _Claim] = {}
    for result in results:
        for message_id in result.retracts:
            offered.pop(message_id.bytes, None)
            retracted.add(message_id.bytes)
        for placed in result.messages:
            message = placed.message
            if not (
                claim := claims.get(key := (message.session, message.copied, message.revision))
            ):
                session = storable(message.session or origin.session)
                if session not in sessions:
                    sessions[session] = _open_session(connection, session, result, placed)
                claim = _Claim(sessions[session], session, *key[1:], source, origin.subagent)
                claims[key] = claim
            earlier, first = offered.setdefault(placed.raw_id, (claim, placed))
            if first is not placed and claim.beats(earlier):
                offered[placed.raw_id] = claim, placed


def _insert(connection: Connection, offered: _Offers) -> dict[int, index.Document]:
    [(numbers,)] = connection.execute(SQL["numbers"], {"count": len(offered)}, binary=True)
    repeated, files, added = cache(_optional), cache(_files), {}
    with connection.cursor() as cursor, cursor.copy(SQL["copy_messages"]) as copy:
        copy.set_types(_COLUMN_TYPES)
        for number, (claim, placed) in zip(numbers, offered.values(), strict=True):
            message, text = placed.message, placed.encoded
            if 0x00 in text or 0xED in text:  # The second starts every surrogate.
                text = storable(message.text).encode()
            subagent = repeated(message.subagent) or claim.subagent
            tool_name, code = repeated(message.tool_name), message.exit_code
            if code:  # Windows reports its codes unsigned.
                code = (code + 2**31) % 2**32 - 2**31
            copy.write_row((
                number, claim.number, placed.position, message.revision, placed.at, placed.raw_id,
                claim.source, code, message.copied, claim.session, subagent, message.kind,
                repeated(message.branch), tool_name, files(message.files), text,
                repeated(message.call), message.failed or bool(code),
            ))  # fmt: skip
            added[number] = index.Document(
                number, claim.number, message.kind, placed.at, text, subagent is not None, tool_name
            )
    return added


def _files(paths: tuple[str, ...]) -> bytes:
    return arrays.texts(map(storable, paths))


def _optional(text: str | None) -> str | None:
    return storable(text) if text else None


def _open_session(connection: Connection, session: str, result: Result, first: Placed) -> int:
    envelope = result.row.envelope
    origin, repository = envelope.origin, envelope.repository
    [(number,)] = connection.execute(
        SQL["open_session"],
        {
            "session": session,
            "tool": origin.tool,
            "owner": envelope.owner,
            "machine": envelope.machine,
            "account": envelope.account,
            "project": repository and projects.ensure(connection, repository, envelope.machine),
            "folder": envelope.folder,
            "at": first.at,
            "leads": session == origin.session and origin.subagent is None and not result.row.depth,
        },
    )
    return int(number)


def _retitle(connection: Connection, results: list[Result]) -> None:
    envelope = results[-1].row.envelope
    title = envelope.title or next((r.title for r in reversed(results) if r.title), None)
    if title and envelope.origin.subagent is None:
        key = {"session": envelope.origin.session, "tool": envelope.origin.tool}
        text = storable(title)[:_TITLE_LIMIT]
        connection.execute(SQL["retitle"], key | {"owner": envelope.owner, "title": text})


def _move(connection: Connection, results: list[Result]) -> None:
    if folder := next((r.moved_to for r in reversed(results) if r.moved_to), None):
        envelope = results[-1].row.envelope
        key = {"session": envelope.origin.session, "tool": envelope.origin.tool}
        connection.execute(SQL["move"], key | {"owner": envelope.owner, "folder": storable(folder)})
