"""Writing messages and their sessions: each message once, whatever order its copies come in."""

from functools import cache, partial
from typing import NamedTuple
from uuid import UUID

import msgspec

from recalld.consumers.chain import Placed, Result
from recalld.core.events import digest
from recalld.core.text import storable
from recalld.history import projects
from recalld.search import index
from recalld.store.connection import Connection, uuid_array
from recalld.store.queries import queries

SQL = queries("projection")
_COLUMN_TYPES = (
    "int8", "int8", "int8", "int8", "timestamptz", "bytea", "bytea", "int4", "bool", "text", "text",
    "text", "text", "text", "text[]", "text", "text", "bool",
)  # fmt: skip
"""A binary UUID is its bytes, and psycopg writes those without a call into Python."""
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


class _Claim(NamedTuple):
    """One session's copy of a message."""

    session: str
    copied: bool
    revision: int | None

    def beats(self, held: "_Claim") -> bool:
        if (self.session, self.copied) != (held.session, held.copied):
            return (self.copied, self.session) < (held.copied, held.session)
        return self.revision is not None and self.revision >= (held.revision or 0)


def write(connection: Connection, source: UUID, results: list[Result]) -> Changes:
    """Write what some records of one source hold."""
    changes, origin = Changes(), results[0].row.envelope.origin
    sessions: dict[str, int] = {}
    offered: dict[UUID, tuple[_Claim, Placed]] = {}
    retracted: set[UUID] = set()
    claim_of = cache(lambda session, *rest: _Claim(storable(session or origin.session), *rest))
    for result in results:
        for message_id in result.retracts:
            offered.pop(message_id, None)
            retracted.add(message_id)
        for placed in result.messages:
            message = placed.message
            claim = claim_of(message.session, message.copied, message.revision)
            if claim.session not in sessions:
                sessions[claim.session] = _open_session(connection, claim.session, result, placed)
            earlier, first = offered.setdefault(placed.id, (claim, placed))
            if first is not placed and claim.beats(earlier):
                offered[placed.id] = claim, placed

    outdated = list(retracted)
    for message_id, session, session_id, copied, revision in connection.execute(
        SQL["held"],
        {"ids": uuid_array(offered.keys() - retracted if retracted else offered)},
        binary=True,
    ):
        claim = offered[message_id][0]
        orphaned = session_id == claim.session and session != sessions[session_id]
        if orphaned or claim.beats(_Claim(session_id, copied, revision)):
            outdated.append(message_id)
        else:
            del offered[message_id]
    if outdated:
        for number, session in connection.execute(SQL["delete_messages"], {"ids": outdated}):
            changes.removed.append(number)
            changes.sessions.add(session)
    if offered:
        _insert(connection, source, origin.subagent, list(offered.values()), sessions, changes)
    _retitle(connection, results)
    _move(connection, results)
    _write_usage(connection, source, results)
    return changes


def _insert(
    connection: Connection,
    source: UUID,
    source_subagent: str | None,
    rows: list[tuple[_Claim, Placed]],
    sessions: dict[str, int],
    changes: Changes,
) -> None:
    [(numbers,)] = connection.execute(SQL["numbers"], {"count": len(rows)}, binary=True)
    source_id, repeated = source.bytes, cache(_optional)
    with connection.cursor() as cursor, cursor.copy(SQL["copy_messages"]) as copy:
        copy.set_types(_COLUMN_TYPES)
        for number, (claim, placed) in zip(numbers, rows, strict=True):
            message, session = placed.message, sessions[claim.session]
            text, kind = storable(message.text), str(message.kind)
            subagent = repeated(message.subagent) or source_subagent
            tool_name, code = repeated(message.tool_name), message.exit_code
            if code is not None:  # Windows reports its codes unsigned.
                code = (code + 2**31) % 2**32 - 2**31
            copy.write_row((
                number, session, placed.position, message.revision, placed.at, placed.id.bytes,
                source_id, code, message.copied, claim.session, subagent, kind,
                repeated(message.branch), tool_name, list(map(storable, message.files)), text,
                _optional(message.call), message.failed or bool(code),
            ))  # fmt: skip
            changes.added[number] = index.Document(
                number=number,
                session=session,
                kind=kind,
                at=placed.at,
                text=text,
                subagent=subagent is not None,
                tool_name=tool_name,
            )
    changes.sessions.update(sessions.values())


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


def _write_usage(connection: Connection, source: UUID, results: list[Result]) -> None:
    owner, origin = results[0].row.envelope.owner, results[0].row.envelope.origin
    id_of, repeated = cache(partial(digest, owner, origin.tool)), cache(_optional)
    requests = [
        msgspec.structs.replace(
            usage,
            key=id_of(usage.key).hex,
            session=repeated(usage.session or origin.session) or "",
            model=repeated(usage.model),
        )
        for result in results
        for usage in result.usage
    ]
    if requests:
        where = {"source": source, "tool": origin.tool, "owner": owner}
        encoded = msgspec.json.encode(requests).decode()
        connection.execute(SQL["write_usage"], where | {"requests": encoded})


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
