"""The project stage: from pending rows of the log to messages, receipts and dead letters.

All that a step makes is committed with the mark that the rows are done, so a crash at any
point leaves them pending. Replay and rebuild are this same code, run again.
"""

import time
from collections.abc import Callable, Iterable
from uuid import UUID

import msgspec
import psycopg
import structlog

from recalld.agents import gathered, registry
from recalld.consumers import erasure, journal_writer, log, messages, repository_writer
from recalld.consumers.chain import Follower, Result
from recalld.consumers.log import LogRow
from recalld.consumers.messages import Changes
from recalld.consumers.projections import reset
from recalld.core import journal
from recalld.core.events import Batch, Reason
from recalld.episodes import backlog
from recalld.search import index
from recalld.store import dead_letters
from recalld.store.connection import Connection, is_conflict, is_outage, is_poison, uuid_array
from recalld.store.queries import queries

SQL = queries("projection")
DEAD_SQL = queries("dead")

_STEP_RECORDS = 6000
_STEP_BYTES = 2 * 1024**2  # Compressed.

logger = structlog.get_logger()


def step(connection: Connection, only: UUID | None = None) -> bool:
    """Project a bounded amount in one transaction. Return whether there was any to do."""
    sources = (
        [only] if only else [source for (source,) in connection.execute(SQL["pending_sources"])]
    )
    try:
        return bool(sources) and _step(connection, sources)
    except psycopg.Error as error:
        # If no one record can be blamed, the source waits and the others go on.
        alone = () if len(sources) == 1 or is_outage(error) else sources
        if not sum(_step_alone(connection, source) for source in alone):
            raise
        return True


def _step_alone(connection: Connection, source: UUID) -> bool:
    try:
        return _step(connection, [source])
    except psycopg.Error as error:
        if is_outage(error):
            raise
        logger.warning("source_not_projected", source=source.hex, error=error.diag.message_primary)
        return False


def _step(connection: Connection, sources: list[UUID]) -> bool:
    changes, room, worked = Changes(), 1.0, False
    with connection.transaction():
        connection.execute("LOCK sources IN ROW EXCLUSIVE MODE")
        for source in sources:
            locked = _try_lock(connection, source, alone=len(sources) == 1)
            seqs, room = _next_rows(connection, source, room) if locked else ([], room)
            if rows := log.read(connection, seqs) if seqs else None:
                _project(connection, source, rows, changes)
                worked = True
            if room <= 0:
                break
        if worked:
            connection.execute(SQL["refresh_sessions"], {"numbers": sorted(changes.sessions)})
            index.remove(connection, changes.removed)
            index.add(connection, list(changes.added.values()))
            backlog.add(connection, changes.added)
            for source in changes.stale:
                reset(connection, source)
            catch_up(connection, changes.stale)
            connection.execute("NOTIFY recalld_messages")
    return worked


def _try_lock(connection: Connection, source: UUID, *, alone: bool) -> bool:
    """With other sources to choose from, leave each session to the projector that has it."""
    which = {"source": source}
    names = ("try_lock",) if alone else ("try_lock_session", "try_lock")
    return all(connection.execute(SQL[name], which).fetchone() == (True,) for name in names)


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


def _next_rows(connection: Connection, source: UUID, room: float) -> tuple[list[int], float]:
    """Rows in the order that they came, but never one before its parent; and the room left."""
    turn_of: dict[bytes, int] = {}
    rows = []
    for order, (seq, parent, head, count, size) in enumerate(
        connection.execute(SQL["pending_rows"], {"source": source}, binary=True)
    ):
        turn_of[head] = max(seq, turn_of.get(parent, 0))
        rows.append((turn_of[head], order, seq, max(count / _STEP_RECORDS, size / _STEP_BYTES)))
    seqs = []
    for _, _, seq, share in sorted(rows):
        if room <= 0:
            break
        seqs.append(seq)
        room -= share
    return seqs, room


def _project(connection: Connection, source: UUID, rows: list[LogRow], changes: Changes) -> None:
    envelope = rows[0].envelope
    follower, by_row = _erase_and_parse(connection, source, rows)
    results = [result for group in by_row for result in group]
    _write(connection, source, results, changes)

    retracted: set[UUID] = set()
    for result in results:
        retracted.update(result.retracts)
        if retracted:
            retracted.difference_update(placed.id for placed in result.messages)
    for row, group in zip(rows, by_row, strict=True):
        _give_receipt(connection, source, row, group)
    if retracted:
        connection.execute(SQL["retract_from_receipts"], {"source": source, "ids": list(retracted)})
    connection.execute(DEAD_SQL["supersede_torn"], {"source": source})
    connection.execute(
        SQL["save_progress"],
        {
            "source": source,
            "session": envelope.origin.session,
            "tool": envelope.origin.tool,
            "owner": envelope.owner,
            "parser_version": registry.parser_version(envelope.origin.tool),
            "head": follower.head,
            "state": follower.parser.save(),
            "last_at": follower.last_at,
        },
    )


