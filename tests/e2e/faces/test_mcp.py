import json
import re
import signal
import subprocess
import sys
from contextlib import ExitStack

import anyio
import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from recalld.api.mcp.tools.tool import ANSWER_BYTES
from tests.support.cli import COMMAND
from tests.support.waiting import wait_for
from tests.support.world import LONG_TEXT, LONG_TURNS, SECRET

LEDGER = "memory_search", {"query": "ledger"}
READING = {"memory_search", "memory_recent", "memory_session", "memory_blame", "memory_health"}


def test_both_transports_offer_the_same_tools_to_the_official_client(world):
    async def use(client):
        found = await client.call_tool("memory_search", {"query": "tax", "project": "shop"})
        return (await client.list_tools()).tools, found.content

    async def run():
        headers = {"authorization": f"Bearer {world.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{world.url}/mcp", http_client=http)) as remote,
            world.stdio(world.shop) as local,
        ):
            return await use(remote), await use(local)

    remote, local = anyio.run(run)
    assert remote == local
    tools, [content] = local
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} >= READING
    assert "We round tax per line" in content.text


def test_stdio_keeps_to_the_folders_project_until_asked(world):
    own, recent, everything, named = world.over_stdio(
        world.shop,
        LEDGER,
        ("memory_recent", {}),
        ("memory_search", {"query": "ledger", "all_projects": True}),
        ("memory_search", {"query": "ledger", "project": "vault"}),
    )
    assert "round tax" in own[0] and SECRET not in own[0]
    assert "shop-tax" in recent[0] and "vault" not in recent[0]
    assert "round tax" in everything[0] and SECRET in everything[0]
    assert "round tax" not in named[0] and SECRET in named[0]


def test_claude_codes_project_folder_wins_over_the_current_one(world):
    [(text, _)] = world.over_stdio(world.shop, LEDGER, CLAUDE_PROJECT_DIR=world.vault)
    assert SECRET in text and "round tax" not in text


def test_a_folder_of_no_project_does_not_widen_the_scope(world):
    for text, _ in world.over_stdio(world.recalld.home, LEDGER, ("memory_recent", {})):
        assert "belongs to no project" in text and "all_projects" in text
        assert "ledger" not in text


def test_over_http_the_url_may_name_the_project(world):
    assert SECRET in world.tool(*LEDGER)[0]
    text, _ = world.tool(*LEDGER, path="/mcp?project=shop")
    assert "round tax" in text and SECRET not in text


def pages(world, name, arguments):
    """Follow the answers' own directions to the end."""
    offset = 0
    while offset is not None:
        text, failed = world.tool(name, arguments | {"offset": offset})
        assert not failed and len(text.encode()) <= ANSWER_BYTES and "cut here" not in text
        yield text
        more = re.search(r"pass offset=(\d+)\.$", text)
        offset = more and int(more[1])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("memory_session", {"session_id": "shop-long"}), ("memory_search", {"query": "marathon"})],
)
def test_short_pages_give_every_message_once(world, name, arguments):
    text = "".join(pages(world, name, arguments | {"limit": 100}))
    assert sorted(map(int, re.findall(r"Turn (\d+) of", text))) == list(range(LONG_TURNS))


def test_recent_sessions_are_paged(world):
    text = "".join(pages(world, "memory_recent", {"limit": 2}))
    expected = [session["session_id"] for session in world.get("/v1/recent")["sessions"]]
    assert re.findall(r"session_id (\S+)", text) == expected


def test_a_message_longer_than_a_page_can_be_read_whole(world):
    read, character = "", 0
    while character is not None:
        arguments = {"session_id": "shop-long", "limit": 1, "character": character}
        text, _ = world.tool("memory_session", arguments)
        assert len(text.encode()) <= ANSWER_BYTES
        read += "".join(re.findall(r"(?m)^> (.*)", text.partition("\n#0 ")[2]))
        more = re.search(r"character=(\d+)\]", text)
        character = more and int(more[1])
    assert read == LONG_TEXT.replace("\n", "")


def test_a_result_leads_to_its_place_in_the_session(world):
    text, _ = world.tool("memory_search", {"query": '"Turn 77 of"'})
    session, message = re.search(r"session_id (\S+) \| message (\S+)", text).groups()
    text, _ = world.tool("memory_session", {"session_id": session, "around": message, "limit": 4})
    assert re.findall(r"Turn (\d+) of", text) == ["75", "76", "77", "78"]


