"""MCP on standard input and output. It holds no token or model, and starts no process.

The SDK takes over a second to import, and Codex goes ahead without a server that is so slow. So
this speaks the little of the protocol that tools need, and a test compares it with the SDK.
"""

import json
import os
import signal
import sys
import threading
import time

from recalld import __version__
from recalld.api.mcp import INSTRUCTIONS
from recalld.client.delegation import DeclinedError, delegate
from recalld.core.errors import UnavailableError

GREETED_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
"""These begin with `initialize`."""
STATELESS_VERSIONS = ("2026-07-28",)
"""In these each request says who asks."""

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "recalld", "version": __version__}
_OFFER = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}
_NOT_JSON, _NO_REQUEST, _NO_METHOD, _BAD_PARAMS, _INTERNAL = -32700, -32600, -32601, -32602, -32603
_BAD_VERSION = -32022
_LAST_ANSWERS_SECONDS = 2

Json = dict[str, object]


class _ProtocolError(Exception):
    def __init__(self, code: int, message: str, **more: object) -> None:
        self.error = {"code": code, "message": message, **more}


def serve(folder: str) -> None:
    """Return when the agent closes its end, as it does by dying too."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = _Server(folder)
    for line in sys.stdin.buffer:
        if line.strip():
            server.receive(line)
    deadline = time.monotonic() + _LAST_ANSWERS_SECONDS
    for call in list(server.calls):
        call.join(deadline - time.monotonic())


class _Server:
    def __init__(self, folder: str) -> None:
        self.calls: dict[threading.Thread, object] = {}
        """The id of each that is still wanted. A client may use an id again."""
        self._folder = folder
        self._client: Json | None = None
        self._sending = threading.Lock()

    def receive(self, line: bytes) -> None:
        try:
            message = _object(json.loads(line.decode(errors="replace")))
        except (ValueError, RecursionError):
            return self._send(None, error=_ProtocolError(_NOT_JSON, "Parse error").error)
        id, method, params = message.get("id"), message.get("method"), message.get("params")
        if "result" in message or "error" in message:  # An answer is never answered.
            return None
        if not isinstance(method, str) or not isinstance(id, str | int | None):
            invalid = _ProtocolError(_NO_REQUEST, "Invalid request")
            self._send(id if isinstance(id, str | int) else None, error=invalid.error)
        elif method == "notifications/cancelled":
            for call, asked in list(self.calls.items()):
                if asked == _object(params).get("requestId"):
                    self.calls.pop(call, None)
        elif id is not None and method == "tools/call":
            call = threading.Thread(target=self._call, args=(id, _object(params)), daemon=True)
            self.calls[call] = id
            call.start()
        elif id is not None:
            self._send(id, **self._outcome(method, _object(params)))
        return None

    def _call(self, id: object, params: Json) -> None:
        outcome = self._outcome("tools/call", params)
        if (call := threading.current_thread()) in self.calls:
            self._send(id, **outcome)
            self.calls.pop(call, None)

    def _outcome(self, method: str, params: Json) -> Json:
        try:
            return {"result": self._result(method, params)}
        except _ProtocolError as refusal:
            return {"error": refusal.error}
        except Exception as error:  # noqa: BLE001 - the agent would wait for ever
            sys.excepthook(type(error), error, error.__traceback__)
            bug = _ProtocolError(_INTERNAL, f"This is a bug in recalld: {type(error).__name__}")
            return {"error": bug.error}

    def _result(self, method: str, params: Json) -> Json:
        if method == "initialize":
            return self._greet(params)
        meta = _object(params.get("_meta"))
        if self._client is None and (version := meta.get(f"{_META}protocolVersion")):
            if version not in STATELESS_VERSIONS:
                versions = {"supported": STATELESS_VERSIONS, "requested": version}
                raise _ProtocolError(_BAD_VERSION, "Unsupported protocol version", data=versions)
            if method == "server/discover":
                result: Json = {**_OFFER, "supportedVersions": STATELESS_VERSIONS}
            else:
                result = self._tools(method, params, _object(meta.get(f"{_META}clientInfo")))
            envelope = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
            return {**result, **envelope, **(_UNCACHED if method != "tools/call" else {})}
        return {} if method == "ping" else self._tools(method, params, self._client)

    def _greet(self, params: Json) -> Json:
        version, client = params.get("protocolVersion"), _object(params.get("clientInfo"))
        if not (isinstance(version, str) and isinstance(client.get("name"), str)):
            raise _ProtocolError(_BAD_PARAMS, "`initialize` needs protocolVersion and clientInfo")
        self._client = client
        agreed = version if version in GREETED_VERSIONS else GREETED_VERSIONS[-1]
        return {**_OFFER, "protocolVersion": agreed, "serverInfo": _SERVER}

    def _tools(self, method: str, params: Json, client: Json | None) -> Json:
        if method not in ("tools/list", "tools/call"):
            raise _ProtocolError(_NO_METHOD, "Method not found", data=method)
        if client is None:
            raise _ProtocolError(_BAD_PARAMS, "Received request before initialization was complete")
        if method == "tools/list":
            return {"tools": _ask(None)}
        name, arguments = params.get("name"), params.get("arguments")
        if not (isinstance(name, str) and isinstance(arguments, dict | None)):
            raise _ProtocolError(_BAD_PARAMS, "A call needs a name, and arguments in an object")
        thread = _object(params.get("_meta")).get("threadId")  # Codex names its session so.
        caller = {"client": _name(client.get("name")), "session": _name(thread)}
        call: Json = {"name": name, "arguments": arguments or {}, "folder": self._folder, **caller}
        answer = _object(_ask(call))
        return {"content": [{"type": "text", "text": answer["text"]}], "isError": answer["failed"]}

    def _send(self, id: object, **outcome: object) -> None:
        line = json.dumps({"jsonrpc": "2.0", "id": id, **outcome}, ensure_ascii=False) + "\n"
        try:
            with self._sending, open(1, "wb", closefd=False) as stream:
                stream.write(line.encode(errors="replace"))
        except BrokenPipeError:  # The agent has gone.
            os._exit(0)


_IMPORTING = threading.Lock()


def _ask(call: Json | None) -> object:
    """The answer to a call, or without one the tools."""
    try:
        return delegate("mcp", call)
    except (DeclinedError, UnavailableError) as error:
        if call and isinstance(error, UnavailableError):
            return {"text": str(error), "failed": True}
    with _IMPORTING:
        from recalld.core.logs import log_to_terminal

        log_to_terminal()
        from recalld.api.mcp import stdio_tools

    return stdio_tools.answer(call)


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _name(value: object) -> str | None:
    return value[:200] if isinstance(value, str) else None
