"""The reconciler's own reading of the disk. It never looks at the tailer's checkpoints."""

import os
import time
from collections.abc import Container
from itertools import islice
from pathlib import Path

import msgspec
import structlog

from recalld.agents.base import BusyError, Source, UnreadableError
from recalld.agents.registry import agent, agents
from recalld.core.events import Fault, Origin, Reason, checksum, split_ids
from recalld.core.instance import Instance
from recalld.core.inventory import Extent, RecordSetDigest, Root
from recalld.core.state import StateFile
from recalld.core.text import storable
from recalld.daemon.reconcile import unclaimed
from recalld.daemon.reconcile.unclaimed import Unclaimed
from recalld.producers.batcher import Batcher
from recalld.producers.finder import (
    Signature,
    TranscriptFile,
    find_files,
    find_roots,
    is_gone,
    may_be_committing,
    signature,
)
from recalld.producers.reader import SourceReader

REREAD_SECONDS = 7 * 24 * 3600
_YOUNG_SECONDS = 600
_REREAD_BYTES = 64 * 1024**2

log = structlog.get_logger()


class FileRecords(msgspec.Struct, frozen=True, omit_defaults=True):
    """The records that one file holds of one source."""

    origin: Origin
    account: str
    path: str
    summary: RecordSetDigest = RecordSetDigest()
    head: bytes = b""
    stamp: str | None = None
    waiting: bool = False
    excluded: bool = False

    @property
    def extent(self) -> Extent:
        return Extent(self.summary.count, self.head)


class Seen(msgspec.Struct, frozen=True, omit_defaults=True):
    signature: Signature
    """Empty if the file must be read again even though it has not changed."""
    read_at: float
    claims: tuple[FileRecords, ...] = ()
    unclaimed: bool = False
    fault: Fault | None = None
    busy: str | None = None
    """Why it cannot be read just now."""


class SurveyState(msgspec.Struct):
    """Kept between reconciles, so that an unchanged file costs one `stat`."""

    rules: str = ""
    files: dict[bytes, Seen] = {}
    stores: dict[bytes, Unclaimed] | None = None
    """None until they have been counted once."""
    departed: list[FileRecords] = []
    """What the disk no longer holds, until the log is known to."""
    verdicts: dict[str, tuple[list[RecordSetDigest], int]] = {}
    """By source: the summaries last compared record by record, and how many were missing."""
    beyond_rereading: dict[str, tuple[list[RecordSetDigest], list[str]]] = {}
    """By source: the summaries and older rules for which the disk had none of their records."""
    gaps: dict[str, tuple[float, int]] = {}
    """By source: when a gap was first seen, and the size of the log that closes it."""
    awake: float = 0
    clock: float | None = None

    def tick(self, clock: float) -> None:
        """`clock` is monotonic: it stops in sleep, and starts again from zero after a boot."""
        if self.clock is not None:
            self.awake += clock - self.clock if clock >= self.clock else clock
        self.clock = clock


def state_file(instance: Instance) -> StateFile[SurveyState]:
    return StateFile(instance.folder("state") / "survey.json", SurveyState, durable=False)


class Agreement(msgspec.Struct, frozen=True):
    """That the latest survey was compared with the log, and left nothing open."""

    surroundings: str
    files: str
    log: str
    inventory: str
    first_read_at: float
    """A week after this, a file is due to be read again though it has not changed."""
    cpu_seconds: float
    """What the comparison took."""


def agreement_file(instance: Instance) -> StateFile[Agreement]:
    return StateFile(instance.folder("state") / "agreement.json", Agreement, durable=False)


