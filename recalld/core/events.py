"""What producers publish and the log keeps. A change here needs a new `VERSION`."""

import hashlib
import hmac
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Annotated, Any, NamedTuple
from uuid import UUID

import msgspec

from recalld.core.compression import zstd
from recalld.core.text import storable

VERSION = 1
ID_BYTES = 16
LARGEST_BODY = 768 * 1024**2
"""Unpacked. Three times the largest record, as JSON escapes can make it grow."""
_NAME_LIMIT = 600  # What a Postgres index takes, at four bytes a character.


class Stage(StrEnum):
    """Where a dead letter failed."""

    READ = "read"
    STORE = "store"
    PROJECT = "project"
    DISTIL = "distil"


class Reason(StrEnum):
    """Why a dead letter failed. The values appear in subjects and metric labels."""

    INVALID_JSON = "invalid_json"
    TORN_LINE = "torn_line"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    UNREADABLE_SOURCE = "unreadable_source"
    CORRUPT_STORE = "corrupt_store"
    UNKNOWN_SCHEMA = "unknown_schema"
    UNKNOWN_TYPE = "unknown_type"
    UNEXPECTED_SHAPE = "unexpected_shape"
    MALFORMED_EVENT = "malformed_event"
    FORGED_EVENT = "forged_event"
    REJECTED_BY_DATABASE = "rejected_by_database"
    MALFORMED_OUTPUT = "malformed_output"
    INVENTED_OUTPUT = "invented_output"


class Fault(msgspec.Struct, frozen=True):
    """The part of a record that could not be read."""

    reason: Reason
    detail: str
    payload: str = ""


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """One non-blank line or one row, slimmed and redacted.

    A damaged line may hold several whole values, or values and a fault.
    """

    line: int
    values: tuple[dict[str, Any], ...] = ()
    fault: Fault | None = None
    trimmed: bool = False
    redactions: int = 0
    withheld: bool = False
    """Written in an excluded folder: counted, with no content."""
    erased: bool = False
    state: bytes = b""
    """For an erased record, the parser's state after it, so that what follows reads the same."""
    written_back: bool = False
    """Read from a line that recalld made from the log, which may hold less than the log does."""


class Repository(msgspec.Struct, frozen=True):
    """The project that a session worked in, as only its machine can tell."""

    identity: str
    """`remote:HOST/PATH`, `commit:ROOT` or `path:FOLDER`."""
    name: str
    folder: str


class Origin(msgspec.Struct, frozen=True):
    """A source as its agent names it, never by path."""

    tool: str
    name: str
    """Unique within the tool. It includes the id in the file's name."""
    session: str
    subagent: str | None = None

    def __post_init__(self) -> None:
        # The names come from paths and transcripts, which may hold anything.
        for name in ("name", "session", "subagent"):
            if value := getattr(self, name):
                msgspec.structs.force_setattr(self, name, storable(value)[:_NAME_LIMIT])

    def id(self, owner: str) -> UUID:
        return digest(owner, self.tool, self.name)


class Rules(NamedTuple):
    """`Envelope.rules`, taken apart."""

    slimming: int
    redaction: str

    @classmethod
    def of(cls, text: str) -> "Rules":
        slimming, _, redaction = text.partition(".")
        return cls(int(slimming) if slimming.isdecimal() else 0, redaction)


class Envelope(msgspec.Struct, frozen=True):
    version: int
    owner: str
    machine: str
    account: str
    """The agent's root folder."""
    origin: Origin
    path: str
    rules: str
    """`SLIMMING.REDACTION`: the versions of the rules that made the bodies."""
    modified_at: datetime
    """When the file was last written: the time of records that carry none."""
    repository: Repository | None = None
    folder: str | None = None
    title: str | None = None
    """A title that the agent keeps outside the transcript."""

    @property
    def source(self) -> UUID:
        return self.origin.id(self.owner)

    def redacted(self, redact: Callable[[str], str], version: str) -> "Envelope":
        """With its free text made safe, and the redaction rules named."""

        def clean(text: str) -> str:
            return redact(storable(text))

        repository = self.repository
        return msgspec.structs.replace(
            self,
            rules=f"{self.rules.partition('.')[0]}.{version}",
            repository=repository and Repository(*map(clean, msgspec.structs.astuple(repository))),
            folder=self.folder and clean(self.folder),
            title=self.title and clean(self.title),
        )


class Batch(msgspec.Struct, frozen=True):
    """The event: consecutive records of one source."""

    envelope: Envelope
    depth: Annotated[int, msgspec.Meta(ge=0)]
    """How many records of the file come before these. Always 0 for rows."""
    parent: bytes | None
    """The id before the first line. Rows are not chained and have none."""
    ids: bytes
    body: bytes
    torn: bool = False
    """The one record is a last line that its writer never finished."""


def digest(*parts: str) -> UUID:
    """A stable id for a tuple of names."""
    encoded = [part.encode("utf-8", "surrogatepass") for part in parts]
    # msgspec makes a UUID several times faster than its own constructor does.
    return msgspec.convert(raw_digest(*encoded), UUID)


def raw_digest(*parts: bytes) -> bytes:
    """The bytes of `digest`, from names in UTF-8."""
    return hashlib.blake2b(msgspec.msgpack.encode(parts), digest_size=ID_BYTES).digest()


def record_hash(key: bytes, previous: bytes) -> hmac.HMAC:
    """Start a record's id: `HMAC(key, previous + content)`, cut to `ID_BYTES`.

    `previous` is the id of the line before, or the source's id for a first line or a row.
    """
    started = _keyed(key).copy()
    started.update(previous)
    return started


@lru_cache(maxsize=2)
def _keyed(key: bytes) -> hmac.HMAC:
    return hmac.new(key, digestmod="sha256")


def split_ids(ids: bytes) -> list[bytes]:
    return [ids[start : start + ID_BYTES] for start in range(0, len(ids), ID_BYTES)]


def checksum(ids: Iterable[bytes], start: int = 0) -> int:
    """XOR of the ids as a signed 64-bit number: with the count, it names a set of records."""
    for record_id in ids:
        start ^= int.from_bytes(record_id[:8], signed=True)
    return start


BODY_ERRORS = (zstd.ZstdError, msgspec.DecodeError, ValueError, IndexError, RecursionError)
_RECORDS = msgspec.json.Decoder(list[Record])


def pack(records: list[Record]) -> bytes:
    return pack_runs([msgspec.json.encode(records)] if records else [])


def pack_runs(runs: list[bytes]) -> bytes:
    """A body, from its records as JSON lists that are not empty."""
    inside = [piece for run in runs for piece in (b",", memoryview(run)[1:-1])]
    pieces = [b"[", *inside[1:], b"]"]
    compressor = zstd.ZstdCompressor(level=1)  # Joining them would copy a record of any size.
    compressor.set_pledged_input_size(sum(map(len, pieces)))
    return b"".join([*map(compressor.compress, pieces), compressor.flush()])


def unpack(body: bytes) -> list[Record]:
    decompressor = zstd.ZstdDecompressor()
    data = decompressor.decompress(body, LARGEST_BODY)
    if not decompressor.eof:
        raise ValueError(f"the body is cut short, or unpacks to over {LARGEST_BODY >> 20} MiB")
    return _RECORDS.decode(data)
