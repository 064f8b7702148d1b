"""The log's side of a reconcile."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import msgspec

from recalld.core.events import Envelope, Stage, digest, split_ids
from recalld.core.inventory import (
    Inventory,
    InventoryEntry,
    MachineReport,
    Presence,
    RecordSetDigest,
)
from recalld.store import dead_letters, outcomes
from recalld.store.connection import Connection
from recalld.store.outcomes import LoggedOutcome
from recalld.store.queries import queries

SQL = queries("ledger")
_ENTRY = msgspec.json.Decoder(InventoryEntry)


class Writes(NamedTuple):
    """How far the server's writing has come."""

    started_at: datetime
    transactions: int

    def and_one(self) -> "Writes":
        return self._replace(transactions=self.transactions + 1)


class DatabaseLedger:
    """See `recalld.core.inventory.Ledger`."""

    def __init__(self, connection: Connection, machine: str) -> None:
        self._connection = connection
        self._machine = machine

    def entries(self) -> dict[UUID, InventoryEntry]:
        rows = self._connection.execute(SQL["entries"], {"machine": self._machine}, binary=True)
        return {source: _ENTRY.decode(entry) for source, entry in rows}

    def report(self) -> MachineReport | None:
        row = self._connection.execute(SQL["report"], {"machine": self._machine}).fetchone()
        return msgspec.json.decode(row[0], type=MachineReport) if row else None

    def inventory(self) -> Inventory:
        entries, unlisted = self.entries(), {}
        whose = {"machine": self._machine}
        published = self._connection.execute(SQL["published"], whose, binary=True)
        seqs = [seq for source, seq in published if source not in entries]
        for (text,) in self._connection.execute(SQL["envelopes"], {"seqs": seqs}):
            envelope = msgspec.json.decode(text, type=Envelope)
            unlisted[envelope.source] = InventoryEntry(
                envelope.origin, envelope.account, envelope.path, Presence.GONE
            )
        rules = dict[str, list[UUID]](self._connection.execute(SQL["rules"], whose, binary=True))
        return Inventory(self.summaries([*entries, *unlisted]), entries, unlisted, rules)

    def summaries(self, sources: Collection[UUID]) -> dict[UUID, RecordSetDigest]:
        rows = self._connection.execute(SQL["summaries"], {"sources": list(sources)}, binary=True)
        return {source: RecordSetDigest(count, checksum) for source, count, checksum in rows}

    def progress(self) -> tuple[int, int]:
        [(logged, pending)] = self._connection.execute(SQL["progress"], {"machine": self._machine})
        return logged, pending

    def writes(self) -> Writes | None:
        """None if a transaction that began before the last one ended may still write."""
        row = self._connection.execute(SQL["writes"]).fetchone()
        return Writes(*row) if row else None

    def log_stamp(self) -> str:
        [(stamp,)] = self._connection.execute(SQL["log_stamp"])
        return str(stamp)

    def inventory_stamp(self) -> str:
        [(stamp,)] = self._connection.execute(SQL["inventory_stamp"], {"machine": self._machine})
        return str(stamp)

    def parked(self) -> int:
        [(count,)] = self._connection.execute(SQL["parked"], {"machine": self._machine})
        return int(count)

    def ids(self, source: UUID) -> set[bytes]:
        rows = self._connection.execute(SQL["ids"], {"source": source}, binary=True)
        return {record_id for (ids,) in rows for record_id in split_ids(ids)}

    def ids_made_by(self, source: UUID, rules: list[str]) -> set[bytes]:
        where, found = {"source": source, "machine": self._machine}, set[bytes]()
        for made_by, unread, ids in self._connection.execute(SQL["made_by"], where, binary=True):
            held = split_ids(ids)
            found.update(held if made_by in rules else [held[place] for place in unread])
        return found

    def file(
        self,
        report: MachineReport,
        changes: dict[UUID, InventoryEntry | None],
        resent: list[InventoryEntry],
    ) -> None:
        kept = {source: entry for source, entry in changes.items() if entry}
        who, execute = {"machine": self._machine}, self._connection.execute
        with self._connection.transaction():
            before = self.entries() if any(entry.lost for entry in kept.values()) else {}
            execute(SQL["put_report"], who | {"report": _json(report)})
            if changes:
                texts = [_json(entry) for entry in kept.values()]
                execute(SQL["put_entries"], who | {"sources": list(kept), "entries": texts})
                execute(SQL["drop_entries"], who | {"sources": list(changes.keys() - kept.keys())})
                mended = [
                    self._letter(s) for s, entry in changes.items() if not (entry and entry.fault)
                ]
                execute(queries("dead")["resolve_source"], {"ids": mended})
            for source, entry in kept.items():
                if entry.fault:
                    site = dead_letters.FailureSite(
                        self._machine, entry.origin.tool, entry.path, report.at, source
                    )
                    letter = self._letter(source)
                    dead_letters.write(self._connection, letter, site, Stage.READ, entry.fault)
                if set(entry.lost) - set(before[source].lost if source in before else ()):
                    self._record(LoggedOutcome.SOURCE_LOST, entry, 1)
            for entry in resent:
                self._record(LoggedOutcome.REPUBLISHED, entry, entry.missing)

    def _letter(self, source: UUID) -> UUID:
        return digest("unreadable", self._machine, source.hex)

    def _record(self, outcome: LoggedOutcome, entry: InventoryEntry, count: int) -> None:
        tool = entry.origin.tool
        outcomes.record(
            self._connection, self._machine, outcome, entry.path, tool=tool, count=count
        )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
