"""The hub's side of a reconcile over NATS. Every daemon with a database shares the work."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar
from uuid import UUID

import msgspec
import psycopg
import structlog
from msgspec.structs import replace
from nats.aio.client import Client
from nats.aio.msg import Msg

from recalld.auth import members
from recalld.auth.members import Limit
from recalld.consumers import tombstones
from recalld.core import queue
from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, Instance
from recalld.core.logs import without_passwords
from recalld.core.threads import in_thread
from recalld.daemon.reconcile import questions
from recalld.daemon.reconcile.questions import Question
from recalld.health import reports
from recalld.health.observations import gather
from recalld.search import vectors
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger
from recalld.store.pool import Pool

T = TypeVar("T")

_AT_ONCE = 4
_QUESTIONS = msgspec.msgpack.Decoder(Question)

log = structlog.get_logger()


async def serve(instance: Instance, endpoints: Endpoints, listening: asyncio.Event) -> None:
    """Serve until cancelled."""
    client = await queue.connect(
        endpoints.nats_url, instance.identity.machine, embedded=instance.runs_nats
    )
    try:
        with closing(Pool(endpoints.database_url)) as pool:
            server = _LedgerServer(instance, client, pool)
            subscription = await client.subscribe(queue.ledger_subject("*"), queue="hub")
            await client.flush()
            listening.set()
            async with asyncio.TaskGroup() as tasks:
                async for message in subscription.messages:
                    tasks.create_task(server.answer(message))
        raise ConnectionError("the connection to NATS was closed for good")
    finally:
        await asyncio.wait([asyncio.ensure_future(client.close())], timeout=1)


class _LedgerServer:
    def __init__(self, instance: Instance, client: Client, pool: Pool) -> None:
        self._instance, self._client, self._pool = instance, client, pool
        self._places = asyncio.Semaphore(_AT_ONCE)

    async def answer(self, message: Msg) -> None:
        machine = message.subject.rpartition(".")[2]
        # The hub may publish anywhere, so it must not be made to speak on another's subjects.
        if not message.reply.startswith(f"{queue.inbox_prefix(machine)}."):
            log.warning("question_refused", machine=machine, cause="the reply is not to its inbox")
            return
        try:
            parts = await self._parts(machine, _QUESTIONS.decode(message.data))
        except Exception as error:
            expected = (RecalldError, psycopg.Error, msgspec.DecodeError, *queue.OUTAGES)
            cause = _explain(error)
            bug = None if isinstance(error, expected) else error
            log.warning("question_failed", machine=machine, error=cause, exc_info=bug)
            parts = [questions.FAILED + cause.encode(errors="replace")]
        try:
            for part in parts:
                await self._client.publish(message.reply, part)
        except queue.OUTAGES as error:
            log.warning("answer_not_sent", machine=machine, error=repr(error))

    async def _parts(self, machine: str, question: Question) -> list[bytes]:
        if isinstance(question, questions.AskBacklog):  # Polled, so it waits for no place.
            queued = await queue.backlog(self._client.jetstream(), machine)
            parked = await self._read(lambda db: DatabaseLedger(db, machine).parked())
            return list(questions.parts(queued + parked))
        async with self._places:
            return await self._read(
                lambda db: list(questions.parts(self._look_up(db, machine, question)))
            )

    async def _read(self, work: Callable[[Connection], T]) -> T:
        def connected() -> T:
            with self._pool.connection() as connection:
                return work(connection)

        return await in_thread(connected)

    def _look_up(self, connection: Connection, machine: str, question: Question) -> object:
        ledger, limit = DatabaseLedger(connection, machine), members.limit_of(connection, machine)
        match _confined(connection, limit, question) if limit else question:
            case questions.AskLimit():
                return limit.projects if limit else None
            case questions.AskErasures():
                return connection.execute(tombstones.SQL["count"]).fetchall()[0][0]
            case questions.AskErasedSources(sources):
                rows = connection.execute(tombstones.SQL["erased_sources"], {"sources": sources})
                return [source for (source,) in rows]
            case questions.AskTombstones(ids):
                return tombstones.among(connection, ids)
            case questions.AskProgress():
                return ledger.progress()
            case questions.AskInventory():
                return ledger.inventory()
            case questions.AskSummaries(sources):
                return ledger.summaries(sources)
            case questions.AskIds(source):
                return b"".join(ledger.ids(source))
            case questions.AskIdsMadeBy(source, rules):
                return b"".join(ledger.ids_made_by(source, rules))
            case questions.Filing(report, changes, resent):
                return ledger.file(report, dict(changes), resent)  # type: ignore[func-returns-value]
            case questions.AskEmbedding():
                vectors.hurry(connection)
                settings = self._instance.settings
                enabled = settings.embeddings.enabled
                return [vectors.progress(connection, settings)] if enabled else []
            case questions.AskForgotten(subjects):
                from recalld.service.forget import forgotten

                return forgotten(connection, subjects)
        observed = gather(connection, machine, self._instance, hub=False)
        if isinstance(question, questions.AskHealth):
            if question.repair and observed.needs_mending:
                from recalld.consumers import repairs

                repairs.repair(connection, machine)
            return reports.judge(observed)
        return reports.sources(observed)


def _confined(connection: Connection, limit: Limit, question: Question) -> Question:
    """To a limited machine, the source of another project is one that the log does not hold."""
    match question:
        case questions.AskSummaries(sources) | questions.AskErasedSources(sources):
            foreign = limit.foreign_sources(connection, sources)
            return replace(question, sources=[s for s in sources if s not in foreign])
        case questions.AskIds(source) if limit.foreign_sources(connection, [source]):
            return questions.AskIds(UUID(int=0))
        case questions.Filing(_, changes):
            foreign = limit.foreign_sources(connection, (source for source, _ in changes))
            return replace(question, changes=[(s, None if s in foreign else e) for s, e in changes])
    return question


def _explain(error: Exception) -> str:
    if isinstance(error, msgspec.DecodeError):
        return f"it does not understand the question ({error}); upgrade the older of the two"
    return without_passwords(" ".join(str(error).split())[:500]) or type(error).__name__
