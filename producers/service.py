"""The producers' role: publishes this machine's transcripts and answers its reconciler."""

import asyncio
import itertools

import msgspec
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.errors import NoStreamResponseError

from recalld.core import queue
from recalld.core.events import Batch
from recalld.core.instance import Endpoints, Instance
from recalld.core.threads import backoff, in_thread, until
from recalld.producers.file_queue import FileQueue

_FEW_TRIES = 5
_HUB_PAUSE_SECONDS = 2  # A laptop may be away from its hub for days.

log = structlog.get_logger()


async def serve(instance: Instance, endpoints: Endpoints, stop: asyncio.Event) -> None:
    loop, machine = asyncio.get_running_loop(), instance.identity.machine
    connected: asyncio.Future[Client] = loop.create_future()

    async def send(batch: Batch) -> None:
        await publish(await connected, batch)

    file_queue = FileQueue(
        instance,
        lambda batch: asyncio.run_coroutine_threadsafe(send(batch), loop).result(),
        readers=True,
    )

    async def answer(message: Msg) -> None:
        order = msgspec.msgpack.decode(message.data, type=queue.ProducerRequest)
        await message.respond(msgspec.msgpack.encode(file_queue.answer(order)))

    async def listen() -> None:
        pause = _HUB_PAUSE_SECONDS if instance.membership else queue.PAUSE_SECONDS
        client = await queue.connect(
            endpoints.nats_url, machine, pause=pause, embedded=instance.runs_nats
        )
        await client.subscribe(queue.control_subject(machine), cb=answer)
        connected.set_result(client)

    tailing = asyncio.ensure_future(in_thread(file_queue.run))
    try:
        await until(stop, listen(), asyncio.shield(tailing))
    finally:
        file_queue.close()
        await asyncio.wait([tailing], timeout=2)  # It saves its checkpoints, unless it is stuck.


async def publish(client: Client, batch: Batch, *, patient: bool = True) -> None:
    """Return once the queue has the event. If `patient`, wait out an outage or a full queue."""
    jetstream = client.jetstream()
    subject = queue.capture_subject(batch.envelope.machine, batch.envelope.origin.tool)
    for payload, headers in queue.encode(batch):
        for failures in itertools.count():
            try:
                try:
                    await jetstream.publish(subject, payload, headers=headers, timeout=5)
                except NoStreamResponseError:
                    await queue.ensure_streams(jetstream)
                    await jetstream.publish(subject, payload, headers=headers, timeout=5)
                break
            except queue.OUTAGES as error:
                if not patient and (client.is_closed or failures >= _FEW_TRIES):
                    raise
                if client.is_closed:
                    raise SystemExit("the connection to NATS was closed for good") from error
                if failures % 30 == 0:
                    log.warning("publish_failed", error=repr(error), failures=failures + 1)
                await asyncio.sleep(backoff(failures))
