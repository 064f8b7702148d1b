"""Reading stored episodes. `projects` is the reader's scope, and None is every project."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

import msgspec

from recalld.agents.values import fingerprint
from recalld.core.events import digest
from recalld.core.text import storable
from recalld.episodes import wording
from recalld.episodes.records import AgentCommit, FailedCommand, PullRequest, WrittenLines
from recalld.history.repository_items import RepositoryItem
from recalld.store.connection import Connection, fetch
from recalld.store.ids import prefix_range, the_one
from recalld.store.queries import queries

SQL = queries("episodes")
SHORT_HASH = 7
_COMMIT_BEFORE, _COMMIT_AFTER = timedelta(days=1), timedelta(days=14)
_FILTERS = ("sessions", "ids", "low", "high", "keys", "branch", "since", "until", "limit")

Projects = Collection[str] | None


class Detail(msgspec.Struct, frozen=True, omit_defaults=True):
    """The fields mean what they do in `records.Projected`."""

    commits: tuple[AgentCommit, ...] = ()
    pull_requests: tuple[PullRequest, ...] = ()
    failures: tuple[FailedCommand, ...] = ()
    left: tuple[str, ...] = ()
    conclusions: tuple[str, ...] = ()


class StoredEpisode(msgspec.Struct, frozen=True):
    id: str
    number: int
    """Internal. It changes whenever the row is written again."""
    session: int
    ordinal: int
    session_id: str
    tool: str
    project: str | None
    project_id: str | None
    machine: str
    folder: str | None
    started_at: datetime
    ended_at: datetime
    branch: str | None
    title: str
    ask: str
    outcome: str
    unfinished: bool
    first_message: str
    last_message: str
    files: tuple[str, ...]
    detail: Detail
    worded: str | None = None
    """The answer of a model that was asked for the title and the outcome."""


class LineMatch(msgspec.Struct, frozen=True):
    """An edit, with those of its lines that were asked for."""

    episode: str
    message: str
    at: datetime
    path: str
    added: frozenset[int]
    taken_back: frozenset[int]


def episode_id(session_id: str, first_message: str) -> UUID:
    return digest("episode", session_id, first_message)


def key(kind: Literal["file", "error", "hash", "subject", "misuse"], value: str) -> int:
    value = value[:SHORT_HASH].lower() if kind == "hash" else value
    return int(fingerprint(kind, value), 16) - 2**63


def _find(connection: Connection, projects: Projects, **filters: object) -> list[StoredEpisode]:
    """The latest first."""
    within = None if projects is None else list(projects)
    given = dict.fromkeys(_FILTERS) | filters | {"projects": within}
    return list(map(_as_worded, fetch(connection, StoredEpisode, SQL["find"], **given)))


def _as_worded(episode: StoredEpisode) -> StoredEpisode:
    found = wording.read(episode.worded or "")
    return msgspec.structs.replace(episode, title=found[0], outcome=found[1]) if found else episode


def of_sessions(connection: Connection, numbers: Iterable[int]) -> list[StoredEpisode]:
    """Each session's own, in order. The sessions were found within the reader's scope."""
    found = _find(connection, None, sessions=list(numbers))
    return sorted(found, key=lambda episode: (episode.session, episode.ordinal))


def by_ids(connection: Connection, projects: Projects, ids: Iterable[str]) -> list[StoredEpisode]:
    """In the order given, without those that are gone or out of scope."""
    ids = list(dict.fromkeys(ids))
    found = {e.id: e for e in _find(connection, projects, ids=list(map(UUID, ids)))}
    return [found[name] for name in ids if name in found]


def find(connection: Connection, projects: Projects, prefix: str) -> StoredEpisode:
    low, high = prefix_range(prefix)
    found = _find(connection, projects, low=low, high=high, limit=2)
    return the_one(found, "episode", prefix, "recalld show SESSION")


def latest(
    connection: Connection,
    projects: Projects,
    *,
    branch: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int | None = None,
) -> list[StoredEpisode]:
    """Those that overlap the period."""
    branch = branch and storable(branch)
    return _find(connection, projects, branch=branch, since=since, until=until, limit=limit)


def by_files(
    connection: Connection, projects: Projects, paths: Iterable[str], limit: int | None = None
) -> list[StoredEpisode]:
    """Those that edited any of these paths, which are relative to the repository."""
    return _find(connection, projects, keys=[key("file", path) for path in paths], limit=limit)


def by_errors(
    connection: Connection, projects: Projects, signatures: Iterable[str], limit: int | None = None
) -> list[StoredEpisode]:
    """Those with a failure that has any of these `failures.signatures`."""
    return _find(connection, projects, keys=[key("error", s) for s in signatures], limit=limit)


def with_misuse(connection: Connection, projects: Projects, limit: int) -> list[StoredEpisode]:
    """Those with a failure that is a `repeats.misuse`."""
    return _find(connection, projects, keys=[key("misuse", "")], limit=limit)


def by_commit(
    connection: Connection, projects: Projects, name: str, subject: str, at: datetime
) -> list[StoredEpisode]:
    """Those that made a commit: by its hash, or else by its subject at about that time."""
    found = _find(connection, projects, keys=[key("hash", name), key("subject", subject)])
    exact = [e for e in found if any(c.hash and name.startswith(c.hash) for c in e.detail.commits)]
    return exact or [
        episode
        for episode in found
        if any(commit.subject == subject for commit in episode.detail.commits)
        and episode.started_at - _COMMIT_BEFORE <= at <= episode.ended_at + _COMMIT_AFTER
    ]


def by_hashes(
    connection: Connection, projects: Projects, names: Iterable[str]
) -> list[StoredEpisode]:
    """Those that made a commit whose hash starts as one of these does."""
    return _find(connection, projects, keys=[key("hash", name) for name in names])


def repository_commits(
    connection: Connection, episode: StoredEpisode
) -> list[RepositoryItem | None]:
    """For each of an episode's commits, what was captured of it from the repository."""
    commits = episode.detail.commits
    wanted = {
        "hashes": [commit.hash for commit in commits],
        "subjects": [commit.subject for commit in commits],
        "project": episode.project_id,
        "since": episode.started_at - _COMMIT_BEFORE,
        "until": episode.ended_at + _COMMIT_AFTER,
    }
    rows = connection.execute(SQL["repository_commits"], wanted) if commits else ()
    found = {place: msgspec.json.decode(body, type=RepositoryItem) for place, body in rows}
    return [found.get(place + 1) for place in range(len(commits))]


def by_lines(
    connection: Connection, projects: Projects, marks: Collection[int], limit: int | None = None
) -> list[LineMatch]:
    """The edits that wrote any of these `lines.marks`, in whichever file, the latest first."""
    within, wanted = None if projects is None else list(projects), frozenset(marks)
    query = SQL["edits_with_lines"]
    return [
        msgspec.structs.replace(row, added=row.added & wanted, taken_back=row.taken_back & wanted)
        for row in fetch(
            connection, LineMatch, query, marks=list(wanted), projects=within, limit=limit
        )
    ]


def written(connection: Connection, ids: Iterable[str]) -> dict[str, list[WrittenLines]]:
    """The edits of each of these episodes. The list is empty for one that made none."""
    found: dict[str, list[WrittenLines]] = defaultdict(list)
    rows = connection.execute(SQL["edits"], {"ids": list(map(UUID, ids))}, binary=True)
    for episode, path, message, *marks in rows:
        found[episode].append(WrittenLines(path, message, *map(tuple, marks)))
    return found
