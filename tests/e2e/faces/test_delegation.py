"""A command that the daemon runs cannot be told from one that runs in its own process."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from recalld.daemon.processes import Slot
from tests.support.cli import COMMAND
from tests.support.terminal import at_a_terminal
from tests.support.world import SECRET

# The daemon leaves a command to itself if their time zones are named differently.
OWN_PROCESS = {"TZ": "UTC0"}
SLOW = {"typer", "msgspec", "structlog", "psycopg", "numpy", "httpx", "pydantic", "mcp"}


def traced(world, *arguments, env=(), **options):
    """What the user sees, and which slow libraries were imported."""
    env = {"PYTHONPROFILEIMPORTTIME": "1", **dict(env)}
    done = world.recalld(*arguments, **{"cwd": world.shop, "env": env, "exits": None} | options)
    imported = set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr))
    errors = re.sub(r"(?m)^import time:.*\n", "", done.stderr)
    return (done.returncode, done.stdout, errors), imported & SLOW


@pytest.mark.parametrize(
    "arguments",
    [
        ("search", "ledger", "--project", "../vault"),
        ("recent", "--limit", "1"),
        ("show", "shop-odd"),
        ("show", "nothing", "--json"),
        ("blame", "cart.py"),
    ],
    ids=" ".join,
)
def test_the_daemon_answers_as_the_command_would_which_then_imports_nothing_slow(world, arguments):
    delegated, imported = traced(world, *arguments)
    own, needed = traced(world, *arguments, env=OWN_PROCESS)

    assert delegated == own
    assert not imported and "typer" in needed


def test_a_terminal_gets_the_same_colours_width_and_pager(world):
    for arguments in (["recent"], ["show", "shop-tax"]):
        seen = at_a_terminal(world, *arguments, COLUMNS="30")
        assert seen == at_a_terminal(world, *arguments, COLUMNS="30", **OWN_PROCESS)
        assert "\x1b[" in seen


def test_commands_at_once_keep_their_own_folder_and_output(world):
    with ThreadPoolExecutor(8) as pool:
        folders = [world.shop, world.vault] * 4
        found = list(pool.map(lambda cwd: world.recalld("search", "ledger", cwd=cwd), folders))

    assert [SECRET in each.stdout for each in found] == [False, True] * 4
    assert ["round tax" in each.stdout for each in found] == [True, False] * 4


def test_an_agent_does_not_pass_for_a_person_because_the_daemon_is_none(world):
    (code, _, said), imported = traced(
        world, "remember", "Tax is fun.", "--confirm", env={"CLAUDECODE": "1"}
    )
    assert (code, imported) == (2, set()) and "person" in said


def test_a_frozen_daemon_does_not_hold_a_command_up(world):
    daemon = Slot(world.recalld.instance, "daemon").pid()
    os.kill(daemon, signal.SIGSTOP)
    try:
        assert "shop-tax" in world.recalld("recent", cwd=world.shop).stdout
    finally:
        os.kill(daemon, signal.SIGCONT)


def test_mcp_reaches_its_first_answer_without_a_slow_library(world):
    greeting = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "memory_search", "arguments": {"query": "ledger"}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-X", "importtime", COMMAND, "mcp"]
    with subprocess.Popen(
        command, cwd=world.shop, env=world.recalld.env, text=True, **pipes
    ) as mcp:
        for method, params in {
            "initialize": greeting,
            "tools/list": {},
            "tools/call": call,
        }.items():
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=mcp.stdin, flush=True)
            answer = mcp.stdout.readline()
        imported = set(mcp.communicate()[1].split())

    assert "round tax" in answer
    assert "recalld.api.mcp.stdio" in imported and not imported & SLOW
