"""The health report: is everything captured?"""

from datetime import datetime

import msgspec

from recalld.core.inventory import Presence, Root
from recalld.health.accounts import Coverage, coverage, coverage_by
from recalld.health.hooks import RecallHealth
from recalld.health.observations import Mending, Observations
from recalld.health.problems import Problem, notices, problems, waiting_lines
from recalld.history.repository_items import Gathering
from recalld.search.vectors import Progress
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries


class LastDay(msgspec.Struct, frozen=True):
    ok: int
    errors: int


class Health(Coverage, frozen=True):
    ok: bool
    machine: str
    checked_at: datetime
    half_written: int
    """The pending records that are last lines with no end yet."""
    last_24h: LastDay
    tools: dict[str, Coverage]
    embeddings: Progress | None
    recall: RecallHealth | None
    repositories: tuple[Gathering, ...]
    """Commits and GitHub items, which the counts of records leave out."""
    problems: list[Problem]
    notices: list[Problem]
    mending: Mending = Mending()
    episodes_behind: int = 0
    """The sessions whose episodes do not yet show their latest messages."""

    @property
    def settled(self) -> bool:
        """Whether waiting would change nothing."""
        unfinished = self.records.missing or self.mending or self.episodes_behind
        return not unfinished and self.records.pending == self.half_written


class RootCoverage(Coverage, frozen=True):
    tool: str
    path: str


class Sources(msgspec.Struct, frozen=True):
    sources: list[RootCoverage]
    not_found: tuple[Root, ...]
    unclaimed: int
    unclaimed_examples: tuple[str, ...]
    gone_before_install: list[str]
    """The ids of sessions that an agent's prompt history names."""


class Activity(msgspec.Struct, frozen=True):
    at: datetime
    event: str
    machine: str
    tool: str | None
    count: int
    detail: str


def judge(evidence: Observations) -> Health:
    whole = coverage(evidence.accounts)
    found = list(problems(evidence, whole))
    tools = coverage_by(evidence.accounts, lambda account: account.tool)
    return Health(
        **msgspec.structs.asdict(whole),
        ok=not found,
        machine=evidence.machine,
        checked_at=evidence.report.at,
        half_written=waiting_lines(evidence),
        last_24h=LastDay(
            ok=sum(account.tally.stored_today for account in evidence.accounts),
            errors=sum(group.today for group in evidence.letters),
        ),
        tools=dict(sorted(tools.items())),
        embeddings=evidence.embeddings,
        recall=evidence.recall,
        repositories=evidence.repositories,
        problems=found,
        mending=evidence.mending,
        episodes_behind=evidence.episodes.waiting,
        notices=list(notices(evidence, whole)),
    )


def sources(evidence: Observations) -> Sources:
    """Coverage by account folder."""
    report, listed = evidence.report, [account for account in evidence.accounts if account.entry]
    by_root = {(root.tool, root.path): coverage(()) for root in report.roots}
    by_root |= coverage_by(listed, lambda a: (a.tool, a.entry.account if a.entry else ""))
    return Sources(
        sources=[
            RootCoverage(**msgspec.structs.asdict(covered), tool=tool, path=path)
            for (tool, path), covered in sorted(by_root.items(), key=lambda item: item[0])
        ],
        not_found=report.absent_roots,
        unclaimed=report.unclaimed,
        unclaimed_examples=report.unclaimed_examples,
        gone_before_install=sorted(
            account.entry.origin.session
            for account in listed
            if account.entry and account.entry.presence is Presence.BEFORE_INSTALL
        ),
    )


def activity(connection: Connection, limit: int, *, failures: bool = False) -> list[Activity]:
    """Recent captures, failures and repairs, newest first."""
    return fetch(
        connection, Activity, queries("health")["activity"], limit=limit, failures=failures
    )
