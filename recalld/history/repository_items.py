"""What is written around a repository: commits, decision documents, issues and pull requests.

They are no part of any session, so they have a table and a reconcile of their own.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Annotated, Literal, get_args
from uuid import UUID

import msgspec

from recalld.core.text import storable, storable_json
from recalld.store.connection import Connection, fetch
from recalld.store.ids import prefix_range, the_one
from recalld.store.queries import queries

SQL = queries("repository_items")

Kind = Literal["commit", "document", "pull_request", "issue"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class DependencyChange(msgspec.Struct, frozen=True, omit_defaults=True):
    manifest: str
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class RepositoryItem(msgspec.Struct, frozen=True, omit_defaults=True):
    """The value of one record."""

    kind: Kind
    name: str
    """A commit's id, a document's path, or `NUMBER` and `NUMBER/COMMENT` on GitHub."""
    text: str
    at: Annotated[datetime, msgspec.Meta(tz=True)]
    commit: str | None = None
    url: str | None = None
    files: tuple[str, ...] = ()
    """The first few that a commit changed."""
    schemas: tuple[str, ...] = ()
    """The schemas and migrations among all that it changed."""
    dependencies: tuple[DependencyChange, ...] = ()
    binding: bool = True
    """False for what decides nothing: a bot's or a stranger's words, or an unmerged proposal."""


class Captured(msgspec.Struct, frozen=True):
    """An item, with the project that it belongs to."""

    project_id: str
    project: str
    item: RepositoryItem


class Gathering(msgspec.Struct, frozen=True):
    """How one clone, or one repository on GitHub, last compared with the log."""

    source: UUID
    tool: str
    place: str
    total: int = 0
    missing: int = 0
    capped: bool = False
    """It has older commits than `distil.commits` lets in."""
    error: str | None = None
    cursors: dict[str, str] = {}
    """Where the next request to GitHub takes up."""


def commits(
    connection: Connection, projects: Collection[str] | None, since: datetime, until: datetime
) -> list[Captured]:
    """Those written in a period, oldest first, and each once however many clones hold it."""
    return _commits(connection, projects, since=since, until=until)


def find_commit(connection: Connection, projects: Collection[str] | None, prefix: str) -> Captured:
    """By a prefix of its hash, or of the id that a search gives it."""
    low, high = prefix_range(prefix)
    found = _commits(connection, projects, prefix=storable(prefix).lower(), low=low, high=high)
    return the_one(
        list({each.item.name: each for each in found}.values()), "commit", prefix, "git log"
    )


def _commits(
    connection: Connection, projects: Collection[str] | None, **filters: object
) -> list[Captured]:
    given = dict.fromkeys(("since", "until", "prefix", "low", "high")) | filters
    within = None if projects is None else list(projects)
    return fetch(connection, Captured, SQL["commits"], projects=within, **given)


def coverage(connection: Connection) -> list[Gathering]:
    rows = connection.execute(SQL["gatherings"])
    return [msgspec.json.decode(state, type=Gathering) for (state,) in rows]


def file(connection: Connection, tool: str, gatherings: Sequence[Gathering]) -> None:
    """Keep these as all that is gathered from `tool`."""
    places = [storable(gathering.place) for gathering in gatherings]
    with connection.transaction(), connection.cursor() as cursor:
        cursor.execute(SQL["drop_other_gatherings"], {"tool": tool, "places": places})
        rows = [
            {"source": gathering.source, "place": place, "state": storable_json(gathering)}
            for gathering, place in zip(gatherings, places, strict=True)
        ]
        cursor.executemany(SQL["put_gathering"], rows)


def damaged(connection: Connection, gatherings: Sequence[Gathering]) -> list[UUID]:
    """The sources that have fewer rows than the log gave them."""
    where = {
        "sources": [gathering.source for gathering in gatherings],
        "logged": [gathering.total - gathering.missing for gathering in gatherings],
    }
    return [source for (source,) in connection.execute(SQL["damaged"], where)]


def records(connection: Connection, low: UUID, high: UUID) -> list[tuple[UUID, UUID]]:
    """Up to two records with an id in this range, each with its source."""
    return connection.execute(SQL["records"], {"low": low, "high": high}).fetchall()
