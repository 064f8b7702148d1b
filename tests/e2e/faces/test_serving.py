"""The API while things around it change."""

import os
import signal

import pytest

from recalld.client import local, socket_paths
from recalld.service.context import Caller
from recalld.store.connection import connect
from tests.support.waiting import wait_for
from tests.support.world import running_world

LEDGER = "memory_search", {"query": "ledger"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """One of its own, in a home too long for a socket's address."""
    with running_world(tmp_path_factory.mktemp("serving") / ("deep" * 30)) as running:
        yield running


def test_dead_letters_can_be_replayed_and_dismissed(world):
    [letter] = world.get("/v1/dead")["dead"]
    assert world.request("POST", "/v1/dead/dismiss", json={}).status_code == 400
    replayed = world.request("POST", "/v1/dead/replay", json={"all": True}).json()
    assert replayed == {"replayed": 1, "resolved": 0, "still_dead": 1}
    assert world.get(f"/v1/dead/{letter['id'][:8]}")["attempts"] == 2
    assert not world.get("/v1/health")["ok"]
    dismissed = world.request("POST", "/v1/dead/dismiss", json={"ids": [letter["id"][:8]]}).json()
    assert dismissed == {"dismissed": 1}
    assert world.get("/v1/health")["ok"]


def test_an_outage_is_503_and_the_first_request_after_it_succeeds(world):
    url = world.recalld.json("status")["database_url"]
    hang_up = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'recalld'"
    )
    with connect(url.replace("/recalld?", "/template1?")) as admin:
        admin.execute("ALTER DATABASE recalld ALLOW_CONNECTIONS false")
        try:
            admin.execute(hang_up)
            response = world.request("GET", "/v1/search?q=ledger")
            [(text, failed)] = world.over_stdio(world.shop, LEDGER)
        finally:
            admin.execute("ALTER DATABASE recalld ALLOW_CONNECTIONS true")
        assert response.status_code == 503 and "database" in response.json()["error"]
        assert failed and "database does not answer" in text
        assert world.get("/v1/search", q="ledger")["results"]
        admin.execute(hang_up)
        assert world.get("/v1/search", q="ledger")["results"]


def ask_daemon(world):
    caller = Caller(folder=world.shop)
    return local.ask(world.recalld.instance, "/v1/search", {"q": "ledger"}, caller).body


def test_without_a_daemon_mcp_says_so_and_starts_nothing(world):
    instance = world.recalld.instance
    world.recalld("stop")
    assert not socket_paths.socket_path(instance.home).parent.exists()
    with pytest.raises(local.NotRunningError):
        ask_daemon(world)
    [(text, failed)] = world.over_stdio(world.shop, LEDGER)
    assert failed and "not running" in text and "recalld start" in text
    assert not world.recalld.json("status", exits=1)["running"]


def test_tokens_and_both_sockets_outlive_a_killed_daemon(world):
    os.kill(world.recalld.json("start")["pids"]["daemon"], signal.SIGKILL)
    wait_for(lambda: not world.recalld.json("status", exits=None)["running"])
    with pytest.raises(local.NotRunningError):
        ask_daemon(world)
    world.recalld("start")
    assert b"round tax" in ask_daemon(world)
    assert world.get("/v1/search", q="ledger")["results"]


def test_a_quiet_daemon_warms_search_without_being_asked(world):
    log = world.recalld.folder / "logs" / "daemon.log"
    world.recalld("stop")
    before = log.read_text().count("search_warmed")
    world.recalld("start")
    wait_for(lambda: log.read_text().count("search_warmed") > before, "warming")
