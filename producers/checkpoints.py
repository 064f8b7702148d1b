"""How far each file has been published. Losing this costs a resend and nothing else."""

import os
import time
from pathlib import Path

import msgspec
import structlog

from recalld.core.events import ID_BYTES, record_hash
from recalld.core.instance import Instance
from recalld.core.state import StateFile
from recalld.producers.finder import Signature
from recalld.producers.reader import ReadPosition

_SAVE_SECONDS = 10
_WINDOW_BYTES = 4096

log = structlog.get_logger()


class Checkpoint(msgspec.Struct, omit_defaults=True):
    signature: Signature = ()
    """The file as it was when last read to its end."""
    stamps: dict[str, str] = {}
    """For sources of rows: the stamp that was published, by name."""
    source: str = ""
    cursor: ReadPosition = ReadPosition()
    fingerprint: bytes = b""


class Checkpoints:
    """Keyed by the bytes of the path, which need not be UTF-8."""

    def __init__(self, instance: Instance) -> None:
        path = instance.folder("state") / "checkpoints.json"
        self._file = StateFile(path, dict[bytes, Checkpoint], durable=False)
        self._key = instance.identity.key
        self._all = self._file.load_or_forget() or {}
        self._changed = False
        self._saved_at = -float("inf")

    def of(self, path: str) -> Checkpoint:
        return self._all.get(os.fsencode(path)) or Checkpoint()

    def put(self, path: str, checkpoint: Checkpoint) -> None:
        self._all[os.fsencode(path)] = checkpoint
        self._changed = True

    def drop(self, path: str) -> None:
        self._changed |= self._all.pop(os.fsencode(path), None) is not None

    def paths(self) -> list[str]:
        return [os.fsdecode(path) for path in self._all]

    def fingerprint(self, path: Path, offset: int) -> bytes:
        """Changes if the file is replaced, or its start or what precedes `offset` is edited."""
        if path.suffix == ".zst":
            return b""
        with path.open("rb") as file:
            digest = record_hash(self._key, str(os.fstat(file.fileno()).st_ino).encode())
            window = min(offset, _WINDOW_BYTES)
            for start in (0, offset - window):
                digest.update(os.pread(file.fileno(), window, start))
        return digest.digest()[:ID_BYTES]

    def save(self, *, now: bool = False) -> None:
        if self._changed and (now or time.monotonic() - self._saved_at >= _SAVE_SECONDS):
            self._saved_at = time.monotonic()
            try:
                self._file.save(self._all)
                self._changed = False
            except OSError as error:
                log.warning("checkpoints_not_saved", error=str(error))
