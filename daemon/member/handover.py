"""Bringing along what only the database from before joining holds.

Files that are still on disk are simply captured again. Record ids depend on the key, which is the
hub's now, so each old id is traded for the new one of the same record. A record that is no longer
on disk keeps its id.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from uuid import UUID

import msgspec
import structlog
from msgspec.structs import replace

from recalld.agents import gathered
from recalld.agents.base import BusyError, Source, UnreadableError
from recalld.consumers import log
from recalld.core import journal
from recalld.core.errors import UnavailableError
from recalld.core.events import Batch, Envelope, split_ids
from recalld.core.instance import Instance
from recalld.core.state import locked
from recalld.daemon import access
from recalld.daemon.reconcile.probe import Probe, probing_hub
from recalld.daemon.reconcile.remote_ledger import RemoteLedger
from recalld.daemon.servers.postgres import Postgres
from recalld.producers.exclusion import Exclusion
from recalld.producers.finder import find_files, find_roots
from recalld.producers.reader import SourceReader
from recalld.producers.service import publish
from recalld.store.connection import Connection
from recalld.store.queries import queries

_PATIENCE_SECONDS = 60

logger = structlog.get_logger()


def has_history(instance: Instance) -> bool:
    had_database = instance.settings.database_url or Postgres(instance).data.exists()
    return bool(had_database) and instance.identity_file.exists()


def former(instance: Instance) -> Instance:
    """The instance as it was before joining, with the name and key that it had."""
    alone = Instance(instance.environ)
    alone.membership = None
    return alone


def sources_on_disk(instance: Instance) -> Iterator[Source]:
    """A file that cannot be read is left to the reconciler, which says so."""
    for file in find_files(find_roots(instance)).values():
        try:
            yield from file.sources() or ()
        except (OSError, BusyError, UnreadableError) as error:
            logger.info("source_passed_over", path=file.path, error=str(error))


@contextmanager
def own_database(instance: Instance) -> Iterator[Connection]:
    """The database from before joining."""
    if instance.membership is None:
        with access.database(instance) as connection:
            yield connection
    elif url := instance.settings.database_url:
        with access.reach(instance, url) as connection:
            yield connection
    else:
        postgres = Postgres(instance)
        with postgres.in_use():
            postgres.ensure()
            with access.reach(instance, postgres.url()) as connection:
                yield connection


def envelopes(instance: Instance, connection: Connection) -> list[Envelope]:
    """One for each source of the old log, but for what is excluded now or is read from git."""
    exclusion = Exclusion.of(instance)
    rows = connection.execute(queries("ledger")["latest_envelopes"])
    return [
        envelope
        for envelope in (msgspec.json.decode(text, type=Envelope) for (text,) in rows)
        if envelope.origin.tool != gathered.GIT
        and (
            envelope.origin.tool == journal.TOOL
            or not exclusion.excludes(envelope.folder, envelope.repository)
        )
    ]


def finish(instance: Instance, show: Callable[[int, int], None] = lambda *_: None) -> int:
    """Return once the hub's log has it all, with how many records that is. Safe to repeat."""
    with locked(instance.folder("run") / "handover.lock"):
        membership = instance.membership_file.load()
        if not (membership and membership.handing_over):
            return 0
        count = 0
        if has_history(instance):  # Unless the user has removed it meanwhile.
            with own_database(instance) as connection, probing_hub(instance) as probe:
                count = _Handover(instance, connection, probe).run(show)
        instance.membership_file.save(replace(membership, handing_over=False))
        return count


class _Handover:
    def __init__(self, instance: Instance, connection: Connection, probe: Probe) -> None:
        self._instance, self._connection, self._probe = instance, connection, probe
        self._former = former(instance)
        self._files: dict[UUID, list[Source]] = defaultdict(list)
        for source in sources_on_disk(instance):
            self._files[source.origin.id(self._former.identity.owner)].append(source)

    def run(self, show: Callable[[int, int], None]) -> int:
        self._erase_again()
        sent: dict[UUID, set[bytes]] = defaultdict(set)
        sources = [envelope.source for envelope in envelopes(self._instance, self._connection)]
        for done, source in enumerate(sources):
            show(done, len(sources))
            for batch in self._batches(source):
                self._probe.run(partial(publish, batch=batch, patient=False))
                sent[batch.envelope.source].update(split_ids(batch.ids))
        count = sum(map(len, sent.values()))
        self._await_arrival(sent)
        return count

    def _new_ids(self, source: UUID) -> dict[bytes, bytes]:
        """For each old id of a record that is still on disk, its new one."""
        found = {}
        for file in self._files.get(source, ()):
            readings = (
                SourceReader(i, file, content=False) for i in (self._former, self._instance)
            )
            try:
                for old, new in zip(*readings, strict=False):
                    if old.data == new.data:  # A live store may change between the two passes.
                        found[old.id] = new.id
            except (OSError, BusyError, UnreadableError) as error:
                logger.info("source_passed_over", path=str(file.path), error=str(error))
        return found

    def _erase_again(self) -> None:
        """What was forgotten here stays so under its new ids, and never leaves the machine."""
        own_journal = journal.Journal(self._instance)
        erasures = [erasure for path in own_journal.files() for erasure in journal.erasures(path)]
        erased = {UUID(int=number).bytes for erasure in erasures for number in erasure.ids}
        states = {UUID(int=n).bytes: state for erasure in erasures for n, state in erasure.states}
        for source in sorted({number for erasure in erasures for number in erasure.sources}):
            renamed = self._new_ids(UUID(int=source))
            if ids := {renamed[old] for old in erased & renamed.keys()} - erased:
                kept = [(int.from_bytes(renamed[o]), states[o]) for o in states.keys() & renamed]
                again = journal.Erasure(sorted(map(int.from_bytes, ids)), [source], kept)
                body = msgspec.to_builtins(again)
                own_journal.append(
                    [journal.Entry(journal.ERASURE, secrets.token_hex(16), "forgotten", body)]
                )

    def _batches(self, source: UUID) -> Iterator[Batch]:
        """All of a source that the disk no longer holds in full, in the order that it came."""
        renamed, identity = self._new_ids(source), self._instance.identity
        old_ids = self._connection.execute(queries("ledger")["ids"], {"source": source})
        if all(old in renamed for (ids,) in old_ids for old in split_ids(ids)):
            return
        for (seq,) in self._connection.execute(log.SQL["seqs"], {"source": source}).fetchall():
            for row in log.read(self._connection, [seq]):
                yield Batch(
                    replace(row.envelope, owner=identity.owner, machine=identity.machine),
                    row.depth,
                    row.parent and renamed.get(row.parent, row.parent),
                    b"".join(renamed.get(old, old) for old in split_ids(row.ids)),
                    row.body,
                    row.torn,
                )

    def _await_arrival(self, sent: dict[UUID, set[bytes]]) -> None:
        """The queue's word is not enough, as there is no file to send these from again."""
        ledger, moved_at = RemoteLedger(self._probe), time.monotonic()
        for source, ids in sent.items():
            while left := ids - ledger.ids(source):
                if left != ids:
                    ids, moved_at = left, time.monotonic()
                if time.monotonic() - moved_at > _PATIENCE_SECONDS:
                    raise UnavailableError(
                        "The hub has not stored all of this machine's earlier history. It is sent"
                        " again by `recalld sync`; `recalld dead list` shows any that it refused."
                    )
                time.sleep(0.1)
            moved_at = time.monotonic()