class Survey:
    """One pass over the disk, which brings a `SurveyState` up to date.

    It reads the files that changed, those in `again`, a few read long ago, and with `deep` all.
    """

    def __init__(
        self, instance: Instance, state: SurveyState, *, deep: bool, again: Container[str]
    ) -> None:
        self.instance, self.state = instance, state
        self.batcher = Batcher(instance)
        self.roots: list[Root] = find_roots(instance)
        self.files = find_files(self.roots)
        self.changed = False
        # Rows change in place, so their count does not say which ones this pass saw.
        self._row_ids: dict[tuple[str, Origin], bytearray] = {}
        self._read_all(deep, again)
        self.stores = self._count_stores()

    def seen(self) -> list[tuple[TranscriptFile, Seen]]:
        return [(file, self.state.files[os.fsencode(path)]) for path, file in self.files.items()]

    def unclaimed(self) -> list[str]:
        """The files, and tables as `FILE#TABLE`, that hold something which nothing reads."""
        found = {file.path for file, seen in self.seen() if seen.unclaimed}
        for file, store in self.stores.items():
            is_read = file.path in self.files and file.path not in found
            found.update(f"{file.path}#{t}" if is_read else file.path for t in store.sizes)
        return sorted(map(storable, found))

    def ids(self, file: TranscriptFile, claim: FileRecords) -> set[bytes]:
        """Read a claim's record ids again. What was added or rewritten since does not count."""
        source = Source(claim.origin, Path(file.root), Path(file.path), claim.stamp)
        reading = SourceReader(self.instance, source, content=False, torn=[claim.head])
        if (surveyed := self._row_ids.get((file.path, claim.origin))) is not None:
            return {raw.id for raw in reading}.intersection(split_ids(bytes(surveyed)))
        return {raw.id for raw in islice(reading, claim.summary.count)}

    def _read_all(self, deep: bool, again: Container[str]) -> None:
        capture = self.instance.settings.capture
        slimming = [module.version for module in agents()]
        rules = repr((capture.exclude, capture.allow, self.instance.identity.machine, slimming))
        rules += repr(self.batcher.exclusion.only or "")
        deep |= rules != self.state.rules
        before, after, budget = dict(self.state.files), {}, _REREAD_BYTES
        for path, file in self.files.items():
            key, current = os.fsencode(path), signature(path)
            old = before.pop(key, None)
            due = old and current and budget > 0 and abs(time.time() - old.read_at) > REREAD_SECONDS
            if old and current and old.signature == current and not (deep or due or path in again):
                after[key] = old
                continue
            budget -= current[1] if due else 0
            after[key] = self._read(file, current, old, thorough=bool(deep or due))
            self.changed |= not old or after[key].claims != old.claims
        for seen in before.values():
            self.state.departed += seen.claims
        self.changed |= bool(before)
        self.state.files, self.state.rules = after, rules

    def _count_stores(self) -> dict[TranscriptFile, Unclaimed]:
        before = self.state.stores
        since = None if before is None else self.instance.identity.created_at
        stores = {}
        for file in unclaimed.stores(self.roots, self.files):
            key = os.fsencode(file.path)
            old, seen = (before or {}).get(key), self.state.files.get(key)
            known = agent(file.tool).tables if seen else frozenset()
            if seen and (seen.fault or seen.busy):  # It is reported already.
                counted = old
            elif seen and not (known or seen.unclaimed):  # Its module calls it a side file.
                continue
            else:
                current = (seen and seen.signature) or signature(file.path)
                counted = unclaimed.count(file.path, known, old, current, since)
            if counted:
                stores[file] = counted
        self.state.stores = {os.fsencode(file.path): each for file, each in stores.items()}
        return stores

    def _read(
        self, file: TranscriptFile, current: Signature, old: Seen | None, *, thorough: bool
    ) -> Seen:
        known = {claim.origin: claim for claim in (old.claims if old else ())}
        claims: dict[Origin, FileRecords] = {}
        read_at = old.read_at if old and not thorough else time.time()
        committing = may_be_committing(file.path)
        try:
            sources, failures = file.sources(), []
            for source in sources or ():
                earlier = known.get(source.origin)
                if earlier and source.stamp and source.stamp == earlier.stamp and not thorough:
                    claims[source.origin] = earlier
                    continue
                try:
                    self._claim(source, earlier, claims)
                except UnreadableError as error:  # One bad chat does not hide the others.
                    failures.append(error)
            if failures:
                raise failures[0]
        except BusyError as error:
            return Seen((), read_at, tuple((known | claims).values()), busy=storable(str(error)))
        except UnreadableError as error:
            fault = Fault(error.reason, self.batcher.redactor.text(storable(str(error))))
        except OSError as error:
            if is_gone(file.path):
                self.state.departed += known.values()
                return Seen((), read_at)
            fault, current = Fault(Reason.UNREADABLE_SOURCE, storable(str(error))), ()
        except Exception as error:  # A module's bug costs one file, and says so.
            log.exception("source_failed", path=file.path)
            fault = Fault(Reason.UNEXPECTED_SHAPE, f"reading it raised {type(error).__name__}")
        else:
            self.state.departed += [c for origin, c in known.items() if origin not in claims]
            # Time alone can change what a half-written line or a file with no source yet holds.
            young = (
                sources == [] and abs(time.time() - current[2] / 1e9) < _YOUNG_SECONDS
                if current
                else False
            )
            settled = not (young or committing or any(claim.waiting for claim in claims.values()))
            return Seen(
                current if settled else (), read_at, tuple(claims.values()), sources is None
            )
        return Seen(current, read_at, tuple((known | claims).values()), fault=fault)

    def _claim(
        self, source: Source, earlier: FileRecords | None, claims: dict[Origin, FileRecords]
    ) -> None:
        """Add a source's claim; if the file is damaged, for the records before the damage."""
        excluded = self.batcher.locate(source).excluded
        reading = SourceReader(self.instance, source, content=False)
        count, total, head, extends, finished = 0, 0, b"", False, False
        if source.stamp is not None:
            self._row_ids[str(source.path), source.origin] = bytearray()
        row_ids = self._row_ids.get((str(source.path), source.origin))
        try:
            for raw in reading:
                count, total, head = count + 1, checksum([raw.id], total), raw.id
                extends = extends or (earlier is not None and head == earlier.head)
                if row_ids is not None:
                    row_ids += raw.id
            finished = True
            replaceable = source.stamp is not None or not agent(source.origin.tool).append_only
            if earlier and not (extends or replaceable):
                self.state.departed.append(earlier)
        finally:
            if finished or not earlier:
                claims[source.origin] = FileRecords(
                    origin=source.origin,
                    account=storable(str(source.root)),
                    path=storable(str(source.path)),
                    summary=RecordSetDigest(count, total),
                    head=head,
                    stamp=source.stamp if finished else source.stamp and "unfinished",
                    waiting=reading.waiting,
                    excluded=excluded,
                )
