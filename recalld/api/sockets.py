"""The sockets that the daemon listens on."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog

from recalld.client import socket_paths
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance

log = structlog.get_logger()


def tcp_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns Nagle's 40 ms delay off only on sockets that name their protocol.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(socket.SOMAXCONN)
        return listener.dup()


def hub_socket(host: str, port: int) -> socket.socket:
    try:
        return tcp_socket(host, port)
    except OSError as error:
        raise RecalldError(
            f"Cannot listen on {host}: {error.strerror}. `recalld hub listen` takes one of"
            " this machine's IP addresses, or 0.0.0.0 for all."
        ) from error


def hook_socket_path(home: Path) -> Path:
    return socket_paths.socket_path(home).with_name("hook.sock")


@contextmanager
def private_socket(instance: Instance, path: Path) -> Iterator[socket.socket]:
    """A Unix socket that only the instance's owner can reach."""
    borrowed = path.parent != instance.folder("run").resolve()
    path.parent.mkdir(mode=0o700, exist_ok=True)
    socket_paths.check_folder(path.parent)
    path.parent.chmod(0o700)
    path.unlink(missing_ok=True)  # Left by a killed daemon, as this one holds the home's lock.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(os.fsencode(path))
        listener.listen(socket.SOMAXCONN)
        try:
            yield listener
        finally:
            _remove(path, with_folder=borrowed)


def _remove(path: Path, *, with_folder: bool) -> None:
    try:
        path.unlink()
        if with_folder and not any(path.parent.iterdir()):
            path.parent.rmdir()
    except OSError as error:
        log.warning("socket_not_removed", path=str(path), error=str(error))
