"""Reading a source as records with ids, in bounded memory.

The tailer and the reconciler both read through here, each for itself.
"""

import codecs
import io
import re
import time
from collections.abc import Container, Iterator
from pathlib import Path

import msgspec

from recalld.agents.base import Source, UnreadableError
from recalld.agents.registry import agent
from recalld.core.compression import zstd
from recalld.core.decoder import is_whole
from recalld.core.events import ID_BYTES, Reason, record_hash
from recalld.core.instance import Instance

MAX_RECORD_BYTES = 256 * 1024**2
_PIECE_BYTES = 4 * 1024**2
_SAMPLE_BYTES = 16 * 1024
MARK = "recalld"
"""The last field of a line that was written back. See `marked`."""
_MARK = re.compile(rb',"%b":"([0-9a-f]{32})"}' % MARK.encode())
_MARK_BYTES = len(f',"{MARK}":""}}') + 2 * ID_BYTES
LONGEST_MARKED = _PIECE_BYTES - _MARK_BYTES - 1


class ReadPosition(msgspec.Struct, frozen=True, array_like=True):
    """A point just after a newline."""

    offset: int = 0
    line: int = 0
    depth: int = 0
    head: bytes | None = None
    withholding: bool = False
    """The session was last seen in an excluded folder."""


class Raw(msgspec.Struct, frozen=True, gc=False):
    id: bytes
    line: int
    data: bytes
    """Only the start, if the record is oversize or its content was not asked for."""
    oversize: bool = False
    torn: bool = False
    written_back: bool = False


class SourceReader:
    """One pass over a source. `cursor` and `waiting` describe how far it has come."""

    def __init__(
        self,
        instance: Instance,
        source: Source,
        start: ReadPosition | None = None,
        *,
        content: bool,
        torn: Container[bytes] = (),
    ) -> None:
        self.source = source
        self.seed = source.origin.id(instance.identity.owner).bytes
        self.cursor = start or ReadPosition()
        self.waiting = False
        """The last line is half written, and its writer may yet finish it."""
        self._key = instance.identity.key
        self._patience = instance.settings.capture.torn_line_seconds
        self._content, self._torn = content, torn

    def __iter__(self) -> Iterator[Raw]:
        return self._lines() if self.source.stamp is None else self._rows()

    def _rows(self) -> Iterator[Raw]:
        module, seen = agent(self.source.origin.tool), set()
        for number, row in enumerate(module.rows(self.source), 1):
            digest = record_hash(self._key, self.seed + row.key.encode(errors="replace") + b"\0")
            digest.update(b"" if module.rows_have_ids else row.named_by or row.value)
            if (row_id := digest.digest()[:ID_BYTES]) not in seen:
                seen.add(row_id)
                oversize = len(row.value) > MAX_RECORD_BYTES
                yield Raw(
                    row_id, number, row.value[: _SAMPLE_BYTES if oversize else None], oversize
                )

    def _lines(self) -> Iterator[Raw]:
        try:
            with _open(self.source.path) as file:
                file.seek(self.cursor.offset)
                yield from self._split(file)
        except (zstd.ZstdError, EOFError) as error:
            raise UnreadableError(Reason.CORRUPT_STORE, f"bad zstd data: {error}") from error

    def _split(self, file: io.BufferedIOBase) -> Iterator[Raw]:
        offset, line, depth, head, _ = msgspec.structs.astuple(self.cursor)
        while data := file.readline(_PIECE_BYTES):
            line += 1
            size, ended = len(data), data.endswith(b"\n")
            digest = record_hash(self._key, head or self.seed)
            mark = None
            if ended or size < _PIECE_BYTES:
                data = data.removeprefix(codecs.BOM_UTF8).strip()
                if mark := _MARK.match(data, len(data) - _MARK_BYTES):
                    data = data[: mark.start()] + b"}"
                digest.update(data)
            else:
                size, piece, data = 0, data, data[:_SAMPLE_BYTES]
                while piece:  # Hash it first: it may be too long to hold.
                    size, ended = size + len(piece), piece.endswith(b"\n")
                    digest.update(piece.rstrip(b"\r\n"))
                    piece = b"" if ended else file.readline(_PIECE_BYTES)
                if size - ended <= MAX_RECORD_BYTES and (self._content or not ended):
                    file.seek(offset)
                    data = file.read(size)
            raw = Raw(digest.digest()[:ID_BYTES], line, data, size - ended > MAX_RECORD_BYTES)
            if mark:
                name = _xor(raw.id, bytes.fromhex(mark[1].decode()))
                raw = Raw(name, line, data, written_back=True)
            if not ended:
                # The cursor stays before this line, as more of it may be written.
                yield from self._last_line(raw)
                return
            offset += size
            if data:
                depth, head = depth + 1, raw.id
            self.cursor = ReadPosition(offset, line, depth, head)
            if data:
                yield raw

    def _last_line(self, raw: Raw) -> Iterator[Raw]:
        if not raw.data:
            return
        if not raw.oversize and is_whole(raw.data):
            yield raw
        elif (
            raw.oversize
            or raw.id in self._torn
            or abs(time.time() - self.source.path.stat().st_mtime) >= self._patience
        ):
            yield msgspec.structs.replace(raw, torn=True)
        else:
            self.waiting = True


def marked(key: bytes, previous: bytes, record_id: bytes, line: bytes) -> bytes:
    """A JSON object, with a mark that makes it read as this record when it follows `previous`.

    The mark is the difference between that id and the line's own, so the log gets nothing twice,
    and yet a line that someone edits is a new record.
    """
    digest = record_hash(key, previous)
    digest.update(line)
    mark = _xor(digest.digest()[:ID_BYTES], record_id).hex()
    return line[:-1] + f',"{MARK}":"{mark}"}}\n'.encode()


def _xor(one: bytes, other: bytes) -> bytes:
    return (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(ID_BYTES)


def _open(path: Path) -> io.BufferedIOBase:
    if path.suffix == ".zst":
        return zstd.ZstdFile(path)
    return io.BufferedReader(io.FileIO(path), 256 * 1024)
