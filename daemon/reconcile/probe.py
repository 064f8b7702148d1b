"""Asking over NATS: the queue, this machine's producers, and with no database, the hub."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Self, TypeVar

import msgspec
import structlog
from nats.aio.client import Client
from nats.errors import NoRespondersError

from recalld.core import queue
from recalld.core.compression import zstd
from recalld.core.errors import HubAwayError, RevokedError
from recalld.core.instance import Instance
from recalld.core.logs import without_passwords
from recalld.core.queue import ProducerRequest, ProducerStatus
from recalld.daemon import control
from recalld.daemon.reconcile import questions
from recalld.daemon.reconcile.questions import Question

T = TypeVar("T")

_TIMEOUT_SECONDS = 3
_ANSWER_SECONDS = 30
_IDLE_SECONDS = 60

log = structlog.get_logger()


class Pipeline(NamedTuple):
    """None stands for no answer."""

    producers: ProducerStatus | None = None
    backlog: int | None = None

    @property
    def quiet(self) -> bool:
        """Everything that the producers know of has reached the log."""
        return self.producers is not None and not self.producers.busy and self.backlog == 0


class Probe:
    """A blocking client. With no URL, as when the daemon is stopped, nothing answers.

    A `remote` one has the hub look at the queue, as a joined machine may not.
    """

    def __init__(
        self, url: str | None, machine: str, *, remote: bool = False, running: bool = True
    ) -> None:
        self.running = running and url is not None
        self._url, self._machine, self._remote = url, machine, remote
        self._runner = asyncio.Runner()
        self._client: Client | None = None
        self._used_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.run(self._disconnect())
        self._runner.close()

    def ask(self, order: ProducerRequest | None = None) -> Pipeline:
        if not self.running:
            return Pipeline()
        try:
            return self.run(partial(self._ask, order or ProducerRequest()))
        except (HubAwayError, RevokedError) as error:
            if self._remote:  # Without NATS there is no log to compare with either.
                raise
            log.info("queue_unreachable", error=repr(error.__cause__))
            return Pipeline()

    def ask_hub(self, question: Question, shape: type[T]) -> T:
        return self.run(lambda client: self._question(client, question, shape))

    def run(self, work: Callable[[Client], Awaitable[T]]) -> T:
        """Do what cannot be done without the hub, or say why not."""

        async def attempt() -> T:
            try:
                return await work(await self._connected())
            except queue.OUTAGES as error:
                await self._disconnect()
                if "authorization violation" in str(error).lower():
                    raise RevokedError from error
                raise HubAwayError(_away(error)) from error

        return self._runner.run(attempt())

    async def _connected(self) -> Client:
        # Between calls nothing answers the server's pings, so it may have hung up since.
        if self._client and time.monotonic() - self._used_at > _IDLE_SECONDS:
            await self._disconnect()
        if self._url is None:
            raise HubAwayError("recalld is not running. `recalld start` starts it.")
        if self._client is None or not self._client.is_connected:
            self._client = await queue.connect(self._url, self._machine, patient=False)
        self._used_at = time.monotonic()
        return self._client

    async def _question(self, client: Client, question: Question, shape: type[T]) -> T:
        quick = isinstance(question, questions.AskBacklog)
        subscription = await client.subscribe(inbox := client.new_inbox())
        subject = queue.ledger_subject(self._machine)
        await client.publish(subject, msgspec.msgpack.encode(question), reply=inbox)
        data, mark = bytearray(), questions.MORE
        while mark == questions.MORE:
            part = await subscription.next_msg(_TIMEOUT_SECONDS * 3 if quick else _ANSWER_SECONDS)
            mark, data = part.data[:1], data + part.data[1:]
        await subscription.unsubscribe()
        if mark == questions.FAILED:
            raise HubAwayError(f"The hub cannot answer: {data.decode(errors='replace')}")
        if mark != questions.LAST:
            raise NoRespondersError
        try:
            return msgspec.msgpack.decode(zstd.decompress(data), type=shape)
        except (zstd.ZstdError, msgspec.DecodeError) as error:
            raise HubAwayError(
                f"The hub's answer cannot be read ({error}). Upgrade the older of the two."
            ) from error

    async def _ask(self, order: ProducerRequest, client: Client) -> Pipeline:
        # In this order, an event that is in neither place is in the log.
        answer = await self._producers(client, order)
        if self._remote:
            return Pipeline(answer, await self._question(client, questions.AskBacklog(), int))
        jetstream = client.jetstream(timeout=_TIMEOUT_SECONDS)
        return Pipeline(answer, await queue.backlog(jetstream, self._machine))

    async def _producers(self, client: Client, order: ProducerRequest) -> ProducerStatus | None:
        subject, data = queue.control_subject(self._machine), msgspec.msgpack.encode(order)
        try:
            reply = await client.request(subject, data, timeout=_TIMEOUT_SECONDS)
        except queue.OUTAGES as error:
            log.info("producers_silent", error=repr(error))
            return None
        return msgspec.msgpack.decode(reply.data, type=ProducerStatus)

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            try:
                await asyncio.wait_for(client.close(), 1)
            except queue.OUTAGES as error:
                log.info("queue_not_closed", error=repr(error))


def _away(error: Exception) -> str:
    cause = without_passwords(str(error)) or type(error).__name__
    return (
        f"The hub does not answer ({cause}). Transcripts and notes wait on this machine, and are"
        " sent when it is back. Check the network, and `recalld status` on the hub."
    )


@contextmanager
def probing(instance: Instance) -> Iterator[Probe]:
    endpoints = control.serving(instance)
    with Probe(endpoints.nats_url if endpoints else None, instance.identity.machine) as probe:
        yield probe


@contextmanager
def probing_hub(instance: Instance) -> Iterator[Probe]:
    """The hub can be asked whether or not this machine's daemon runs."""
    endpoints = control.serving(instance)
    url = endpoints.nats_url if endpoints else instance.hub_nats_url or instance.settings.nats_url
    with Probe(url, instance.identity.machine, remote=True, running=bool(endpoints)) as probe:
        yield probe
