"""Publishing what is new in one file."""

from collections import OrderedDict
from collections.abc import Callable, Container, Generator, Iterator

import structlog
from msgspec.structs import replace

from recalld.agents.base import BusyError, Source, UnreadableError
from recalld.core.events import Batch, split_ids
from recalld.producers.batcher import Batcher, Location
from recalld.producers.checkpoints import Checkpoint, Checkpoints
from recalld.producers.finder import Signature, TranscriptFile, may_be_committing, signature
from recalld.producers.reader import ReadPosition, SourceReader

_REMEMBERED_SOURCES = 64

log = structlog.get_logger()


class Tailer:
    def __init__(
        self, batcher: Batcher, checkpoints: Checkpoints, publish: Callable[[Batch], None]
    ) -> None:
        self._batcher = batcher
        self._checkpoints = checkpoints
        self._publish = publish
        self.last_ids: Container[bytes] = ()
        """Unfinished lines with these ids are not waited for."""
        # For the sources in use now: where each began, and which of its rows were sent.
        self._recent: OrderedDict[tuple[str, str], tuple[Location, set[bytes]]] = OrderedDict()

    def forget(self, file: TranscriptFile) -> None:
        """Make the next `sync` publish the file from its start."""
        self._checkpoints.drop(file.path)
        for key in [key for key in self._recent if key[0] == file.path]:
            del self._recent[key]

    def sync(self, file: TranscriptFile) -> Iterator[None]:
        """Publish one event at each step, so that a long file cannot hold up a live one.

        A checkpoint moves only after the queue has acknowledged what precedes it. A crash in
        between sends that event again, under the same ids. Raises `BusyError` at the end if
        the file needs another look even if it does not change.
        """
        current, checkpoint = signature(file.path), self._checkpoints.of(file.path)
        if current and current == checkpoint.signature:
            return
        committing = may_be_committing(file.path)
        sources, failures, complete = file.sources(), [], True
        for source in sources or ():
            if source.stamp is None or source.stamp != checkpoint.stamps.get(source.origin.name):
                try:
                    complete &= yield from self._sync_source(file, source, current)
                except UnreadableError as error:  # One bad chat does not hold up the others.
                    failures.append(error)
        if failures:
            raise failures[0]
        if committing:
            raise BusyError("a commit may not be visible yet")
        if sources and complete:
            checkpoint = self._checkpoints.of(file.path)
            self._checkpoints.put(file.path, replace(checkpoint, signature=current))

    def _sync_source(
        self, file: TranscriptFile, source: Source, current: Signature
    ) -> Generator[None, None, bool]:
        """Return False if it is excluded, which is not remembered, as rules can be lifted."""
        checkpoint, name = self._checkpoints.of(file.path), source.origin.name
        start = self._resume_point(source, checkpoint, current)
        if source.stamp is None and not start.offset:
            self._recent.pop((file.path, name), None)
            self._checkpoints.drop(file.path)
        location, sent = self._recall(file, source)
        if location.excluded:
            return False
        reading = SourceReader(
            self._batcher.instance, source, start, content=True, torn=self.last_ids
        )
        for batch, cursor in self._batcher.batches(reading, location, sent):
            fingerprint = self._fingerprint(source, cursor)
            self._publish(batch)
            if source.stamp is None:
                self._checkpoints.put(file.path, Checkpoint((), {}, name, cursor, fingerprint))
            else:
                sent.update(split_ids(batch.ids))
            yield
        if reading.waiting:
            raise BusyError("its last line is half written")
        if source.stamp is not None:
            checkpoint.stamps[name] = source.stamp
            self._checkpoints.put(file.path, checkpoint)
        return True

    def _recall(self, file: TranscriptFile, source: Source) -> tuple[Location, set[bytes]]:
        key = (file.path, source.origin.name)
        location, sent = self._recent.pop(key, (Location(), set()))
        if location.folder is None:
            location = self._batcher.locate(source)
        self._recent[key] = location, sent
        if len(self._recent) > _REMEMBERED_SOURCES:
            self._recent.popitem(last=False)
        return location, sent

    def _fingerprint(self, source: Source, cursor: ReadPosition) -> bytes:
        if source.stamp is not None or not source.path.exists():
            return b""
        return self._checkpoints.fingerprint(source.path, cursor.offset)

    def _resume_point(
        self, source: Source, checkpoint: Checkpoint, current: Signature
    ) -> ReadPosition:
        """Go on from the checkpoint only if the file has plainly just grown.

        An edit in the middle that comes with an append passes here; the reconciler finds it.
        """
        if not checkpoint.cursor.offset:
            return ReadPosition()
        if checkpoint.source != source.origin.name:
            reason = "it holds another source"
        elif checkpoint.signature and current[1:2] <= checkpoint.signature[1:2]:
            reason = "it changed without growing"
        elif not checkpoint.fingerprint:
            reason = "it is compressed"
        elif checkpoint.fingerprint != self._fingerprint(source, checkpoint.cursor):
            reason = "it was rewritten"
        else:
            return checkpoint.cursor
        log.info("starting_over", path=str(source.path), reason=reason)
        return ReadPosition()
