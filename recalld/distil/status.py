"""What distillation has done and found."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

import msgspec

from recalld.distil import fates, inbox
from recalld.distil.finding_groups import grouped
from recalld.distil.shapes import PLACES, FindingEvidence, Place
from recalld.distil.verdicts import Verdicts
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("distil")


class Figures(msgspec.Struct, frozen=True):
    proposed: int
    """Each is now dropped, accepted, rejected or waiting."""
    dropped: dict[str, int]
    """By the stage that threw them away."""
    cut: int
    """Turns so long that only their start was read."""
    accepted: int
    rejected: int
    repeats_delivered: int
    """Corrections of what a note said, though the agent had been given that note."""
    repeats_undelivered: int
    """Corrections of what a note said, which is not known to have reached the agent."""
    model_calls_today: int
    waiting: int


class Estimate(msgspec.Struct, frozen=True):
    judge: str
    """The one that is configured. With `rules` the figures are for a model in its place."""
    sources: int
    calls: int
    """With a call to the critic for each source, which is made only if something is found."""
    tokens: int
    """Of the prompts, reckoned from their length."""
    days: int | None
    """At `daily_calls`. None if that is 0."""


def figures(connection: Connection, projects: Collection[str] | None) -> Figures:
    folds = inbox.folds(connection, projects)
    waiting, dropped = inbox.sort(connection, projects)
    repeats = Counter(repeat.delivered for fold in folds for repeat in fold.repeats)
    given = [(ruling, body) for ruling, body in Verdicts(connection).given if not body.profile]
    rulings = Counter(r for r, body in given if projects is None or body.project in projects)
    return Figures(
        proposed=sum(dropped.values()) + rulings.total() + len(waiting),
        dropped=dropped,
        cut=sum(fold.cut for fold in folds),
        accepted=rulings["accepted"],
        rejected=rulings["rejected"],
        repeats_delivered=repeats[True],
        repeats_undelivered=repeats[False],
        model_calls_today=use(connection)[0],
        waiting=len(waiting),
    )


def use(connection: Connection) -> tuple[int, str | None]:
    """Today's calls to the model, and why it cannot be asked, if it cannot."""
    [(calls, trouble)] = connection.execute(SQL["use"], {"day": datetime.now().astimezone().date()})
    return calls, trouble


def spend(connection: Connection, calls: int, trouble: str | None = None) -> None:
    day = datetime.now().astimezone().date()
    connection.execute(SQL["spend"], {"day": day, "calls": calls, "trouble": trouble})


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
    """Each counts once, in the best place that has it. Only what is current counts."""
    decisions, known = [], fates.known(connection)
    for group in grouped(connection, projects):
        gone = fates.rules_out(group, fates.of_group(group, known))
        if not (group.reversed or gone or group.ruling == "rejected"):
            best = min(group.findings, key=lambda finding: PLACES.index(finding.place))
            evidence = [finding.evidence for finding in group.findings]
            decisions.append(Decision(best.text, best.place, group.project_name, best.at, evidence))
    counts = Counter(decision.place for decision in decisions)
    return Scan(len(decisions), {place: counts[place] for place in PLACES}, decisions)
