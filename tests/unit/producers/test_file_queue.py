import os
import threading
from unittest.mock import Mock

from recalld.core.queue import ProducerRequest
from recalld.producers import file_queue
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
