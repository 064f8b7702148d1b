"""From raw records to what may be published: slim, then redact, then trim."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID

from recalld.agents.base import Agent, Json, Slot
from recalld.core import journal
from recalld.core.decoder import decode
from recalld.core.events import Fault, Reason, Record
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor
from recalld.core.text import TEXT_LIMIT, head_and_tail, storable
from recalld.producers.reader import MAX_RECORD_BYTES, Raw

TOOL_TEXT_LIMIT = 32 * 1024

# Redaction sees this much beyond each cut, so that no secret is cut in two before it is found.
_MARGIN = 128 * 1024
_PRIVATE = re.compile("<private", re.IGNORECASE)


class DecodedRecord:
    """A record that is decoded but not yet safe to keep."""

    def __init__(self, raw: Raw) -> None:
        self.line = raw.line
        self.size = len(raw.data)
        self.written_back = raw.written_back
        self.withheld = False
        self.trimmed = False
        self.values: tuple[Json, ...] = ()
        self.fault: Fault | None
        if raw.oversize:
            detail = f"the record is longer than {MAX_RECORD_BYTES // 1024**2} MiB"
            self.fault = Fault(Reason.TOO_LARGE, detail, _whole_words(raw.data))
            return
        decoded = decode(raw.data)
        self.values, self.fault = decoded.values, decoded.fault
        if raw.torn:
            payload = self.fault.payload if self.fault else ""
            self.fault = Fault(Reason.TORN_LINE, "the last line was never finished", payload)

    def withhold(self) -> None:
        self.values, self.fault, self.withheld = (), None, True

    def slim(self, agent: Agent) -> None:
        self.values = tuple(map(agent.slim, self.values))
        self.trim(agent, _MARGIN)

    def trim(self, agent: Agent, margin: int = 0) -> None:
        if self.size > TOOL_TEXT_LIMIT + margin:
            for value in self.values:
                self.trimmed |= _trim(agent.bulky(value), TOOL_TEXT_LIMIT, margin)
                if self.size > TEXT_LIMIT + margin:
                    self.trimmed |= _trim(_slots(value), TEXT_LIMIT, margin)


def finish(drafts: list[DecodedRecord], agent: Agent, redactor: Redactor) -> list[Record]:
    """Redact slimmed drafts, all in one scan."""
    records = []
    counts = redactor.values([draft.values for draft in drafts])
    for draft, redactions in zip(drafts, counts, strict=True):
        draft.trim(agent)
        fault = draft.fault and redacted_fault(draft.fault, redactor)
        records.append(
            Record(
                draft.line,
                draft.values,
                fault,
                draft.trimmed,
                redactions,
                draft.withheld,
                written_back=draft.written_back,
            )
        )
    return records


def redacted_fault(fault: Fault, redactor: Redactor) -> Fault:
    payload = redactor.damaged(_cut(fault.payload, TOOL_TEXT_LIMIT, _MARGIN))
    return Fault(
        fault.reason, redactor.damaged(storable(fault.detail)), _cut(payload, TOOL_TEXT_LIMIT, 0)
    )


def _whole_words(sample: bytes) -> str:
    """The sample without its last word, which may be half a secret."""
    end = max(sample.rfind(b" "), sample.rfind(b'"'))
    return storable(sample[: end + 1].decode(errors="replace"))


def _cut(text: str, limit: int, margin: int) -> str:
    cut = head_and_tail(text, limit, margin)
    # An opening tag must not be cut before it is seen.
    return text if cut is not text and margin and _PRIVATE.search(text) else cut


def _slots(container: Any) -> Iterable[Slot]:
    keys = container if isinstance(container, dict) else range(len(container))
    return [(container, key) for key in keys]


def _trim(slots: Iterable[Slot], limit: int, margin: int) -> bool:
    trimmed = False
    for container, key in slots:
        value = container[key]
        if isinstance(value, str):
            container[key] = _cut(value, limit, margin)
            trimmed |= container[key] is not value
        elif isinstance(value, dict | list):
            trimmed |= _trim(_slots(value), limit, margin)
    return trimmed


def without_forgotten(
    instance: Instance, source: UUID, ids: list[bytes], records: list[Record]
) -> list[Record]:
    """Blank what this machine's journal says is erased, as a file is sent again after a restore."""
    gone: set[bytes] = set()
    for path in journal.Journal(instance).files():
        stamp = path.stat().st_size
        if source.int in _sources(path, stamp):
            gone.update(_erased(path, stamp, source).intersection(ids))
    if not gone:
        return records
    return [
        Record(record.line, erased=True) if record_id in gone else record
        for record_id, record in zip(ids, records, strict=True)
    ]


@lru_cache(maxsize=1024)
def _sources(path: Path, stamp: int) -> frozenset[int]:
    return frozenset(source for erasure in journal.erasures(path) for source in erasure.sources)


@lru_cache(maxsize=4)
def _erased(path: Path, stamp: int, source: UUID) -> frozenset[bytes]:
    erasures = (erasure for erasure in journal.erasures(path) if source.int in erasure.sources)
    return frozenset(UUID(int=n).bytes for erasure in erasures for n in erasure.ids)
