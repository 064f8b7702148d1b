"""The figures of each machine and of the memory, boiled down so that keeping them is cheap."""

from collections import Counter
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import msgspec

from recalld.agents import gathered
from recalld.core.events import Stage
from recalld.core.inventory import MachineReport
from recalld.core.settings import Settings
from recalld.health import fleet
from recalld.health.hooks import silent_tools
from recalld.health.machines import Member
from recalld.health.observations import LetterGroup, Observations, gather_all
from recalld.health.reports import Health
from recalld.notes import states, trust
from recalld.notes.states import NoteState
from recalld.search import vectors
from recalld.store.connection import Connection
from recalld.store.outcomes import LoggedOutcome
from recalld.store.queries import queries

if TYPE_CHECKING:
    from recalld.distil.status import Figures

SQL = queries("monitoring")
NOTE_STATES = ("unverified", "confirmed", "stale", "superseded")


class MachineFigures(msgspec.Struct, frozen=True):
    health: Health
    report: MachineReport
    reported_at: datetime
    """By the database's clock, as the machine's own may be wrong."""
    letters: list[LetterGroup]
    sources: dict[tuple[str, str], int]
    """By tool and presence."""
    stalled: list[str]
    blocked: bool
    """Whether some file is waiting for its writer to let go of it."""
    unhooked: list[str]
    """The tools whose sessions are captured while their hooks do not fire."""
    waiting_events: int
    clock_offset: float
    rows: dict[str, list[tuple[Any, ...]]]
    """The result of each query in `metrics.sql`."""

    def count(self, outcome: LoggedOutcome) -> int:
        return sum(count for name, count, _ in self.rows["outcomes"] if name == outcome)

    def last(self, outcome: LoggedOutcome) -> float:
        """A Unix time, or 0 if it never happened."""
        return max((at for name, _, at in self.rows["outcomes"] if name == outcome), default=0.0)


def read(
    connection: Connection, members: list[Member], due: list[str], own: str
) -> dict[str, MachineFigures]:
    """The machines that are `due`, in one pass over the log."""
    counted = {member.name: member for member in members if member.counts}
    host = fleet.host(members, own)
    return {
        name: _reading(
            connection,
            evidence,
            counted[name],
            hosts=name == host,
            serves_others=name == own and len(counted) > 1,
        )
        for name, evidence in gather_all(connection, due, hub=host).items()
    }


def _reading(
    connection: Connection,
    evidence: Observations,
    member: Member,
    *,
    hosts: bool,
    serves_others: bool,
) -> MachineFigures:
    entries = [account.entry for account in evidence.accounts if account.entry]
    health = fleet.assess(evidence, member.state, serves_others=serves_others)
    scope = {
        "machine": member.name,
        "hosts": hosts,
        "installed_at": evidence.report.installed_at,
        "gathered": list(gathered.TOOLS),
    }
    return MachineFigures(
        health=health,
        report=evidence.report,
        reported_at=evidence.report.at - timedelta(seconds=evidence.clock_offset),
        letters=evidence.letters,
        sources=Counter((entry.origin.tool, entry.presence.value) for entry in entries),
        stalled=[
            stage for stage in Stage if any(p.code == f"{stage}_stalled" for p in health.problems)
        ],
        blocked=any(entry.busy for entry in entries),
        unhooked=silent_tools(connection, member.name),
        waiting_events=sum(w.events for w in evidence.waiting if w.machine == member.name),
        clock_offset=evidence.clock_offset,
        rows={
            name: connection.execute(query, scope).fetchall()
            for name, query in queries("metrics").items()
        },
    )


class Totals(msgspec.Struct, frozen=True):
    """Of the memory as a whole, which belong to no one machine."""

    notes: dict[str, int]
    """By one of `NOTE_STATES`."""
    notes_read: int
    embeddings: vectors.Progress
    distilled: "Figures"


def read_totals(connection: Connection, settings: Settings) -> Totals:
    from recalld.distil import status  # It compiles all the rules, which a start need not wait for.

    [(notes_read,)] = connection.execute(SQL["notes_read"])
    return Totals(
        notes=Counter(map(_state, states.load(connection, "everything"))),
        notes_read=notes_read,
        embeddings=vectors.progress(connection, settings),
        distilled=status.figures(connection, None),
    )


def _state(note: NoteState) -> str:
    """As last seen on the default branch, since a scrape looks at no checkout."""
    if note.superseded_by:
        return "superseded"
    judged = trust.judge(note, [trust.check(recorded, None) for recorded in note.anchors])
    return "stale" if judged.stale else "confirmed" if judged.earned_by else "unverified"
