"""Which episodes a captured commit came from. It needs no checkout, so a hub can tell."""

import re
from collections.abc import Sequence
from datetime import timedelta

import msgspec

from recalld.episodes import stored
from recalld.episodes.stored import StoredEpisode
from recalld.history.repository_items import Captured, RepositoryItem
from recalld.store.connection import Connection

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_SOON = timedelta(hours=4)
"""A commit by hand that comes later, up to a day, must hold just the episode's files."""
_SQUASH = re.compile(r"\(#(\d{1,9})\)$")


class CommitLink(msgspec.Struct, frozen=True):
    episodes: list[StoredEpisode]
    """The likeliest first."""
    evidence: str


def subject(commit: RepositoryItem) -> str:
    return commit.text.partition("\n")[0].strip()


def squashed_request(commit: RepositoryItem) -> int | None:
    """The number of the pull request that it squashes."""
    found = _SQUASH.search(subject(commit))
    return int(found[1]) if found else None


def of_commit(connection: Connection, commit: Captured) -> CommitLink | None:
    return of_commits(connection, commit.project_id, [commit.item]).get(commit.item.name)


def of_commits(
    connection: Connection, project: str, commits: Sequence[RepositoryItem]
) -> dict[str, CommitLink]:
    """By hash, for those that have a link. A commit gets the same one in any company."""
    if not commits:
        return {}
    times = [commit.at for commit in commits]
    near = stored.latest(connection, [project], since=min(times) - _DAY, until=max(times) + _DAY)
    named = stored.by_hashes(connection, [project], [commit.name for commit in commits])
    episodes, links = list({e.id: e for e in near + named}.values()), {}
    for commit in commits:
        around = [e for e in episodes if e.started_at - _DAY <= commit.at <= e.ended_at + _DAY]
        if link := _made(commit, named, around) or _edited(commit, around):
            links[commit.name] = link
    return links


def _made(
    commit: RepositoryItem, named: list[StoredEpisode], around: list[StoredEpisode]
) -> CommitLink | None:
    """A rebase changes a commit's hash, and keeps its subject and the time it was written."""
    said, request = subject(commit), squashed_request(commit)
    made = [
        e for e in named if any(c.hash and commit.name.startswith(c.hash) for c in e.detail.commits)
    ] or [e for e in around if any(c.subject == said for c in e.detail.commits)]
    if made:
        return CommitLink(
            sorted(made, key=lambda e: _apart(commit, e)), "The agent made this commit."
        )
    opened = [e for e in around for r in e.detail.pull_requests if r.url.endswith(f"/{request}")]
    return (
        CommitLink(opened, "It squashes the pull request that this work opened.")
        if opened
        else None
    )


def _edited(commit: RepositoryItem, around: list[StoredEpisode]) -> CommitLink | None:
    files = set(commit.files) if commit.binding else set()
    editing = [
        e
        for e in around
        if e.started_at <= commit.at
        and not files.isdisjoint(e.files)
        and (_apart(commit, e) <= _SOON or (len(files) > 1 and files == set(e.files)))
    ]
    edited = files & {path for episode in editing for path in episode.files}
    if not editing or len(edited) * 3 < len(files):
        return None

    def likelihood(e: StoredEpisode) -> float:
        # One that lasts for days was mostly idle, so its length counts against it.
        hours = (_apart(commit, e) * 4 + (commit.at - e.started_at) / 4) / _HOUR
        return len(files.intersection(e.files)) / (1 + hours)

    editing.sort(key=likelihood, reverse=True)
    return CommitLink(editing, "Likely from this work, which edited its files just before.")


def _apart(commit: RepositoryItem, episode: StoredEpisode) -> timedelta:
    return max(commit.at - episode.ended_at, episode.started_at - commit.at, timedelta())
