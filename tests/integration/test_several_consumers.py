"""Several consumers on one database, each with a connection of its own."""

import asyncio
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from recalld.consumers import (
    backlog_workers,
    embedder,
    episode_stage,
    erasure_plan,
    intake,
    log,
    messages,
    projector,
    queue_reader,
    service,
    tombstones,
)
from recalld.consumers.projections import reset_everything
from recalld.core import queue
from recalld.core.journal import Entry
from recalld.core.redaction import Redactor
from recalld.core.settings import Embeddings
from recalld.episodes import projection, writer
from recalld.search import index, vectors
from recalld.service import recorder
from recalld.store.connection import RetryingConnection, connect
from tests.support.pipeline import dump
from tests.support.transcripts import Transcript, install
from tests.support.waiting import wait_for


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def grown_line_by_line(pipeline, home):
    """Publish the recorded samples a few lines at a time, so that each file is many events."""
    install("claude-code-2.1.358-interactive", home)
    install("codex-0.177.3-interactive", home)
    files = {path: path.read_bytes().splitlines(keepends=True) for path in home.rglob("*.jsonl")}
    for end in range(4, max(map(len, files.values())) + 4, 4):
        for path, lines in files.items():
            with path.open("wb" if end == 4 else "ab") as file:
                file.writelines(lines[end - 4 : end])
        pipeline.tail()


@pytest.mark.parametrize(
    ("command", "said"), [("false", "ended with status 1"), ("/nowhere", "could not be started")]
)
def test_a_backlog_whose_workers_fail_goes_back_to_the_stage_and_that_is_logged(
    pipeline, home, database_url, monkeypatch, command, said
):
    monkeypatch.setattr(backlog_workers, "_COMMAND", [command])
    monkeypatch.setattr(backlog_workers, "_RECORDS", 0)
    Transcript(home).say("one")
    pipeline.tail()
    pipeline.store()
    backlog_workers.BacklogWorkers(pipeline.instance, database_url).work_off(pipeline.connection)

    assert said in pipeline.evidence().outcomes["restarted"].detail


def test_records_that_come_fast_are_handed_over_though_the_stage_keeps_up(
    pipeline, home, database_url, monkeypatch
):
    monkeypatch.setattr(backlog_workers, "_RECORDS", 5)
    monkeypatch.setattr(backlog_workers, "_RECENT_SECONDS", 3600)
    monkeypatch.setattr(backlog_workers, "_COMMAND", ["true"])
    workers = backlog_workers.BacklogWorkers(pipeline.instance, database_url)
    transcript, runs = Transcript(home), []
    for _ in range(3):
        transcript.say("one", "two")
        pipeline.tail()
        pipeline.store()
        for _ in range(3):  # As when the stage has to try again.
            workers.work_off(pipeline.connection)
        projector.drain(pipeline.connection)
        runs.append(workers.runs)
    assert runs == [0, 0, 1]


def test_sessions_whose_episodes_fail_are_not_handed_over_again_and_again(
    pipeline, home, database_url, monkeypatch
):
    class EnoughError(Exception):
        pass

    def give_way(connection):
        looks.append(workers.runs)
        if len(looks) == 4:
            raise EnoughError

    Transcript(home).say("one")
    monkeypatch.setattr(projection, "episodes", None)
    pipeline.sync()
    monkeypatch.setattr(backlog_workers, "_SESSIONS", 0)
    monkeypatch.setattr(episode_stage, "hear", lambda _, seconds: seconds > 10)
    workers, looks = backlog_workers.BacklogWorkers(pipeline.instance, database_url), []
    monkeypatch.setattr(workers, "_run", partial(writer.drain, pipeline.connection))
    monkeypatch.setattr(episode_stage, "_give_way", give_way)
    with pytest.raises(EnoughError):
        asyncio.run(service._episodes(database_url, workers))
    assert looks == [0, 1, 1, 1]


def test_where_a_fork_is_unsafe_the_backlog_workers_start_afresh(
    pipeline, home, database_url, monkeypatch
):
    code = (
        "from recalld.consumers import backlog_worker as worker; import os;"
        "del os.fork; worker._FORKS, worker._MOST_WORKERS = False, 2; worker.main()"
    )
    monkeypatch.setattr(backlog_workers, "_COMMAND", [sys.executable, "-c", code])
    monkeypatch.setattr(backlog_workers, "_RECORDS", 0)
    Transcript(home).say("one")
    pipeline.tail()
    pipeline.store()
    backlog_workers.BacklogWorkers(pipeline.instance, database_url).work_off(pipeline.connection)

    assert not projector.pending(pipeline.connection)
    assert "restarted" not in pipeline.evidence().outcomes


