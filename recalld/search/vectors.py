"""The stored vectors: which model made them, how far they are filled, and filling them.

Prose is cut into passages. A vector is keyed by its model and its passage's text, so a rebuild,
a fork or a repeated "continue" costs no second run of the model.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from itertools import pairwise

import msgspec
import numpy as np

from recalld.core.settings import Embeddings, Settings
from recalld.search.embedders import Embedder, ModelError, endpoint_name
from recalld.search.index.segments import Array, read_numbers
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("vectors")
_EPISODES = queries("episode_index")
PASSAGE_CHARACTERS = 600
EMBEDDED_CHARACTERS = 16 * PASSAGE_CHARACTERS
WAITING = np.dtype([("number", np.int64), ("size", np.int64)])
_PROBE = "The same weights give the same vector for this sentence."
_SAME_WEIGHTS = 0.97
_MARKUP = re.compile(r"[*`|~\u2500-\u259f]+|([-=_.+>/#])\1{2,}|^[ \t]*(?:[->+]|#+) ", re.MULTILINE)


class EmbeddingModel(msgspec.Struct, frozen=True):
    id: int
    name: str
    endpoint: str
    probe: bytes | None
    complete: bool
    error: str | None
    last: int
    """The latest `passages.seq`."""

    def is_named_by(self, settings: Embeddings) -> bool:
        return (self.name, self.endpoint) == (settings.model, endpoint_name(settings.url))


class Progress(msgspec.Struct, frozen=True):
    """Counts of prose messages. With embeddings turned off there is no model and nothing to do."""

    model: str | None
    total: int
    embedded: int
    error: str | None
    episodes_due: int = 0
    """How many episodes are still to be embedded."""
    seconds_left: int | None = None
    """An estimate, while the embedder is at work."""


def progress(connection: Connection, settings: Settings | Embeddings) -> Progress:
    wanted = settings.embeddings if isinstance(settings, Settings) else settings
    if not wanted.enabled:
        return Progress(None, 0, 0, None)
    model = _find(connection, wanted)
    ((total, embedded, left),) = connection.execute(
        SQL["progress"], {"model": model.id if model else 0}
    )
    due = len(waiting_episodes(connection, model.id if model else 0))
    return Progress(wanted.model, total, embedded, model.error if model else None, due, left)


def hurry(connection: Connection) -> None:
    """Have the background filler check its model and try again now, if it was backing off."""
    connection.execute(SQL["hurry"])


def drop_orphans(connection: Connection) -> None:
    """Delete the vectors whose text no message or episode has any more."""
    with connection.transaction():
        connection.execute(SQL["lock"])
        connection.execute(SQL["drop_stale_passages"])
        connection.execute(_EPISODES["drop_unused_vectors"])
        for model, digests in connection.execute(SQL["unused_vectors"]).fetchall():
            unused = set(digests)
            # After a rebuild, vectors wait for their messages to be linked to them again.
            unlinked = waiting(connection, model)["number"]
            for start in range(0, len(unlinked), 1000):
                cut = _passages(connection, unlinked[start : start + 1000].tolist())
                unused -= {digest for _, digest in cut}
            connection.execute(SQL["drop_vectors"], {"model": model, "digests": list(unused)})


def models(connection: Connection) -> list[EmbeddingModel]:
    """Latest first."""
    return [EmbeddingModel(*row) for row in connection.execute(SQL["models"], binary=True)]


def register(connection: Connection, settings: Embeddings) -> EmbeddingModel:
    while (model := _find(connection, settings)) is None:
        names = {"name": settings.model, "endpoint": endpoint_name(settings.url)}
        connection.execute(SQL["add_model"], names)
    return model


def check_weights(
    connection: Connection, settings: Embeddings, embedder: Embedder
) -> EmbeddingModel:
    """Register the model. If other weights had its name before, their vectors are useless."""
    model = register(connection, settings)
    (probe,) = embedder.embed([_PROBE]).astype("<f4")
    if model.probe is not None:
        before = np.frombuffer(model.probe, "<f4")
        if len(before) == len(probe) and before @ probe > _SAME_WEIGHTS:
            return model
        _drop(connection, [model.id])
        model = register(connection, settings)
    connection.execute(SQL["set_probe"], {"model": model.id, "probe": probe.tobytes()})
    return model


def waiting(connection: Connection, model: int, after: int = 0) -> Array:
    """The messages above `after` that are not embedded, as `WAITING`, the most wanted first."""
    wanted = {"model": model, "after": after, "characters": EMBEDDED_CHARACTERS}
    return read_numbers(connection, SQL["waiting"], **wanted).view(WAITING)


def waiting_episodes(connection: Connection, model: int, after: int = 0) -> Array:
    """The same for episodes."""
    return read_numbers(connection, _EPISODES["unembedded"], model=model, after=after).view(WAITING)


def any_waiting(connection: Connection, model: int) -> bool:
    ((found,),) = connection.execute(SQL["any_waiting"], {"model": model})
    return bool(found) or len(waiting_episodes(connection, model)) > 0


@contextmanager
def claimed(connection: Connection, model: int, numbers: Sequence[int]) -> Iterator[list[int]]:
    """Those of `numbers` that no other embedder has done or is doing."""
    try:
        own = [number for (number,) in connection.execute(SQL["claim"], {"numbers": numbers})]
        left = connection.execute(SQL["unembedded"], {"model": model, "numbers": own})
        yield [number for (number,) in left]
    finally:
        if not connection.closed:
            connection.execute(SQL["release"])


def fill(connection: Connection, model: int, embedder: Embedder, numbers: Sequence[int]) -> None:
    """Embed these messages. The model runs outside any transaction."""
    cut = _passages(connection, numbers)
    links = {"model": model, "messages": [n for n, _ in cut], "digests": [d for _, d in cut]}
    known = {digest for (digest,) in connection.execute(SQL["known"], links)}
    texts = {digest: text for (_, digest), text in cut.items() if digest not in known}
    made = _embedded(embedder, texts)
    new = [(number, digest) for number, digest in cut if digest in made]
    rows = {
        "model": model,
        "messages": [number for number, _ in new],
        "digests": [digest for _, digest in new],
        "embeddings": [made[digest] for _, digest in new],
    }
    with connection.transaction():
        connection.execute(SQL["lock"])
        connection.execute(SQL["add_vectors"], rows)
        connection.execute(SQL["add_passages"], links)


def fill_episodes(
    connection: Connection, model: int, embedder: Embedder, numbers: Sequence[int]
) -> None:
    """Embed the title with outcome of those of these episodes that have no vector."""
    wanted = {"model": model, "numbers": list(numbers)}
    made = _embedded(
        embedder, dict(connection.execute(_EPISODES["unembedded_texts"], wanted).fetchall())
    )
    with connection.transaction():
        connection.execute(SQL["lock"])
        rows = {"model": model, "digests": list(made), "embeddings": list(made.values())}
        connection.execute(_EPISODES["add_vectors"], rows)


def drop_stale(connection: Connection) -> None:
    """Delete the passages and episodes' vectors that newer versions have replaced."""
    connection.execute(SQL["drop_stale_passages"])
    with connection.transaction():
        connection.execute(SQL["lock"])
        # During a rebuild, vectors wait for their episodes to be made again.
        if connection.execute(_EPISODES["rebuilding"]).fetchone() == (False,):
            connection.execute(_EPISODES["drop_unused_vectors"])


