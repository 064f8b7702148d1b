"""What is folded as a whole: a session, a repository's commits, a document or a discussion."""

from collections.abc import Collection
from datetime import datetime
from itertools import compress, groupby
from typing import NamedTuple
from uuid import UUID

import msgspec

from recalld.agents import registry
from recalld.agents.base import Kind
from recalld.agents.gathered import DISTIL
from recalld.core.events import Origin, Repository, digest
from recalld.distil import session_turns
from recalld.distil.session_turns import EpisodeWork
from recalld.distil.shapes import VERSION, EpisodeOutline, Fold, ThreadTurn
from recalld.episodes import stored
from recalld.episodes.records import StoredMessage
from recalld.history import ordering
from recalld.history.repository_items import RepositoryItem
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("distil")

TURN_CHARACTERS = 24_000


class Thread(msgspec.Struct, frozen=True):
    name: str
    input: str
    """The session's id, or the source of the writings. Erasure follows it."""
    session: int | None
    source: UUID | None
    part: str
    """A session's tool, a document's path or a discussion's number. Empty for commits."""
    mark: str
    at: datetime
    project: str | None
    project_name: str | None
    project_folder: str | None
    folder: str | None
    """Where the work was done, which may be a worktree."""

    @property
    def origin(self) -> Origin:
        return Origin(DISTIL, digest(self.name).hex, self.input)

    @property
    def repository(self) -> Repository | None:
        if self.project is None:
            return None
        return Repository(self.project, self.project_name or "", self.project_folder or "")

    def is_ripe(self, before: datetime | None) -> bool:
        """A session that went on after `before` is not."""
        return not (before and self.session and before < self.at)

    @property
    def label(self) -> str:
        if self.session is not None:
            return f"session {self.input}"
        return f"{self.project_name}: {self.part or 'commits'}"


def due(
    connection: Connection,
    projects: Collection[str] | None,
    *,
    has_model: bool,
    sources: Collection[UUID] | None = None,
) -> list[Thread]:
    """Those that changed since they were folded, or else those whose folds have these sources."""
    return fetch(
        connection,
        Thread,
        SQL["threads"],
        projects=None if projects is None else list(projects),
        sources=None if sources is None else list(sources),
        has_model=has_model,
        version=VERSION,
    )


def saved(connection: Connection, thread: Thread) -> Fold | None:
    row = connection.execute(SQL["state"], {"thread": thread.name}).fetchone()
    return msgspec.json.decode(row[0], type=Fold) if row else None


def turns(connection: Connection, thread: Thread) -> list[ThreadTurn]:
    if thread.session is not None:
        found = _session_turns(connection, thread, thread.session)
    else:
        rows = connection.execute(
            SQL["written_turns"], {"source": thread.source, "part": thread.part}
        )
        writings = [(id, msgspec.json.decode(body, type=RepositoryItem)) for id, body in rows]
        if any(
            (w.kind, w.name, w.binding) == ("pull_request", thread.part, False) for _, w in writings
        ):
            return []  # One that is not merged decides nothing, nor do its comments.
        found = [
            ThreadTurn(
                id, w.text, w.at, writing=w, form="commit" if w.kind == "commit" else "writing"
            )
            for id, w in writings
            if w.binding and w.text
        ]
    return [_bounded(turn) for turn in found]


def _session_turns(connection: Connection, thread: Thread, session: int) -> list[ThreadTurn]:
    rows = connection.execute(SQL["entries"], {"session": session, "limit": TURN_CHARACTERS})
    entries = ordering.merged(
        [StoredMessage(name, Kind(kind), *rest) for _, name, kind, *rest in file]
        for _, file in groupby(rows.fetchall(), key=lambda row: row[0])
    )
    episodes = stored.of_sessions(connection, [session])
    written = stored.written(connection, [episode.id for episode in episodes])
    works = [
        EpisodeWork(
            episode.first_message,
            EpisodeOutline(episode.ordinal + 1, episode.title, episode.outcome),
            frozenset(edit.message for edit in written[episode.id] if edit.added or edit.removed),
            list(compress(episode.detail.commits, (item is None for item in captured))),
        )
        for episode in episodes
        for captured in [stored.repository_commits(connection, episode)]
    ]
    agent = registry.agent(thread.part if registry.is_known(thread.part) else "generic")
    return session_turns.read(entries, agent, thread.input, works)


def _bounded(turn: ThreadTurn) -> ThreadTurn:
    if len(turn.text) <= TURN_CHARACTERS:
        return turn
    return msgspec.structs.replace(turn, text=turn.text[:TURN_CHARACTERS], cut=True)


class Derived(NamedTuple):
    """What an erasure must take with it. A model may have put anything in its own words."""

    sources: set[UUID]
    """To erase whole. Their threads are then folded afresh from what is left."""
    letters: set[UUID]


def derived(connection: Connection, sources: Collection[UUID]) -> Derived:
    """All that distillation made of these sources of the log."""
    [(made, letters)] = connection.execute(SQL["derived"], {"sources": list(sources)})
    return Derived(set(made), set(letters))
