"""`health --all`: is everything captured, on every machine?"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from uuid import UUID

from msgspec.structs import asdict, replace

from recalld.core.instance import Instance
from recalld.health import machines
from recalld.health.accounts import Coverage, SourceAccount, coverage
from recalld.health.machines import Member, State
from recalld.health.observations import Observations, beyond_capture, gather_all, redaction_version
from recalld.health.problems import Problem
from recalld.health.reports import Health, LastDay, judge
from recalld.store.connection import Connection

# What a last report before sleep says of the machine's processes is no longer known to hold.
_PASSING = {
    "daemon_stopped", "queue_unreachable", "producers_silent", "read_stalled", "store_stalled",
}  # fmt: skip


class Machine(Health, frozen=True, kw_only=True):
    """Its disk as of `reported_at`, against the database as it is now."""

    name: str
    state: State
    reported_at: datetime | None
    clock_offset_seconds: float
    waiting_events: int


class Fleet(Coverage, frozen=True):
    """A source that two machines hold counts once. Retired machines do not count."""

    ok: bool
    last_24h: LastDay
    machines: list[Machine]
    unheard: list[str]
    """Machines that have joined and have never reported."""
    retired: list[str]
    problems: list[Problem]
    notices: list[Problem]


def host(members: Iterable[Member], own: str) -> str | None:
    """The machine that answers for the hub. A daemon with only the API is no machine itself."""
    names = [member.name for member in members if member.counts]
    return own if own in names else next(iter(names), None)


def assess(evidence: Observations, state: State, *, serves_others: bool) -> Health:
    """A machine's health as the hub sees it."""
    health = judge(evidence)
    unknown = _PASSING if state is not State.REPORTING else set()
    problems = [problem for problem in health.problems if problem.code not in unknown]
    if serves_others:  # A hub on which no agent runs is healthy without sources.
        problems = [problem for problem in problems if problem.code != "no_sources"]
    if state is State.SILENT:
        message = "It has not reported for over four days. Start recalld there, or retire it"
        fix = f"recalld machines retire {evidence.machine}"
        problems.append(Problem("machine_silent", message, fix))
    return replace(health, ok=not problems, problems=problems)


def survey(connection: Connection, own: str, instance: Instance | None = None) -> Fleet:
    """What concerns the hub's `instance`, such as its embeddings, is told once, of its host."""
    members = machines.members(connection)
    counted = {member.name: member for member in members if member.counts}
    hub = host(members, own)
    captures = gather_all(connection, counted, hub=hub, redaction=redaction_version(instance))
    evidence = {
        name: beyond_capture(connection, found, instance if name == hub else None, hub=name == hub)
        for name, found in captures.items()
    }
    assessed = [
        _machine(counted[name], found, serves_others=name == own and len(counted) > 1)
        for name, found in evidence.items()
    ]
    accounts = _once(account for found in evidence.values() for account in found.accounts)
    problems = list(dict.fromkeys(_problems(members, assessed)))
    return Fleet(
        **asdict(coverage(accounts)),
        ok=not problems,
        last_24h=LastDay(
            ok=sum(account.tally.stored_today for account in accounts),
            errors=sum(machine.last_24h.errors for machine in assessed),
        ),
        machines=assessed,
        unheard=[member.name for member in members if member.state is State.UNHEARD],
        retired=[member.name for member in members if member.state is State.RETIRED],
        problems=problems,
        notices=[_about(m, notice) for m in assessed for notice in m.notices],
    )


def _machine(member: Member, evidence: Observations, *, serves_others: bool) -> Machine:
    return Machine(
        **asdict(assess(evidence, member.state, serves_others=serves_others)),
        **asdict(member),
        clock_offset_seconds=round(evidence.clock_offset, 1),
        waiting_events=sum(w.events for w in evidence.waiting if w.machine == member.name),
    )


def _once(accounts: Iterable[SourceAccount]) -> list[SourceAccount]:
    """Keep one account of a source that several machines hold: the worst."""

    def weight(account: SourceAccount) -> tuple[int, int, bool]:
        return account.records.total, account.records.missing, account.lost

    ordered = sorted(accounts, key=weight)
    by_source: dict[UUID, SourceAccount] = {a.source: a for a in ordered if a.source}
    return [*by_source.values(), *(account for account in ordered if not account.source)]


def _problems(members: list[Member], machines: list[Machine]) -> Iterator[Problem]:
    for machine in machines:
        for problem in machine.problems:  # One about versions names its machine already.
            yield problem if problem.code == "newer_version" else _about(machine, problem)
    for member in members:
        if member.state is State.UNHEARD:
            message = f"{member.name}: It has joined, but has never reported"
            yield Problem("machine_unheard", f"{message}. Run this there", "recalld sync")
    if not machines and all(member.state is State.RETIRED for member in members):
        yield Problem("no_machines", "No machine reports to this hub", "recalld hub invite NAME")


def _about(machine: Machine, problem: Problem) -> Problem:
    return replace(problem, message=f"{machine.name}: {problem.message}")
