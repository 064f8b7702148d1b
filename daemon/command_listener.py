"""The daemon's end of `client.delegation`: it runs a command as the command's process would.

It accepts a request only where the answer would be the same. Any other runs in its own process.
"""

import asyncio
import io
import json
import logging
import os
import shutil
import sys
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TextIO

import msgspec
import structlog

import recalld
from recalld.api.sockets import private_socket
from recalld.client.delegation import ACCEPTED, GO, DeclinedError, shared_facts
from recalld.client.socket_paths import command_socket_path
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.invocation import DELEGATED, Invocation
from recalld.core.logs import terminal_formatter
from recalld.core.threads import in_thread
from recalld.daemon.processes import folder_variables
from recalld.service.context import HOST, Services

log = structlog.get_logger()

_MOST_BYTES = 16 << 20
_CLIENT_SECONDS = 10
_CLOCK_SECONDS = 5


class Request(msgspec.Struct, frozen=True):
    work: str
    arguments: Any
    facts: list[Any]
    time: float
    folder: str
    inode: list[int]
    environ: dict[str, str]
    encodings: dict[str, list[str]]
    terminals: list[str]
    columns: int


def code_stamp(folder: str = recalld.__path__[0]) -> int:
    """It changes with any upgrade, even one that keeps the version's number."""
    with os.scandir(folder) as entries:
        return sum(
            code_stamp(entry.path) if entry.is_dir() else entry.stat().st_mtime_ns
            for entry in entries
            if entry.name.endswith((".py", ".sql"))
            or (entry.is_dir() and entry.name not in ("__pycache__", "static", "deploy"))
        )


_LOADED_CODE = code_stamp()


async def serve(services: Services, listening: asyncio.Event) -> None:
    """Until cancelled."""
    _divert_streams()
    instance = services.instance
    with private_socket(instance, command_socket_path(instance.home)) as listener:
        attend = partial(_attend, services)
        server = await asyncio.start_unix_server(attend, sock=listener, limit=_MOST_BYTES)
        try:
            listening.set()
            await asyncio.Event().wait()
        finally:
            server.close()


@cache
def _divert_streams() -> None:
    """Once and for good, as a command may still be running when the listener has closed."""
    for name in ("stdin", "stdout", "stderr"):
        setattr(sys, name, _Stream(name, getattr(sys, name)))
    warnings = _Warnings(logging.WARNING)
    warnings.setFormatter(terminal_formatter())
    logging.getLogger("recalld").addHandler(warnings)


async def _attend(
    services: Services, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    try:
        async with asyncio.timeout(_CLIENT_SECONDS):
            request = msgspec.convert(json.loads(await reader.readline()), Request)
            if reason := await in_thread(partial(difference, services.instance, request)):
                log.debug("command_declined", reason=reason)
                return
            writer.write(ACCEPTED)
            if await reader.readline() != GO:
                return
        writer.write(await in_thread(partial(_answer, services, request)))
        await writer.drain()
    except (OSError, ValueError, RecalldError, msgspec.ValidationError) as error:
        log.debug("command_not_answered", error=repr(error))  # Its process does it, or says why.
    finally:
        writer.close()


def difference(instance: Instance, request: Request) -> str | None:
    """What would make the daemon's answer differ from that of the command's own process."""
    environ = request.environ
    if request.facts != shared_facts():
        return "another installation, home folder or time zone"
    if code_stamp() != _LOADED_CODE:
        return "recalld was upgraded"
    if abs(request.time - time.time()) > _CLOCK_SECONDS:
        return "another clock"
    if any(encoding != "utf-8" for encoding, _ in request.encodings.values()):
        return "another encoding"
    if not _is_same_folder(request):
        return "a folder that the daemon cannot see"
    if not folder_variables(environ).items() <= environ.items():
        return "a variable with a relative path"
    if Instance(environ).cache != instance.cache:
        return "another cache"
    if bool(shutil.which("git", path=environ.get("PATH", os.defpath))) != bool(shutil.which("git")):
        return "git is on only one PATH"
    return None


def _is_same_folder(request: Request) -> bool:
    """A container has other folders at the same paths, and macOS keeps some from a service."""
    with suppress(OSError), os.scandir(request.folder):
        found = Path(request.folder).stat()
        return [found.st_dev, found.st_ino] == request.inode
    return False


def _answer(services: Services, request: Request) -> bytes:
    output: list[tuple[str, bytearray]] = []
    streams: dict[str, TextIO] = {}
    for name in ("stdout", "stderr", "pager"):
        encoding, errors = request.encodings.get(name, request.encodings["stdout"])
        recording = _Recording(name, output, terminal=name in request.terminals)
        streams[name] = io.TextIOWrapper(recording, encoding, errors, write_through=True)
    DELEGATED.set(Invocation(Path(request.folder), request.environ, request.columns, streams))
    HOST.set(services)
    result: object
    try:
        if request.work == "mcp":
            result = _call_tool(request.arguments)
        else:
            from recalld.cli import app

            code = app.run(request.arguments)
            result = {"code": code, "output": [(n, data.decode("latin-1")) for n, data in output]}
    except DeclinedError:
        return b"{}\n"
    return json.dumps({"result": result}).encode() + b"\n"


def _call_tool(call: Any) -> object:
    from recalld.api.mcp import stdio_tools

    try:
        return stdio_tools.answer(call)
    except Exception as error:  # Hanging up would say that the daemon has stopped.
        log.exception("tool_call_failed")
        if call is None:
            raise DeclinedError from error
        return {"text": f"This is a bug in recalld: {type(error).__name__}", "failed": True}


class _Recording(io.BytesIO):
    """Adds to one list for all of a command's streams, which keeps their order."""

    def __init__(self, name: str, output: list[tuple[str, bytearray]], *, terminal: bool) -> None:
        self.name, self._output, self._terminal = name, output, terminal

    def write(self, data: Any) -> int:
        if not self._output or self._output[-1][0] != self.name:
            self._output.append((self.name, bytearray()))
        self._output[-1][1].extend(data)
        return len(data)

    def isatty(self) -> bool:
        return self._terminal


class _Stream:
    """A standard stream that is the command's in a command's thread, and else the daemon's."""

    def __init__(self, name: str, own: TextIO) -> None:
        self._name, self._own = name, own

    def __getattr__(self, attribute: str) -> Any:
        if (given := DELEGATED.get()) is None:
            return getattr(self._own, attribute)
        if self._name == "stdin":  # A command reads its input before it changes anything.
            raise DeclinedError
        return getattr(given.streams[self._name], attribute)


class _Warnings(logging.Handler):
    """What a command logs is for its user to see."""

    def emit(self, record: logging.LogRecord) -> None:
        if given := DELEGATED.get():
            print(self.format(record), file=given.streams["stderr"])
