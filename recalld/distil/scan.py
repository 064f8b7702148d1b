"""Where a repository's decisions are written. Each counts once, in the best place that has it."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

import msgspec

from recalld.distil.finding_groups import grouped
from recalld.distil.shapes import PLACES, FindingEvidence, Place
from recalld.store.connection import Connection


class Decision(msgspec.Struct, frozen=True):
    text: str
    place: Place
    project: str | None
    at: datetime
    evidence: list[FindingEvidence]


class Scan(msgspec.Struct, frozen=True):
    total: int
    places: dict[Place, int]
    decisions: list[Decision]


def scan(connection: Connection, projects: Collection[str] | None) -> Scan:
    """Those that were reversed, or that a person rejected, do not count."""
    decisions = []
    for group in grouped(connection, projects):
        if not group.reversed and group.ruling != "rejected":
            best = min(group.findings, key=lambda finding: PLACES.index(finding.place))
            evidence = [finding.evidence for finding in group.findings]
            decisions.append(Decision(best.text, best.place, group.project_name, best.at, evidence))
    counts = Counter(decision.place for decision in decisions)
    return Scan(len(decisions), {place: counts[place] for place in PLACES}, decisions)
