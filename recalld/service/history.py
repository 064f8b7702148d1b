"""Reading sessions, their episodes and their commits."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

import msgspec

from recalld.core.errors import NotFoundError
from recalld.episodes import commit_links, stored, views
from recalld.episodes.passages import Passage, ranked
from recalld.history import receipts, repository_items, sessions, subagents
from recalld.history.subagents import Subagent
from recalld.service.context import Context
from recalld.service.use_case import Count, Offset, use_case
from recalld.store.connection import Connection

MOST_TEXTS = 1000
_MOST_PASSAGES = 100
_SHORTEST_ID = 4
"""Of an episode or a commit, as in git."""


class EpisodeSummary(msgspec.Struct, frozen=True):
    id: str
    title: str
    outcome: str
    unfinished: bool


class Summary(sessions.Summary, frozen=True):
    """A session, and what came of it."""

    outcome: str
    """That of its last episode that has one."""
    episodes: list[EpisodeSummary]


class Recent(msgspec.Struct, frozen=True):
    sessions: list[Summary]
    next_offset: int | None
    """Where the next page starts, if there is one."""


class Transcript(sessions.Transcript, frozen=True):
    """A session and a page of its messages. `total` and offsets count those that were asked for."""

    episodes: list[views.Episode]
    """All of the session's, or the one that was opened."""
    starts: dict[str, int]
    """The offset at which each episode starts, by its id."""


class Commit(msgspec.Struct, frozen=True):
    commit: str
    project: str
    at: datetime
    text: str
    files: tuple[str, ...]
    """The first few that it changed."""
    episodes: list[views.Episode]
    evidence: str | None
    """What links it to them."""


class Opened(msgspec.Struct, frozen=True):
    """One of the two."""

    transcript: Transcript | None = None
    commit: Commit | None = None


class Outline(sessions.Summary, frozen=True):
    resume: str | None
    messages: list[sessions.Heading]
    injections: list[receipts.Injection]
    subagents: list[Subagent]


class Texts(msgspec.Struct, frozen=True):
    messages: list[sessions.MessageText]


@use_case()
def recent(
    context: Context,
    project: str | None = None,
    limit: Count = 20,
    offset: Offset = 0,
    *,
    everything: bool = False,
    widen: bool = True,
) -> Recent:
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything, widen=widen)
        return latest(connection, scope, limit, offset)


def latest(connection: Connection, projects: stored.Projects, limit: int, offset: int) -> Recent:
    found = sessions.recent(connection, projects, limit + 1, offset)
    page = summaries(connection, found[:limit])
    return Recent(page, offset + limit if len(found) > limit else None)


def summaries(connection: Connection, found: list[sessions.Session]) -> list[Summary]:
    episodes = defaultdict(list)
    for e in stored.of_sessions(connection, [session.number for session in found]):
        episodes[e.session].append(EpisodeSummary(e.id, e.title, e.outcome, e.unfinished))
    return [
        Summary(
            **sessions.fields(session),
            outcome=next((e.outcome for e in reversed(episodes[session.number]) if e.outcome), ""),
            episodes=episodes[session.number],
        )
        for session in found
    ]


@use_case()
def transcript(
    context: Context,
    session: str,
    limit: Count | None = None,
    offset: Offset = 0,
    around: str | None = None,
    *,
    tools: bool = True,
    fates: bool = True,
) -> Opened:
    """`session` is the id of a session, an episode or a commit, or a unique prefix of one.

    `around` starts just before that message. Without `tools` there is only the conversation.
    """
    with context.connection() as connection:
        found, folder = _find(connection, context.access.projects, session), context.caller.place
        if isinstance(found, repository_items.Captured):
            return Opened(commit=_commit(context, connection, found))
        held, ids = _messages(connection, found)
        seconds = views.SECONDS if fates else 0
        if isinstance(found, sessions.Session):
            episodes = views.of_session(connection, found, folder, seconds)
        else:
            episodes = views.shown(connection, [found], folder, seconds)
        wanted = set(ids) if tools else sessions.conversation(connection, ids)
        firsts, starts, listed = {e.first_message: e.id for e in episodes}, {}, list[UUID]()
        for message in ids:
            if message.hex in firsts:
                starts[firsts[message.hex]] = len(listed)
            if message in wanted:
                listed.append(message)
        if around is not None:
            offset = sessions.start_around(listed, around, limit)
        page = msgspec.structs.asdict(sessions.transcript(connection, held, offset, limit, listed))
        return Opened(Transcript(**page, episodes=episodes, starts=starts))


