"""Tells systemd that the daemon is ready, alive or stopping. Without systemd it does nothing."""

import asyncio
import os
import socket
from collections.abc import Mapping

import structlog

log = structlog.get_logger()

VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")


class SystemdNotifier:
    """The protocol of sd_notify(3)."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        address = environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds = environ.get("WATCHDOG_USEC", "")
        watched = environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._patience = int(microseconds) / 1e6 if watched and microseconds.isdigit() else 0

    def notify(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("systemd_not_notified", message=message, error=str(error))

    async def feed_watchdog(self) -> None:
        """It runs on the supervisor's loop, so the signs of life end if that hangs."""
        while self._patience:
            self.notify("WATCHDOG=1")
            await asyncio.sleep(self._patience / 3)
