"""Real processes are killed, frozen and wiped while they work."""

import asyncio
import json
import os
import shutil
import signal
from contextlib import contextmanager

import nats
import psutil
import psycopg

from recalld.daemon.processes import start_time
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for


def prompts(recalld):
    items = map(json.loads, recalld("export").stdout.splitlines())
    return sorted(item["text"] for item in items if item.get("kind") == "prompt")


def count(status, query):
    with psycopg.connect(status["database_url"]) as connection:
        return connection.execute(query).fetchone()[0]


def on_nats(status, work):
    async def run():
        async with await nats.connect(status["nats_url"]) as client:
            return await work(client.jetstream())

    return asyncio.run(run())


def backlog(status):
    return on_nats(status, lambda js: js.stream_info("RECALLD_CAPTURE")).state.messages


@contextmanager
def stuck_consumer(status, ended_by):
    """It can store nothing while the block runs, and is then ended."""
    pid = status["pids"]["consumers"]
    with psycopg.connect(status["database_url"]) as connection:
        connection.execute("LOCK log IN SHARE MODE")
        yield
        os.kill(pid, ended_by)
        wait_for(lambda: not start_time(pid), "it to end")


def test_a_backlog_goes_to_a_process_that_is_replaced_if_killed_and_ends_with_it(recalld):
    def backlog_workers():
        below = worker.children(recursive=True)
        found = [child for child in below if "backlog_worker" in str(child.cmdline())]
        return found if len(found) >= min(os.cpu_count(), 2) else None

    status = recalld.json("start")
    worker = psutil.Process(status["pids"]["consumers"])
    Transcript(recalld.home).say(*(f"line {number}" for number in range(6000)))
    first, *forks = wait_for(backlog_workers, "the backlog workers")
    first.kill()
    wait_for(lambda: not any(start_time(fork.pid) for fork in forks), "its forks to end")
    assert recalld.json("sync")["records"]["stored"] == 6000
    wait_for(lambda: not worker.children(), "the backlog workers to end")
    assert worker.is_running()


def test_killing_any_process_in_mid_ingest_loses_and_doubles_nothing(recalld):
    written = []
    for victim in ("daemon", "nats", "postgres", "consumers", "producers"):
        recalld("start")
        status = recalld.json("status")
        for file in range(20):
            words = [f"{victim} {file} {line}" for line in range(200)]
            Transcript(recalld.home).say(*words)
            written += words
            if file == 10:
                stored = len(written) - 11 * 200
                wait_for(lambda s=status, n=stored: count(s, "SELECT count(*) FROM messages") > n)
        os.kill(status["pids"][victim], signal.SIGKILL)
        records = recalld.json("sync")["records"]
        assert records["total"] == records["stored"] == len(written), victim
    assert prompts(recalld) == sorted(written)


def test_events_queued_behind_a_frozen_consumer_arrive_after_it_is_killed(recalld):
    Transcript(recalld.home).say("first")
    recalld("sync")
    status = recalld.json("status")
    with stuck_consumer(status, ended_by=signal.SIGKILL):
        transcripts = [Transcript(recalld.home).say(f"event {number}") for number in range(200)]
        wait_for(lambda: backlog(status) >= 200, "the queue to fill")
        assert recalld.json("health", exits=1)["records"]["pending"] == 200
        for transcript in transcripts:  # So that only the queue can bring them.
            transcript.path.unlink()
    health = recalld.json("sync")
    assert (health["ok"], health["records"]["stored"]) == (True, 201)


def test_a_wiped_queue_and_lost_checkpoints_are_healed(recalld):
    recalld.configure("[capture]\nreconcile_seconds = 1")
    transcript = Transcript(recalld.home).say("one")
    recalld("sync")
    status = recalld.json("status")
    # It saves its checkpoints as it ends, so only the reconciler can bring the line back.
    with stuck_consumer(status, ended_by=signal.SIGTERM):
        transcript.say("two")
        wait_for(lambda: backlog(status))
        on_nats(status, lambda js: js.delete_stream("RECALLD_CAPTURE"))
    wait_for(lambda: count(status, "SELECT count(*) FROM messages") == 2, "the scheduled repair")
    assert "republished" in recalld("log", "--failures").stdout

    recalld("stop")
    shutil.rmtree(recalld.folder / "nats")
    for name in ("checkpoints.json", "checkpoints.json.bak", "survey.json"):
        (recalld.folder / "state" / name).write_text("{damaged")
    transcript.say("three")
    assert recalld.json("sync")["records"]["total"] == 3
    assert prompts(recalld) == ["one", "three", "two"]


def test_a_live_line_arrives_unasked_and_a_dead_one_is_announced(recalld):
    recalld("start")
    status = recalld.json("status")
    transcript = Transcript(recalld.home).say("live").write(b'{"cut": "off\n')
    wait_for(lambda: count(status, "SELECT count(*) FROM dead_letters WHERE announced"))
    subject = f"recalld.dead.{recalld.instance.identity.machine}.read.invalid_json"
    letter = json.loads(on_nats(status, lambda js: js.get_last_msg("RECALLD_DEAD", subject)).data)
    assert (letter["path"], letter["line"]) == (str(transcript.path), 2)
    assert (letter["payload"], prompts(recalld)) == ('{"cut": "off', ["live"])
