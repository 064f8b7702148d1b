"""Carrying a session on: what to run, the hand-over, and the records of a deleted transcript."""

import shlex
from uuid import UUID

import msgspec

from recalld.agents import MODULES, exported, registry
from recalld.briefs import handoff
from recalld.consumers import log
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.events import Envelope, Origin, Record, split_ids
from recalld.core.text import storable
from recalld.history import sessions
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("resuming")


class TranscriptPlace(msgspec.Struct, frozen=True):
    """Where a transcript was last seen, on whichever machine."""

    origin: Origin
    account: str
    path: str


class Continuation(msgspec.Struct, frozen=True):
    """How to carry a session on."""

    session_id: str
    tool: str
    """The agent to start."""
    title: str
    folder: str | None
    """Where to start it."""
    command: list[str]
    handoff: str | None
    """For another agent, the text that it starts with."""
    restored: bool = False
    """A transcript was written back. Only the command does that, on the machine that runs it."""


class Resumptions(msgspec.Struct, frozen=True):
    """The shell commands that carry a session on."""

    own: str | None
    """Its agent's own command, in the folder where that looks for it."""
    here: str | None
    """In the same agent, also on another machine or after the transcript was deleted."""
    handovers: dict[str, str]
    """By the agent that takes over."""


class Course(msgspec.Struct, frozen=True):
    continuation: Continuation
    in_project: bool
    """The caller stands in a checkout of the session's project."""
    transcripts: list[TranscriptPlace]
    """The files that the agent needs. There are none for a hand-over, or an imported session."""


class LoggedTranscript(msgspec.Struct, frozen=True):
    place: TranscriptPlace
    records: list[tuple[bytes, Record]]


@use_case()
def plan_resumption(
    context: Context, session: str | None, agent: str | None, project: str | None = None
) -> Course:
    """With no `session`, the project's latest. With no `agent`, in the session's own."""
    if agent is not None and agent not in MODULES:
        raise RecalldError(f"There is no agent {agent[:80]!r}. {takers()}")
    with context.connection() as connection:
        found = _session(context, connection, session, project)
        tool, text, places = agent or found.tool, None, []
        if tool == found.tool:
            command = sessions.resume_words(found)
            envelopes = _envelopes(connection, "own_sources", session=found.number)
            places = [_place(e) for e in envelopes if not exported.is_exported(e.origin)]
        else:
            text = handoff.write(connection, found, context.caller.place)
            command = registry.agent(tool).start_command(text)
        if command is None:
            lack = "start with a text" if text else "reopen this session"
            raise RecalldError(f"{_named(tool)} has no command to {lack}. {takers()}")
        [(own,)] = connection.execute(SQL["project"], {"session": found.number})
        here = context.scope(connection, widen=False) if context.caller.location else None
        continuation = Continuation(
            found.session_id, tool, found.title, found.resume_folder, command, text
        )
        return Course(continuation, own in (here or ()), places)


@use_case(commands_only=True, slow=True, verbatim=("name",))
def logged_transcript(context: Context, agent: str, name: str) -> LoggedTranscript | None:
    """The records of the source whose name ends so, as its file last held them."""
    projects = context.access.projects
    within = None if projects is None else list(projects)
    with context.connection() as connection:
        named = {"tool": storable(agent), "name": storable(name), "projects": within}
        for envelope in _envelopes(connection, "source_named", **named):
            return LoggedTranscript(_place(envelope), _latest_chain(connection, envelope.source))
    return None


@use_case()
def list_resumptions(context: Context, session: str) -> Resumptions:
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)

    def command(*options: str) -> str:
        ending = ["--"] * found.session_id.startswith("-")
        return shlex.join(["recalld", "resume", *options, *ending, found.session_id])

    if not found.session_id.isprintable():  # Pasted into a terminal, it could do anything.
        return Resumptions(None, None, {})
    own = sessions.resume_command(found)
    others = {name: command("--in", name) for name in _takers() if name != found.tool}
    return Resumptions(own, own and command(), others)


def takers() -> str:
    return f"`recalld resume --in AGENT` hands the work over to one of: {', '.join(_takers())}."


def _takers() -> list[str]:
    return [name for name in MODULES if registry.agent(name).start_command("")]


def _named(tool: str) -> str:
    return registry.facts(tool).display_name if tool in MODULES else tool


def _session(
    context: Context, connection: Connection, session: str | None, project: str | None
) -> sessions.Session:
    if session is not None:
        return sessions.find(connection, session, context.access.projects)
    for latest in sessions.recent(connection, context.scope(connection, project), 1):
        return latest
    raise NotFoundError("This project has no session yet. `recalld recent --all` lists the others.")


def _envelopes(connection: Connection, query: str, **parameters: object) -> list[Envelope]:
    rows = connection.execute(SQL[query], parameters)
    return [msgspec.convert(envelope, Envelope) for (envelope,) in rows]


def _place(envelope: Envelope) -> TranscriptPlace:
    return TranscriptPlace(envelope.origin, envelope.account, envelope.path)


def _latest_chain(connection: Connection, source: UUID) -> list[tuple[bytes, Record]]:
    """A file that was rewritten has left several chains. Empty if the latest has a gap."""
    parents: dict[bytes, tuple[bytes, int]] = {}
    for seq, parent, ids in connection.execute(SQL["links"], {"source": source}, binary=True):
        for record_id in split_ids(ids):
            parents[record_id], parent = (parent, seq), record_id
    inner = {parent for parent, _ in parents.values()}
    head = next((name for name in reversed(parents) if name not in inner), b"")
    chain = {}
    while head in parents and head not in chain:
        chain[head], head = parents[head][1], parents[head][0]
    if head != source.bytes:
        return []
    rows = log.read(connection, sorted(set(chain.values())))
    records = dict(pair for row in rows for pair in row.records())
    return [(name, records[name]) for name in reversed(chain)]
