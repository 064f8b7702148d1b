"""Writing the tokens of requests: one row for each, however often its source repeats it."""

from datetime import datetime
from functools import cache

import msgspec

from recalld.agents.base import TokenUsage
from recalld.consumers.chain import Result
from recalld.core.events import raw_digest
from recalld.core.text import storable
from recalld.store.arrays import Uuids
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("projection")
_COLUMN_TYPES = ("bytea", "bytea", "timestamptz", *["int8"] * 4, "bool", *["text"] * 4)


class _Request(msgspec.Struct, gc=False):
    """A row of `usage`."""

    source: bytes
    id: bytes
    at: datetime
    input: int
    output: int
    cache_read: int
    cache_write: int
    copied: bool
    session: str
    tool: str
    owner: str
    model: str | None

    def take(self, other: "_Request | TokenUsage", session: str, model: str | None) -> None:
        """An agent repeats a request's counts, which grow while the reply streams."""
        if other.at and other.at < self.at:
            self.at = other.at
        self.input = max(self.input, other.input)
        self.output = max(self.output, other.output)
        self.cache_read = max(self.cache_read, other.cache_read)
        self.cache_write = max(self.cache_write, other.cache_write)
        self.copied &= other.copied
        self.session = min(self.session, session)
        if model != self.model:
            self.model = max(self.model or "", model or "")


def write(connection: Connection, by_source: list[list[Result]]) -> None:
    requests = {(r.source, r.id): r for results in by_source for r in _requests(results)}
    if not requests:
        return
    sources, ids = zip(*requests, strict=True)
    which = {"sources": Uuids(sources), "ids": Uuids(ids), "each": Uuids(set(sources))}
    for row in connection.execute(SQL["take_usage"], which, binary=True):
        held = _Request(*row)
        requests[held.source, held.id].take(held, held.session, held.model)
    with connection.cursor() as cursor, cursor.copy(SQL["copy_usage"]) as copy:
        copy.set_types(_COLUMN_TYPES)
        for request in requests.values():
            copy.write_row(msgspec.structs.astuple(request))


def _requests(results: list[Result]) -> list[_Request]:
    source, envelope = results[0].source.bytes, results[0].row.envelope
    owner, tool, own_session = envelope.owner, envelope.origin.tool, envelope.origin.session
    names, repeated = (owner.encode(), tool.encode()), cache(storable)
    requests: dict[str, _Request] = {}
    for result in results:
        for usage in result.usage:
            session = repeated(usage.session or own_session)
            model = repeated(usage.model) if usage.model else None
            if held := requests.get(usage.key):
                held.take(usage, session, model)
                continue
            assert usage.at
            requests[usage.key] = _Request(
                source, raw_digest(*names, usage.key.encode("utf-8", "surrogatepass")), usage.at,
                usage.input, usage.output, usage.cache_read, usage.cache_write, usage.copied,
                session, tool, owner, model,
            )  # fmt: skip
    return list(requests.values())
