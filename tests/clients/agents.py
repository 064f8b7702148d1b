"""The real agents, set up to use the scripted model, with a made-up key."""

import json
import os
import re
import subprocess
from typing import NamedTuple

from recalld.agents.tags import MARKER
from tests.clients.model import Use, strings

COMMANDS = {
    "claude-code": ["claude", "-p"],
    "codex": ["codex", "exec", "-m", "gpt-5.5"],
    "gemini-cli": ["gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p"],
    "opencode": ["opencode", "run"],
    "opencode2": ["opencode2", "run"],
}
TOOLS = {client: client.removesuffix("2") for client in COMMANDS}
"""What recalld calls each client."""
_SHELLS = {
    "claude-code": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini-cli": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
    "opencode2": ("shell", "command"),
}
_OFFLINE = (
    "DISABLE_TELEMETRY DISABLE_AUTOUPDATER CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"
    " OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_DEFAULT_PLUGINS"
)
_CODEX = """\
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
"""


class Run(NamedTuple):
    requests: list[str]
    """All the text of each request to the model."""
    output: str

    @property
    def markers(self):
        return set(re.findall(MARKER, "\n".join(self.requests)))


def shell(agent, command):
    name, key = _SHELLS[agent]
    return Use(name, {key: command} | ({} if agent == "codex" else {"description": "Run it"}))


class Agents:
    def __init__(self, recalld, model, folder):
        self.recalld, self.model, self.folder = recalld, model, folder
        # No RECALLD_HOME: what `connect` wrote has to be enough.
        self.env = {
            "HOME": str(recalld.home),
            "PATH": f"{os.environ['PYTEST_CLIENTS']}:{os.environ['PATH']}",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": model.url,
            "GOOGLE_GEMINI_BASE_URL": model.url,
            **dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "SCRIPTED_KEY"), "made-up"),
            **dict.fromkeys(_OFFLINE.split(), "1"),
        }
        allowed = ["Bash", "Read", "Edit", "mcp__recalld"]
        self._write(".claude/settings.json", {"permissions": {"allow": allowed}})
        self._write(".codex/config.toml", _CODEX.format(url=model.url))
        signed_in = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        quiet = {"privacy": {"usageStatisticsEnabled": False}}
        self._write(".gemini/settings.json", signed_in | quiet)
        self._write(".gemini/trustedFolders.json", {str(folder): "TRUST_FOLDER"})
        # opencode asks npm for its plugin library at each start, and would retry for a minute.
        self._write(".npmrc", "fetch-retries=0\n")
        provider = {"anthropic": {"options": {"baseURL": f"{model.url}/v1"}}}
        self._write(
            ".config/opencode/opencode.json",
            {"model": "anthropic/claude-sonnet-4-5", "permission": "allow", "provider": provider},
        )

    def run(self, agent, *arguments, script=()):
        """One headless run, in which the model makes the moves in `script` and then stops."""
        self.model.requests, self.model.script = [], list(script)
        done = subprocess.run(
            [*COMMANDS[agent], *arguments],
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

    def _write(self, name, settings):
        path = self.recalld.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(settings if isinstance(settings, str) else json.dumps(settings))
