"""Which file to read next. Live files go before backfill, and backfill goes newest first."""

import heapq
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import chain

import structlog

from recalld.agents.base import BusyError, UnreadableError
from recalld.core.errors import RecalldError
from recalld.core.events import Batch
from recalld.core.heap import AT_WORK_SECONDS, QUIET_SECONDS
from recalld.core.instance import Instance
from recalld.core.inventory import Root
from recalld.core.queue import ProducerRequest, ProducerStatus
from recalld.core.redaction import catalogue
from recalld.producers.backfill_reader import Stretch
from recalld.producers.backfill_readers import LEAST_BYTES, BackfillReaders
from recalld.producers.batcher import Batcher
from recalld.producers.checkpoints import Checkpoints
from recalld.producers.finder import (
    Signature,
    TranscriptFile,
    find_files,
    find_roots,
    is_lines,
    signature,
)
from recalld.producers.root_changes import RootChanges
from recalld.producers.tailer import Tailer
from recalld.producers.watcher import Watcher

_TICK_SECONDS = 3
# A large store that is written all the time is looked at for a bounded share of the time.
_COSTLY_SECONDS = 0.05
_REST_FACTOR = 20
_SCAN_SECONDS = 10
_SCAN_SHARE = 0.0004  # With many files, scan less often: at most this share of the time.
_POLLED_FILES = 50
_QUIET_FACTOR = 10  # How much less often it polls, while events tell of every change.
_BACKFILL_SECONDS = 10  # No agent waits for the next line of one.

log = structlog.get_logger()