def _find(
    connection: Connection, projects: stored.Projects, name: str
) -> sessions.Session | stored.StoredEpisode | repository_items.Captured:
    with suppress(NotFoundError):
        return sessions.find(connection, name, projects)
    if len(name) >= _SHORTEST_ID:
        with suppress(NotFoundError):
            return stored.find(connection, projects, name)
        with suppress(NotFoundError):
            return repository_items.find_commit(connection, projects, name)
    raise NotFoundError(
        f"There is no session, episode or commit {name[:200]!r}."
        " `recalld recent --all` lists sessions and their episodes."
    )


@use_case()
def passages(context: Context, name: str, question: str) -> list[Passage]:
    """What bears most on the question, of all said in a session or an episode. The best first."""
    with context.connection() as connection:
        found = _find(connection, context.access.projects, name)
        if isinstance(found, repository_items.Captured):
            return []
        _, ids = _messages(connection, found)
        said = sessions.conversation(connection, ids)
        places = {message.hex: place for place, message in enumerate(ids) if message in said}
        messages = sessions.messages(connection, [message for message in ids if message in said])
        by_place = {places[message.id]: message for message in messages}
        return ranked(by_place, question)[:_MOST_PASSAGES]


def _messages(
    connection: Connection, found: sessions.Session | stored.StoredEpisode
) -> tuple[sessions.Session, list[UUID]]:
    """An episode's messages run from its first to the first of the next."""
    if isinstance(found, sessions.Session):
        return found, sessions.order(connection, found)
    session = sessions.numbered(connection, found.session_id, found.session)
    firsts = {e.first_message for e in stored.of_sessions(connection, [found.session])}
    part, inside = [], False
    for message in sessions.order(connection, session):
        if message.hex in firsts:
            inside = message.hex == found.first_message
        if inside:
            part.append(message)
    return session, part


def _commit(context: Context, connection: Connection, found: repository_items.Captured) -> Commit:
    item, link = found.item, commit_links.of_commit(connection, found)
    episodes = views.shown(connection, link.episodes if link else [], context.caller.place)
    evidence = link.evidence if link else None
    return Commit(item.name, found.project, item.at, item.text, item.files, episodes, evidence)


@use_case()
def is_one_project(context: Context, project: str | None, *, everything: bool) -> bool:
    """Whether a read with these arguments leaves out projects that the caller may see."""
    with context.connection() as connection:
        return context.scope(connection, project, everything=everything) != context.access.projects


@use_case()
def projects_read(
    context: Context, project: str | None, *, everything: bool
) -> Literal["all", "one", "none"]:
    """How many a read covers that does not widen when the caller's folder has no project."""
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything, widen=False)
    return "all" if scope == context.access.projects else "one" if scope else "none"


@use_case()
def session_outline(context: Context, session: str) -> Outline:
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)
        receipts.settle(connection)
        ids = sessions.order(connection, found)
        return Outline(
            **sessions.fields(found),
            resume=sessions.resume_command(found),
            messages=sessions.headings(connection, ids),
            injections=receipts.of_session(connection, found.tool, found.session_id),
            subagents=subagents.among(connection, ids),
        )


@use_case()
def message_texts(
    context: Context,
    session: str,
    ids: Annotated[list[UUID], msgspec.Meta(max_length=MOST_TEXTS)],
    characters: Count | None,
) -> Texts:
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)
        return Texts(sessions.texts(connection, found, ids, characters))
