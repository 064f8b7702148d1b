"""NATS: the streams, their subjects, and how an event travels on them."""

import logging
import secrets
from collections.abc import Iterator

import msgspec
import nats
import structlog
from nats.aio.client import Client
from nats.js import JetStreamContext, api
from nats.js.errors import APIError, NotFoundError

from recalld.core import tls
from recalld.core.events import VERSION, Batch

CAPTURE_STREAM = "RECALLD_CAPTURE"
DEAD_STREAM = "RECALLD_DEAD"
VERSION_HEADER = "Recalld-Version"
PART_HEADER = "Recalld-Part"
PART_BYTES = 512 * 1024  # The server's limit of 1 MiB includes the headers.
PAUSE_SECONDS = 0.25
CLUSTER_REPLICAS = 3
_NOT_CLUSTERED = 10074

OUTAGES = (nats.errors.Error, OSError, TimeoutError)

STREAMS = (
    # A full queue refuses new events and drops none: the files wait instead.
    api.StreamConfig(
        name=CAPTURE_STREAM,
        subjects=["recalld.capture.>"],
        retention=api.RetentionPolicy.WORK_QUEUE,
        discard=api.DiscardPolicy.NEW,
        max_bytes=512 * 1024**2,
    ),
    # Announcements only. The dead letters themselves are rows.
    api.StreamConfig(name=DEAD_STREAM, subjects=["recalld.dead.>"], max_bytes=32 * 1024**2),
)

log = structlog.get_logger()

# asyncio warns of this whenever a connection that nats-py upgraded to TLS ends.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received()" not in str(record.msg))


class ProducerRequest(msgspec.Struct, frozen=True):
    """A reconciler's request to the producers of its machine. An empty one only asks."""

    look: bool = False
    resend: tuple[tuple[str, bytes, bytes], ...] = ()
    """The tool, root and path of each file to publish again from its start."""
    last_ids: tuple[bytes, ...] = ()
    """Of those files. A line that the reconciler took for torn stays so if the clock goes back."""


class ProducerStatus(msgspec.Struct, frozen=True):
    busy: bool
    steps: int
    """Grows with every piece of work done, so that slow can be told from stuck."""
    trouble: str | None = None


def capture_subject(machine: str, tool: str) -> str:
    return f"recalld.capture.{machine}.{tool}"


def dead_subject(machine: str, stage: str, reason: str) -> str:
    return f"recalld.dead.{machine}.{stage}.{reason}"


def control_subject(machine: str) -> str:
    return f"recalld.control.{machine}"


def ledger_subject(machine: str) -> str:
    return f"recalld.ledger.{machine}"


def inbox_prefix(machine: str) -> str:
    return f"_INBOX.{machine}"


async def connect(
    url: str,
    machine: str,
    *,
    patient: bool = True,
    pause: float = PAUSE_SECONDS,
    embedded: bool = False,
) -> Client:
    """Connect to one or more comma-separated servers.

    A patient client never gives up, and tries a server again after `pause` seconds. An `embedded`
    server has no network to lose, and is killed if it hangs, so it is seldom pinged.
    """
    last_error = ""

    async def report(error: Exception) -> None:
        nonlocal last_error
        if patient and repr(error) != last_error:
            log.warning("nats_error", error=repr(error))
        last_error = repr(error)

    servers, context = tls.split_trust(url)
    return await nats.connect(
        servers,
        tls=context,
        error_cb=report,
        inbox_prefix=inbox_prefix(machine),
        connect_timeout=4 if context else 2,
        allow_reconnect=patient,
        max_reconnect_attempts=-1 if patient else 1,
        reconnect_time_wait=pause if patient else 0,
        ping_interval=120 if embedded else 10,  # Three in a row may go unanswered.
        max_outstanding_pings=3,
    )


async def ensure_streams(jetstream: JetStreamContext, replicas: int | None = None) -> None:
    """Create what is absent, replicated if NATS is a cluster.

    An operator's own limits on an existing stream are kept, and so are its replicas unless given.
    """
    for config in STREAMS:
        try:
            existing = (await jetstream.stream_info(str(config.name))).config
        except NotFoundError:
            try:
                await jetstream.add_stream(config, num_replicas=replicas or CLUSTER_REPLICAS)
            except APIError as error:
                if replicas or error.err_code != _NOT_CLUSTERED:
                    raise
                await jetstream.add_stream(config)
        else:
            if replicas and existing.num_replicas != replicas:
                await jetstream.update_stream(existing, num_replicas=replicas)


async def backlog(jetstream: JetStreamContext, machine: str) -> int:
    """How many of this machine's messages wait in the queue."""
    try:
        info = await jetstream.stream_info(CAPTURE_STREAM, capture_subject(machine, ">"))
    except NotFoundError:
        return 0
    return sum((info.state.subjects or {}).values())


def encode(batch: Batch) -> Iterator[tuple[bytes, dict[str, str]]]:
    """The payload and headers of each message that carries `batch`.

    There is no `Nats-Msg-Id`: it would swallow a repair, and Postgres deduplicates anyway.
    """
    data = msgspec.msgpack.encode(batch)
    headers = {VERSION_HEADER: str(VERSION)}
    if len(data) <= PART_BYTES:
        yield data, headers
        return
    event, starts = secrets.token_hex(16), range(0, len(data), PART_BYTES)
    for part, start in enumerate(starts):
        label = f"{event} {part} {len(starts)}"
        yield data[start : start + PART_BYTES], headers | {PART_HEADER: label}
