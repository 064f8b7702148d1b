"""The commits that a prompt speaks of, and the episodes that made them."""

import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from difflib import SequenceMatcher
from typing import NamedTuple

import msgspec

from recalld.briefs.relevance import Topic
from recalld.core.errors import RecalldError
from recalld.core.git.checkout import Checkout
from recalld.core.text import storable
from recalld.episodes import authorship, commit_links, failures, stored, targets
from recalld.episodes.stored import StoredEpisode
from recalld.history.repository_items import RepositoryItem
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("briefs")
_QUOTE_WORDS, _LINE_SHARE = 4, 0.6
_READ_CHARACTERS, _OPENING_CHARACTERS = 6000, 400
_COMMITTED_WITHIN, _AMENDED_WITHIN = timedelta(days=3), timedelta(hours=2)
_JUST_BEFORE, _JUST_AFTER = timedelta(minutes=75), timedelta(minutes=10)
_KIND = re.compile(r"^[a-z]+(?:\([^)]*\))?!?: | \(#\d+\)$")
"""What a convention adds to a subject, as in "fix(cart): … (#12)"."""
_TRAILER = re.compile(r"^\w+(?:-\w+)+: .*$", re.MULTILINE)


class CapturedCommit(NamedTuple):
    id: str
    """Of its record."""
    item: RepositoryItem

    @property
    def subject(self) -> str:
        return self.item.text.partition("\n")[0]

    @property
    def body(self) -> str:
        return _TRAILER.sub("", self.item.text.partition("\n")[2])

    @property
    def opening(self) -> str:
        """The start of its message, without what conventions add."""
        return f"{_KIND.sub('', self.subject)}\n{self.body}"[:_OPENING_CHARACTERS]


class Nearby(NamedTuple):
    episode: StoredEpisode
    apart: timedelta
    """From its nearest message to the commit. Negative if the commit came first."""
    files: int
    """How many of the commit's files it edited."""


def named(
    connection: Connection, project: str, rarity: Mapping[str, float], least: float
) -> list[CapturedCommit]:
    """Those whose subject says what the prompt says. `rarity` has the prompt's terms."""
    shares = []
    for commit in having(connection, project, list(rarity), min(len(rarity), 2)):
        own = Topic.of(_KIND.sub("", commit.subject)).terms
        shared = [term for term in own if term in rarity]
        of_prompt = sum(map(rarity.__getitem__, shared)) / sum(rarity.values())
        if shared and (likeness := of_prompt * len(shared) / len(own)) >= least:
            shares.append((likeness, commit))
    best = max((share for share, _ in shares), default=0)
    return [commit for share, commit in shares if share == best]


def quoting(
    connection: Connection, project: str, errors: list[str], is_rare: Callable[[str], bool]
) -> CapturedCommit | None:
    """The latest whose message quotes one of these lines, or a telling part of it."""
    for line in errors:
        words = failures.lasting_words(line)
        found = [
            commit
            for commit in having(connection, project, Topic.of(" ".join(words)).terms, 2)
            if (quote := _quote(words, commit)) and is_rare(quote)
        ]
        if found:
            return max(found, key=lambda commit: commit.item.at)
    return None


def _quote(words: list[str], commit: CapturedCommit) -> str | None:
    message = failures.lasting_words(commit.item.text[:_READ_CHARACTERS])
    start, _, size = SequenceMatcher(None, words, message, autojunk=False).find_longest_match()
    quote = " ".join(words[start : start + size])
    telling = size >= _QUOTE_WORDS and (
        failures.is_error(quote) or size >= _LINE_SHARE * len(words)
    )
    return quote if telling and failures.signature(quote) else None


def having(
    connection: Connection, project: str, wanted: list[str], least: int
) -> list[CapturedCommit]:
    """Those with most of these terms, and at least `least`."""
    rows = connection.execute(
        SQL["commits_with"], {"project": project, "terms": wanted, "least": least}
    )
    return [CapturedCommit(id, msgspec.json.decode(body, type=RepositoryItem)) for id, body in rows]


def makers(
    connection: Connection, project: str, commit: CapturedCommit, checkout: Checkout | None
) -> list[StoredEpisode]:
    """One episode for each session that wrote its lines, the likeliest first.

    Where no edit has them or there is no checkout to read them from, the link by time decides.
    """
    ids = _writers(connection, project, commit, checkout) if checkout else []
    if written := stored.by_ids(connection, [project], ids):
        return written
    link = commit_links.of_commits(connection, project, [commit.item]).get(commit.item.name)
    return link.episodes[:1] if link else []


def _writers(
    connection: Connection, project: str, commit: CapturedCommit, checkout: Checkout
) -> list[str]:
    try:
        target = targets.read(checkout, checkout.top, commit.item.name)
    except RecalldError:  # It was captured from another clone.
        return []
    paths = {path for file in target.files for path in (file.path, *file.former_paths)}
    until = target.commit.committed + authorship.CLOCKS_DIFFER if target.commit else None
    edits = authorship.edits(connection, project, list(map(storable, paths)), until=until)
    first: dict[str, str] = {}
    for episode, claim in authorship.claims(target, edits).items():
        first.setdefault(claim.session_id, episode)
    return list(first.values())


def nearest_work(connection: Connection, project: str, commit: CapturedCommit) -> Nearby | None:
    """For a commit that no captured edit wrote, the work that it most likely came out of.

    That was under way at about its time, or edited its files in the days before.
    """
    item = commit.item
    window = {"since": item.at - _COMMITTED_WITHIN, "until": item.at + _AMENDED_WITHIN}
    rows = connection.execute(SQL["apart"], window | {"project": project, "at": item.at})
    apart: dict[str, timedelta] = dict(rows.fetchall())
    found = [
        Nearby(episode, apart[episode.id], len(set(item.files).intersection(episode.files)))
        for episode in stored.by_ids(connection, [project], list(apart))
    ]

    def likelihood(work: Nearby) -> float:
        return (1 + 4 * work.files / len(item.files)) / (1 + abs(work.apart) / timedelta(hours=1))

    likely = (work for work in found if work.files or -_JUST_AFTER <= work.apart <= _JUST_BEFORE)
    return max(likely, key=likelihood, default=None)
