"""The hook socket. `recalld.agents.hooks.client` is its other end, and tells the protocol."""

import asyncio
import sys
import time
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Protocol

import structlog

from recalld.agents.hooks import launcher, wirings
from recalld.agents.hooks.client import ANSWERED, BAD_INPUT, FAILED, MOST_BYTES
from recalld.agents.hooks.contract import Wiring
from recalld.api.hooks import payloads
from recalld.api.sockets import hook_socket_path, private_socket
from recalld.briefs.calls import Brief, Call
from recalld.core.git.identity import repository_of
from recalld.core.instance import Instance
from recalld.core.inventory import Root
from recalld.core.redaction import current
from recalld.core.text import storable
from recalld.core.threads import in_thread
from recalld.producers.exclusion import Exclusion
from recalld.producers.finder import find_roots, remember_root

SEARCH_SECONDS = 0.5
"""What is left of the client's deadline is for answering by words alone."""

_CLIENT_SECONDS = 2
# A hook gives up the GIL at each query, and by default waits 5 ms for a busy thread to return it.
_SWITCH_SECONDS = 0.0005

log = structlog.get_logger()


class Memory(Protocol):
    def answer(self, call: Call, folder: Path | None, deadline: float) -> Brief: ...

    def withdraw(self, marker: str) -> None:
        """Take back the receipt of a brief that the hook did not stay for."""


async def serve(
    instance: Instance, open_memory: Callable[[], Memory], listening: asyncio.Event | None = None
) -> None:
    """Serve until cancelled. `open_memory` may be slow: connections wait for it."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    path = hook_socket_path(instance.home)
    with private_socket(instance, path) as socket:
        await attempt("launcher", partial(_renew, instance, path))
        if listening:
            listening.set()
        memory = await in_thread(open_memory)
        server = await asyncio.start_unix_server(
            _HookServer(instance, memory).attend, sock=socket.dup()
        )
        try:
            await asyncio.Event().wait()
        finally:
            server.close()


def _renew(instance: Instance, socket: Path) -> None:
    """Hooks get this build's client, and need not stand aside for a daemon that has gone."""
    if (folder := instance.home / launcher.FOLDER).exists():
        launcher.install(instance, socket)
        (folder / "aside").unlink(missing_ok=True)


async def attempt(what: str, work: Callable[[], object]) -> None:
    try:
        await in_thread(work)
    except Exception as error:  # noqa: BLE001 - hooks go on, and it is tried again or shows in them
        log.warning("hook_chore_failed", chore=what, error=repr(error))


class _HookServer:
    def __init__(self, instance: Instance, memory: Memory) -> None:
        self._instance, self._memory = instance, memory
        self._roots: set[Path] = set()
        self._redact = partial(redacted, instance) if instance.membership else None

    async def attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        deadline, marker = time.monotonic() + SEARCH_SECONDS, None
        try:
            async with asyncio.timeout(_CLIENT_SECONDS):
                tool, size = (await reader.readline()).decode().split()
                data = await reader.readexactly(min(int(size), MOST_BYTES))
            answer, marker = await in_thread(partial(self._answer, tool, data, deadline))
            writer.write(answer)
            writer.write_eof()
            async with asyncio.timeout(_CLIENT_SECONDS):
                if await reader.read(1) == ANSWERED:
                    marker = None
        except (OSError, ValueError, EOFError) as error:
            log.info("hook_went_away", error=repr(error))
        finally:
            writer.close()
        if marker:
            await attempt("withdrawal", partial(self._memory.withdraw, marker))

    def _answer(self, tool: str, data: bytes, deadline: float) -> tuple[bytes, str | None]:
        """The client counts what is not an answer."""
        try:
            wiring, payload = wirings()[tool], payloads.payload_of(data)
            event = wiring.read(payload)
        except (KeyError, ValueError) as error:
            log.warning("hook_input_unreadable", tool=tool[:50], error=str(error)[:200])
            return BAD_INPUT, None
        try:
            brief, folder = Brief(), payloads.folder_of(event) if event else None
            if event and not excludes(self._instance.current(), folder):
                self._follow(tool, wiring, event.transcript)
                call = payloads.call_of(tool, event, local=True, redact=self._redact)
                brief = self._memory.answer(call, folder, deadline)
            return ANSWERED + payloads.output_of(wiring, payload, brief), brief.marker
        except Exception:
            log.exception("hook_failed", tool=tool)
            return FAILED, None

    def _follow(self, tool: str, wiring: Wiring, transcript: str | None) -> None:
        """An account whose folder only the agent's own environment names is found this way."""
        root = wiring.root_of(Path(transcript)) if transcript and transcript[0] == "/" else None
        if root is None or root in self._roots:
            return
        try:
            if root.is_dir():
                found = Root(tool, str(root.resolve()))
                if found not in find_roots(self._instance.current()):
                    remember_root(self._instance, found)
                    log.info("root_learned_from_hook", tool=tool, path=found.path)
                self._roots.add(root)
        except (OSError, ValueError) as error:
            log.warning("root_not_remembered", tool=tool, error=str(error))


def excludes(instance: Instance, folder: Path | None) -> bool:
    """recalld stays out of what it does not capture, its own model calls included."""
    exclusion = _exclusion(instance)
    repository = exclusion.active and folder and repository_of(folder)
    return exclusion.excludes(str(folder) if folder else None, repository or None)


@lru_cache(maxsize=1)
def _exclusion(instance: Instance) -> Exclusion:
    return Exclusion.of(instance)


def redacted(instance: Instance, text: str) -> str:
    return current.redactor(instance.current()).text(storable(text))


def load_redactor(instance: Instance) -> None:
    """Ahead of the first hook, as loading the rules takes most of a hook's time."""
    current.redactor(instance).text("Any text will load the rules.")
