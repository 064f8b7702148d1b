"""The file of a backup: a zip of a manifest and the tables, sealed by the SHA-256 of all of it."""

import glob
import hashlib
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, cast

import msgspec

from recalld.core.compression import zstd
from recalld.core.errors import RecalldError
from recalld.core.instance import Identity
from recalld.core.state import flush_path, flush_to_disk
from recalld.store import snapshot
from recalld.store.connection import Connection

FORMAT = 1
DRAFT_SUFFIX = ".partial"
_MANIFEST = "manifest.json"
_SEAL = b"recalld backup sha256:"  # The zip's comment, and so the file's last bytes.
_DIGEST_BYTES = 64
_CHUNK = 2**20


class _Version(msgspec.Struct, frozen=True):
    format: int


class BackupManifest(_Version, frozen=True):
    created_at: datetime
    identity: Identity
    contents: snapshot.Contents


def write(path: Path, connection: Connection, identity: Identity) -> BackupManifest:
    """`path` appears only once the backup is on disk and has been read back."""
    descriptor, name = tempfile.mkstemp(DRAFT_SUFFIX, _draft_prefix(path), path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "w+b") as file:
            now = datetime.now(UTC)
            with zipfile.ZipFile(file, "w") as archive:
                contents = snapshot.dump(connection, partial(_table_writer, archive))
                manifest = BackupManifest(FORMAT, now, identity, contents)
                archive.writestr(_MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
                archive.comment = _SEAL + bytes(_DIGEST_BYTES)
            file.write(_digest(file))
            file.flush()
            flush_to_disk(descriptor)
        with read(draft) as (_, open_table):
            for table in contents.tables:
                with open_table(table.name) as rows:
                    while rows.read(_CHUNK):
                        pass
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    flush_path(path.parent)
    return manifest


def drafts(path: Path) -> list[Path]:
    """What writing to `path` leaves if it is killed."""
    return list(path.parent.glob(f"{glob.escape(_draft_prefix(path))}{'?' * 8}{DRAFT_SUFFIX}"))


def _draft_prefix(path: Path) -> str:
    return f".{path.name[:100]}."


@contextmanager
def read(path: Path) -> Iterator[tuple[BackupManifest, snapshot.Opener]]:
    """Open a backup. One that differs by a byte from what was written is refused."""
    if not path.is_file():
        raise RecalldError(f"There is no backup file at {path}.")
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_SEAL) - _DIGEST_BYTES))
        if file.read(len(_SEAL)) != _SEAL:
            raise _damaged(path, "it is cut short, or is no recalld backup")
        if _digest(file) != file.read():
            raise _damaged(path, "its checksum does not match")
        try:
            archive = zipfile.ZipFile(file)
            text = archive.read(_MANIFEST)
            known = msgspec.json.decode(text, type=_Version).format == FORMAT
            manifest = msgspec.json.decode(text, type=BackupManifest) if known else None
        except (zipfile.BadZipFile, KeyError, msgspec.DecodeError) as error:
            raise _damaged(path, str(error)) from error
        if manifest is None:
            raise RecalldError(f"{path} was made by a newer recalld. Upgrade to restore it.")
        with archive:
            yield manifest, partial(_table_reader, archive)


def _damaged(path: Path, why: str) -> RecalldError:
    return RecalldError(f"The backup {path} is damaged: {why}. Nothing was changed.")


def _digest(file: IO[bytes]) -> bytes:
    """Hash all that comes before the digest's own place, and leave the file there."""
    left = file.seek(0, os.SEEK_END) - _DIGEST_BYTES
    file.seek(0)
    digest = hashlib.sha256()
    while chunk := file.read(min(left, _CHUNK)):
        digest.update(chunk)
        left -= len(chunk)
    return digest.hexdigest().encode()


@contextmanager
def _table_writer(archive: zipfile.ZipFile, table: str) -> Iterator[IO[bytes]]:
    with (
        archive.open(f"{table}.copy.zst", "w", force_zip64=True) as member,
        zstd.ZstdFile(member, "w", level=3) as file,
    ):
        yield cast(IO[bytes], file)


@contextmanager
def _table_reader(archive: zipfile.ZipFile, table: str) -> Iterator[IO[bytes]]:
    with archive.open(f"{table}.copy.zst") as member, zstd.ZstdFile(member) as file:
        yield cast(IO[bytes], file)