def test_a_projector_leaves_a_session_to_the_one_that_has_it(pipeline, home, database_url):
    install("claude-code-2.1.358-interactive", home)
    install("codex-0.177.3-interactive", home)
    pipeline.tail()
    with connect(database_url) as one, connect(database_url) as other:
        intake.take(one, pipeline.queue, Redactor((), pipeline.instance.cache))
        session_of = "SELECT DISTINCT envelope -> 'origin' ->> 'session' FROM log WHERE "
        [(source, seq)] = one.execute("SELECT source, seq FROM log LIMIT 1")
        held = one.execute(session_of + "source = %s", [source]).fetchall()
        with one.transaction():
            one.execute(projector.SQL["try_lock"], {"seqs": [seq], "alone": False})
            assert projector.step(other)
            assert other.execute(session_of + "pending").fetchall() == held
        assert projector.step(other)
        assert not projector.pending(other)


def test_consumers_that_race_over_repeated_and_shuffled_events_make_what_one_makes(
    pipeline, home, database_url, monkeypatch
):
    monkeypatch.setattr(queue, "PART_BYTES", 700)  # So that they share the parts of events too.
    grown_line_by_line(pipeline, home)
    deliveries, pipeline.queue = pipeline.queue * 2, []
    assert any(queue.PART_HEADER in delivery.headers for delivery in deliveries)
    random.Random(1).shuffle(deliveries)
    redactor = Redactor((), pipeline.instance.cache)

    def consume(share):
        link = RetryingConnection(database_url)
        for start in range(0, len(share), 5):
            link.run(partial(intake.take, deliveries=share[start : start + 5], redactor=redactor))
            link.run(projector.step)
        link.run(projector.drain)
        link.close()

    together(*(partial(consume, deliveries[n::3]) for n in range(3)))
    health, shared = pipeline.health(), pipeline.export()
    assert (health.problems, index.unsearchable(pipeline.connection)) == ([], 0)
    assert health.records.stored == health.records.total > 20
    reset_everything(pipeline.connection)
    projector.drain(pipeline.connection)
    assert shared == pipeline.export()


def erasure_of(plan):
    erasure = {"ids": [i.int for i in plan.ids], "sources": [s.int for s in plan.sources]}
    return Entry(tombstones.TOPIC, "0" * 32, "forgotten", erasure)


def is_waited_for(connection):
    waiting = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"
    return connection.execute(waiting).rowcount


def test_an_erasure_holds_no_row_while_it_waits_for_the_episode_stage(pipeline, home, database_url):
    Transcript(home).say("kept", "the hunter2 secret")
    pipeline.sync()
    erasure = erasure_of(erasure_plan.of_text(pipeline.connection, "hunter2"))
    with connect(database_url) as other, ThreadPoolExecutor() as pool:
        with other.transaction():
            writer.step(other)
            erasing = pool.submit(
                recorder.record, pipeline.instance, pipeline.connection, [erasure]
            )
            wait_for(lambda: is_waited_for(other))
            assert other.execute("SELECT FROM sessions FOR UPDATE NOWAIT").rowcount == 1
        erasing.result()
    assert pipeline.texts() == ["kept"]


def test_a_projector_that_waits_its_turn_at_the_journal_keeps_no_erasure_waiting(
    pipeline, home, database_url
):
    recorder.record(pipeline.instance, None, [Entry("unknown", "0" * 32, "written", {})])
    pipeline.tail()
    pipeline.store()
    with connect(database_url) as other, ThreadPoolExecutor() as pool:
        with other.transaction():
            other.execute(log.SQL["lock_journal"])
            projecting = pool.submit(projector.step, pipeline.connection)
            wait_for(lambda: is_waited_for(other))
            other.execute("LOCK sources IN SHARE ROW EXCLUSIVE MODE NOWAIT")
        assert projecting.result()


def test_a_projector_that_waited_in_vain_for_the_journal_lets_go_of_it(
    pipeline, home, database_url, monkeypatch
):
    def write(*arguments):
        free.extend(other.execute("SELECT pg_try_advisory_xact_lock(5, 0)"))
        return original(*arguments)

    recorder.record(pipeline.instance, None, [Entry("unknown", "0" * 32, "written", {})])
    Transcript(home).say("one")
    pipeline.tail()
    pipeline.store()
    original, free = messages.write, []
    monkeypatch.setattr(messages, "write", write)
    with connect(database_url) as other, ThreadPoolExecutor() as pool:
        with other.transaction():
            assert projector.step(other)
            projecting = pool.submit(projector.step, pipeline.connection)
            wait_for(lambda: is_waited_for(other))
        assert projecting.result()
    assert free == [(True,)]


