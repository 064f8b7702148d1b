"""What a machine with no database asks the hub over NATS, and how the answer travels."""

from collections.abc import Iterator
from uuid import UUID

import msgspec

from recalld.core.compression import zstd
from recalld.core.inventory import InventoryEntry, MachineReport
from recalld.core.queue import PART_BYTES

# An answer's first byte: another part follows, this is the last, or the rest is an error's text.
MORE, LAST, FAILED = b"+", b".", b"!"


class _Question(msgspec.Struct, frozen=True, tag_field="type"):
    """It never names its machine: the subject does, and NATS vouches for that.

    Machines of other versions send these tags, so a tag stays when its class is renamed.
    """


class AskBacklog(_Question, frozen=True, tag="AskBacklog"):
    pass


class AskProgress(_Question, frozen=True, tag="AskProgress"):
    pass


class AskInventory(_Question, frozen=True, tag="AskBook"):
    pass


class AskSummaries(_Question, frozen=True, tag="AskSummaries"):
    sources: list[UUID]


class AskIds(_Question, frozen=True, tag="AskIds"):
    source: UUID


class AskIdsMadeBy(_Question, frozen=True, tag="AskIdsMadeBy"):
    source: UUID
    rules: list[str]


class AskForgotten(_Question, frozen=True, tag="AskForgotten"):
    subjects: list[tuple[str, str]]


class AskErasures(_Question, frozen=True, tag="AskErasures"):
    """A number that grows with each erasure."""


class AskErasedSources(_Question, frozen=True, tag="AskErasedSources"):
    sources: list[UUID]


class AskTombstones(_Question, frozen=True, tag="AskTombstones"):
    ids: list[UUID]


class AskLimit(_Question, frozen=True, tag="AskLimit"):
    """The projects that a limited machine may send."""


class AskHealth(_Question, frozen=True, tag="AskHealth"):
    repair: bool = False


class AskEmbedding(_Question, frozen=True, tag="AskEmbedding"):
    """The answer is a list, which is empty if embeddings are off."""


class AskSources(_Question, frozen=True, tag="AskSources"):
    pass


class Filing(_Question, frozen=True, tag="Filing"):
    report: MachineReport
    changes: list[tuple[UUID, InventoryEntry | None]] = []
    resent: list[InventoryEntry] = []


Question = (
    AskBacklog
    | AskProgress
    | AskInventory
    | AskSummaries
    | AskIds
    | AskIdsMadeBy
    | AskForgotten
    | AskErasures
    | AskErasedSources
    | AskTombstones
    | AskLimit
    | AskHealth
    | AskEmbedding
    | AskSources
    | Filing
)


def parts(answer: object) -> Iterator[bytes]:
    data = zstd.compress(msgspec.msgpack.encode(answer), level=1)
    for start in range(0, len(data), PART_BYTES):
        last = start + PART_BYTES >= len(data)
        yield (LAST if last else MORE) + data[start : start + PART_BYTES]
