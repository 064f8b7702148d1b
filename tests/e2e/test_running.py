import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from recalld.daemon import control
from recalld.daemon.processes import WORKERS, daemons_started_in, start_time
from recalld.store.connection import connect
from tests.support.cli import Recalld
from tests.support.waiting import wait_for

URLS = ("database_url", "nats_url", "api_url", "metrics_url")
PASSWORD = "open" + "sesame"


def everything_of(pids):
    return {*pids.values(), *(each.pid for each in psutil.Process(pids["postgres"]).children())}


def alive(pids):
    return [pid for pid in pids if start_time(pid)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Recalld(tmp_path_factory.mktemp("running")) as recalld:
        recalld("start")
        yield recalld


def test_start_and_stop_may_race_and_be_repeated_and_addresses_stay(recalld):
    assert recalld.json("status", exits=1)["running"] is False
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: recalld.json("start"), range(3))
        assert others == [first, first] == [recalld.json("status")] * 2
        processes = everything_of(first["pids"])
        list(pool.map(lambda _: recalld("stop"), range(2)))
    assert alive(processes) == []
    second = recalld.json("start")
    assert [second[url] for url in URLS] == [first[url] for url in URLS]


def test_a_second_daemon_is_refused(running):
    assert "already running" in running("run", exits=2).stderr


def test_the_worker_holds_no_lock_of_the_daemons_and_is_not_taken_for_one(running):
    pids = running.json("status")["pids"]
    held = {Path(file.path).name for file in psutil.Process(pids["producers"]).open_files()}
    assert "worker.log" in held and not held & {"daemon.lock", "daemon.log"}
    assert daemons_started_in(running.instance.home) == [pids["daemon"]]


def test_state_is_private_and_only_loopback_is_listened_on(running):
    assert [path for path in running.folder.iterdir() if path.stat().st_mode & 0o077] == [
        running.folder / "config.toml"  # The test's own.
    ]
    pids = running.json("status")["pids"]
    listening = {
        (name, each.laddr.ip)
        for name, pid in pids.items()
        if name != "postgres"
        for each in psutil.Process(pid).net_connections("tcp")
        if each.status == psutil.CONN_LISTEN
    }
    assert ("nats", "127.0.0.1") in listening
    assert {address for _, address in listening} == {"127.0.0.1"}


@pytest.mark.parametrize("name", ["postgres", "nats", "producers", "consumers"])
def test_a_killed_process_is_restarted_and_that_is_recorded(running, name):
    before = running.json("status")
    os.kill(before["pids"][name], signal.SIGKILL)
    wait_for(lambda: not start_time(before["pids"][name]), "it to die")
    after = running.json("start")
    assert after["pids"][name] != before["pids"][name]
    assert after["pids"]["daemon"] == before["pids"]["daemon"]
    query = "SELECT FROM outcomes WHERE outcome = 'restarted' AND detail = %s"
    with connect(after["database_url"]) as connection:
        detail = (f"{'worker' if name in WORKERS else name} was ended by signal 9",)
        wait_for(lambda: connection.execute(query, detail).fetchall(), "the outcome")


def test_after_a_kill_the_workers_end_and_the_servers_are_adopted_or_cleared(recalld):
    before = recalld.json("start")["pids"]
    os.kill(before["daemon"], signal.SIGKILL)
    wait_for(lambda: not alive([before["producers"], before["consumers"]]), "the workers to end")
    recalld("status", exits=1)
    after = recalld.json("start")["pids"]
    assert (after["postgres"], after["nats"]) == (before["postgres"], before["nats"])

    processes = everything_of(after)
    os.kill(after["consumers"], signal.SIGSTOP)
    os.kill(after["daemon"], signal.SIGKILL)
    recalld("stop")
    assert alive(processes) == []


def test_a_daemon_whose_home_is_moved_ends_with_all_its_processes_and_says_why(recalld):
    os.kill(recalld.json("start")["pids"]["daemon"], signal.SIGKILL)
    processes = everything_of(recalld.json("start")["pids"])  # It has adopted the servers.
    moved = recalld.folder.rename(recalld.folder.with_name("moved"))
    there = {"RECALLD_HOME": moved}
    try:
        wait_for(lambda: not alive(processes), "all of it to end")
        assert not recalld.folder.exists()
        assert "was moved or deleted" in (moved / "logs/daemon.log").read_text()

        pids = recalld.json("start", env=there)["pids"]
        processes = everything_of(pids)
        os.kill(pids["daemon"], signal.SIGSTOP)  # So that it is `stop` that ends it.
        moved.rename(recalld.folder)
        recalld("stop", env=there)
        assert (alive(processes), moved.exists()) == ([], False)
    finally:
        recalld("stop", env=there)


def test_frozen_processes_do_not_hang_stop(recalld):
    processes = everything_of(recalld.json("start")["pids"])
    for pid in alive(processes):
        os.kill(pid, signal.SIGSTOP)
    recalld("stop")
    assert alive(processes) == []


def test_existing_servers_are_used_and_their_passwords_are_not_logged(
    recalld, empty_database_url, nats_url
):
    database_url = f"{empty_database_url}&password={PASSWORD}"
    recalld.configure(f'nats_url = "{nats_url}"')
    status = recalld.json("start", env={"RECALLD_DATABASE_URL": database_url})
    assert (status["database_url"], status["nats_url"]) == (database_url, nats_url)
    assert (status["pids"]["postgres"], status["pids"]["nats"]) == (None, None)
    said = recalld("status").stdout
    recalld("stop")
    with connect(empty_database_url) as connection:
        assert connection.execute("SELECT count(*) FROM log").fetchone() == (0,)
    logs = "".join(path.read_text() for path in (recalld.folder / "logs").iterdir())
    assert "daemon_ready" in {json.loads(line)["event"] for line in logs.splitlines()}
    for password in (PASSWORD, nats_url.split(":")[2].partition("@")[0]):
        assert password not in logs + said


def test_a_failed_start_says_why_and_leaves_nothing_running(recalld, database_url, nats_url):
    def failure(**variables):
        external = {"RECALLD_DATABASE_URL": database_url, "RECALLD_NATS_URL": nats_url}
        said = recalld("start", env=external | variables, exits=2).stderr
        assert not any(control.status(recalld.instance).pids.values())
        assert PASSWORD not in said
        return said

    wrong = f"nats://recalld:{PASSWORD}@{nats_url.rpartition('@')[2]}"
    assert "`nats_url`" in failure(RECALLD_NATS_URL=wrong)
    assert "`database_url`" in failure(RECALLD_DATABASE_URL=f"postgresql://me:{PASSWORD}%zz@/db")
    with connect(database_url) as connection:
        connection.execute("INSERT INTO migrations (name) VALUES ('9999_future')")
    assert "newer recalld" in failure(RECALLD_NATS_URL="")
    recalld.configure('nats_server = "no-such-program"')
    assert "`nats_server`" in failure(RECALLD_NATS_URL="")
