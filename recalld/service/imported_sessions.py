"""Putting exported sessions in the log, where a rebuild, `forget` and `rescrub` reach them.

Each becomes a source of its own under its tool's name, with one record for each message.
"""

from collections.abc import Callable
from uuid import UUID

import msgspec

from recalld.agents import exported
from recalld.agents.base import Kind
from recalld.consumers import log, projector, tombstones
from recalld.core import events
from recalld.core.events import Batch, Envelope, Origin, Record, Repository
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor
from recalld.core.text import one_line, storable
from recalld.importers.items import FoundMessage, FoundSession, Skipped
from recalld.importers.project_finder import SQL, ProjectFinder
from recalld.importers.report import FORGOTTEN, KNOWN, ImportReport
from recalld.producers.exclusion import Exclusion
from recalld.store.connection import Connection

_BATCH_RECORDS = 2000
_BATCH_CHARACTERS = 4 << 20


class SessionWriter:
    def __init__(
        self,
        instance: Instance,
        connection: Connection,
        redactor: Redactor,
        homes: ProjectFinder,
        report: ImportReport,
    ) -> None:
        self._identity, self._connection, self._redactor = instance.identity, connection, redactor
        self._homes, self._report = homes, report
        self._exclusion = Exclusion.of(instance)
        self._held = {(tool, id) for tool, id, _ in connection.execute(SQL["sessions"])}
        erased = connection.execute(SQL["sessions_with_erasures"], {"imported": exported.PREFIX})
        self._erased = set(erased)
        self._silent: dict[tuple[str, str], str] = {}
        self._seen: set[int] = set()
        self._batch: list[FoundMessage] = []
        self._characters = 0

    def announce(self, session: FoundSession) -> None:
        self._silent[session.tool, session.session_id] = session.where

    def add(self, message: FoundMessage) -> None:
        is_full = len(self._batch) >= _BATCH_RECORDS or self._characters >= _BATCH_CHARACTERS
        if self._batch and (is_full or message.session is not self._batch[0].session):
            self._flush()
        self._batch.append(message)
        self._characters += len(message.line.text)

    def finish(self, show: Callable[[int, int], None]) -> None:
        if self._batch:
            self._flush()
        for where in self._silent.values():
            self._report.skip(Skipped(where, "a session with no message of its own"))
        if self._seen and not self._report.dry_run:
            total = projector.pending(self._connection)
            projector.drain(self._connection, lambda left: show(total - left, total))

    def _flush(self) -> None:
        batch, self._batch, self._characters = self._batch, [], 0
        session = batch[0].session
        self._silent.pop((session.tool, session.session_id), None)
        origin, home = exported.origin(session.tool, session.session_id), session.home
        folder = str(home.folder) if home.folder else None
        repository = self._homes.of(home) if home.name or home.repository else self._homes.chosen
        if self._exclusion.excludes(folder, repository):
            self._report.skip(Skipped(session.where, "in an excluded project", count=len(batch)))
        elif new := self._new(origin, batch):
            is_first = (origin.tool, origin.session) not in self._held
            self._held.add((origin.tool, origin.session))
            self._report.sessions += is_first
            self._report.messages += len(new)
            envelope = self._envelope(origin, new)
            if is_first:  # A session that is here already keeps its place and its title.
                envelope = _described(envelope, batch, repository, folder)
            if not self._report.dry_run:
                self._store(envelope, new)

    def _new(self, origin: Origin, batch: list[FoundMessage]) -> list[FoundMessage]:
        ids = [message.line.id for message in batch]
        found = self._connection.execute(SQL["held_messages"], {"ids": ids}, binary=True)
        held: set[UUID] = {id for (id,) in found}
        gone = tombstones.among(self._connection, ids)
        new = []
        for message, id in zip(batch, ids, strict=True):
            if id in held or id.int in self._seen:
                self._report.skip(Skipped(message.where, KNOWN))
            elif id in gone or (origin.tool, origin.session) in self._erased:
                self._report.skip(Skipped(message.where, FORGOTTEN))
            else:
                new.append(message)
            self._seen.add(id.int)
        return new

    def _envelope(self, origin: Origin, batch: list[FoundMessage]) -> Envelope:
        session = batch[0].session
        return Envelope(
            version=events.VERSION,
            owner=self._identity.owner,
            machine=self._identity.machine,
            account=self._redactor.text(storable(session.account)),
            origin=origin,
            path=storable(session.where.rpartition(":")[0]),
            rules="1",
            modified_at=batch[-1].line.at,
        )

    def _store(self, envelope: Envelope, batch: list[FoundMessage]) -> None:
        values = [msgspec.json.decode(msgspec.json.encode(message.line)) for message in batch]
        counts = self._redactor.values([[value] for value in values])
        records, ids = [], b""
        for message, value, count in zip(batch, values, counts, strict=True):
            records.append(Record(message.place, (value,), redactions=count))
            record_id = events.record_hash(self._identity.key, envelope.source.bytes)
            record_id.update(message.line.id.bytes)
            ids += record_id.digest()[: events.ID_BYTES]
        envelope = envelope.redacted(self._redactor.text, self._redactor.version)
        with self._connection.transaction():
            log.lock(self._connection, [envelope.source])
            log.store(self._connection, Batch(envelope, 0, None, ids, events.pack(records)))


def _described(
    envelope: Envelope, batch: list[FoundMessage], repository: Repository | None, folder: str | None
) -> Envelope:
    """A title that only quotes the first prompt is left out, so that it goes when that does."""
    title = batch[0].session.title or ""
    start = title.removesuffix("…").strip()
    prompts = (message.line.text for message in batch if message.line.kind is Kind.PROMPT)
    is_quote = any(one_line(text, len(title) + 2).startswith(start) for text in prompts)
    own = None if is_quote else title or None
    return msgspec.structs.replace(envelope, repository=repository, folder=folder, title=own)