class FileQueue:
    """`step` and `run` belong to one thread; any other may call `look`, `answer` and `close`."""

    def __init__(
        self, instance: Instance, publish: Callable[[Batch], None], *, readers: bool = False
    ) -> None:
        """With `readers`, a large backfill is read by other processes."""
        self._wants_readers = readers
        self._readers: BackfillReaders | None = None
        self._instance = instance
        self._publish = publish
        self._checkpoints = Checkpoints(instance)
        self._tailer: Tailer | None = None
        self._loaded: Instance | None = None
        self._trouble: str | None = None
        self._roots: list[Root] = []
        self._root_changes = RootChanges()

        self._wake = threading.Condition()
        self._live: dict[str, TranscriptFile] = {}
        self._resting: dict[str, TranscriptFile] = {}
        self._rest_until: dict[str, float] = {}
        self._resend: list[TranscriptFile] = []
        self._last_ids: frozenset[bytes] = frozenset()
        self._scan_wanted = True
        self._busy = True
        self._closed = False

        self._backfill: dict[str, TranscriptFile] = {}
        self._begun: dict[str, Iterator[None]] = {}
        self._looked_at: dict[str, Signature] = {}
        self._again: dict[str, TranscriptFile] = {}
        self._polled: dict[str, TranscriptFile] = {}
        self._steps = 0
        self._stepped_at = self._scanned_at = self._polled_at = time.monotonic()
        self._scan_pause = 0.0
        self._events_suffice = sys.platform == "linux"

    def look(self, file: TranscriptFile | None) -> None:
        with self._wake:
            if file and time.monotonic() < self._rest_until.get(file.path, 0):
                self._resting[file.path] = file
                return
            if file:
                self._live[file.path] = file
            else:
                self._scan_wanted = True
            self._busy = True
            self._wake.notify()

    def _hear(self, file: TranscriptFile | None) -> None:
        self._events_suffice = sys.platform == "linux"
        self.look(file)

    def answer(self, order: ProducerRequest) -> ProducerStatus:
        with self._wake:
            self._resend += [
                TranscriptFile(tool, *map(os.fsdecode, paths)) for tool, *paths in order.resend
            ]
            self._last_ids = frozenset(order.last_ids) or self._last_ids
            if order.look or order.resend:
                self.look(None)
            return ProducerStatus(self._busy, self._steps, self._trouble)

    def close(self) -> None:
        with self._wake:
            self._closed = True
            self._wake.notify()

    def run(self) -> None:
        watcher, tick_at = Watcher(self._hear), 0.0
        try:
            while not self._closed:
                if self._scan_wanted or time.monotonic() >= tick_at:
                    tick_at = time.monotonic() + _TICK_SECONDS
                    self._tick(watcher)
                if not self.step():
                    with self._wake:
                        if not (self._closed or self._has_work()):
                            self._busy = False
                            self._wake.wait(tick_at - time.monotonic())
        finally:
            self._checkpoints.save(now=True)
            watcher.close()
            self._end_readers()

    def _end_readers(self) -> None:
        if self._readers:
            self._readers.close()
        self._readers = None

    def _await_reader(self, reading: Future[Stretch]) -> None:
        def wake(_: object) -> None:
            with self._wake:
                self._wake.notify()

        reading.add_done_callback(wake)
        with self._wake:
            if not (reading.done() or self._closed or self._has_work()):
                self._wake.wait(1)  # The tick must not be late.

    def _has_work(self) -> bool:
        return self._scan_wanted or bool(self._tailer and (self._live or self._resend))

    def _tick(self, watcher: Watcher) -> None:
        self._checkpoints.save()
        with self._wake:
            resting, self._resting = self._resting, {}
            for file in resting.values():
                self.look(file)
        if self._load_rules():
            now = time.monotonic()
            if now - self._scanned_at >= self._scan_pause:
                self._scan_wanted = True
            if self._root_changes.happened() or self._scan_wanted:
                self._roots = find_roots(self._instance)
                self._root_changes.follow(self._instance, self._roots)
                if watcher.follow(self._roots):
                    self._scan_wanted = True
            for file in self._again.values():
                self._looked_at.pop(file.path, None)
                self._backfill[file.path] = file
            self._again.clear()
            quiet = self._events_suffice and now - self._stepped_at > QUIET_SECONDS
            if not quiet or now - self._polled_at >= _TICK_SECONDS * _QUIET_FACTOR:
                self._polled_at = now
                self._poll()

    def _poll(self) -> None:
        """Look at the newest files, as macOS reports no append to a file that stays open."""
        for path, file in self._polled.items():
            if path in self._looked_at and signature(path) != self._looked_at[path]:
                self._events_suffice = False
                self.look(file)

    def _load_rules(self) -> Tailer | None:
        """Follow `config.toml`. While it is wrong nothing is published, as it may exclude."""
        if (current := self._instance.current()) is not self._loaded:
            self._instance = self._loaded = current
            self._scan_wanted = True
            self._begun.clear()
            self._end_readers()
            self._looked_at.clear()
            try:
                self._tailer = Tailer(Batcher(self._instance), self._checkpoints, self._publish)
                self._roots, self._trouble = find_roots(self._instance), None
            except RecalldError as error:
                log.error("capture_paused", error=str(error))
                self._tailer, self._trouble = None, str(error)
        return self._tailer

    def step(self) -> bool:
        """Publish at most one event. Return whether there was anything to do."""
        tailer = self._load_rules()
        with self._wake:
            scan, self._scan_wanted = self._scan_wanted, False
            if tailer is None:
                return False
            resend, self._resend, tailer.last_ids = self._resend, [], self._last_ids
        for file in resend:
            tailer.forget(file)
            self._begun.pop(file.path, None)
            self._backfill[file.path] = file
        if scan:
            self._scan()
        if not self._backfill:
            self._end_readers()
        with self._wake:
            queue = self._live or self._backfill
            if not queue:
                return False
            file = queue.pop(next(iter(self._live))) if self._live else queue.popitem()[1]
            if queue is self._live:
                self._polled[file.path] = file
        if self._advance(tailer, file, live=queue is self._live):
            with self._wake:
                queue[file.path] = file
        catalogue.put_away_after(AT_WORK_SECONDS if queue is self._live else _BACKFILL_SECONDS)
        self._steps, self._stepped_at = self._steps + 1, time.monotonic()
        return True

    def _scan(self) -> None:
        began = time.monotonic()
        files = find_files(self._roots)
        now = {path: signature(path) for path in files}
        at_rest = not (self._again or self._backfill) and len(self._polled) == _POLLED_FILES
        if not (at_rest and now == self._looked_at):
            self._take_in(files, now)
        cost = time.monotonic() - began
        self._scanned_at, self._scan_pause = began, max(_SCAN_SECONDS, cost / _SCAN_SHARE)

    def _take_in(self, files: dict[str, TranscriptFile], now: dict[str, Signature]) -> None:
        for path in {*self._checkpoints.paths(), *self._looked_at} - files.keys():
            self._checkpoints.drop(path)
            self._looked_at.pop(path, None)
        changed = [
            path for path in files if now[path] != self._looked_at.get(path) or path in self._again
        ]
        for path in sorted(changed, key=lambda path: now[path][2:3]):
            if now[path] and now[path] == self._checkpoints.of(path).signature:
                self._looked_at[path] = now[path]
            else:
                self._backfill[path] = files[path]
        waiting = sum(now[path][1] for path in self._backfill if now.get(path))
        if self._wants_readers and not self._readers and waiting > LEAST_BYTES:
            self._readers = BackfillReaders(
                self._instance, self._checkpoints, self._publish, self._await_reader
            )
        # In a signature, the times of a file and of its write-ahead log are third and seventh.
        newest = heapq.nlargest(_POLLED_FILES, files, lambda p: max(now[p][2::4], default=0))
        self._polled = {path: files[path] for path in newest}

    def _advance(self, tailer: Tailer, file: TranscriptFile, *, live: bool) -> bool:
        """Take one step in a file. Return whether it needs more."""
        began = time.monotonic()
        if file.path not in self._begun:
            self._looked_at[file.path] = signature(file.path)
            readers, upcoming = None if live else self._readers, reversed(self._backfill.values())
            ahead = readers.sync(file, upcoming) if readers else ()
            self._begun[file.path] = chain(ahead, tailer.sync(file))
        try:
            for _ in self._begun[file.path]:
                return True
        except BusyError as error:
            log.debug("source_busy", path=file.path, cause=str(error))
            self._again[file.path] = file
        except FileNotFoundError:
            log.info("source_gone", path=file.path)
        except (OSError, UnreadableError) as error:
            # It is left alone until it changes. The reconciler makes the dead letter.
            log.warning("source_unreadable", path=file.path, error=str(error))
        except Exception:  # One file must not stop the others; the reconciler shows its gap.
            log.exception("source_failed", path=file.path)
        del self._begun[file.path]
        if (cost := time.monotonic() - began) > _COSTLY_SECONDS and not is_lines(file.path):
            self._rest_until[file.path] = began + min(cost * _REST_FACTOR, _SCAN_SECONDS)
            with self._wake:
                self._resting[file.path] = file
            return False
        return signature(file.path) != self._looked_at.get(file.path)
