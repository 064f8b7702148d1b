"""A running daemon with a small history in two projects, and clients for its faces."""

import json
import subprocess
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime, time, timedelta

import anyio
import httpx
from mcp import Client, StdioServerParameters

from tests.support.cli import COMMAND, Recalld

SECRET = "zanzibar"
"""Only the project `vault` holds this word. Both projects hold "ledger"."""
HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202e <img src=x> [link](http://x.example) **bold**"
CLAUDE_SESSION = "5e551011-0000-4000-8000-000000000001"
LONG_TURNS = 120
LONG_TEXT = "".join(f"{number}番目の行\n" for number in range(3000)).strip()


def noon(days_ago=0):
    day = datetime.now(UTC).date() - timedelta(days_ago)
    return datetime.combine(day, time(12), UTC)


class World:
    def __init__(self, recalld, client):
        self.recalld = recalld
        self.shop, self.vault = (self._repository(name) for name in ("shop", "vault"))
        self._client = client
        self.history = recalld.home / "history"
        self.history.mkdir()
        recalld.configure(f"[roots]\ngeneric = [{json.dumps(str(self.history))}]")
        self._write_history()
        recalld("sync")
        self.url = recalld.json("status")["api_url"]
        self.token = self.new_token("owner")

    def new_token(self, name, *options):
        return self.recalld.json("token", "create", name, *options)["token"]

    def request(self, method, path, *, token=None, headers=(), **options):
        """`token=""` sends none."""
        token = self.token if token is None else token
        headers = ({"authorization": f"Bearer {token}"} if token else {}) | dict(headers)
        self._client.cookies.clear()
        return self._client.request(method, self.url + path, headers=headers, **options)

    def get(self, path, **parameters):
        response = self.request("GET", path, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def rpc(self, method, params, *, path="/mcp", **options):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.request("POST", path, json=body, **options).json()["result"]

    def tool(self, name, arguments, **options):
        """Call a tool over HTTP, and return its text and whether it failed."""
        result = self.rpc("tools/call", {"name": name, "arguments": arguments}, **options)
        return result["content"][0]["text"], result["isError"]

    @asynccontextmanager
    async def stdio(self, cwd, **variables):
        """The official client on `recalld mcp`."""
        env = self.recalld.env | {name: str(value) for name, value in variables.items()}
        server = StdioServerParameters(command=str(COMMAND), args=["mcp"], cwd=cwd, env=env)
        async with Client(server) as client:
            yield client

    def over_stdio(self, cwd, *calls, **variables):
        """Make `(name, arguments)` calls in one server, and return what `tool` does for each."""

        async def run():
            async with self.stdio(cwd, **variables) as client:
                return [await client.call_tool(*call) for call in calls]

        return [(result.content[0].text, result.is_error) for result in anyio.run(run)]

    def write(self, session, folder, start, *lines):
        """Lines are `(kind, text)` or dicts, a second apart."""
        with (self.history / f"{session}.jsonl").open("a") as file:
            for number, line in enumerate(lines):
                fields = line if isinstance(line, dict) else {"kind": line[0], "text": line[1]}
                at = (start + timedelta(seconds=number)).isoformat()
                print(json.dumps({"cwd": str(folder), "at": at} | fields), file=file)

    def _repository(self, name):
        folder = self.recalld.home / "my work's" / name
        remote = f"https://git.example.com/acme/{name}.git"
        for command in (["init", "-q", folder], ["-C", folder, "remote", "add", "origin", remote]):
            subprocess.run(["git", *command], env=self.recalld.env, check=True)
        return folder

    def _write_history(self):
        def call(tool, name):
            files = [str(self.shop / name)]
            return {"kind": "tool_call", "text": f"{tool} {name}", "tool": tool, "files": files}

        self.write(
            "shop-tax", self.shop, noon(1),
            ("prompt", "How should the ledger round tax?"),
            call("Read", "README.md"),
            call("Edit", "cart.py"),
            ("tool_result", "\n".join(f"build line {number}" for number in range(40))),
            ("reply", "We round tax per line, half to even."),
        )  # fmt: skip
        self.write(
            "shop-tax",
            self.shop,
            noon(),
            ("prompt", "Now the refunds."),
            ("reply", "Refunds done."),
        )
        self.write("shop-odd", self.shop, noon(2), ("prompt", HOSTILE), ("reply", f"x\n{HOSTILE}"))
        turns = [
            ("reply", f"Turn {n} of the marathon. " + "走る " * 150) for n in range(LONG_TURNS)
        ]
        self.write("shop-long", self.shop, noon(30), ("prompt", LONG_TEXT), *turns)
        self.write(
            "vault-keys", self.vault, noon(),
            ("prompt", f"Where is the {SECRET} ledger?"),
            ("reply", f"The ledger is in {SECRET}."),
            {"kind": "prompt"},
        )  # fmt: skip
        transcript = self.recalld.home / ".claude/projects/shop" / f"{CLAUDE_SESSION}.jsonl"
        transcript.parent.mkdir(parents=True)
        line = {
            "type": "user",
            "uuid": CLAUDE_SESSION,
            "sessionId": CLAUDE_SESSION,
            "cwd": str(self.shop),
            "timestamp": noon(3).isoformat(),
            "message": {"role": "user", "content": "Rename the basket."},
        }
        transcript.write_text(json.dumps(line) + "\n")


@contextmanager
def running_world(folder):
    limits = httpx.Limits(keepalive_expiry=1)  # The server hangs up after five seconds.
    client = httpx.Client(trust_env=False, verify=False, timeout=60, limits=limits)
    with Recalld(folder) as recalld, client:
        recalld.env["TZ"] = "UTC"
        yield World(recalld, client)
