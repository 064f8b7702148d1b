import asyncio
import errno
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import nats
import pytest
from structlog.testing import capture_logs

from recalld.core import queue
from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.threads import until
from recalld.daemon import access
from recalld.daemon.processes import wait_until
from recalld.daemon.servers import cache, cluster, unprivileged
from recalld.daemon.servers.postgres import Postgres


def test_nats_refuses_a_client_without_the_password(nats_url):
    address = nats_url.rpartition("@")[2]
    assert address.startswith("127.0.0.1:")
    with pytest.raises(nats.errors.Error, match="Authorization"):
        asyncio.run(nats.connect(address, allow_reconnect=False))


def test_a_killed_nats_comes_back_with_its_queue_and_without_consumer_state(nats_server, nats_url):
    async def visit(publish):
        async with await nats.connect(nats_url) as client:
            jetstream = client.jetstream()
            if publish:
                await queue.ensure_streams(jetstream)
                await jetstream.publish(queue.capture_subject("machine", "tool"), b"event")
                await jetstream.add_consumer(queue.CAPTURE_STREAM, durable_name="store")
            state = (await jetstream.stream_info(queue.CAPTURE_STREAM)).state
            return state.messages, state.consumer_count

    assert asyncio.run(visit(publish=True)) == (1, 1)
    nats_server.slot.stop(signal.SIGKILL)
    nats_server.ensure()
    assert asyncio.run(visit(publish=False)) == (1, 0)


def test_a_nats_that_stays_silent_is_ended_and_one_that_answers_is_not(
    nats_server, nats_url, monkeypatch
):
    pid = nats_server.slot.pid()
    for _ in range(4):
        nats_server.end_if_hung()
    os.kill(pid, signal.SIGSTOP)
    nats_server.end_if_hung()
    assert nats_server.slot.pid() == pid
    monkeypatch.setattr("recalld.daemon.servers.nats.RETRY_SECONDS", 0.1)
    nats_server.watch()
    assert wait_until(lambda: not nats_server.slot.pid(), 10)
    nats_server.ensure()
    nats_server.end_if_hung()
    assert nats_server.is_ready()


def test_the_watch_on_nats_goes_on_after_it_fails(nats_server, monkeypatch):
    watches, enough = [], asyncio.Event()

    async def refuse(*_, **__):
        if len(watches) > 1:
            enough.set()
        raise ConnectionRefusedError

    def fail():
        watches.append(1)
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr("recalld.daemon.servers.nats.WATCH_SECONDS", 0.01)
    monkeypatch.setattr(queue, "connect", refuse)
    monkeypatch.setattr(nats_server, "watch", fail)
    with capture_logs() as logs:
        asyncio.run(asyncio.wait_for(until(enough, nats_server.keep_watch()), 20))
    assert "queue_not_watched" in [entry["event"] for entry in logs]


def test_commands_share_a_postgres_that_the_last_one_stops(environment, tmp_path):
    home = tmp_path / "it's a very, very long name & ü" / ("x" * 120)
    instance = Instance({**environment, "RECALLD_HOME": str(home)})

    def insert(number):
        with access.database(instance) as connection:
            connection.execute("INSERT INTO decisions (kind, subject) VALUES ('k', %s)", (number,))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(insert, "abcdefgh"))
    assert cluster.processes_in(Postgres(instance).data) == []
    with access.database(instance) as connection:
        insert("i")
        assert connection.execute("SELECT count(*) FROM decisions").fetchone() == (9,)
        for setting, value in (
            ("listen_addresses", ""),
            ("fsync", "on"),
            ("synchronous_commit", "on"),
        ):
            assert connection.execute(f"SHOW {setting}").fetchone() == (value,)


def test_a_frozen_postgres_is_an_error_and_not_a_hang(instance):
    with access.database_url(instance) as url:
        os.kill(Postgres(instance).slot.pid(), signal.SIGSTOP)
        with pytest.raises(UnavailableError, match="does not answer"):
            access.reach(instance, url)
    assert Postgres(instance).slot.pid() is None


@pytest.mark.skipif(os.geteuid() != 0, reason="only root needs another account")
def test_root_keeps_its_data_where_user_namespaces_are_forbidden(instance, monkeypatch):
    with access.database(instance) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7 AS number")
    monkeypatch.setattr(unprivileged, "IN_NAMESPACE", unprivileged.SystemUser(("false",), 0))
    with access.database(instance) as connection:
        assert connection.execute("TABLE kept").fetchone() == (7,)
    data = Postgres(instance).data
    assert data.stat().st_uid == unprivileged.NOBODY
    assert (data.parent.stat().st_uid, data.parent.stat().st_mode & 0o777) == (0, 0o700)

    monkeypatch.setattr(unprivileged, "WITH_CAPABILITY", unprivileged.SystemUser(("false",), 0))
    with pytest.raises(RecalldError, match="ordinary user"), access.database(instance):
        pass


def test_the_data_folder_decides_the_major_version(instance):
    postgres = Postgres(instance)
    assert postgres.package == f"postgres-{cluster.NEWEST_MAJOR}"
    postgres.data.mkdir(parents=True)
    (postgres.data / "PG_VERSION").write_text("17\n")
    assert postgres.package == "postgres-17"


def test_cached_servers_need_no_network_and_a_failed_download_says_so(
    environment, postgres_server, tmp_path
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        offline = {
            name: value for name, value in environment.items() if "proxy" not in name.lower()
        }
        offline["https_proxy"] = proxy
        assert cache.is_installed(cache.provide(Instance(offline), postgres_server.package))
        empty = Instance(offline | {"RECALLD_CACHE": str(tmp_path / "cache")})
        with pytest.raises(RecalldError, match=r"(?s)Cannot install postgres.*database_url"):
            cache.provide(empty, postgres_server.package)
    assert not cache.is_installed(cache.prefix_of(empty, postgres_server.package))
