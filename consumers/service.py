"""The consumers' role: stores events, projects them and announces dead letters."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
import structlog
from nats.aio.client import Client

from recalld.consumers import embedder_control, episode_stage, intake, project_stage, queue_reader
from recalld.consumers.backlog_workers import BacklogWorkers
from recalld.consumers.envelopes import Delivery
from recalld.core import queue
from recalld.core.instance import Endpoints, Instance
from recalld.core.redaction import Redactor, current
from recalld.core.threads import backoff, in_thread, until
from recalld.episodes import writer
from recalld.history import dead
from recalld.search.index import terms
from recalld.store import dead_letters
from recalld.store.connection import Connection, RetryingConnection, hear

_IDLE_SECONDS = 50  # New work sends a notification. This finds rows changed by hand.
_LINK_SECONDS = 15  # Postgres keeps 4 MB for a connection that has stored events.
_RELEASE_SECONDS = 300
_ANNOUNCED_PAYLOAD = 32 * 1024

log = structlog.get_logger()


async def serve(instance: Instance, endpoints: Endpoints, stop: asyncio.Event) -> None:
    url, owner = endpoints.database_url, instance.identity.owner
    latest = current.redactor(instance)

    def redactor() -> Redactor:
        nonlocal latest
        latest = current.usable_redactor(instance) or latest
        return latest

    async def consume() -> None:
        client = await queue.connect(
            endpoints.nats_url, instance.identity.machine, embedded=instance.runs_nats
        )
        letters = RetryingConnection(url, listen=dead_letters.CHANNEL)
        store = partial(_store, client, RetryingConnection(url), redactor, owner)
        await until(
            stop,
            _through_outages(client, partial(store, embedded=instance.runs_nats)),
            _through_outages(client, partial(_announce, client, letters)),
            _release(RetryingConnection(url), redactor, owner),
        )

    workers = BacklogWorkers(instance, url)
    projecting = _stage(project_stage.run, project_stage.CHANNEL, url, workers)
    episodes = _episodes(url, workers)
    embedding = embedder_control.serve(instance, endpoints, stop)
    await until(stop, consume(), projecting, episodes, embedding)


async def _episodes(url: str, workers: BacklogWorkers) -> None:
    """Failed sessions are tried again only here. After each backlog, they would make the next."""
    link = RetryingConnection(url)
    await in_thread(partial(link.run, writer.add_outdated))
    link.close()
    await _stage(episode_stage.run, episode_stage.CHANNEL, url, workers)


async def _stage(run: Callable[..., None], channel: str, url: str, workers: BacklogWorkers) -> None:
    """After a backlog it starts afresh, which frees its thread's tables and Postgres's caches."""
    link = RetryingConnection(url, listen=channel)
    while True:
        ends = partial(workers.ran_since, workers.runs)
        await in_thread(partial(link.run, partial(run, before_step=workers.work_off, ends=ends)))
        link.close()
        terms.forget()


async def _through_outages(client: Client, work: Callable[[], Awaitable[None]]) -> None:
    failures = 0
    while not client.is_closed:
        try:
            await work()
        except queue.OUTAGES as error:
            log.warning("queue_failed", error=repr(error))
            await asyncio.sleep(backoff(failures))
            failures += 1
    raise ConnectionError("the connection to NATS was closed for good")


async def _store(
    client: Client,
    link: RetryingConnection,
    redactor: Callable[[], Redactor],
    owner: str,
    *,
    embedded: bool,
) -> None:
    async with queue_reader.puller(client, embedded=embedded) as puller:
        while True:
            closing = asyncio.get_running_loop().call_later(_LINK_SECONDS, link.close)
            try:
                messages = await puller.pull()
            finally:
                closing.cancel()
            deliveries = [Delivery(m.subject, m.headers or {}, m.data) for m in messages]
            work = partial(intake.take, deliveries=deliveries, redactor=redactor(), owner=owner)
            storing = asyncio.ensure_future(in_thread(partial(link.run, work)))
            await queue_reader.settle(messages, storing)


async def _release(link: RetryingConnection, redactor: Callable[[], Redactor], owner: str) -> None:
    """Not only at the start: a consumer that is not upgraded yet may set more events aside."""
    while True:
        work = partial(intake.release, redactor=redactor(), owner=owner)
        if count := await in_thread(partial(link.run, work)):
            log.info("waiting_events_stored", count=count)
        link.close()
        await asyncio.sleep(_RELEASE_SECONDS)


async def _announce(client: Client, link: RetryingConnection) -> None:
    """Each dead letter is marked only after it is published, so none goes unannounced."""
    jetstream = client.jetstream()
    await queue.ensure_streams(jetstream)
    while True:
        letters = await in_thread(partial(link.run, _await_letters))
        for letter in letters:
            short = msgspec.structs.replace(
                letter, payload=(letter.payload or "")[:_ANNOUNCED_PAYLOAD]
            )
            subject = queue.dead_subject(letter.machine, letter.stage, letter.reason)
            # Every consumer may pick the same letter. The stream keeps one of each id.
            once = {"Nats-Msg-Id": f"{letter.id}.{letter.attempts}.{letter.at.timestamp()}"}
            await jetstream.publish(subject, msgspec.json.encode(short), headers=once)
        await in_thread(partial(link.run, partial(dead.mark_announced, letters=letters)))


def _await_letters(connection: Connection) -> list[dead.DeadLetter]:
    while not (letters := dead.unannounced(connection)):
        hear(connection, _IDLE_SECONDS)
    return letters
