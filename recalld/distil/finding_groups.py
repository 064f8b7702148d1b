"""The findings of all threads, brought together: one group for each thing that was decided.

It is worked out when it is read, so the order in which threads were folded does not count.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec

from recalld.distil import claims, worth
from recalld.distil.claims import Register
from recalld.distil.shapes import Finding
from recalld.distil.verdicts import Ruling, Verdicts
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("distil")
_FINDINGS = msgspec.json.Decoder(list[Finding])


@dataclass
class FindingGroup:
    project: str | None
    project_name: str | None
    findings: list[Finding] = field(default_factory=list)
    """Oldest first."""
    reversed: bool = False
    ruling: Ruling | None = None

    @property
    def lead(self) -> Finding:
        """The one that says it best."""
        return max(self.findings, key=worth.of_finding) if self.findings[1:] else self.findings[0]


def grouped(
    connection: Connection, projects: Collection[str] | None, without: str | None = None
) -> list[FindingGroup]:
    """Oldest first within each project. `without` names a thread to leave out."""
    within = {"projects": None if projects is None else list(projects)}
    by_project: dict[tuple[str | None, str | None], list[Finding]] = defaultdict(list)
    for thread, project, name, held in connection.execute(SQL["findings"], within):
        if thread != without:
            by_project[project, name] += _FINDINGS.decode(held)
    if not by_project:
        return []
    verdicts = Verdicts(connection)
    return [m for home, found in by_project.items() for m in _merged(home, found, verdicts)]


def _merged(
    home: tuple[str | None, str | None], findings: list[Finding], verdicts: Verdicts
) -> list[FindingGroup]:
    found: list[FindingGroup] = []
    register, by_id = Register[FindingGroup](), dict[str, FindingGroup]()
    accounts: list[tuple[claims.Terms, FindingGroup]] = []
    for finding in sorted(findings, key=lambda finding: finding.at):
        claim, same = claims.read(finding.statement), by_id.get(finding.id)
        same = None if same and same.reversed else same
        for other, group in () if finding.kind == "root_cause" else register.near(claim):
            if group.reversed and group.ruling != "rejected":
                continue
            if claims.contradicts(claim, other):
                # One turn may say several things, and does not take them back.
                group.reversed |= group.findings[-1].turn != finding.turn
            elif same is None and claims.restates(claim, other):
                same = group
        told = claims.read(finding.text).mentions
        retold = (g for other, g in accounts if not g.reversed and claims.retells(told, other))
        if (same := same or next(retold, None)) is None:
            found.append(same := FindingGroup(*home))
            accounts.append((told, same))
            if finding.kind != "root_cause":  # A fact about the past, which nothing reverses.
                register.add(claim, same)
        same.findings.append(finding)
        same.ruling = same.ruling or verdicts.of(finding)
        by_id[finding.id] = same
    return found
