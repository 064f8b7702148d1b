"""What arrives on the queue is not taken on trust."""

import asyncio
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import msgspec
import pytest
from msgspec.structs import replace

from recalld.consumers import intake, projector, queue_reader, repairs
from recalld.consumers.envelopes import Delivery
from recalld.consumers.projections import reset_everything
from recalld.core import events, queue
from recalld.core.compression import zstd
from recalld.core.redaction import Redactor
from recalld.health import machines
from tests.support.transcripts import Transcript


def queued(pipeline, home, *texts, **fields):
    Transcript(home).say(*texts, **fields)
    pipeline.tail()
    return pipeline.queue.pop()


def with_batch(delivery, **fields):
    batch = msgspec.msgpack.decode(delivery.data, type=events.Batch)
    return delivery._replace(data=msgspec.msgpack.encode(replace(batch, **fields)))


def with_envelope(delivery, **fields):
    envelope = msgspec.msgpack.decode(delivery.data, type=events.Batch).envelope
    return with_batch(delivery, envelope=replace(envelope, **fields))


def codes(health):
    return [problem.code for problem in health.problems]


@pytest.mark.parametrize(
    "claim",
    [{"machine": "someone-else"}, {"owner": "x"}, {"origin": events.Origin("codex", "n", "s")}],
    ids=["machine", "owner", "tool"],
)
def test_a_forged_envelope_is_a_dead_letter_of_the_machine_in_the_subject(pipeline, home, claim):
    pipeline.queue = [with_envelope(queued(pipeline, home, "forged"), **claim)]
    pipeline.consume()
    [letter] = pipeline.dead()
    assert (letter.reason, letter.machine) == ("forged_event", pipeline.instance.identity.machine)
    assert pipeline.connection.execute("SELECT FROM log").rowcount == 0


MALFORMED = {
    "empty": lambda good: good._replace(data=b""),
    "cut short": lambda good: good._replace(data=good.data[:-9]),
    "JSON": lambda good: good._replace(data=b'{"envelope": {"version": 1}}'),
    "deeply nested": lambda good: good._replace(data=b"\x81\xa1x" * 100_000 + b"\x00"),
    "version in words": lambda good: good._replace(headers={queue.VERSION_HEADER: "two"}),
    "endless version": lambda good: with_envelope(good, version=2**40),
    "version 0": lambda good: with_envelope(good, version=0),
    "endless parts": lambda good: good._replace(headers={queue.PART_HEADER: "a 0 60000"}),
    "half an id": lambda good: with_batch(good, ids=b"12345678"),
    "half a parent": lambda good: with_batch(good, parent=b"1"),
    "negative depth": lambda good: with_batch(good, depth=-1),
    "endless depth": lambda good: with_batch(good, depth=2**63),
    "NUL in a path": lambda good: with_envelope(good, path="a\x00b"),
    "time without a zone": lambda good: with_envelope(good, modified_at="2026-01-01T00:00:00"),
    "no tool": lambda good: good._replace(subject="recalld.capture.x"),
    "odd subject": lambda good: good._replace(subject="recalld.capture.>\x00.*.\x00" + "x" * 3000),
    "body of junk": lambda good: with_batch(good, body=b"junk"),
    "body that swells": lambda good: with_batch(good, body=zstd.compress(b"[" + b" " * 2**21)),
    "too many records": lambda good: with_batch(good, body=events.pack([events.Record(1)] * 2)),
}


def test_a_malformed_event_is_dead_alone_and_can_be_announced(pipeline, home, monkeypatch):
    monkeypatch.setattr(events, "LARGEST_BODY", 2**20)
    for count, (name, damage) in enumerate(MALFORMED.items(), 1):
        pipeline.queue = [damage(queued(pipeline, home, "bad")), queued(pipeline, home, name)]
        pipeline.consume()
        assert len(pipeline.dead()) == count, name
    assert sorted(pipeline.texts()) == sorted(MALFORMED)
    assert any("unpacks to over" in letter.detail for letter in pipeline.dead())
    assert all(letter.machine.replace("-", "_").isidentifier() for letter in pipeline.dead())