def test_stored_text_is_quoted_and_holds_no_control_characters(world):
    text, _ = world.tool("memory_session", {"session_id": "shop-odd"})
    assert not re.search("[\x1b\x07\x9b\u202e]", text)
    assert {line[:2] for line in text.splitlines() if "<img" in line} == {"> "}


def test_what_is_degraded_or_wrong_is_said(world):
    assert "degraded" in world.tool(*LEDGER)[0]
    assert "No results" in world.tool("memory_search", {"query": "xylophone"})[0]
    text, failed = world.tool("memory_health", {})
    assert not failed and "has problems" in text and "1 dead" in text and "recalld dead" in text


@pytest.mark.parametrize(
    "query", ["/deploy", "rm -rf", "--force", "Vec<String>", '"', "行", "%_\\"]
)
def test_odd_queries_are_no_error(world, query):
    assert not world.tool("memory_search", {"query": query, "project": None, "limit": "3"})[1]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("memory_search", {}, "`query`"),
        ("memory_search", {"query": " "}, "empty"),
        ("memory_search", {"query": "a\0"}, "NUL"),
        ("memory_search", {"query": "a", "limit": 10**30}, "`limit`"),
        ("memory_search", {"query": "a", "all": True}, "all_projects"),
        ("memory_search", {"query": "a", "project": "nowhere"}, "nowhere"),
        ("memory_session", {"session_id": "nope"}, "no session"),
        ("memory_session", {"session_id": "shop-tax", "around": "zz"}, "no message"),
        ("memory_dream", {}, "memory_search"),
    ],
)
def test_a_bad_call_is_an_error_that_the_model_can_mend(world, name, arguments, cause):
    text, failed = world.tool(name, arguments)
    assert failed and cause in text


def test_describing_the_tools_loads_neither_the_database_driver_nor_numpy():
    code = (
        "import sys; from recalld.api.mcp import stdio_tools; stdio_tools.answer(None);"
        "print(*{'psycopg', 'numpy', 'fastapi'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_client_that_gave_up_on_discovery_can_still_initialize(world):
    client = {"name": "test", "version": "1"}
    envelope = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}
    probe = {"_meta": {f"io.modelcontextprotocol/{key}": item for key, item in envelope.items()}}
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "mcp"], cwd=world.shop, env=world.recalld.env, **pipes) as mcp:
        for method, params in {"server/discover": probe, "initialize": greeting}.items():
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=mcp.stdin, flush=True)
        answer = next(a for a in map(json.loads, mcp.stdout) if a["id"] == "initialize")

    assert (answer["result"]["protocolVersion"], mcp.returncode) == ("2025-11-25", 0)


def test_killed_clients_leave_no_process(world):
    """Fifty: some die in the middle of a call, and the rest while their server starts."""
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}}
    greeting["clientInfo"] = {"name": "test", "version": "1"}
    lines = "".join(
        json.dumps({"jsonrpc": "2.0"} | message) + "\n"
        for message in (
            {"id": 1, "method": "initialize", "params": greeting},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "memory_health"}},
        )
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ours = {"cwd": world.shop, "env": world.recalld.env}
    with ExitStack() as stack:

        def start():
            agent = stack.enter_context(subprocess.Popen(["cat"], **pipes, **ours))
            ends = pipes | {"stdin": agent.stdout}
            server = stack.enter_context(subprocess.Popen([COMMAND, "mcp"], **ends, **ours))
            stack.callback(server.kill)
            print(lines, end="", file=agent.stdin, flush=True)
            return agent, server

        serving, starting = [start() for _ in range(3)], []
        for number in range(47):
            agent, server = start()
            server.send_signal((signal.SIGINT, signal.SIGTERM, signal.SIGKILL)[number % 3])
            agent.kill()
            starting.append(server)
        for (agent, server), end in zip(serving, (0, signal.SIGINT, signal.SIGKILL), strict=True):
            assert "recalld" in server.stdout.readline()
            assert psutil.Process(server.pid).children() == []
            server.stdout.close()
            server.send_signal(end)  # The first gets none, and has to notice by itself.
            agent.kill()
        servers = starting + [server for _, server in serving]
        wait_for(lambda: None not in [server.poll() for server in servers], "the servers to end")
    in_shop = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(world.shop)]
    assert in_shop == []
    assert "round tax" in world.tool(*LEDGER)[0]