def _erase_and_parse(
    connection: Connection, source: UUID, rows: list[LogRow]
) -> tuple[Follower, list[list[Result]]]:
    """Parse rows. If tombstones name anything in them, blank it in the log and parse them again."""

    def parse(*, keep_states: bool = False) -> tuple[Follower, list[list[Result]]]:
        follower = Follower(connection, source, rows[0].envelope.origin, keep_states=keep_states)
        return follower, [follower.read(row) for row in rows]

    follower, by_row = parse()
    results = [result for group in by_row for result in group]
    records, tombstones = erasure.find_forgotten(connection, rows, results)
    if not (records or tombstones):
        return follower, by_row
    rows = [
        erasure.blank(connection, row, group, records, tombstones)
        for row, group in zip(rows, parse(keep_states=True)[1], strict=True)
    ]
    return parse()


def _write(connection: Connection, source: UUID, results: list[Result], changes: Changes) -> None:
    """If Postgres rejects something, halve the records until the one at fault stands alone."""
    try:
        with connection.transaction():
            written = _write_records(connection, source, results)
    except (psycopg.Error, OverflowError, msgspec.ValidationError) as error:
        if isinstance(error, psycopg.Error) and is_outage(error):
            raise
        if len(results) == 1:
            if isinstance(error, psycopg.Error) and not (
                is_poison(error) or _is_at_fault(connection, source, results[0])
            ):
                raise
            rejected = isinstance(error, psycopg.Error)
            reason = Reason.REJECTED_BY_DATABASE if rejected else Reason.UNEXPECTED_SHAPE
            results[0].fail(reason, str(error).partition("\n")[0])
            results[0].messages, results[0].retracts, results[0].usage = [], [], []
        else:
            middle = len(results) // 2
            _write(connection, source, results[:middle], changes)
            _write(connection, source, results[middle:], changes)
    else:
        changes.take(written)


def _write_records(connection: Connection, source: UUID, results: list[Result]) -> Changes:
    tool = results[0].row.envelope.origin.tool
    if tool == journal.TOOL:
        return journal_writer.write(connection, source, results)
    if tool in gathered.TOOLS:
        return repository_writer.write(connection, source, results)
    return messages.write(connection, source, results)


def _is_at_fault(connection: Connection, source: UUID, result: Result) -> bool:
    """Whether Postgres takes the record's messages without their text, and refuses them with it."""
    replace = msgspec.structs.replace

    def is_taken(trial: Result) -> bool:
        try:
            with connection.transaction(force_rollback=True):
                _write_records(connection, source, [trial])
        except psycopg.Error as error:
            if is_outage(error):
                raise
            return False
        return True

    blank = [replace(p, message=replace(p.message, text="", files=())) for p in result.messages]
    return bool(blank) and is_taken(replace(result, messages=blank)) and not is_taken(result)


def _give_receipt(connection: Connection, source: UUID, row: LogRow, results: list[Result]) -> None:
    envelope, failing = row.envelope, []
    for result in results:
        if result.failure:
            failing.append(UUID(bytes=result.id))
            site = dead_letters.FailureSite(
                machine=envelope.machine,
                tool=envelope.origin.tool,
                path=envelope.path,
                written_at=envelope.modified_at,
                source=source,
                seq=row.seq,
                line=result.record.line,
            )
            dead_letters.write(connection, failing[-1], site, *result.failure)
    where = {"source": source, "seq": row.seq}
    connection.execute(DEAD_SQL["resolve"], where | {"failing": failing})
    connection.execute(
        SQL["receipt"],
        where
        | {
            "messages": uuid_array(p.id for result in results for p in result.messages),
            "dead": len(failing),
            "unrecognised": sum(result.unrecognised for result in results),
            "trimmed": sum(result.trimmed for result in results),
            "redactions": sum(result.record.redactions for result in results),
            "erased": sum(result.record.erased for result in results),
            "withheld": sum(result.record.withheld for result in results),
        },
    )
