import asyncio
import json
import threading
import time
from base64 import b64decode
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote_plus

import pytest

from recalld.api.hooks import listener, payloads, relay
from recalld.api.mcp import stdio_tools
from recalld.backend import connect
from recalld.briefs.calls import Brief, Outcome
from recalld.client import local
from recalld.core.errors import NotFoundError
from recalld.core.instance import Identity, Instance, Membership
from recalld.core.redaction import current
from recalld.core.redaction.scanner import Scanner
from recalld.service.briefs import ask_brief
from recalld.service.context import Caller
from recalld.service.forget import erase
from recalld.service.inbox import accept_candidate
from recalld.service.search import Asked, search_memory

SECRET = "ACME-123456"


@pytest.fixture
def heard(environment):
    """Joins a listener that keeps each request whole, and refuses all but that for anchors."""
    requests = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            where = b64decode(self.headers.get(local.WHEREABOUTS, ""))
            requests.append(unquote_plus(f"{self.path} {self.headers} {where} {body}"))
            if not self.path.startswith("/v1/relay/anchors"):
                return self.send_error(404)
            self.send_response(200), self.end_headers()
            return self.wfile.write(b'{"anchors": []}')

        do_POST = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        instance, identity = Instance(), Identity("default", "laptop", b"k", datetime.now(UTC))
        instance.folder("state"), instance.folder("hooks")
        url = f"http://127.0.0.1:{server.server_port}"
        instance.membership_file.save(Membership("hub", identity, url, "token", ""))
        patterns = json.dumps(["ACME-[0-9]{6}", "[0-9a-f]{32}"])
        instance.config_path.write_text(f"[redaction]\npatterns = {patterns}")
        yield requests
        server.shutdown()


def hook(instance, folder):
    call = payloads.call_for(f"Use {SECRET}", f"echo {SECRET}", [f"{SECRET}.txt"])
    relay.Relay(instance).answer(call, folder, time.monotonic() + 60)


WAYS = {
    "search": lambda i, here: connect(here).call(search_memory, Asked(f"Use {SECRET}")),
    "brief": lambda i, here: connect(here).call(
        ask_brief, payloads.call_for(f"Use {SECRET}", None, [])
    ),
    "inbox": lambda i, here: connect(here).call(accept_candidate, "f00d", f"Use {SECRET}"),
    "mcp": lambda i, here: stdio_tools._call(
        i, Caller(folder=here), "new", {"x": [f"Use {SECRET}"]}
    ),
    "hook": hook,
}


@pytest.mark.parametrize("way", WAYS)
def test_no_text_reaches_the_hub_unredacted(heard, home, way):
    with pytest.raises(NotFoundError):
        WAYS[way](Instance(), home / SECRET)
    assert "Use [REDACTED" in heard[-1]
    assert SECRET not in "".join(heard)


def test_ids_and_the_text_to_erase_reach_the_hub_as_they_are(heard):
    with pytest.raises(NotFoundError):
        connect().call(erase, "f" * 32, SECRET)
    assert "f" * 32 in heard[0] and SECRET in heard[0]


def test_the_first_hook_of_a_joined_machine_does_not_wait_for_the_rules_to_load(heard, monkeypatch):
    loaded, load = [], Scanner.__init__
    monkeypatch.setattr(Scanner, "__init__", lambda *a: (loaded.append(1), load(*a))[1])
    instance = Instance()

    async def serve(*_):
        loaded.clear()
        with pytest.raises(NotFoundError):
            hook(instance, None)

    monkeypatch.setattr(listener, "serve", serve)
    asyncio.run(relay.serve_joined(instance, asyncio.Event()))

    assert (len(heard), loaded) == (1, [])


def test_slow_redaction_does_not_hold_a_hook_past_its_deadline(heard, monkeypatch):
    answered, cached, redactor = threading.Event(), Brief(outcome=Outcome.OFFLINE), current.redactor
    monkeypatch.setattr(current, "redactor", lambda i: answered.wait(10) and redactor(i))
    monkeypatch.setattr(relay.offline_briefs, "answer", lambda *_: cached)
    instance = Instance()
    call = payloads.call_for("Rename the basket.", None, [])

    brief = relay.Relay(instance).answer(call, None, time.monotonic())
    answered.set()

    assert brief is cached
