"""From a source to events. Tailing, backfill, repair and replay all come through here."""

import time
from collections.abc import Container, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice

import msgspec
import structlog

from recalld.agents.base import BusyError, Place, Source
from recalld.agents.registry import agent
from recalld.core import events, journal
from recalld.core.decoder import decode
from recalld.core.events import Batch, Envelope, Repository
from recalld.core.git.config import UnreadableRepositoryError
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor, current
from recalld.core.text import storable
from recalld.producers.exclusion import Exclusion
from recalld.producers.preparation import Body, decoded, without_forgotten
from recalld.producers.reader import ReadPosition, SourceReader
from recalld.producers.repositories import Repositories

_BATCH_BYTES = 4 * 1024**2
_BATCH_RECORDS = 2000
_RECORDS_TO_LOCATE = 500
_SECONDS_TO_LOCATE = 10
_LOCATION_SECONDS = 2

log = structlog.get_logger()


class Location(msgspec.Struct, frozen=True):
    folder: str | None = None
    repository: Repository | None = None
    excluded: bool = False


class Batcher:
    """Holds the user's rules for what may leave a transcript."""

    def __init__(self, instance: Instance, redactor: Redactor | None = None) -> None:
        self.instance = instance
        self.redactor = redactor or current.redactor(instance)
        self.exclusion = Exclusion.of(instance)
        self._repositories = Repositories(instance)
        self._redact_name = lru_cache(maxsize=64)(self.redactor.text)  # Envelopes repeat them.
        self._locations: dict[Place, Location] = {}
        self._located_at, self._located_by = 0.0, self._repositories.stamp()

    def locate(self, source: Source) -> Location:
        """Where a source began. Its first lines may hold a prompt and not yet say where."""
        if source.origin.tool == journal.TOOL:
            return Location()
        module = agent(source.origin.tool)
        for raw in islice(SourceReader(self.instance, source, content=True), _RECORDS_TO_LOCATE):
            for value in () if raw.oversize else decode(raw.data).values:
                if place := module.place(source, value):
                    return self._start_of(source, place)
        age = abs(time.time() - source.path.stat().st_mtime)
        if self.exclusion.active and source.stamp is None and age < _SECONDS_TO_LOCATE:
            raise BusyError("it does not say yet which folder it belongs to")
        return Location(excluded=self.exclusion.excludes(None, None))

    def _start_of(self, source: Source, place: Place) -> Location:
        """A history has many files and few places.

        So a place is judged again only for a file that was written since, after a moment, or when
        another repository has become known, as a folder that has gone may have belonged to it.
        """
        now, known = time.time(), self._repositories.stamp()
        recent = _modified_at(source).timestamp() + 1 < self._located_at <= now
        if not recent or now - self._located_at > _LOCATION_SECONDS or known != self._located_by:
            self._locations, self._located_at, self._located_by = {}, now, known
        if place not in self._locations:
            self._locations[place] = self.judge(place)
        return self._locations[place]

    def judge(self, place: Place) -> Location:
        """If the user has rules, raise while there is no telling whether they exclude the place."""
        try:
            repository = self._repositories.identify(place)
        except UnreadableRepositoryError as error:
            repository = self._repositories.last_seen(place)
            if self.exclusion.active and not self.exclusion.names(place.folder, repository):
                raise
            log.warning("project_taken_as_last_seen", error=str(error))
        return Location(place.folder, repository, self.exclusion.excludes(place.folder, repository))

    def batches(
        self, reading: SourceReader, location: Location, skip: Container[bytes] = ()
    ) -> Iterator[tuple[Batch, ReadPosition]]:
        """Each event, with the cursor to save once it is published."""
        module = agent(reading.source.origin.tool)
        start = after = reading.cursor
        depth = start.depth
        parent: bytes | None = start.head or reading.seed
        ids: list[bytes] = []
        body = Body(module, self.redactor)
        verdicts: dict[Place, bool] = {}
        has_rules, withholding, size = self.exclusion.active, start.withholding, 0

        def flush(*, torn: bool = False) -> Iterator[tuple[Batch, ReadPosition]]:
            nonlocal depth, parent, ids, body, size
            if ids:
                source = reading.source.origin.id(self.instance.identity.owner)
                packed = without_forgotten(self.instance, source, ids, body.packed())
                if reading.source.stamp is not None:
                    depth, parent = 0, None
                envelope = self._envelope(reading.source, location)
                batch = Batch(envelope, depth, parent, b"".join(ids), packed, torn)
                # Let go first: many files may each wait here for their next turn.
                depth, parent, ids = depth + len(ids), ids[-1], []
                body, size = Body(module, self.redactor), 0
                yield batch, after

        try:
            for raw in reading:
                if raw.id in skip:
                    continue
                if raw.torn:
                    yield from flush()
                content = decoded(raw)
                for value in content.values if has_rules else ():
                    if place := module.place(reading.source, value):
                        if place not in verdicts:
                            verdicts[place] = self.judge(place).excluded
                        withholding = verdicts[place]
                withheld = withholding and has_rules
                for value in () if withheld else content.values:
                    module.annotate(reading.source, value)
                body.add(raw, content, withheld=withheld)
                ids.append(raw.id)
                size += len(raw.data)
                after = reading.cursor
                if after.withholding != withholding:
                    after = msgspec.structs.replace(after, withholding=withholding)
                if raw.torn or size >= _BATCH_BYTES or len(ids) >= _BATCH_RECORDS:
                    yield from flush(torn=raw.torn)
        except Exception:
            yield from flush()  # What came before the damage is still good.
            raise
        yield from flush()

    def _envelope(self, source: Source, location: Location) -> Envelope:
        module, identity = agent(source.origin.tool), self.instance.identity
        return Envelope(
            version=events.VERSION,
            owner=identity.owner,
            machine=identity.machine,
            account=storable(str(source.root)),
            origin=source.origin,
            path=storable(str(source.path)),
            rules=str(module.version),
            modified_at=_modified_at(source),
            repository=location.repository,
            folder=location.folder,
            title=module.title(source),
        ).redacted(self._redact_name, self.redactor.version)


def _modified_at(source: Source) -> datetime:
    try:
        return datetime.fromtimestamp(source.path.stat().st_mtime, UTC)
    except FileNotFoundError:  # Deleted while it was being read.
        return datetime.now(UTC)
