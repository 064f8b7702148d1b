import contextvars
import json
import os
import socket
import subprocess
import sys
import threading

import msgspec
import pytest
from mcp_types import version

from recalld.api.mcp import stdio, stdio_tools
from recalld.cli import app, main
from recalld.cli.commands import COMMANDS
from recalld.client import delegation
from recalld.client.socket_paths import command_socket_path
from recalld.daemon import command_listener
from recalld.daemon.command_listener import Request, code_stamp, difference
from recalld.service.context import Services
from tests.support.cli import COMMAND


def request_of(instance, **changes):
    fields = delegation._surroundings(instance.home) | {"work": "command", "arguments": []}
    fields["encodings"] = {"stdout": ["utf-8", "strict"]}
    fields["environ"] |= changes.pop("environ", {})
    return msgspec.convert(fields | changes, Request)


def test_only_commands_that_exist_are_delegated():
    assert COMMANDS.keys() >= {name.split()[0] for name in main.READING | main.WRITING}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"facts": [0]}, "another installation"),
        ({"time": 0}, "clock"),
        ({"encodings": {"stdout": ["latin-1", "strict"]}}, "encoding"),
        ({"inode": [0, 0]}, "folder"),
        ({"folder": "/no/such/folder"}, "folder"),
        ({"environ": {"CODEX_HOME": "here"}}, "relative"),
        ({"environ": {"RECALLD_CACHE": "/elsewhere"}}, "cache"),
        ({"environ": {"PATH": "/nowhere"}}, "git"),
    ],
)
def test_the_daemon_declines_what_it_might_answer_differently(instance, change, reason):
    assert difference(instance, request_of(instance)) is None
    assert reason in difference(instance, request_of(instance, **change))


def test_a_daemon_whose_code_was_upgraded_declines(instance, tmp_path, monkeypatch):
    (module := tmp_path / "code/cli/search.py").parent.mkdir(parents=True)
    module.touch()
    before = code_stamp(str(tmp_path / "code"))
    os.utime(module, (1, 1))
    assert code_stamp(str(tmp_path / "code")) != before

    monkeypatch.setattr(command_listener, "_LOADED_CODE", before)
    assert "upgraded" in difference(instance, request_of(instance))


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [(["remember", "Once."], 2, "may have taken effect"), (["status"], 1, "not running")],
)
def test_if_the_daemon_dies_only_a_command_that_reads_is_run_again(instance, arguments, code, said):
    def accept_and_die():
        with listener.accept()[0] as client, client.makefile("rb") as lines:
            lines.readline()
            client.sendall(delegation.ACCEPTED)
            lines.readline()

    instance.folder("run")
    (path := command_socket_path(instance.home)).parent.mkdir(exist_ok=True)
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        threading.Thread(target=accept_and_die, daemon=True).start()
        done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True)
    path.unlink()

    assert done.returncode == code and said in done.stdout + done.stderr


def in_the_daemon(services, **request):
    request = request_of(services.instance, **request)
    answer = contextvars.copy_context().run(command_listener._answer, services, request)
    return json.loads(answer)["result"]


def test_commands_use_the_daemons_model_and_load_none_of_their_own(instance, monkeypatch):
    def command(_arguments):
        used.append(Services(instance, None, None).searcher)
        return 0

    daemon, used = Services(instance, None, None), []
    monkeypatch.setattr(app, "run", command)
    in_the_daemon(daemon)
    command([])
    assert [searcher is daemon.searcher for searcher in used] == [True, False]


def test_a_bug_in_a_tool_is_not_taken_for_a_daemon_that_stopped(instance, monkeypatch):
    monkeypatch.setattr(stdio_tools, "answer", int)
    result = in_the_daemon(Services(instance, None, None), work="mcp", arguments="no number")
    assert result == {"text": "This is a bug in recalld: ValueError", "failed": True}


