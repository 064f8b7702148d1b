"""Events for what has no file to tail. They are redacted and named like any other record."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from uuid import UUID

import msgspec

from recalld.core import events
from recalld.core.events import Batch, Envelope, Origin, Record, Repository
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor
from recalld.core.text import TRIM_MARK, storable
from recalld.history.repository_items import RepositoryItem

TEXT_LIMIT = 64 * 1024

Held = Callable[[UUID], set[bytes]]
"""The ids of the records that the log holds of a source."""
Publish = Callable[[Batch], None]


class LogWriter:
    """One repository's source. Every clone has the same one, so a commit is stored once."""

    def __init__(self, instance: Instance, tool: str, repository: Repository, place: str) -> None:
        self._identity = identity = instance.identity
        self._envelope = Envelope(
            version=events.VERSION,
            owner=identity.owner,
            machine=identity.machine,
            account="",
            origin=Origin(tool, events.digest(repository.identity).hex, ""),
            path=storable(place),
            rules="1",
            modified_at=datetime.now(UTC),
            repository=repository,
        )
        self.source = self._envelope.source

    def id(self, name: str) -> bytes:
        digest = events.record_hash(self._identity.key, self.source.bytes)
        digest.update(name.encode(errors="replace"))
        return digest.digest()[: events.ID_BYTES]

    def batch(self, items: Sequence[tuple[bytes, RepositoryItem]], redactor: Redactor) -> Batch:
        """Text is redacted before it is cut, so that no secret is cut in two."""
        values = [msgspec.json.decode(msgspec.json.encode(item)) for _, item in items]
        counts = redactor.values([[value] for value in values])
        records = []
        for line, (value, count) in enumerate(zip(values, counts, strict=True), 1):
            if trimmed := len(value["text"]) > TEXT_LIMIT:
                value["text"] = value["text"][:TEXT_LIMIT] + TRIM_MARK
            records.append(Record(line, (value,), trimmed=trimmed, redactions=count))
        envelope = self._envelope.redacted(redactor.text, redactor.version)
        return Batch(envelope, 0, None, b"".join(id for id, _ in items), events.pack(records))
