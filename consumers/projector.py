"""The project stage: from pending rows of the log to messages, receipts and dead letters.

All that a step makes is committed with the mark that the rows are done, so a crash at any
point leaves them pending. Replay and rebuild are this same code, run again.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

import msgspec
import psycopg
import structlog

from recalld.agents import gathered, registry
from recalld.consumers import (
    erasure,
    journal_writer,
    log,
    messages,
    pending_rows,
    repository_writer,
    tombstones,
)
from recalld.consumers.chain import Follower, Result
from recalld.consumers.log import LogRow
from recalld.consumers.messages import Changes
from recalld.consumers.pending_rows import Waiting
from recalld.consumers.projections import reset
from recalld.core import journal
from recalld.core.events import Batch, Reason
from recalld.episodes import backlog
from recalld.search import index
from recalld.store import dead_letters
from recalld.store.arrays import Uuids
from recalld.store.connection import Connection, is_conflict, is_outage, is_poison
from recalld.store.queries import queries

SQL = queries("projection")
DEAD_SQL = queries("dead")

logger = structlog.get_logger()


class _Run(NamedTuple):
    """Some rows of one source, parsed."""

    source: UUID
    follower: Follower
    rows: list[LogRow]
    by_row: list[list[Result]]


def step(connection: Connection, only: UUID | None = None) -> bool:
    """Project a bounded amount in one transaction. Return whether there was any to do."""
    sources = pending_rows.waiting(connection, only)
    try:
        # Journals take a lock that all projectors share, so nothing else is done under it.
        groups = groupby(sources, attrgetter("is_journal"))
        return any(_step(connection, list(group)) for _, group in groups)
    except psycopg.Error as error:
        # If no one record can be blamed, the source waits and the others go on.
        alone = () if len(sources) == 1 or is_outage(error) else sources
        if not sum(_step_alone(connection, source) for source in alone):
            raise
        return True


def _step_alone(connection: Connection, waiting: Waiting) -> bool:
    try:
        return _step(connection, [waiting])
    except psycopg.Error as error:
        if is_outage(error):
            raise
        cause = error.diag.message_primary
        logger.warning("source_not_projected", source=waiting.source.hex, error=cause)
        return False


def _step(connection: Connection, sources: list[Waiting]) -> bool:
    changes = Changes()
    with connection.transaction():
        if sources[0].is_journal:  # Before the next lock, which an erasure waits for.
            connection.execute(log.SQL["lock_journal"])
        connection.execute("LOCK sources IN ROW EXCLUSIVE MODE")
        if not (taken := pending_rows.take(connection, sources)):
            return False
        for _, group in groupby(taken.items(), lambda item: _written_with(*item)):
            _project(connection, dict(group), changes)
        connection.execute(SQL["refresh_sessions"], {"numbers": sorted(changes.sessions)})
        index.remove(connection, changes.removed)
        index.add(connection, list(changes.added.values()))
        backlog.add(connection, changes.earliest())
        for source in changes.stale:
            reset(connection, source)
        catch_up(connection, changes.stale)
        connection.execute("NOTIFY recalld_messages")
    return True


def _written_with(source: UUID, rows: list[LogRow]) -> UUID | None:
    """Transcripts share their statements. Any other source is written alone, in its turn."""
    tool = rows[0].envelope.origin.tool
    return source if tool == journal.TOOL or tool in gathered.TOOLS else None


def catch_up(connection: Connection, sources: Iterable[UUID]) -> None:
    """Project sources in the transaction that reset them, so that no reader finds them empty."""
    for source in sources:
        while step(connection, source):
            pass


def pending(connection: Connection, only: UUID | None = None) -> int:
    [(count,)] = connection.execute(SQL["pending"], {"source": only})
    return int(count)


def drain(
    connection: Connection,
    on_step: Callable[[int], None] = lambda left: None,
    only: UUID | None = None,
) -> None:
    """Project until nothing is pending, side by side with any other projector."""
    while left := pending(connection, only):
        on_step(left)
        try:
            if not step(connection, only):
                time.sleep(0.02)
        except psycopg.Error as error:
            if not is_conflict(error):
                raise
            logger.info("projection_conflict", error=error.diag.message_primary)


def store_and_project(connection: Connection, batch: Batch) -> None:
    """Put an event in the log without the queue, and project it."""
    with connection.transaction():
        log.lock(connection, [batch.envelope.source])
        log.store(connection, batch)
    drain(connection, only=batch.envelope.source)


def _project(connection: Connection, taken: dict[UUID, list[LogRow]], changes: Changes) -> None:
    any_tombstones = tombstones.exist(connection)
    runs = [_erase_and_parse(connection, *pair, any_tombstones) for pair in taken.items()]
    results = [result for run in runs for group in run.by_row for result in group]
    _write(connection, results, changes)

    where = {
        "sources": Uuids(source.bytes for source in taken),
        "seqs": [row.seq for run in runs for row in run.rows],
        "failing": Uuids(_write_dead_letters(connection, results)),
    }
    with connection.pipeline(), connection.cursor() as cursor:
        cursor.execute(DEAD_SQL["resolve"], where)
        cursor.execute(DEAD_SQL["supersede_torn"], where)
        cursor.executemany(SQL["receipt"], [row for run in runs for row in _receipts(run)])
        cursor.executemany(SQL["save_progress"], map(_progress, runs))
    for run in runs:
        if ids := _retracted(run):
            connection.execute(SQL["retract_from_receipts"], {"source": run.source, "ids": ids})


def _erase_and_parse(
    connection: Connection, source: UUID, rows: list[LogRow], any_tombstones: bool
) -> _Run:
    """Parse rows. If tombstones name anything in them, blank it in the log and parse them again."""

    def parse(*, keep_states: bool = False) -> _Run:
        follower = Follower(connection, source, rows[0].envelope.origin, keep_states=keep_states)
        return _Run(source, follower, rows, [follower.read(row) for row in rows])

    run = parse()
    results = [result for group in run.by_row for result in group]
    records, gone = erasure.find_forgotten(connection, rows, results, any_tombstones=any_tombstones)
    if not (records or gone):
        return run
    rows = [
        erasure.blank(connection, row, group, records, gone)
        for row, group in zip(rows, parse(keep_states=True).by_row, strict=True)
    ]
    return parse()


def _write(connection: Connection, results: list[Result], changes: Changes) -> None:
    """If Postgres rejects something, halve the records until the one at fault stands alone."""
    try:
        with connection.transaction():
            written = _write_records(connection, results)
    except (psycopg.Error, OverflowError, msgspec.ValidationError) as error:
        if isinstance(error, psycopg.Error) and is_outage(error):
            raise
        if len(results) == 1:
            if isinstance(error, psycopg.Error) and not (
                is_poison(error) or _is_at_fault(connection, results[0])
            ):
                raise
            rejected = isinstance(error, psycopg.Error)
            reason = Reason.REJECTED_BY_DATABASE if rejected else Reason.UNEXPECTED_SHAPE
            results[0].fail(reason, str(error).partition("\n")[0])
            results[0].messages, results[0].retracts, results[0].usage = [], [], []
        else:
            middle = len(results) // 2
            _write(connection, results[:middle], changes)
            _write(connection, results[middle:], changes)
    else:
        changes.take(written)


def _write_records(connection: Connection, results: list[Result]) -> Changes:
    source, tool = results[0].source, results[0].row.envelope.origin.tool
    if tool == journal.TOOL:
        return journal_writer.write(connection, source, results)
    if tool in gathered.TOOLS:
        return repository_writer.write(connection, source, results)
    return messages.write(connection, results)


def _is_at_fault(connection: Connection, result: Result) -> bool:
    """Whether Postgres takes the record's messages without their text, and refuses them with it."""
    replace = msgspec.structs.replace

    def is_taken(trial: Result) -> bool:
        try:
            with connection.transaction(force_rollback=True):
                _write_records(connection, [trial])
        except psycopg.Error as error:
            if is_outage(error):
                raise
            return False
        return True

    blank = [
        replace(placed, message=replace(placed.message, text="", files=()), encoded=b"")
        for placed in result.messages
    ]
    return bool(blank) and is_taken(replace(result, messages=blank)) and not is_taken(result)


