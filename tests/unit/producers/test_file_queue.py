import os
import sys
import threading
from unittest.mock import Mock

import psutil
import pytest

from recalld.core.events import split_ids
from recalld.core.queue import ProducerRequest
from recalld.producers import backfill_readers, file_queue
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for


def test_an_append_that_raises_no_event_is_read_before_the_next_scan(instance, home, monkeypatch):
    monkeypatch.setattr(file_queue, "Watcher", lambda look: Mock(follow=lambda roots: False))
    monkeypatch.setattr(file_queue, "_TICK_SECONDS", 0.02)
    monkeypatch.setattr(file_queue, "_SCAN_SECONDS", 3600)
    monkeypatch.setattr(file_queue, "_POLLED_FILES", 1)
    os.utime(Transcript(home).say("in an older session").path, (0, 0))
    live, published = Transcript(home).say("first"), []
    producer = file_queue.FileQueue(instance, published.append)
    thread = threading.Thread(target=producer.run)
    thread.start()
    try:
        wait_for(lambda: not producer.answer(ProducerRequest()).busy, "the backfill")
        assert len(published) == 2
        live.say("second")
        wait_for(lambda: len(published) == 3, "the append")
    finally:
        producer.close()
        thread.join()
    assert published[-1].envelope.origin.session == live.session


@pytest.mark.parametrize("killed", [False, True])
def test_other_processes_read_a_backfill_as_the_tailer_does_and_then_end(
    instance, home, monkeypatch, killed
):
    def readers():
        children = psutil.Process().children()
        return [child for child in children if "backfill_reader" in str(child.cmdline())]

    def capture(**options):
        published, helped = [], set()
        producer = file_queue.FileQueue(instance, published.append, **options)
        while producer.step():
            if published and not helped:
                helped.update(readers())
                for reader in helped if killed else ():
                    reader.kill()
        return sorted(id for batch in published for id in split_ids(batch.ids)), helped

    monkeypatch.setattr(file_queue, "LEAST_BYTES", 0)
    Transcript(home).say("in a short file")
    with Transcript(home).say("before a half-written line").path.open("a") as file:
        file.write("{")
    Transcript(home).say(*(f"line {number}" for number in range(9000)))
    ids, helped = capture(readers=True)
    assert helped and not readers()
    assert (ids, set()) == capture() and len(ids) == 9002


def test_a_file_is_still_read_if_an_upgraded_reader_answers_in_another_shape(
    instance, home, monkeypatch
):
    newer = "import pickle, sys; sys.stdin.buffer.peek(); pickle.dump((1,), sys.stdout.buffer)"
    monkeypatch.setattr(backfill_readers, "_COMMAND", [sys.executable, "-c", newer])
    monkeypatch.setattr(file_queue, "LEAST_BYTES", 0)
    transcript, published = Transcript(home).say("one"), []
    producer = file_queue.FileQueue(instance, published.append, readers=True)
    while producer.step():
        pass
    assert [batch.envelope.origin.session for batch in published] == [transcript.session]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it always polls")
def test_polling_is_rare_while_quiet_until_it_finds_what_no_event_told_of(
    instance, home, monkeypatch
):
    def found_by_a_tick():
        published.clear()
        producer._tick(Mock(follow=lambda roots: False))
        while producer.step():
            pass
        return bool(published)

    monkeypatch.setattr(file_queue, "QUIET_SECONDS", 0)
    monkeypatch.setattr(file_queue, "_TICK_SECONDS", 3600)
    monkeypatch.setattr(file_queue, "_SCAN_SECONDS", 3600)
    live, published = Transcript(home).say("first"), []
    producer = file_queue.FileQueue(instance, published.append)
    assert found_by_a_tick()
    live.say("second")
    assert not found_by_a_tick()
    producer._polled_at -= 3600 * file_queue._QUIET_FACTOR
    assert found_by_a_tick()
    live.say("third")
    assert found_by_a_tick()