@pytest.mark.parametrize("fork_is", ["projected since the preview", "being projected"])
def test_an_erasure_reaches_a_fork_that_another_consumer_has(pipeline, home, database_url, fork_is):
    connection = pipeline.connection
    original = Transcript(home, session="b-original").say("kept", "the hunter2 secret")
    pipeline.sync()
    plan = erasure_plan.of_text(connection, "hunter2")
    Transcript(home, session="a-fork").write(
        original.path.read_bytes().replace(b"b-original", b"a-fork")
    )
    pipeline.tail()
    pipeline.store()

    def erase():
        recorder.record(pipeline.instance, connection, [erasure_of(plan)])
        projector.drain(connection)
        writer.drain(connection)

    with connect(database_url) as other, ThreadPoolExecutor() as pool:
        if fork_is == "being projected":
            with other.transaction():
                assert projector.step(other)
                erasing = pool.submit(erase)
                wait_for(lambda: erasing.done() or is_waited_for(other))
            erasing.result()
        else:
            projector.drain(other)
            erase()
    assert pipeline.texts() == ["kept"]
    assert "hunter2" not in dump(connection)


class Meeting:
    """A model whose first run waits until another embedder is at work too."""

    def __init__(self, barrier):
        self.barrier, self.texts = barrier, []

    def embed(self, texts):
        if not self.texts:
            self.barrier.wait(30)
        self.texts += texts
        return np.ones((len(texts), 8), np.float32)


def test_embedders_share_the_messages_and_embed_none_twice(pipeline, home, database_url):
    texts = [f"message number {n}" for n in range(90)]
    Transcript(home).say(*texts)
    pipeline.sync()
    model = vectors.register(pipeline.connection, Embeddings())
    barrier = threading.Barrier(2)
    models = [Meeting(barrier), Meeting(barrier)]

    def work(own):
        with connect(database_url) as connection:
            embedder.catch_up(connection, model.id, own)

    together(*(partial(work, own) for own in models))
    assert sorted(models[0].texts + models[1].texts) == sorted(texts)
    assert vectors.progress(pipeline.connection, Embeddings()).embedded == len(texts)


async def pulled(puller, count):
    taken = []
    while len(taken) < count:
        messages = await puller.pull()
        taken += [message.data for message in messages]
        for message in messages:
            await message.ack_sync()
    return taken


def test_events_that_the_queues_consumer_has_passed_over_are_delivered(nats_url, monkeypatch):
    """NATS 2.9 moves a consumer past every subject's messages when one subject is purged."""
    monkeypatch.setattr(queue_reader, "_IDLE_SECONDS", 0.1)

    async def scenario():
        client = await queue.connect(nats_url, "hub", patient=False)
        async with client, queue_reader.puller(client) as puller:
            jetstream = client.jetstream()
            for machine in ("first", "kept", "kept", "purged"):
                await jetstream.publish(f"recalld.capture.{machine}.codex", machine.encode())
                if machine == "first":
                    await pulled(puller, 1)
            await jetstream.purge_stream(queue.CAPTURE_STREAM, subject="recalld.capture.purged.>")
            return await pulled(puller, 2)

    assert asyncio.run(asyncio.wait_for(scenario(), 30)) == [b"kept", b"kept"]


def test_after_a_large_event_only_another_large_one_waits_for_more(nats_url, monkeypatch):
    monkeypatch.setattr(queue_reader, "_GATHER_SECONDS", 600)
    large = b"x" * 20_000

    async def scenario():
        client = await queue.connect(nats_url, "hub", patient=False)
        async with client, queue_reader.puller(client) as puller:
            publish = partial(client.jetstream().publish, "recalld.capture.m.codex")
            for event in (large, b"a live line"):
                await publish(event)
                assert await pulled(puller, 1) == [event]
            await publish(large)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(puller.pull(), 0.3)

    asyncio.run(asyncio.wait_for(scenario(), 30))


def test_a_slow_consumer_keeps_its_events_and_a_dead_ones_go_to_another(nats_url, monkeypatch):
    monkeypatch.setattr(queue_reader, "_ACK_SECONDS", 0.3)
    monkeypatch.setattr(queue_reader, "_CONFIG", queue_reader._CONFIG.evolve(ack_wait=1.5))

    async def scenario():
        client = await queue.connect(nats_url, "hub", patient=False)
        async with client, queue_reader.puller(client) as one, queue_reader.puller(client) as other:
            await client.jetstream().publish("recalld.capture.m.codex", b"event")
            storing = asyncio.get_running_loop().create_future()
            keeping = asyncio.create_task(queue_reader.settle(await one.pull(), storing))
            taking = asyncio.create_task(pulled(other, 1))
            assert not (await asyncio.wait([taking], timeout=2.5))[0]
            keeping.cancel()
            return await taking

    assert asyncio.run(asyncio.wait_for(scenario(), 30)) == [b"event"]