def finish(connection: Connection, model: int) -> None:
    """Note that `model` has caught up. Search turns to it, so those before it can go."""
    connection.execute(SQL["set_complete"], {"model": model})
    if others := [other.id for other in models(connection) if other.id != model]:
        _drop(connection, others)


def set_estimate(connection: Connection, model: int, seconds: int) -> None:
    connection.execute(SQL["set_estimate"], {"model": model, "seconds": seconds})


def set_error(connection: Connection, model: int, error: str | None) -> None:
    connection.execute(SQL["set_error"], {"model": model, "error": error})


def read(
    connection: Connection, model: int, messages: Array, dimensions: int
) -> tuple[Array, Array]:
    """For each passage of these messages, the index of its message, and its vector.

    Every search waits for this, and one `HalfVector` for each row takes six times as long.
    """
    wanted = {"model": model, "messages": messages.tolist()}
    found = connection.execute(SQL["read"], wanted, binary=True).fetchall()
    if any(len(data) != 2 * (2 + dimensions) for _, data in found):
        raise ModelError("the model has changed since the history was embedded")
    halves = np.frombuffer(b"".join([data for _, data in found]), ">f2").reshape(-1, 2 + dimensions)
    return np.array([owner for owner, _ in found], np.intp), halves[:, 2:].astype(np.float32)


def split_passages(text: str) -> list[str]:
    """Cut `text` into even parts, each at the strongest break nearby."""
    count = -(-len(text) // PASSAGE_CHARACTERS)
    slack = PASSAGE_CHARACTERS // 4
    edges = [0]
    for part in range(1, count):
        aim = len(text) * part // count
        breaks = (text.rfind(mark, aim - slack, aim + slack) for mark in ("\n\n", "\n", ". ", " "))
        edges.append(next((at + 1 for at in breaks if at > edges[-1]), aim))
    parts = (text[start:end].strip() for start, end in pairwise([*edges, len(text)]))
    return list(filter(None, parts)) or ["."]


def without_markup(text: str) -> str:
    """Each mark of Markdown or of a drawn table costs the model as much as a word does."""
    return _MARKUP.sub(" ", text).strip() or text


def _embedded(embedder: Embedder, texts: dict[int, str]) -> dict[int, str]:
    """The vectors as `halfvec` literals, under the same keys. `HalfVector` is ten times slower."""
    made = embedder.embed([without_markup(text) for text in texts.values()]) if texts else ()
    literals = (msgspec.json.encode(vector.tolist()).decode() for vector in made)
    return dict(zip(texts, literals, strict=True))


def _passages(connection: Connection, numbers: Sequence[int]) -> dict[tuple[int, int], str]:
    """The text of each passage, by message and digest."""
    wanted = {"numbers": list(numbers), "characters": EMBEDDED_CHARACTERS}
    return {
        (number, int.from_bytes(blake2b(part.encode(), digest_size=8).digest(), signed=True)): part
        for number, text in connection.execute(SQL["texts"], wanted)
        for part in split_passages(text)
    }


def _find(connection: Connection, settings: Embeddings) -> EmbeddingModel | None:
    return next((model for model in models(connection) if model.is_named_by(settings)), None)


def _drop(connection: Connection, ids: list[int]) -> None:
    with connection.transaction():
        connection.execute(SQL["lock"])
        connection.execute(SQL["drop_models"], {"models": ids})
