"""The files of one version of a repository, and what is remembered about them."""

import os
import time
from collections.abc import Callable, Hashable, Iterator
from typing import Protocol, TypeVar

import webencodings

T = TypeVar("T")

LARGEST_FILE = 2 << 20

_SECOND = 1_000_000_000
_CLOCK_TICK = _SECOND // 20


class UnreadableFileError(Exception):
    """There is no telling what a file holds. The message completes "the file ..."."""


class AbsentError(Exception):
    """The path names nothing inside the repository. The message completes "the file ..."."""


class Files(Protocol):
    """A working tree or a commit. Paths start at the top."""

    def require(self, path: str) -> None:
        """Raise `AbsentError` unless there is a file or folder at the path."""

    def parsed(self, path: str, parser: Callable[[str, bytes], T]) -> T:
        """What `parser` makes of the path and its content, which is remembered."""

    def manifests(self) -> Iterator[str]:
        """The repository's own manifests, likeliest first."""


class Memo(dict[Hashable, T]):
    """A cache that starts afresh when it is full. Threads may share it."""

    def __init__(self, size: int) -> None:
        self._size = size

    def keep(self, key: Hashable, value: T) -> T:
        if len(self) >= self._size and key not in self:
            self.clear()
        self[key] = value
        return value


def stamp(status: os.stat_result) -> Hashable:
    """A value that differs after any change to the file. Take it before reading.

    File times move in ticks, so a second edit within one tick could leave them as they were.
    A file that changed just now therefore gets a stamp that equals no other.
    """
    tick = _CLOCK_TICK if status.st_ctime_ns % (_SECOND // 100) else 2 * _SECOND
    if time.time_ns() - status.st_ctime_ns < tick:
        return object()
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def decoded(content: bytes) -> str:
    """Text that is the same whatever its byte order mark and line ends."""
    try:
        text: str = webencodings.decode(content, "utf-8", "strict")[0]
    except UnicodeDecodeError as error:  # As Latin-1, a change to any byte changes the text.
        encoding = "latin-1" if error.encoding == "utf-8" else error.encoding
        text = error.object.decode(encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def refuse_if_large(size: int) -> None:
    if size > LARGEST_FILE:
        raise UnreadableFileError(f"is larger than {LARGEST_FILE >> 20} MB")