def _write_dead_letters(connection: Connection, results: list[Result]) -> list[bytes]:
    """Return the ids of their records."""
    failing = []
    for result in results:
        if result.failure:
            envelope = result.row.envelope
            site = dead_letters.FailureSite(
                machine=envelope.machine,
                tool=envelope.origin.tool,
                path=envelope.path,
                written_at=envelope.modified_at,
                source=result.source,
                seq=result.row.seq,
                line=result.record.line,
            )
            dead_letters.write(connection, UUID(bytes=result.id), site, *result.failure)
            failing.append(result.id)
    return failing


def _receipts(run: _Run) -> Iterator[dict[str, object]]:
    for row, results in zip(run.rows, run.by_row, strict=True):
        records = [result.record for result in results]
        yield {
            "source": run.source,
            "seq": row.seq,
            "messages": Uuids([p.raw_id for result in results for p in result.messages]),
            "dead": sum([result.failure is not None for result in results]),
            "unrecognised": sum([result.unrecognised for result in results]),
            "trimmed": sum([result.trimmed for result in results]),
            "redactions": sum([record.redactions for record in records]),
            "erased": sum([record.erased for record in records]),
            "withheld": sum([record.withheld for record in records]),
        }


def _progress(run: _Run) -> dict[str, object]:
    envelope = run.rows[0].envelope
    return {
        "source": run.source,
        "session": envelope.origin.session,
        "tool": envelope.origin.tool,
        "owner": envelope.owner,
        "parser_version": registry.parser_version(envelope.origin.tool),
        "head": run.follower.head,
        "state": run.follower.parser.save(),
        "last_at": run.follower.last_at,
    }


def _retracted(run: _Run) -> list[UUID]:
    """The messages that were taken back, and not made again."""
    retracted: set[bytes] = set()
    for results in run.by_row:
        for result in results:
            if result.retracts:
                retracted.update(name.bytes for name in result.retracts)
            if retracted:
                retracted.difference_update([placed.raw_id for placed in result.messages])
    return [UUID(bytes=name) for name in retracted]
