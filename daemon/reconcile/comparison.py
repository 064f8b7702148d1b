"""The disk against the log: what is missing, and what is lost."""

from collections import defaultdict
from uuid import UUID

import structlog
from msgspec.structs import replace

from recalld.agents.base import BusyError, Place, UnreadableError
from recalld.agents.registry import agent
from recalld.core.events import Origin, Rules, digest
from recalld.core.git.config import UnreadableRepositoryError
from recalld.core.inventory import Extent, InventoryEntry, Ledger, Presence, RecordSetDigest
from recalld.core.text import storable
from recalld.daemon.reconcile.survey import FileRecords, Survey
from recalld.producers.finder import TranscriptFile, find_mentions

_MENTION, _FILE = "mention:", "file:"

log = structlog.get_logger()


class Comparison:
    """`entries` is the machine's new inventory.

    While events are `in_flight` nothing is declared lost, since it may be among them.
    """

    def __init__(self, survey: Survey, ledger: Ledger, *, in_flight: bool) -> None:
        self._survey, self._ledger, self._state = survey, ledger, survey.state
        self._owner = survey.instance.identity.owner
        self._inventory = ledger.inventory()
        self.entries: dict[UUID, InventoryEntry] = {}
        self.holders: dict[UUID, list[tuple[TranscriptFile, FileRecords]]] = defaultdict(list)

        self._list_files()
        seen = {*self.holders, *(claim.origin.id(self._owner) for claim in self._state.departed)}
        new = seen - self._inventory.entries.keys() - self._inventory.unlisted.keys()
        # Another machine may have sent them, as when two share a home folder.
        self._summaries = self._inventory.summaries | (ledger.summaries(new) if new else {})
        verdicts, self._state.verdicts = self._state.verdicts, {}
        for source, holders in self.holders.items():
            self.entries[source] = self._present(source, holders, verdicts)
        self._find_outdated()
        self._list_the_gone()
        self._find_losses(in_flight)
        self._list_mentions()

    def changes(self) -> dict[UUID, InventoryEntry | None]:
        before = self._inventory.entries
        changed = {s: entry for s, entry in self.entries.items() if entry != before.get(s)}
        return dict.fromkeys(before.keys() - self.entries.keys()) | changed

    def _summary(self, source: UUID) -> RecordSetDigest:
        return self._summaries.get(source, RecordSetDigest())

    def _list_files(self) -> None:
        for file, seen in self._survey.seen():
            for claim in seen.claims:
                self.holders[claim.origin.id(self._owner)].append((file, claim))
            if seen.fault or seen.busy:
                origin = Origin(file.tool, _FILE + digest(file.path).hex, "")
                where = storable(file.root), storable(file.path), Presence.PRESENT
                entry = InventoryEntry(origin, *where, fault=seen.fault, busy=seen.busy)
                self.entries[origin.id(self._owner)] = entry
        for file, store in self._survey.stores.items():
            for table, fault in store.faults():
                origin = Origin(file.tool, _FILE + digest(file.path, "table", table).hex, "")
                where = storable(file.root), storable(file.path), Presence.PRESENT
                self.entries[origin.id(self._owner)] = InventoryEntry(origin, *where, fault=fault)

    def _present(
        self,
        source: UUID,
        holders: list[tuple[TranscriptFile, FileRecords]],
        verdicts: dict[str, tuple[list[RecordSetDigest], int]],
    ) -> InventoryEntry:
        claim = max((claim for _, claim in holders), key=lambda claim: claim.summary.count)
        logged, wanted = self._summary(source), [(f, c) for f, c in holders if not c.excluded]
        summaries = [logged, *(held.summary for _, held in wanted)]
        if all(summary in (logged, RecordSetDigest()) for summary in summaries):
            missing = 0
        elif not logged.count:
            missing = claim.summary.count
        else:
            compared, missing = verdicts.get(source.hex, ([], 0))
            if compared != summaries:
                missing = self._count_missing(source, wanted)
            self._state.verdicts[source.hex] = summaries, missing
        return InventoryEntry(
            claim.origin,
            claim.account,
            claim.path,
            Presence.PRESENT if wanted else Presence.EXCLUDED,
            claim.extent,
            logged.count,
            missing,
            waiting=sum(held.waiting for _, held in wanted),
        )

    def _count_missing(
        self, source: UUID, holders: list[tuple[TranscriptFile, FileRecords]]
    ) -> int:
        """Record by record: for a source with a gap, or one that was rewritten."""
        on_disk: set[bytes] = set()
        for file, claim in holders:
            try:
                on_disk |= self._survey.ids(file, claim)
            except (OSError, BusyError, UnreadableError) as error:
                log.info("source_changed_while_compared", path=file.path, error=str(error))
                return max(claim.summary.count - self._summary(source).count, 0)
        return len(on_disk - self._ledger.ids(source))

    def _find_outdated(self) -> None:
        """The sources whose files would give the log other bodies today."""
        older: dict[UUID, list[str]] = defaultdict(list)
        for rules, sources in sorted(self._inventory.rules.items()):
            for source in self.holders.keys() & sources:
                if self._is_older(Rules.of(rules), self.entries[source].origin.tool):
                    older[source].append(rules)
        damaged = {file for file, seen in self._survey.seen() if seen.fault or seen.busy}
        checked, self._state.beyond_rereading = self._state.beyond_rereading, {}
        for source, made_by in older.items():
            holders = [(f, c) for f, c in self.holders[source] if not (c.excluded or f in damaged)]
            summaries = [self._summary(source), *(claim.summary for _, claim in holders)]
            known = checked.get(source.hex) == (summaries, made_by)
            if summaries[0] in summaries[1:] or (
                holders and not known and self._holds_any(source, holders, made_by)
            ):
                self.entries[source] = replace(self.entries[source], outdated=True)
            else:
                self._state.beyond_rereading[source.hex] = summaries, made_by

    def _is_older(self, rules: Rules, tool: str) -> bool:
        """The hub applies its own redaction rules to the log, but does not know a machine's."""
        version = agent(tool).version
        if rules.slimming == version and self._survey.instance.membership:
            return rules.redaction != self._survey.batcher.redactor.version
        return rules.slimming < version

    def _holds_any(
        self, source: UUID, holders: list[tuple[TranscriptFile, FileRecords]], made_by: list[str]
    ) -> bool:
        ids = self._ledger.ids_made_by(source, made_by)
        try:
            return any(ids & self._survey.ids(file, claim) for file, claim in holders)
        except (OSError, BusyError, UnreadableError) as error:
            log.info("source_changed_while_compared", source=source.hex, error=str(error))
            return True

    def _list_the_gone(self) -> None:
        earlier = self._inventory.entries | self._inventory.unlisted
        for claim in self._state.departed:
            if claim.summary.count and not claim.excluded:
                entry = InventoryEntry(claim.origin, claim.account, claim.path, Presence.GONE)
                earlier.setdefault(claim.origin.id(self._owner), entry)
        for source, old in earlier.items():
            logged = self._summary(source).count
            real = not old.origin.name.startswith((_MENTION, _FILE))
            wanted = old.presence is not Presence.EXCLUDED
            if source not in self.entries and real and (wanted or logged):
                self.entries[source] = InventoryEntry(
                    old.origin, old.account, old.path, Presence.GONE, logged=logged
                )

    def _find_losses(self, in_flight: bool) -> None:
        """Whatever a source was once seen to hold must be in the log, or still on disk."""
        owed: dict[UUID, set[Extent]] = defaultdict(set)
        for claim in self._state.departed:
            if not claim.excluded:
                owed[claim.origin.id(self._owner)].add(claim.extent)
        self._state.departed = []
        for source, entry in self.entries.items():
            old = self._inventory.entries.get(source, entry)
            extents = owed[source] | {*old.lost, *old.owed}
            if entry.presence is Presence.GONE and old.missing:
                extents.add(old.extent)
            if old.logged > entry.logged + entry.missing:  # Rows went from the log itself.
                extents.add(Extent(old.logged))
            if open_extents := self._uncovered(source, entry, extents):
                lost = tuple(e for e in open_extents if e in old.lost or not in_flight)
                owed_still = tuple(e for e in open_extents if e not in lost)
                self.entries[source] = replace(entry, lost=lost, owed=owed_still)

    def _uncovered(self, source: UUID, entry: InventoryEntry, extents: set[Extent]) -> list[Extent]:
        short = {extent for extent in extents if extent.count > entry.logged + entry.missing}
        heads = {extent.head for extent in extents - short if extent.head} - {entry.extent.head}
        if heads:
            heads -= self._ledger.ids(source)
        for file, claim in self.holders.get(source, ()) if heads else ():
            try:  # A file that has moved and grown still holds them.
                heads -= self._survey.ids(file, claim)
            except (OSError, BusyError, UnreadableError) as error:
                log.info("source_changed_while_compared", path=file.path, error=str(error))
        found = short | {extent for extent in extents if extent.head in heads}
        return sorted(found, key=lambda extent: (extent.count, extent.head))

    def _list_mentions(self) -> None:
        """Sessions that an agent's prompt history names, of which there is no other trace."""
        known = {(entry.origin.tool, entry.origin.session) for entry in self.entries.values()}
        unreadable = " ".join(e.path for e in self.entries.values() if e.fault or e.busy)
        installed_at = self._survey.instance.identity.created_at
        for root in self._survey.roots:
            for mention in find_mentions(root):
                origin = Origin(root.tool, _MENTION + mention.session, mention.session)
                if (root.tool, origin.session) in known or origin.session in unreadable:
                    continue
                if self._excluded(mention.folder):
                    continue
                account, path = (
                    storable(root.path),
                    f"{storable(root.path)} (session {origin.session})",
                )
                entry = InventoryEntry(origin, account, path, Presence.BEFORE_INSTALL)
                if mention.at >= installed_at:
                    entry = replace(entry, presence=Presence.GONE, lost=(Extent(1),))
                self.entries[origin.id(self._owner)] = entry

    def _excluded(self, folder: str | None) -> bool:
        batcher = self._survey.batcher
        if folder and batcher.exclusion.active:
            try:
                return batcher.judge(Place(folder)).excluded
            except UnreadableRepositoryError as error:  # It may be, so it is not named yet.
                log.warning("mention_held_back", error=str(error))
                return True
        return batcher.exclusion.excludes(folder, None)