SDK_SERVER = """
import anyio
from mcp.server.stdio import stdio_server
from recalld.api.mcp import server, stdio_tools
from recalld.core.instance import Instance
from recalld.service.context import Caller

async def serve():
    sdk = server.build(Caller(), lambda *call: stdio_tools._call(Instance(), *call))
    async with stdio_server() as streams:
        await sdk.run(*streams, sdk.create_initialization_options())

anyio.run(serve)
"""
CLIENT = {"name": "test", "version": "1"}


def greeting(wanted):
    return "initialize", {"protocolVersion": wanted, "capabilities": {}, "clientInfo": CLIENT}


def envelope(wanted):
    fields = {"protocolVersion": wanted, "clientInfo": CLIENT, "clientCapabilities": {}}
    return {"_meta": {f"io.modelcontextprotocol/{key}": item for key, item in fields.items()}}


USES = [
    ("tools/list", {}),
    ("tools/call", {"name": "memory_recent"}),
    ("tools/call", {"name": 3}),
    ("tools/call", {"name": "memory_recent", "arguments": []}),
    ("ping", {}),
    ("resources/list", {}),
    ("server/discover", {}),
]
CONVERSATIONS = {
    "greeted": [
        USES[0],
        ("initialize", {}),
        *map(greeting, ["1999", *version.KNOWN_PROTOCOL_VERSIONS]),
        *USES,
    ],
    "stateless": [
        *((method, params | envelope(version.LATEST_MODERN_VERSION)) for method, params in USES),
        ("tools/list", envelope("2099-01-01")),
        USES[0],
    ],
}


def answers(command, requests):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        for number, (method, params) in enumerate(requests):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
            yield answer | {"error": answer.get("error", {}).get("code")}


@pytest.mark.parametrize("requests", CONVERSATIONS.values(), ids=CONVERSATIONS)
def test_mcp_on_stdio_answers_as_the_official_sdk_does(requests):
    official = list(answers([sys.executable, "-c", SDK_SERVER], requests))
    assert list(answers([COMMAND, "mcp"], requests)) == official
    assert stdio.GREETED_VERSIONS + stdio.STATELESS_VERSIONS == version.KNOWN_PROTOCOL_VERSIONS


def test_mcp_names_what_is_wrong_with_a_line_and_goes_on():
    lines = [b"{", b"\xff", b"[" * 100_000, b"[]", b"", b'{"id": [], "method": "ping"}']
    lines.append(b'{"jsonrpc": "2.0", "id": 7, "method": "ping"}')
    done = subprocess.run([COMMAND, "mcp"], input=b"\r\n".join(lines), capture_output=True)
    *refusals, last = map(json.loads, done.stdout.splitlines())

    assert [each["error"]["code"] for each in refusals] == [-32700] * 3 + [-32600] * 2
    assert (last["id"], last["result"], done.returncode) == (7, {}, 0)


def test_mcp_answers_each_call_that_is_still_wanted_and_pings_meanwhile(monkeypatch, capfd):
    def slow(call):
        done.wait()
        return {"text": call["name"], "failed": False}

    def send(method, params, **id):
        server.receive(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | id).encode()
        )

    def answered():
        return [json.loads(line) for line in capfd.readouterr().out.splitlines()]

    server, done = stdio._Server("/"), threading.Event()
    monkeypatch.setattr(stdio, "_ask", slow)
    send(*greeting("2025-06-18"), id=0)
    for id, name in ((1, "first"), (1, "same id"), (2, "cancelled")):
        send("tools/call", {"name": name}, id=id)
    calls = list(server.calls)
    send("notifications/cancelled", {"requestId": 2})
    server.receive(b'{"jsonrpc": "2.0", "id": 3, "result": {}}')
    send(None, {}, id=4)
    send("ping", {}, id=5)
    assert [(each["id"], "error" in each) for each in answered()] == [
        (0, False),
        (4, True),
        (5, False),
    ]

    done.set()
    for call in calls:
        call.join()
    texts = sorted(each["result"]["content"][0]["text"] for each in answered())
    assert texts == ["first", "same id"]
