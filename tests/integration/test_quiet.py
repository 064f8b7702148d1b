import asyncio
import errno
import queue
import threading
from contextlib import closing, suppress

import psycopg
import pytest
from structlog.testing import capture_logs

from recalld.core.instance import Endpoints
from recalld.daemon import quiet, runtime
from recalld.store import pool
from recalld.store.connection import connect
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for


def test_a_record_ends_the_quiet_until_it_is_projected(database_url, connection, pipeline, home):
    told = queue.Queue()

    def follow():
        with suppress(psycopg.OperationalError):
            quiet.follow(listening, told.put, seconds=0.05)

    with connect(database_url) as listening:
        listening.execute(f"LISTEN {quiet.CHANNEL}")
        backend = listening.info.backend_pid
        (thread := threading.Thread(target=follow, daemon=True)).start()
        assert [told.get(timeout=20), told.get(timeout=20)] == [False, True]
        Transcript(home).say("A new line.")
        pipeline.tail()
        pipeline.store()
        assert told.get(timeout=20) is False
        with pytest.raises(queue.Empty):
            told.get(timeout=0.2)
        pipeline.consume()
        assert told.get(timeout=20) is True
        connection.execute("SELECT pg_terminate_backend(%s)", (backend,))
        thread.join()


def test_the_jobs_go_on_when_following_the_quiet_fails(instance, database_url, monkeypatch):
    failures, resumed = [OSError(errno.EMFILE, "Too many open files")], threading.Event()
    ended = threading.Event()

    def follow(connection, tell):
        if failures:
            raise failures.pop()
        connection.close()
        resumed.set()
        ended.wait()

    async def goes_on():
        endpoints = Endpoints(database_url, "", "", "", "", ("consumers",))
        jobs = asyncio.create_task(runtime.Runtime(instance, endpoints).run_jobs())
        return await asyncio.to_thread(resumed.wait, 10) and not jobs.done()

    monkeypatch.setattr(quiet, "follow", follow)
    monkeypatch.setattr(runtime, "_LONGEST_PAUSE_SECONDS", 0)
    with capture_logs() as logs:
        assert asyncio.run(goes_on())
    ended.set()
    assert "quiet_not_followed" in [entry["event"] for entry in logs]


def test_postgres_vacuums_less_often_only_while_quiet(postgres_server, connection):
    def naptime():
        return connection.execute("SHOW autovacuum_naptime").fetchone()[0]

    postgres_server.set_quiet(True)
    try:
        wait_for(lambda: naptime() == "15min", "the longer pause")
    finally:
        postgres_server.set_quiet(False)
    wait_for(lambda: naptime() == "1min", "the usual pause")


def test_a_spare_connection_is_closed_once_it_has_gone_unused(database_url, monkeypatch):
    with closing(pool.Pool(database_url)) as connections:
        with connections.connection() as kept, connections.connection() as spare:
            pass
        assert not spare.closed
        monkeypatch.setattr(pool, "_SPARE_SECONDS", 0)
        with connections.connection() as again:
            assert again is kept
        assert (kept.closed, spare.closed) == (False, True)
