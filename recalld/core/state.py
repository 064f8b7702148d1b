"""Private state files that survive a crash at any point."""

import errno
import fcntl
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import structlog

from recalld.core.errors import RecalldError

T = TypeVar("T")
log = structlog.get_logger()


class DamagedStateError(RecalldError):
    """Neither a state file nor its last good copy can be read."""


def flush_to_disk(descriptor: int) -> None:
    """Return once the data would survive a power cut."""
    if sys.platform == "darwin":  # There `fsync` leaves it in the drive's cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
            os.fsync(descriptor)  # A network share has nothing stronger.
    else:
        os.fsync(descriptor)


def flush_path(path: Path, flush: Callable[[int], None] = flush_to_disk) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Replace `path` so that a reader sees the old content or the new, never a part.

    Without `durable` the file may be damaged by a power cut, though not by a crash.
    """
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(data)
            file.flush()
            if durable:
                flush_to_disk(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    if durable:
        flush_path(path.parent)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock. Without `wait`, raise BlockingIOError if another holds it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


class StateFile(Generic[T]):
    """A typed JSON file with a second copy to fall back on, and perhaps a `spare` elsewhere."""

    def __init__(
        self, path: Path, shape: type[T], *, durable: bool = True, spare: Path | None = None
    ) -> None:
        self.path = path
        self._copies = [path, path.with_name(path.name + ".bak"), *([spare] if spare else [])]
        self._shape = shape
        self._durable = durable

    def exists(self) -> bool:
        return any(path.exists() for path in self._copies)

    def load(self) -> T | None:
        """Return the value, or None if it was never saved."""
        damage = []
        for path in self._copies:
            try:
                return msgspec.json.decode(path.read_bytes(), type=self._shape)
            except FileNotFoundError:
                log.debug("state_file_absent", path=str(path))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                log.warning("state_file_damaged", path=str(path), error=str(error))
                damage.append(f"{path}: {error}")
        if damage:
            raise DamagedStateError(f"No good copy of a state file is left ({'; '.join(damage)}).")
        return None

    def load_or_forget(self) -> T | None:
        """For state that can be made again: with no good copy left, start afresh."""
        try:
            return self.load()
        except DamagedStateError:
            log.warning("state_file_forgotten", path=str(self.path))
            self.delete()
            return None

    def save(self, value: T) -> None:
        data = msgspec.json.encode(value)
        for path in self._copies:
            write_atomically(path, data, durable=self._durable)

    def complete(self) -> None:
        """Write again the copies that have gone."""
        if not all(path.exists() for path in self._copies) and (value := self.load()) is not None:
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            self.save(value)

    def delete(self) -> None:
        for path in reversed(self._copies):
            path.unlink(missing_ok=True)