@pytest.mark.parametrize("declared_in", ["header", "envelope"])
def test_an_event_from_a_newer_version_waits_for_the_upgrade_and_shows_in_health(
    pipeline, home, monkeypatch, declared_in
):
    Transcript(home).say("old")
    pipeline.sync()
    newer = with_envelope(queued(pipeline, home, "new", "newer"), version=events.VERSION + 1)
    headers = {queue.VERSION_HEADER: str(events.VERSION + 1)} if declared_in == "header" else {}
    pipeline.queue = [newer._replace(headers=headers)] * 2
    pipeline.consume()
    redactor = Redactor((), pipeline.instance.cache)
    assert intake.release(pipeline.connection, redactor) == 0
    health = pipeline.health()
    assert (codes(health), pipeline.dead()) == (["newer_version"], [])
    assert (health.records.stored, health.records.pending, health.records.missing) == (1, 2, 0)
    assert health.problems[0].message.startswith(f"1 event from {health.machine} in version 2")

    monkeypatch.setattr(events, "VERSION", events.VERSION + 1)
    assert intake.release(pipeline.connection, redactor) == 1
    projector.drain(pipeline.connection)
    assert (sorted(pipeline.texts()), pipeline.health().ok) == (["new", "newer", "old"], True)


def test_a_newer_event_waits_whatever_its_encoding_until_it_is_discarded(pipeline, home):
    Transcript(home).say("one")
    pipeline.queue = [
        Delivery(
            "recalld.capture.laptop.codex",
            {queue.VERSION_HEADER: "7", queue.PART_HEADER: f"event {part} 2"},
            b"\xc1 no msgpack",
        )
        for part in (1, 0)
    ]
    assert (codes(pipeline.sync()), pipeline.dead()) == (["newer_version"], [])
    assert machines.discard_waiting(pipeline.connection, "laptop") == 1
    assert pipeline.health().ok


@pytest.mark.parametrize("file_too", [True, False])
def test_nothing_from_the_future_is_dated_after_its_arrival(pipeline, home, file_too):
    ahead = datetime.now(UTC) + timedelta(days=900)
    early = queued(pipeline, home, "from the future", timestamp=ahead.isoformat())
    pipeline.queue = [with_envelope(early, modified_at=ahead) if file_too else early]
    pipeline.consume()
    Transcript(home).say("later", timestamp=datetime.now(UTC).isoformat())
    pipeline.sync()
    query = "SELECT opening, ended_at FROM sessions ORDER BY ended_at"
    sessions = pipeline.connection.execute(query).fetchall()
    assert [opening for opening, _ in sessions] == ["from the future", "later"]
    reset_everything(pipeline.connection)
    projector.drain(pipeline.connection)
    assert pipeline.connection.execute(query).fetchall() == sessions


@pytest.mark.parametrize(
    ("tool", "header"),
    [(b"codex", b"NATS/1.0\r\nStatus: 404\r\n\r\n"), (b"\xff\xfe", b"NATS/1.0\r\nA: b\r\n\r\n")],
    ids=["a header like the server's own", "a subject that is no UTF-8"],
)
def test_no_message_keeps_a_consumer_from_the_next(nats_url, tool, header):
    async def scenario():
        client = await queue.connect(nats_url, "hub", patient=False)
        async with client, queue_reader.puller(client) as puller:
            sizes = b" %d %d\r\n" % (len(header), len(header) + 3)
            await client._send_command(
                b"HPUB recalld.capture.m." + tool + sizes + header + b"bad\r\n"
            )
            await client.jetstream().publish("recalld.capture.m.codex", b"good")
            taken = []
            while len(taken) < 2:
                taken += [message.data for message in await puller.pull()]
            return taken

    assert asyncio.run(asyncio.wait_for(scenario(), 20)) == [b"bad", b"good"]


def test_a_date_in_the_future_that_was_stored_as_written_is_mended_by_the_upgrade(pipeline, home):
    Transcript(home).say("from the future", timestamp="2099-01-01T00:00:00Z")
    pipeline.sync()
    exported, execute = pipeline.export(), pipeline.connection.execute
    execute("UPDATE messages SET at = '2099-01-01'; UPDATE sessions SET ended_at = '2099-01-01'")
    execute(files("recalld.store").joinpath("migrations/0045_future_dates.sql").read_text())
    repairs.reproject(pipeline.connection)
    assert pipeline.export() == exported
