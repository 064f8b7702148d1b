"""Trying dead letters again, with this build's code and the files as they are now."""

from pathlib import Path
from uuid import UUID

import msgspec
import structlog

from recalld.agents.base import BusyError, Source, UnreadableError
from recalld.consumers import log, projector, repairs, revisions
from recalld.consumers.projections import reset
from recalld.core.events import Stage, split_ids
from recalld.core.instance import Instance
from recalld.daemon.reconcile.probe import probing
from recalld.daemon.reconcile.reconciler import reconcile, surveying
from recalld.daemon.reconcile.survey import Survey
from recalld.history import dead
from recalld.history.dead import DeadLetter, Replayed
from recalld.producers.reader import SourceReader
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger

logger = structlog.get_logger()


def replay(instance: Instance, connection: Connection, letters: list[DeadLetter]) -> Replayed:
    sources = {letter.source for letter in letters if letter.source}
    if folds := {x.source for x in letters if x.source and x.stage == Stage.DISTIL}:
        from recalld.service import distil

        distil.replay(instance, connection, folds)
        sources -= folds
    unreadable = {letter.path for letter in letters if letter.line is None}
    on_disk: dict[UUID, set[bytes]] = {}
    with surveying(instance, again=unreadable) as survey, probing(instance) as probe:
        for file, seen in survey.seen():
            for claim in seen.claims:
                source_id = claim.origin.id(instance.identity.owner)
                if source_id in sources and not claim.excluded:
                    source = Source(claim.origin, Path(file.root), Path(file.path), claim.stamp)
                    if ids := _reread(survey, connection, source):
                        on_disk.setdefault(source_id, set()).update(ids)
        for source_id in sources:
            reset(connection, source_id)
        ledger = DatabaseLedger(connection, instance.identity.machine)
        reconcile(survey, ledger, probe, repair=True)
    projector.drain(connection)
    repairs.reproject(connection)
    letters = [_followed(connection, letter, on_disk) for letter in letters]
    still_dead = dead.count_attempt(connection, letters)
    return Replayed(len(letters), len(letters) - still_dead, still_dead)


def _reread(survey: Survey, connection: Connection, source: Source) -> set[bytes]:
    """Put the file in the log as it is now. Return its ids, or none if it cannot be read."""
    batcher, ids = survey.batcher, set()
    try:
        reading = SourceReader(survey.instance, source, content=True)
        for batch, _ in batcher.batches(reading, batcher.locate(source)):
            with connection.transaction():
                log.lock(connection, [batch.envelope.source])
                revisions.refresh(connection, batch, forced=True)
                log.store(connection, batch)
            ids.update(split_ids(batch.ids))
    except (OSError, BusyError, UnreadableError) as error:
        logger.warning("replayed_from_the_log_alone", path=str(source.path), error=str(error))
        return set()
    return ids


def _followed(
    connection: Connection, letter: DeadLetter, on_disk: dict[UUID, set[bytes]]
) -> DeadLetter:
    """An edited line is another record. It supersedes the letter, and may have one of its own.

    With no file at hand, as for a joined machine, the record that came last counts as the line.
    """
    where = {"id": letter.id}
    rivals = connection.execute(dead.SQL["rivals"], where, binary=True).fetchall()
    present = on_disk.get(letter.source) if letter.source else None
    if present and bytes.fromhex(letter.id) in present:
        return letter
    for successor, is_later in rivals:
        if successor in present if present else is_later:
            connection.execute(dead.SQL["supersede"], where)
            return msgspec.structs.replace(letter, id=successor.hex())
    return letter
