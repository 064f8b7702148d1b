"""The terms of each episode. They are stored, as reading a project's texts takes seconds.

The episode stage stores them when it has nothing else to do. Until then a reader makes its own.
An episode's terms are ascending 64-bit keys, little-endian: a term's hash, above twice its weight.
After a change to how they are made, raise `episodes.projection.VERSION`, or the stored ones stay.
"""

import msgspec
import numpy as np

from recalld.episodes.stored import Detail
from recalld.search.index.segments import Array
from recalld.search.index.terms import HASH_BITS, hashed_terms
from recalld.store.connection import Connection, despite_conflicts
from recalld.store.queries import queries

SQL = queries("episode_terms")
HEADLINE, SUMMARY, SAID = 3.0, 1.5, 0.5
"""What one mention counts for: in a title or a commit's subject; in the ask, the outcome, a file's
path or a commit's body; in a follow-up or a reply that ends a turn."""

_WEIGHT = np.uint64((1 << 64 - HASH_BITS) - 1)
_BODY_CHARACTERS = 2000
_BATCH = 200


def joined(packed: Array) -> tuple[Array, Array, Array]:
    """A copy of several episodes' keys, the index of each key's episode, and where each ends."""
    sizes = np.fromiter(map(len, packed), np.intp, len(packed)) // 8
    rows = np.repeat(np.arange(len(packed), dtype=np.int32), sizes)
    return np.frombuffer(bytearray().join(packed), "<u8"), rows, sizes.cumsum()


def unpack(packed: Array) -> tuple[Array, Array, Array]:
    """For each term of each episode: the episode's index, the term's hash and its weight."""
    keys, rows, _ = joined(packed)
    return rows, keys & ~_WEIGHT, keys.astype(np.uint16) / np.float32(2)


def make(connection: Connection, numbers: list[int]) -> dict[int, bytes]:
    """The terms of those of these episodes that exist, from their texts."""
    made = {}
    for row in connection.execute(SQL["texts"], {"numbers": numbers}, binary=True):
        number, title, ask, outcome, files, encoded, said = row
        detail = msgspec.json.decode(encoded, type=Detail)
        headlines = [title, *(commit.subject for commit in detail.commits)]
        headlines += [request.title for request in detail.pull_requests]
        bodies = [commit.body for commit in detail.commits]
        bodies += [f"{request.url} {request.body}" for request in detail.pull_requests]
        summary = [ask, outcome, *files, *(body[:_BODY_CHARACTERS] for body in bodies)]
        made[number] = _pack({HEADLINE: headlines, SUMMARY: summary, SAID: [said]})
    return made


def _pack(fields: dict[float, list[str]]) -> bytes:
    hashed = [np.frombuffer(hashed_terms("\n".join(texts)), "<u8") for texts in fields.values()]
    hashes, places = np.unique(np.concatenate(hashed), return_inverse=True)
    mentions = np.repeat(list(fields), [len(part) for part in hashed])
    doubled = (2 * np.bincount(places, mentions, len(hashes))).astype(np.uint64)
    return bytes((hashes | np.minimum(doubled, _WEIGHT)).astype("<u8"))


def store(connection: Connection, after: int) -> int:
    """Store the next few that are absent. Return the number up to which no more are."""
    [(numbers, newest)] = connection.execute(SQL["absent"], {"after": after, "limit": _BATCH})
    if not numbers:
        return int(newest)
    made = make(connection, numbers)

    def write() -> None:
        with connection.transaction():
            connection.execute("LOCK sources IN ROW EXCLUSIVE MODE")  # A rebuild waits for this.
            connection.execute(SQL["add"], {"numbers": list(made), "terms": list(made.values())})

    despite_conflicts(write)
    return int(numbers[-1])
