"""The health report, and what went through the pipeline over time."""

from datetime import datetime, timedelta

import msgspec

from recalld.agents import gathered
from recalld.core.errors import RecalldError
from recalld.core.inventory import Presence, Root
from recalld.health.accounts import Coverage, coverage, coverage_by
from recalld.health.hooks import RecallHealth
from recalld.health.observations import Mending, Observations
from recalld.health.problems import Problem, notices, problems, waiting_lines
from recalld.history import receipts
from recalld.history.repository_items import Gathering
from recalld.search import index
from recalld.search.vectors import Progress
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("health")
_MOST_STEPS = 1000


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


class Step(msgspec.Struct, frozen=True):
    at: datetime
    captured: int
    errors: int


class Funnel(msgspec.Struct, frozen=True):
    """The stages after those of `health`, which counts the records written and stored."""

    messages: int
    searchable: int
    recalled: int
    """Injections that were handed to an agent's hook."""
    delivered: int
    unverifiable: int


def timeline(connection: Connection, since: datetime, now: datetime, step: timedelta) -> list[Step]:
    """Every step from `since` to now, the empty ones too."""
    count = (now - since) // step + 1
    if count > _MOST_STEPS:
        raise RecalldError(f"That is over {_MOST_STEPS:,} steps. Give a later start or more hours.")
    which = {"since": since, "step": step, "uncounted": list(gathered.TOOLS)}
    found = {each.at: each for each in fetch(connection, Step, SQL["timeline"], **which)}
    starts = (since + step * number for number in range(count))
    return [found.get(at, Step(at, 0, 0)) for at in starts]


def funnel(connection: Connection) -> Funnel:
    [(messages,)] = connection.execute(SQL["messages"])
    receipts.settle(connection)
    tallies = receipts.totals(connection)
    return Funnel(
        messages,
        searchable=max(messages - index.unsearchable(connection), 0),
        recalled=sum(tally.offered for tally in tallies),
        delivered=sum(tally.delivered for tally in tallies),
        unverifiable=sum(tally.unverifiable for tally in tallies),
    )
