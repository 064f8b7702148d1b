"""The real agents, set up to use the scripted model, with a made-up key."""

import json
import os
import re
import subprocess
from typing import NamedTuple

from recalld.agents.tags import MARKER
from tests.clients.model import strings
from tests.clients.programs import clients

CLIENTS = clients()


class Run(NamedTuple):
    requests: list[str]
    """All the text of each request to the model."""
    output: str

    @property
    def markers(self):
        return set(re.findall(MARKER, "\n".join(self.requests)))


def shell(agent, command):
    return CLIENTS[agent].shell(command)


class Agents:
    def __init__(self, recalld, model, folder):
        self.recalld, self.model, self.folder = recalld, model, folder
        # No RECALLD_HOME: what `connect` wrote has to be enough.
        self.env = {
            "HOME": str(recalld.home),
            "PATH": f"{os.environ['PYTEST_CLIENTS']}:{os.environ['PATH']}",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        for client in CLIENTS.values():
            client.set_up(self)

    def run(self, agent, *arguments, script=()):
        """One headless run, in which the model makes the moves in `script` and then stops."""
        self.model.requests, self.model.script = [], list(script)
        done = subprocess.run(
            [*CLIENTS[agent].command, *arguments],
            cwd=self.folder,
            env=self.env | {"PWD": str(self.folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=400,
        )
        output = done.stdout + done.stderr
        assert done.returncode == 0, output
        assert self.model.requests, output
        assert self.model.script == [], output
        return Run(["\n".join(strings(request)) for request in self.model.requests], output)

    def opencode2(self, *arguments):
        """Talk to the background service, which keeps its plugins loaded between runs."""
        command = ["opencode2", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self.env, timeout=400)

    def trust_codex_hooks(self):
        """What a user's answer to Codex's prompt does, in this scratch home."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        client = {"clientInfo": {"name": "tests", "version": "1"}}
        calls = {
            "initialize": client | {"capabilities": {"experimentalApi": True}},
            "hooks/list": {"cwds": [str(self.folder)]},
        }
        with subprocess.Popen(["codex", "app-server"], env=self.env, **pipes) as server:
            for method, params in calls.items():
                call = {"id": method, "method": method, "params": params}
                print(json.dumps(call), file=server.stdin, flush=True)
                reply = next(r for r in map(json.loads, server.stdout) if r.get("id") == method)
            server.stdin.close()
        with (self.recalld.home / ".codex/config.toml").open("a") as settings:
            for hook in reply["result"]["data"][0]["hooks"]:
                settings.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
                settings.write(f"trusted_hash = {json.dumps(hook['currentHash'])}\n")

    def write(self, name, settings):
        path = self.recalld.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(settings if isinstance(settings, str) else json.dumps(settings))
