"""From raw records to what may be published: slim, then redact, then trim."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec.structs import replace

from recalld.agents.base import Agent, Json, Slot
from recalld.core import events, journal
from recalld.core.decoder import Decoded, decode
from recalld.core.events import Fault, Reason, Record
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor, Secrets, Texts
from recalld.core.text import TEXT_LIMIT, head_and_tail, storable
from recalld.producers.reader import MAX_RECORD_BYTES, Raw

TOOL_TEXT_LIMIT = 32 * 1024

# Redaction sees this much beyond each cut, so that no secret is cut in two before it is found.
_MARGIN = 128 * 1024
_RUN_RECORDS = 32
_PRIVATE = re.compile("<private", re.IGNORECASE)


def decoded(raw: Raw) -> Decoded:
    """It is not yet safe to keep."""
    if raw.oversize:
        detail = f"the record is longer than {MAX_RECORD_BYTES // 1024**2} MiB"
        return Decoded(fault=Fault(Reason.TOO_LARGE, detail, _whole_words(raw.data)))
    found = decode(raw.data)
    if raw.torn:
        payload = found.fault.payload if found.fault else ""
        detail = "the last line was never finished"
        return Decoded(found.values, Fault(Reason.TORN_LINE, detail, payload))
    return found


class _Run(NamedTuple):
    records: list[Record] | bytes
    """As JSON, if nothing but a secret can change them any more."""
    sizes: list[int]
    texts: Texts


class Body:
    """An event's body in the making.

    Few records hold a secret. So each short run of them is encoded at once, while the processor's
    cache still has it, and only its texts are kept for the one scan at the end. A run that the
    scan concerns is decoded again.
    """

    def __init__(self, agent: Agent, redactor: Redactor) -> None:
        self._agent, self._redactor = agent, redactor
        self._runs: list[_Run] = []
        self._records: list[Record] = []
        self._sizes: list[int] = []

    def add(self, raw: Raw, content: Decoded, *, withheld: bool) -> None:
        size = len(raw.data)
        if withheld:
            record = Record(raw.line, withheld=True, written_back=raw.written_back)
        else:
            values = tuple(map(self._agent.slim, content.values))
            trimmed = size > _MARGIN and self._trim(values, size, _MARGIN)
            record = Record(raw.line, values, content.fault, trimmed, written_back=raw.written_back)
        self._records.append(record)
        self._sizes.append(size)
        if len(self._records) == _RUN_RECORDS:
            self._end_run()

    def packed(self) -> bytes:
        if self._records:
            self._end_run()
        secrets = self._redactor.find([run.texts for run in self._runs])
        return events.pack_runs([self._finished(run, secrets) for run in self._runs])

    def _end_run(self) -> None:
        records = self._records
        texts = Texts([value for record in records for value in record.values])
        too_long = max(map(len, texts.strings), default=0) > TOOL_TEXT_LIMIT
        too_large = max(self._sizes) > TEXT_LIMIT  # To be held a second time.
        is_open = too_long or too_large or any(record.fault for record in records)
        self._runs.append(
            _Run(records if is_open else msgspec.json.encode(records), self._sizes, texts)
        )
        self._records, self._sizes = [], []

    def _finished(self, run: _Run, secrets: Secrets) -> bytes:
        records, concerned = run.records, secrets.concern(run.texts)
        if isinstance(records, bytes):
            if not concerned:
                return records
            records = msgspec.json.decode(records, type=list[Record])
        finished = []
        for record, size in zip(records, run.sizes, strict=True):
            redactions = secrets.remove(record.values) if concerned else 0
            trimmed = self._trim(record.values, size, 0) or record.trimmed
            fault = record.fault and redacted_fault(record.fault, self._redactor)
            finished.append(replace(record, fault=fault, trimmed=trimmed, redactions=redactions))
        return msgspec.json.encode(finished)

    def _trim(self, values: tuple[Json, ...], size: int, margin: int) -> bool:
        trimmed = False
        for value in values if size > TOOL_TEXT_LIMIT + margin else ():
            trimmed |= _trim(self._agent.bulky(value), TOOL_TEXT_LIMIT, margin)
            if size > TEXT_LIMIT + margin:
                trimmed |= _trim(_slots(value), TEXT_LIMIT, margin)
        return trimmed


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


def without_forgotten(instance: Instance, source: UUID, ids: list[bytes], body: bytes) -> bytes:
    """Blank what this machine's journal says is erased, as a file is sent again after a restore."""
    gone: set[bytes] = set()
    for path in journal.Journal(instance).files():
        stamp = path.stat().st_size
        if source.int in _sources(path, stamp):
            gone.update(_erased(path, stamp, source).intersection(ids))
    if not gone:
        return body
    records = zip(ids, events.unpack(body), strict=True)
    return events.pack([Record(r.line, erased=True) if name in gone else r for name, r in records])


@lru_cache(maxsize=1024)
def _sources(path: Path, stamp: int) -> frozenset[int]:
    return frozenset(source for erasure in journal.erasures(path) for source in erasure.sources)


@lru_cache(maxsize=4)
def _erased(path: Path, stamp: int, source: UUID) -> frozenset[bytes]:
    erasures = (erasure for erasure in journal.erasures(path) if source.int in erasure.sources)
    return frozenset(UUID(int=n).bytes for erasure in erasures for n in erasure.ids)
