"""Taking events from the queue. All consumers pull from one durable consumer, and so share it.

nats-py's `fetch` takes any message with a `Status` header for the server's own and drops it, so
a malformed event could come back for ever. Here, whatever can be acked is an event.
"""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import nats
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js import api

from recalld.core import queue

DURABLE = "store"
_ACK_SECONDS = 5
# Deliveries are unlimited: a message leaves the queue only once the database accounts for it.
_CONFIG = api.ConsumerConfig(
    durable_name=DURABLE, ack_policy=api.AckPolicy.EXPLICIT, ack_wait=_ACK_SECONDS, max_deliver=-1
)
_NEXT = f"$JS.API.CONSUMER.MSG.NEXT.{queue.CAPTURE_STREAM}.{DURABLE}"
_BATCH = 32
_BACKFILL_BYTES = 16 * 1024  # Few events of a live session are as large.
_GATHER_SECONDS = 0.15
_IDLE_SECONDS = 5
_CALM_SECONDS = 15  # After a request that ran its time. A reconnection ends the wait early.
_EMBEDDED_CALM_SECONDS = 45  # No election can lose a request there.
_GRACE_SECONDS = 1
_REQUESTS_A_CHECK = 3  # While they all end as they should.

log = structlog.get_logger()


class Puller:
    def __init__(self, client: Client, inbox: str, subscription: Subscription, calm: float) -> None:
        self._client, self._subscription, self._calm = client, subscription, calm
        self._replies = (f"{inbox}.{number}" for number in itertools.count())
        self._stranded: int | None = None
        self._check_at = 0.0
        self._reply = next(self._replies)
        self._gather_until = 0.0

    async def pull(self) -> list[Msg]:
        """Wait for events. Raises an outage if the consumer has gone, as after a wipe.

        A large event that closely follows another is a backfill's. It waits a moment for more, so
        that they share a transaction.
        """
        seconds: float = _IDLE_SECONDS
        while not (messages := await self._request(1, seconds)):
            seconds = self._calm if self._check_at else _IDLE_SECONDS
            if self._stranded is not None or time.monotonic() >= self._check_at:
                await self._check()
                self._check_at = time.monotonic() + self._calm * _REQUESTS_A_CHECK - 1
            seconds = seconds if self._stranded is None else _IDLE_SECONDS
        waiting = messages[0].metadata.num_pending
        if _is_large(messages[0]) and (rest := self._gather_until - time.monotonic()) > 0:
            await asyncio.sleep(rest)
            waiting = _BATCH
        if waiting:
            messages += await self._request(min(waiting, _BATCH - 1), 0)
        if len(messages) < _BATCH and any(map(_is_large, messages)):
            self._gather_until = time.monotonic() + _GATHER_SECONDS
        return messages

    async def ask_again(self) -> None:
        """End the wait for a request that went down with its server."""
        await self._client.publish(self._reply)

    async def _request(self, count: int, seconds: float) -> list[Msg]:
        reply = self._reply = next(self._replies)
        patience = {"expires": int(seconds * 1e9)} if seconds else {"no_wait": True}
        await self._client.publish(_NEXT, msgspec.json.encode({"batch": count} | patience), reply)
        messages: list[Msg] = []
        while len(messages) < count:
            try:
                message = await self._subscription.next_msg(seconds + _GRACE_SECONDS)
            except nats.errors.TimeoutError:  # The request went down with a server.
                self._check_at = 0
                break
            if message.reply:
                messages.append(message)
            elif message.subject == reply:  # A status message: the server has no more.
                if not (messages or _expired(message)):
                    self._check_at = 0
                    await asyncio.sleep(0.1 if seconds else 0)  # It may have no leader just now.
                break
        return messages

    async def _check(self) -> None:
        """After a crash or an election, the consumer can be ahead of messages still in the stream.

        They would wait for ever. A work queue holds only what is unacknowledged, so a consumer
        that is made anew loses nothing.
        """
        jetstream = self._client.jetstream()
        state = (await jetstream.stream_info(queue.CAPTURE_STREAM)).state
        info = await jetstream.consumer_info(queue.CAPTURE_STREAM, DURABLE)
        passed_over = state.messages and not (info.num_pending or info.num_ack_pending)
        before, self._stranded = self._stranded, state.first_seq if passed_over else None
        if passed_over and before == state.first_seq:
            log.warning("queue_consumer_renewed", stranded=state.messages)
            await jetstream.delete_consumer(queue.CAPTURE_STREAM, DURABLE)
            await jetstream.add_consumer(queue.CAPTURE_STREAM, _CONFIG)
            self._stranded = None


def _is_large(event: Msg) -> bool:
    return len(event.data) > _BACKFILL_BYTES


def _expired(status: Msg) -> bool:
    return (status.headers or {}).get(api.Header.STATUS) == api.StatusCode.REQUEST_TIMEOUT


def _tolerate_any_subject(client: Client) -> None:
    """NATS passes on a subject that is not UTF-8, and nats-py then stops reading for good."""

    def build(sid: int, subject: bytes, *rest: Any) -> Msg:
        readable = subject.decode(errors="replace").encode()
        message: Msg = Client._build_message(client, sid, readable, *rest)
        return message

    client._build_message = build  # type: ignore[method-assign, assignment]


@asynccontextmanager
async def puller(client: Client, *, embedded: bool = False) -> AsyncIterator[Puller]:
    _tolerate_any_subject(client)
    jetstream, inbox = client.jetstream(), client.new_inbox()
    await queue.ensure_streams(jetstream)
    await jetstream.add_consumer(queue.CAPTURE_STREAM, _CONFIG)
    subscription = await client.subscribe(f"{inbox}.*")
    calm = _EMBEDDED_CALM_SECONDS if embedded else _CALM_SECONDS
    pulling = Puller(client, inbox, subscription, calm)
    client._reconnected_cb = pulling.ask_again
    try:
        yield pulling
    finally:
        client._reconnected_cb = None
        if not client.is_closed:
            await subscription.unsubscribe()


async def settle(messages: list[Msg], storing: "asyncio.Future[None]") -> None:
    """Ack once they are stored. Until then keep them, or another consumer would repeat the work.

    A crash before the ack does repeat it, which changes nothing.
    """
    while not (await asyncio.wait([storing], timeout=_ACK_SECONDS / 3))[0]:
        try:
            for message in messages:
                await message.in_progress()
        except queue.OUTAGES as error:
            log.info("queue_not_told_of_progress", error=repr(error))
            await asyncio.wait([storing])
    storing.result()
    for message in messages:
        await message.ack()
