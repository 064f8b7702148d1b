"""A session as its episodes, and the votes on what was injected into it."""

from datetime import datetime

import msgspec

from recalld.core.errors import NotFoundError
from recalld.episodes import stored, views
from recalld.episodes.stored import StoredEpisode
from recalld.history import receipts, repository_items, sessions
from recalld.notes import actions
from recalld.service import authors
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection

_WHOLE_ID = 12
"""An episode is named by at least this much of its id, as in a brief."""


class StoryCommit(msgspec.Struct, frozen=True):
    hash: str | None
    subject: str


class StoryEpisode(msgspec.Struct, frozen=True):
    """An episode without its fate, which takes time to judge. `/v1/show` has that."""

    id: str
    title: str
    outcome: str
    unfinished: bool
    started_at: datetime
    ended_at: datetime
    branch: str | None
    first_message: str
    files: tuple[str, ...]
    commits: list[StoryCommit]
    pull_requests: list[str]
    left: tuple[str, ...]
    """The open steps of the agent's checklist."""


class SessionStory(sessions.Summary, frozen=True):
    messages: int
    """How many it has of its own. A fork inherits more."""
    revision: str
    """It changes when a message is added, changed or forgotten."""
    episodes: list[StoryEpisode]
    injections: list[receipts.Injection]
    named: str | None
    """The episode whose id was given in place of the session's."""


@use_case()
def session_story(context: Context, session: str) -> SessionStory:
    """It sends no message, so a long session costs little more than a short one."""
    with context.connection() as connection:
        found, named = _find(connection, context.access.projects, session)
        [(count, revision)] = connection.execute(sessions.SQL["extent"], {"session": found.number})
        if episodes := views.inherited(connection, found)[0]:
            revision += f"-{len(sessions.order(connection, found))}"  # The first session's may go.
        episodes += stored.of_sessions(connection, [found.number])
        receipts.settle(connection)
        return SessionStory(
            **sessions.fields(found),
            messages=count,
            revision=revision,
            episodes=list(map(_told, episodes)),
            injections=receipts.of_session(connection, found.tool, found.session_id),
            named=named,
        )


def _find(
    connection: Connection, projects: stored.Projects, name: str
) -> tuple[sessions.Session, str | None]:
    try:
        return sessions.find(connection, name, projects), None
    except NotFoundError as absent:
        if len(name) < _WHOLE_ID:
            raise
        try:
            episode = stored.find(connection, projects, name)
        except NotFoundError:
            raise absent from None
    return sessions.numbered(connection, episode.session_id, episode.session), episode.id


def _told(episode: StoredEpisode) -> StoryEpisode:
    fields, detail = msgspec.structs.asdict(episode), episode.detail
    return StoryEpisode(
        **{name: fields[name] for name in StoryEpisode.__struct_fields__ if name in fields},
        commits=[StoryCommit(commit.hash, commit.subject) for commit in detail.commits],
        pull_requests=[request.url for request in detail.pull_requests],
        left=detail.left,
    )


@use_case(writes=True)
def vote_on_injection(
    context: Context, session: str, id: str, item: str, *, down: bool
) -> receipts.Injection:
    """Vote an injected item down, or take that back. Each place counts once."""
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)

        def injection() -> receipts.Injection:
            for each in receipts.of_session(connection, found.tool, found.session_id):
                if each.id == id and item in each.items and not item.startswith("notice:"):
                    return each
            raise NotFoundError("That session has no such injected note or piece of history.")

        id, (kind, _, name) = injection().id, item.partition(":")
        if context.access.projects is not None:
            _require_within(connection, context.access.projects, kind, name)
        if receipts.vote(connection, id, item, down=down) and kind == "note":
            try:
                writer = authors.caller_writer(context, connection)
                actions.vote(connection, writer, name, helpful=False, taken_back=not down)
            except Exception:  # The note's vote is in the journal, which no transaction reaches.
                receipts.vote(connection, id, item, down=not down)
                raise
        return injection()


def _require_within(connection: Connection, projects: frozenset[str], kind: str, name: str) -> None:
    """A session that moved was told of another project too, whose briefs a vote would change."""
    if kind == "episode":
        stored.find(connection, projects, name)
    elif kind == "session":
        sessions.find(connection, name, projects)
    elif kind == "message":
        wanted = {"id": name, "projects": list(projects)}
        if not connection.execute(sessions.SQL["message_within"], wanted).fetchone():
            repository_items.find_commit(connection, projects, name)
