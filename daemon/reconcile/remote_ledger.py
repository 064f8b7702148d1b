"""The log as a machine with no database sees it."""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar
from uuid import UUID

import msgspec

from recalld.core.events import split_ids
from recalld.core.inventory import Inventory, InventoryEntry, MachineReport, RecordSetDigest
from recalld.core.journal import Subject
from recalld.core.queue import PART_BYTES
from recalld.daemon.reconcile import questions
from recalld.daemon.reconcile.probe import Probe

T = TypeVar("T")


class RemoteLedger:
    """See `recalld.core.inventory.Ledger`. It raises `UnavailableError` while the hub is away."""

    def __init__(self, probe: Probe) -> None:
        self._ask = probe.ask_hub

    def inventory(self) -> Inventory:
        return self._ask(questions.AskInventory(), Inventory)

    def summaries(self, sources: Collection[UUID]) -> dict[UUID, RecordSetDigest]:
        found: dict[UUID, RecordSetDigest] = {}
        for some in portions(sources):
            found |= self._ask(questions.AskSummaries(some), dict[UUID, RecordSetDigest])
        return found

    def ids(self, source: UUID) -> set[bytes]:
        return set(split_ids(self._ask(questions.AskIds(source), bytes)))

    def ids_made_by(self, source: UUID, rules: list[str]) -> set[bytes]:
        return set(split_ids(self._ask(questions.AskIdsMadeBy(source, rules), bytes)))

    def file(
        self,
        report: MachineReport,
        changes: dict[UUID, InventoryEntry | None],
        resent: list[InventoryEntry],
    ) -> None:
        """If this is cut short, the next reconcile finds the rest of the changes again."""
        filings = [questions.Filing(report, changes=some) for some in portions(changes.items())]
        filings += [questions.Filing(report, resent=some) for some in portions(resent)]
        for filing in filings or [questions.Filing(report)]:
            self._ask(filing, type(None))

    def progress(self) -> tuple[int, int]:
        return self._ask(questions.AskProgress(), tuple[int, int])

    def forgotten(self, subjects: Collection[Subject]) -> set[Subject]:
        """Those of the journal's subjects that were erased on the hub."""
        answers = (self._ask(questions.AskForgotten(s), set[Subject]) for s in portions(subjects))
        return set().union(*answers)


def portions(items: Iterable[T]) -> Iterator[list[T]]:
    """Lists that each fit in one message."""
    portion: list[T] = []
    size = 0
    for item in items:
        portion.append(item)
        size += len(msgspec.msgpack.encode(item))
        if size >= PART_BYTES:
            yield portion
            portion, size = [], 0
    if portion:
        yield portion
