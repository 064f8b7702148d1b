"""Sessions and their messages."""

import shlex
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from recalld.agents import MODULES, registry
from recalld.agents.tags import TAG
from recalld.core.text import one_line, storable
from recalld.history import ordering
from recalld.history.diffs import Diff, diffs_of
from recalld.store.connection import Connection, fetch
from recalld.store.ids import prefix_range, the_one
from recalld.store.queries import queries

SQL = queries("sessions")
_TITLE_LIMIT = 100
_PAGE = 500
_LEAD_IN = 2


class Summary(msgspec.Struct, frozen=True):
    """A session as it is shown."""

    session_id: str
    tool: str
    project: str | None
    title: str
    started_at: datetime
    ended_at: datetime
    machine: str
    account: str
    folder: str | None
    branch: str | None


class Session(Summary, frozen=True):
    number: int
    """Internal, and changed by a rebuild."""
    moved_to: str | None = None

    @property
    def resume_folder(self) -> str | None:
        """Where its agent looks for it."""
        return self.moved_to or self.folder


class Message(msgspec.Struct, frozen=True):
    id: str
    session_id: str
    """In a fork, an inherited message names the session that said it."""
    kind: str
    text: str
    at: datetime
    subagent: str | None
    branch: str | None
    tool_name: str | None
    files: list[str]
    exit_code: int | None
    call: str | None = None
    """The agent's id for a tool call, on the call and on its result."""
    failed: bool = False


class Transcript(Summary, frozen=True):
    """A session and one page of its messages."""

    resume: str | None
    """The shell command that reopens the session in its agent."""
    total: int
    offset: int
    next_offset: int | None
    messages: list[Message]


class _Position(NamedTuple):
    id: UUID
    source: UUID
    position: int
    at: datetime
    kind: str
    call: str | None


def _sessions(
    connection: Connection,
    projects: Collection[str] | None,
    prefix: str | None,
    limit: int | None,
    offset: int = 0,
    *,
    as_captured: bool = False,
    numbers: list[int] | None = None,
) -> list[Session]:
    """`as_captured` leaves out episodes' titles, which an import would take for the agent's."""
    within = None if projects is None else list(projects)
    found = fetch(
        connection,
        Session,
        SQL["find"],
        projects=within,
        prefix=prefix,
        limit=limit,
        offset=offset,
        as_captured=as_captured,
        numbers=numbers,
    )
    return [msgspec.structs.replace(s, title=one_line(s.title, _TITLE_LIMIT)) for s in found]


def recent(
    connection: Connection, projects: Collection[str] | None, limit: int | None, offset: int = 0
) -> list[Session]:
    return _sessions(connection, projects, None, limit, offset)


def by_numbers(connection: Connection, numbers: list[int]) -> list[Session]:
    """The latest first. The numbers were found within the reader's scope."""
    return _sessions(connection, None, "", None, numbers=numbers)


def find(connection: Connection, prefix: str, projects: Collection[str] | None = None) -> Session:
    """A session by its id, a unique prefix of it, or `TOOL:ID` if two tools share the id."""
    matches = _sessions(connection, projects, storable(prefix), None)
    if not matches and ":" in prefix:
        tool, _, prefix = prefix.partition(":")
        matches = [
            s for s in _sessions(connection, projects, storable(prefix), None) if s.tool == tool
        ]
    exact = [session for session in matches if session.session_id == prefix]
    return the_one(exact or matches, "session", prefix, "recalld recent --all")


def numbered(connection: Connection, session_id: str, number: int) -> Session:
    """The session that a row names, which was found within the reader's scope."""
    found = [s for s in _sessions(connection, None, session_id, None) if s.number == number]
    return the_one(found, "session", session_id, "recalld recent --all")


def order(connection: Connection, session: Session, *, inherited: bool = True) -> list[UUID]:
    """The ids of a session's messages: each file in its own order, and the files by time."""
    where = {"session": session.number}
    rows = (
        connection.execute(SQL["inherited_order"], where, binary=True).fetchall()
        if inherited
        else []
    )
    rows += connection.execute(SQL["own_order"], where, binary=True).fetchall()
    by_source = groupby(map(_Position._make, rows), key=lambda row: row.source)
    return [row.id for row in ordering.merged(group for _, group in by_source)]


