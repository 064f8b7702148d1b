"""Episodes as they are shown, each with its fate in the reader's checkout."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from recalld.core.errors import RecalldError
from recalld.core.git.checkout import Checkout, find_checkout, is_folder, real
from recalld.core.git.commands import GitError
from recalld.episodes import stored
from recalld.episodes.fate import EpisodeEdits, Fate, Verdict, cache_key, fate
from recalld.episodes.history import History, OutOfTimeError
from recalld.episodes.records import StoredMessage, WrittenLines
from recalld.episodes.stored import StoredEpisode
from recalld.history import projects, sessions
from recalld.store.connection import Connection

SECONDS = 5.0
"""For the fates of one answer to a person, or to an agent that asked."""
_AT_ONCE = 4

Place = Path | Literal["elsewhere"] | None
"""The reader's folder. One on another machine has a checkout that none here can stand in for."""


class EpisodeFailure(msgspec.Struct, frozen=True):
    command: str
    error: str
    fix: str | None


class Episode(msgspec.Struct, frozen=True):
    """One thing that was asked for, and what came of it."""

    id: str
    session_id: str
    tool: str
    project: str | None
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
    """Those that it edited, relative to the repository."""
    commits: tuple[str, ...]
    """Their hashes, as git printed them."""
    pull_requests: tuple[str, ...]
    failures: tuple[EpisodeFailure, ...]
    fate: Fate
    fate_reason: str


def shown(
    connection: Connection,
    episodes: Sequence[StoredEpisode],
    folder: Place,
    seconds: float = SECONDS,
) -> list[Episode]:
    """`folder` is the reader's. Fates are judged in order, for as long as there is time."""
    return _judged(connection, episodes, work_of(connection, episodes), folder, seconds)


def work_of(connection: Connection, episodes: Sequence[StoredEpisode]) -> list[EpisodeEdits]:
    written = stored.written(connection, [episode.id for episode in episodes if episode.files])
    return [_work(episode, written[episode.id]) for episode in episodes]


def _work(e: StoredEpisode, written: Sequence[WrittenLines]) -> EpisodeEdits:
    return EpisodeEdits(
        e.started_at, e.files, written, e.detail.commits, e.ended_at, e.branch, e.folder
    )


def of_session(
    connection: Connection, session: sessions.Session, folder: Place, seconds: float = SECONDS
) -> list[Episode]:
    """In order, and with those that a fork inherited."""
    deadline = time.monotonic() + seconds
    own = shown(connection, stored.of_sessions(connection, [session.number]), folder, seconds)
    earlier = _judged(
        connection, *inherited(connection, session), folder, deadline - time.monotonic()
    )
    return sorted(earlier + own, key=lambda e: e.started_at) if earlier else own


def inherited(
    connection: Connection, session: sessions.Session
) -> tuple[list[StoredEpisode], list[EpisodeEdits]]:
    """They are made now, as the stored ones of the first session go on past the fork."""
    held = connection.execute(sessions.SQL["inherited_order"], {"session": session.number})
    if not (copied := {row[0] for row in held}):
        return [], []
    ids = [name for name in sessions.order(connection, session) if name in copied]
    from recalld.episodes import writer

    place = writer.setting(connection, session.number)
    said = list(sessions.messages(connection, ids))
    said_in = {message.id: message.session_id for message in said}
    made = (
        place.episodes(msgspec.convert(said, list[StoredMessage], from_attributes=True))
        if place
        else []
    )
    shared = sessions.fields(session) | {"number": 0, "session": session.number, "ordinal": 0}
    shared["project_id"] = projects.scope(connection, session.project)
    rows = [
        shared
        | msgspec.structs.asdict(episode)
        | {"id": stored.episode_id(name, episode.first_message).hex, "session_id": name}
        | {"detail": writer.detail(episode)}
        for episode in made
        for name in [said_in[episode.first_message]]
    ]
    episodes = msgspec.convert(rows, list[StoredEpisode])
    return episodes, [_work(e, own.written) for e, own in zip(episodes, made, strict=True)]


def _judged(
    connection: Connection,
    episodes: Sequence[StoredEpisode],
    works: Sequence[EpisodeEdits],
    folder: Place,
    seconds: float,
) -> list[Episode]:
    deadline, found = time.monotonic() + seconds, dict[int, Verdict]()
    for project in dict.fromkeys(episode.project_id for episode in episodes):
        places = [place for place, e in enumerate(episodes) if e.project_id == project]
        asks = project and any(works[place].files for place in places)
        checkout = checkout_of(connection, project, folder) if project and asks else None
        judged = verdicts([works[place] for place in places], checkout, deadline)
        found.update(zip(places, judged, strict=True))
    if folder is None:
        # The checkout on record cannot show what a joined machine has not pushed.
        joined = {name for (name,) in connection.execute(stored.SQL["joined_machines"])}
        for place, episode in enumerate(episodes):
            if episode.machine in joined and found[place].fate == Fate.NEVER_COMMITTED:
                found[place] = Verdict(Fate.UNKNOWN, f"its lines may be only on {episode.machine}")
    return [public(episode, found[place]) for place, episode in enumerate(episodes)]


def checkout_of(connection: Connection, project: str, folder: Place) -> Checkout | None:
    """The reader's, if it is one of this project. Or else the one on record, if that is here."""
    if folder == "elsewhere":
        return None
    recorded = connection.execute(stored.SQL["project_folders"], {"project": project}).fetchall()
    for place in filter(None, (folder, *(Path(name) for (name,) in recorded))):
        try:
            if is_folder(place) and projects.scope(connection, None, folder=place) == project:
                return find_checkout(real(place))
        except RecalldError:  # The fate then says that there is no checkout to look in.
            continue
    return None


def verdicts(
    works: Sequence[EpisodeEdits], checkout: Checkout | None, deadline: float
) -> list[Verdict]:
    """It needs no database, so a joined machine can judge what its hub sends."""
    if checkout is None or not any(work.files for work in works):
        return [fate(work, None, deadline) for work in works]
    try:
        head = History(checkout, deadline).head()
    except (OutOfTimeError, GitError):
        return [fate(work, checkout, deadline) for work in works]  # Each says why it cannot tell.
    with ThreadPoolExecutor(_AT_ONCE) as pool:  # The time goes in waiting for git.
        return list(pool.map(lambda work: _cached(work, checkout, head, deadline), works))


def _cached(work: EpisodeEdits, checkout: Checkout, head: str | None, deadline: float) -> Verdict:
    kept = _kept_under(cache_key(work, checkout, head))
    if kept:
        return kept[0]
    if (verdict := fate(work, checkout, deadline)).settled:
        kept.append(verdict)
    return verdict


@lru_cache(maxsize=4096)
def _kept_under(_key: str) -> list[Verdict]:
    """Empty until a verdict is settled."""
    return []


def public(episode: StoredEpisode, verdict: Verdict) -> Episode:
    fields, detail = msgspec.structs.asdict(episode), episode.detail
    return Episode(
        **{name: fields[name] for name in Episode.__struct_fields__ if name in fields},
        commits=tuple(commit.hash for commit in detail.commits if commit.hash),
        pull_requests=tuple(request.url for request in detail.pull_requests),
        failures=tuple(EpisodeFailure(f.command, f.error, f.fix) for f in detail.failures),
        fate=verdict.fate,
        fate_reason=verdict.reason,
    )
