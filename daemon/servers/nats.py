"""The private NATS with JetStream: with a password, on loopback or else behind TLS."""

import asyncio
import ctypes
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

import structlog

from recalld.core import hub_address, tls
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.core.state import locked, write_atomically
from recalld.core.threads import in_thread
from recalld.daemon.processes import Slot, send, wait_until
from recalld.daemon.servers import addresses, cache, users
from recalld.daemon.servers.addresses import LOOPBACK

log = structlog.get_logger()

WATCH_SECONDS, RETRY_SECONDS = 40, 10
_MISSES = 3
_RECOVERY_SECONDS = 300
_RELOAD_SECONDS = 10
_SET_TIMER_SLACK, _SLACK_NANOSECONDS = 29, 100_000_000
_USER, _USERS_FILE = "recalld", "nats-users.conf"

# Streams carry their own limits. The default here, a share of the disk that is free at the
# start, would keep a stream from coming back when the disk is nearly full.
_CONFIGURATION = """\
server_name: {name}
listen: "{address}"
{tls}
include {users_file}
authorization {{ users: ${users}, timeout: 10 }}
jetstream {{
  store_dir: {store}
  max_file_store: 1024GB
  {sync}
}}
"""


class Nats:
    """Making one settles its address: that of the running server, or else a free port."""

    def __init__(self, instance: Instance) -> None:
        self.slot = Slot(instance, "nats")
        self._instance = instance
        self._file = instance.folder("run") / "nats.conf"
        # Copies, as the user's own certificate may be renewed while NATS runs.
        self._served = self._file.with_name("nats-certificate.pem")
        self._served_key = self._file.with_name("nats-key.pem")
        known = addresses.remembered(instance)
        hub = instance.settings.hub
        self._host = hub_address.own_host(instance) if hub.listen else LOOPBACK
        running = known and "nats" in known.ports and self.slot.pid()
        if not (known and running and hub.nats_port in (None, known.ports["nats"])):
            self.stop()
            known = addresses.choose(instance, {"nats": hub.nats_port})
        self._port, self._password = known.ports["nats"], known.nats_password
        self._name = f"recalld-{hashlib.sha256(self._password.encode()).hexdigest()[:8]}"
        self._starting, self._misses = threading.Lock(), 0

    def url(self) -> str:
        address = f"{_USER}:{self._password}@{hub_address.host_and_port(self._host, self._port)}"
        if not self._instance.settings.hub.listen:
            return f"nats://{address}"
        return tls.with_trust(f"tls://{address}", "pin", self._served)

    def is_ready(self) -> bool:
        """Whether this server, and no other, greets on the port."""
        try:
            with socket.create_connection((self._host, self._port), timeout=1) as connection:
                return self._name.encode() in connection.recv(4096)
        except OSError:
            return False

    def ensure(self) -> None:
        """Return once it takes connections, whether it is adopted or has to be started."""
        with self._starting:
            self._misses = 0
            self._ensure()

    async def keep_watch(self) -> None:
        """Until cancelled."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            try:
                await self._ask_until_unanswered()
                await in_thread(self.watch)
            except Exception:
                log.exception("queue_not_watched")

    async def _ask_until_unanswered(self) -> None:
        """It keeps its connection, as a new one costs ten times as much."""
        from recalld.core import queue

        try:
            machine = self._instance.identity.machine
            client = await queue.connect(self.url(), machine, patient=False, embedded=True)
            async with client:
                while True:
                    await client.jetstream().account_info()
                    await asyncio.sleep(WATCH_SECONDS)
        except (*queue.OUTAGES, EOFError) as error:
            log.info("queue_unreachable", error=repr(error))

    def watch(self) -> None:
        """Return once it has answered or has ended."""
        self.end_if_hung()
        while self._misses and self.slot.pid():
            time.sleep(RETRY_SECONDS)
            self.end_if_hung()

    def end_if_hung(self) -> None:
        """Ask JetStream a question, and kill a server that has missed several in a row.

        On a full disk it can lock up or turn itself off, while the server still takes connections.
        """
        from recalld.core import queue

        async def ask() -> None:
            machine = self._instance.identity.machine
            async with await queue.connect(self.url(), machine, patient=False) as client:
                await client.jetstream().account_info()

        with self._starting:
            if not (pid := self.slot.pid()):
                return
            try:
                asyncio.run(ask())
                self._misses = 0
            except (*queue.OUTAGES, EOFError) as error:
                self._misses += 1
                if self._misses >= _MISSES:
                    log.warning("process_hung", process=self.slot.name, error=repr(error))
                    send(pid, signal.SIGKILL)

    def _ensure(self) -> None:
        if pid := self.slot.pid():
            send(pid, signal.SIGCONT)
            unchanged = self._file.exists() and self._file.read_text() == self._configuration()
            if unchanged and self._comes_up(10):
                return
            self.stop()
        self._launch()
        if not self._comes_up(_RECOVERY_SECONDS):
            self.stop()
            raise UnavailableError(
                f"NATS did not start. {self.slot.log} ends:\n{self.slot.log_tail()}"
            )

    def stop(self) -> None:
        self.slot.stop(signal.SIGINT)

    def _comes_up(self, seconds: float) -> bool:
        came = wait_until(lambda: not self.slot.pid() or self.is_ready(), seconds)
        return came and self.slot.pid() is not None

    def _program(self) -> Path:
        own = cache.own_nats_server(self._instance)
        return own or cache.provide(self._instance, cache.NATS) / "bin" / "nats-server"

    def _configuration(self) -> str:
        listen = self._instance.settings.hub.listen
        pair = f"cert_file: {_quoted(self._served)}, key_file: {_quoted(self._served_key)}"
        return _CONFIGURATION.format(
            name=self._name,
            address=hub_address.host_and_port(listen or LOOPBACK, self._port),
            tls=f"tls {{ {pair}, timeout: 10 }}" if listen else "",
            store=_quoted(self._instance.home / "nats"),
            users_file=_USERS_FILE,
            users=users.VARIABLE,
            sync="sync_interval: always" if _version(self._program()) >= (2, 10) else "",
        )

    def _launch(self) -> None:
        instance = self._instance
        write_atomically(self._file, self._configuration().encode(), durable=False)
        if instance.settings.hub.listen:
            certificate, key = hub_address.certificate_files(instance)
            write_atomically(self._served, certificate.read_bytes(), durable=False)
            write_atomically(self._served_key, key.read_bytes(), durable=False)
        _forget_consumers(instance.folder("nats"))
        command = [self._program(), "--config", self._file]
        with locked(instance.folder("run") / "users.lock"):
            _write_users(instance, users.applied(instance).load_or_forget() or {})
            # One thread serves one machine, and wakes less while idle.
            is_hub = instance.settings.hub.listen
            threads = {} if is_hub else {"GOMAXPROCS": "1"}
            with nullcontext() if is_hub else _late_timers():
                self.slot.spawn([str(part) for part in command], {"PATH": os.defpath} | threads)
            self._comes_up(1)  # Until it has a handler, the signal to reload would end it.


def reload_embedded(instance: Instance, machines: Mapping[str, str]) -> None:
    """Let in just these machines. The server closes the connections of any other."""
    _write_users(instance, machines)
    slot = Slot(instance, "nats")
    if pid := slot.pid():
        with slot.log.open("rb") as output:
            output.seek(0, os.SEEK_END)
            send(pid, signal.SIGHUP)
            said = bytearray()

            def reloaded() -> bool:
                said.extend(output.read())
                return b"Reloaded server configuration" in said or slot.pid() != pid

            if not wait_until(reloaded, _RELOAD_SECONDS):
                raise UnavailableError(
                    f"NATS was not told which machines to let in; {slot.log} says why."
                    " Run `recalld stop`, then `recalld start`."
                )


@contextmanager
def _late_timers() -> Iterator[None]:
    """On Linux, the timers of a process that this thread starts meanwhile may fire a little late.

    NATS ticks twice a second, and each time Go's runtime looks round every 20 microseconds until
    it is done. That is most of an idle server's CPU. No message waits for a timer, unless
    there are several threads: they sleep a moment before they take each other's work.
    """
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None
    prctl(_SET_TIMER_SLACK, ctypes.c_ulong(_SLACK_NANOSECONDS))
    try:
        yield
    finally:
        prctl(_SET_TIMER_SLACK, ctypes.c_ulong(0))  # The default.


def _quoted(path: Path) -> str:
    """A string for nats.conf, whatever the path holds."""
    escaped = re.sub(rb"[^\w/. -]", lambda byte: b"\\x%02x" % byte[0][0], os.fsencode(path))
    return f'"{escaped.decode()}"'


def _write_users(instance: Instance, machines: Mapping[str, str]) -> None:
    if known := addresses.remembered(instance):
        text = users.configuration(_USER, known.nats_password, machines)
        write_atomically(instance.folder("run") / _USERS_FILE, text.encode(), durable=False)


def _forget_consumers(store: Path) -> None:
    """After a kill or a full disk, a consumer can come back ahead of messages it never had.

    Those would wait for ever. A work queue holds only what is unacknowledged, so a consumer
    that is made anew loses nothing, and need not wait for the old deliveries to time out.
    """
    for consumer in store.glob("jetstream/*/streams/RECALLD_CAPTURE/obs/*"):
        shutil.rmtree(consumer)


def _version(program: Path) -> tuple[int, ...]:
    output = subprocess.run([program, "--version"], capture_output=True, timeout=30).stdout
    found = re.search(rb"(\d+)\.(\d+)", output)
    return tuple(map(int, found.groups())) if found else ()