def messages(connection: Connection, ids: list[UUID]) -> Iterator[Message]:
    for start in range(0, len(ids), _PAGE):
        yield from fetch(connection, Message, SQL["messages"], ids=ids[start : start + _PAGE])


def conversation(connection: Connection, ids: list[UUID]) -> set[UUID]:
    """Those of `ids` that the person and the main agent said to each other."""
    return {id for (id,) in connection.execute(SQL["conversation"], {"ids": ids}, binary=True)}


def start_around(ids: list[UUID], prefix: str, limit: int | None) -> int:
    """The offset of a page that shows a message, given by its id, with what led up to it."""
    low, high = prefix_range(prefix)
    places = [place for place, message in enumerate(ids) if low <= message <= high]
    place = the_one(places, "message", prefix, "recalld show SESSION")
    return max(place - (_LEAD_IN if limit is None else min(_LEAD_IN, limit - 1)), 0)


def transcript(
    connection: Connection,
    session: Session,
    offset: int = 0,
    limit: int | None = None,
    ids: list[UUID] | None = None,
) -> Transcript:
    """`ids` are the messages to page through, if not all of the session's."""
    ids = order(connection, session) if ids is None else ids
    end = len(ids) if limit is None else offset + limit
    return Transcript(
        **fields(session),
        resume=resume_command(session),
        total=len(ids),
        offset=offset,
        next_offset=end if end < len(ids) else None,
        messages=list(messages(connection, ids[offset:end])),
    )


def resume_words(session: Session) -> list[str] | None:
    """There are none for an id that would read as an option."""
    name = session.session_id
    if session.tool not in MODULES or name.startswith("-") or not name.isprintable():
        return None
    return registry.agent(session.tool).resume_command(name)


def resume_command(session: Session) -> str | None:
    """Safe to paste into a shell."""
    words, folder = resume_words(session), session.resume_folder
    if words is None:
        return None
    if folder and folder.startswith("/") and folder.isprintable():
        return f"cd {shlex.quote(folder)} && {shlex.join(words)}"
    return shlex.join(words)


def fields(session: Summary) -> dict[str, Any]:
    return {name: getattr(session, name) for name in Summary.__struct_fields__}


def export(connection: Connection) -> Iterator[dict[str, object]]:
    """Every session, each followed by its own messages, as of one moment."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        for session in reversed(_sessions(connection, None, "", None, as_captured=True)):
            yield {"type": "session"} | fields(session)
            context = {"type": "message", "tool": session.tool, "project": session.project}
            for message in messages(connection, order(connection, session, inherited=False)):
                yield context | msgspec.structs.asdict(message)


class Heading(msgspec.Struct, frozen=True, omit_defaults=True):
    """A message without its text, for a reader that fetches texts as they scroll into view."""

    id: str
    kind: str
    at: datetime
    size: int
    """Of the text, in bytes."""
    subagent: str | None = None
    tool_name: str | None = None
    exit_code: int | None = None
    failed: bool = False
    call: str | None = None
    injected: bool = False
    """It holds memory that recalld put in front of the agent."""


class MessageText(msgspec.Struct, frozen=True):
    id: str
    text: str
    length: int
    """Of the whole text, in characters."""
    cut: bool
    diffs: list[Diff] = []
    """What a tool call set out to change."""


def headings(connection: Connection, ids: list[UUID]) -> list[Heading]:
    return fetch(connection, Heading, SQL["headings"], ids=ids, tag=f"{TAG} id=")


def texts(
    connection: Connection, session: Session, ids: Collection[UUID], limit: int | None
) -> list[MessageText]:
    """Those of `ids` that the session holds, each cut to `limit` characters."""
    held = list(set(ids).intersection(order(connection, session)))
    changes = {
        id: diffs_of(session.tool, session.folder, *call)
        for id, *call in connection.execute(SQL["calls"], {"ids": held})
    }
    found = fetch(connection, MessageText, SQL["texts"], ids=held, limit=limit)
    return [msgspec.structs.replace(text, diffs=changes.get(text.id, [])) for text in found]
