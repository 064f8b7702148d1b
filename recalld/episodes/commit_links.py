"""Which episodes a captured commit came from. It needs no checkout, so a hub can tell."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from recalld.episodes import stored
from recalld.episodes.stored import StoredEpisode
from recalld.history.repository_items import Captured, RepositoryItem
from recalld.store.connection import Connection

WITHIN = timedelta(hours=3)
"""How long after an episode a person may commit its edits by hand."""
_CLOCKS_DIFFER = timedelta(days=1)


class Link(msgspec.Struct, frozen=True):
    episodes: list[StoredEpisode]
    """The likeliest first."""
    evidence: str


def subject(commit: RepositoryItem) -> str:
    return commit.text.partition("\n")[0].strip()


def of_commit(connection: Connection, commit: Captured) -> Link | None:
    item, scope = commit.item, [commit.project_id]
    made = stored.by_commit(connection, scope, item.name, subject(item), item.at)
    near = stored.latest(connection, scope, since=item.at - WITHIN, until=item.at)
    return link(item, made or near)


def link(commit: RepositoryItem, episodes: Sequence[StoredEpisode]) -> Link | None:
    """`episodes` are of the commit's project."""
    said = subject(commit)
    if made := [
        episode
        for episode in episodes
        for own in episode.detail.commits
        if (own.hash and commit.name.startswith(own.hash))
        or (
            own.subject == said
            and episode.started_at - _CLOCKS_DIFFER
            <= commit.at
            <= episode.ended_at + _CLOCKS_DIFFER
        )
    ]:
        return Link(list({e.id: e for e in made}.values()), "The agent made this commit.")
    files = set(commit.files) if commit.binding else set()
    editing = [
        episode
        for episode in episodes
        if episode.started_at <= commit.at <= episode.ended_at + WITHIN
        and not files.isdisjoint(episode.files)
    ]
    edited = files & {path for episode in editing for path in episode.files}
    if not editing or len(edited) * 3 < len(files):
        return None
    editing.sort(
        key=lambda e: (min(e.ended_at, commit.at), len(files & set(e.files))), reverse=True
    )
    return Link(editing, "Likely from this work, which edited its files just before.")
