"""A session as its episodes, and the votes on what was injected into it."""

from collections import defaultdict
from datetime import datetime, timedelta

import msgspec

from recalld.core.errors import NotFoundError
from recalld.core.text import one_line
from recalld.episodes import commit_links, stored, views
from recalld.episodes.fate import Fate
from recalld.episodes.stored import StoredEpisode
from recalld.history import receipts, repository_items, sessions
from recalld.history.directory import Directory
from recalld.notes import actions, checkouts, states
from recalld.service import authors
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection

_WHOLE_ID = 12
"""An episode is named by at least this much of its id, as in a brief."""
_SUBJECT_LIMIT = 300


class StoryCommit(msgspec.Struct, frozen=True):
    hash: str | None
    subject: str


class StoryEpisode(msgspec.Struct, frozen=True):
    """An episode without its fate, which takes time to judge. `/v1/fates` has that."""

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
    subjects: dict[str, str]
    """By item, the note's text or the episode's title, where no message holds the injection."""


class EpisodeFate(msgspec.Struct, frozen=True):
    id: str
    fate: Fate
    fate_reason: str
    likely_commits: list[StoryCommit]
    """Those that its agent did not make, and that came from its edits as far as can be told."""


class SessionFates(msgspec.Struct, frozen=True):
    episodes: list[EpisodeFate]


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
        injections = receipts.of_session(connection, found.tool, found.session_id)
        return SessionStory(
            **sessions.fields(found),
            messages=count,
            revision=revision,
            episodes=list(map(_told, episodes)),
            injections=injections,
            named=named,
            subjects=_subjects(context, connection, injections),
        )


def _subjects(
    context: Context, connection: Connection, injections: list[receipts.Injection]
) -> dict[str, str]:
    """A receipt holds no text, and nobody can vote on an id."""
    ids, projects = defaultdict(list), context.access.projects
    for item in {item for each in injections if not each.message_id for item in each.items}:
        kind, _, name = item.partition(":")
        ids[kind].append(name)
    found: dict[str, str] = {}
    if ids["episode"]:
        episodes = stored.by_ids(connection, projects, ids["episode"])
        found |= {f"episode:{episode.id}": episode.title for episode in episodes}
    if ids["note"]:
        reader = authors.caller_reader(context, connection, projects)
        notes = states.load(connection, "by_ids", ids=ids["note"])
        for note in checkouts.readable(Directory(connection), reader, notes):
            found[f"note:{note.id}"] = one_line(note.written.text, _SUBJECT_LIMIT)
    return dict(sorted(found.items()))


@use_case()
def session_fates(context: Context, session: str) -> SessionFates:
    """What became of each episode of a session: its fate, and the commits made of it by hand."""
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)
        likely = _likely_commits(connection, stored.of_sessions(connection, [found.number]))
        judged = views.of_session(connection, found, context.caller.place)
    return SessionFates([EpisodeFate(e.id, e.fate, e.fate_reason, likely[e.id]) for e in judged])


def _likely_commits(
    connection: Connection, episodes: list[StoredEpisode]
) -> defaultdict[str, list[StoryCommit]]:
    """Each commit goes to one episode, as in `standup`."""
    found: defaultdict[str, list[StoryCommit]] = defaultdict(list)
    editing = [episode for episode in episodes if episode.files]
    if not editing or not (project := editing[0].project_id):
        return found
    period = editing[0].started_at, editing[-1].ended_at + timedelta(days=1)
    commits = [each.item for each in repository_items.commits(connection, [project], *period)]
    links = commit_links.of_commits(connection, project, commits)
    for commit in (commit for commit in commits if commit.name in links):
        maker, subject = links[commit.name].episodes[0], commit_links.subject(commit)
        own = maker.detail.commits
        if not any(c.subject == subject or commit.name.startswith(c.hash or "-") for c in own):
            found[maker.id].append(StoryCommit(commit.name, subject))
    return found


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
