"""The history from above: how much there is, and what was worked on. No model is involved."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, date, datetime
from typing import NamedTuple

import msgspec

from recalld.core.periods import Period, parse_period
from recalld.core.text import one_line
from recalld.distil.status import Figures, figures
from recalld.notes import lookup
from recalld.notes.lookup import Usage
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("overview")
_TITLE_LIMIT, _REPLY_LIMIT = 100, 240


class Tokens(msgspec.Struct, frozen=True):
    input: int = 0
    """Without the cached ones."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class ModelTokens(msgspec.Struct, frozen=True):
    name: str | None
    tokens: Tokens


class WeekTokens(msgspec.Struct, frozen=True):
    week: date
    """Its Monday."""
    tokens: Tokens


class Share(msgspec.Struct, frozen=True):
    """One agent's or one project's part of the history."""

    name: str | None
    sessions: int
    messages: int
    prompts: int
    last_at: datetime
    tokens: Tokens = Tokens()


class Stats(msgspec.Struct, frozen=True):
    sessions: int
    messages: int
    """Each once, even if forks repeat it."""
    first_at: datetime | None
    last_at: datetime | None
    kinds: dict[str, int]
    tools: list[Share]
    projects: list[Share]
    notes: list[Usage]
    """Written against read, by origin."""
    distillation: Figures
    tokens: Tokens = Tokens()
    models: list[ModelTokens] = []
    weeks: list[WeekTokens] = []


class Work(msgspec.Struct, frozen=True):
    """The part of one session that lies in a period."""

    project: str | None
    session_id: str
    tool: str
    machine: str
    branch: str | None
    folder: str | None
    title: str
    first_at: datetime
    last_at: datetime
    prompts: int
    tool_calls: int
    edited: list[str]
    """The files named by the agent's editing tools, the most edited first."""
    resumed_with: str | None
    """The period's first prompt, if the session began earlier."""
    last_reply: str | None


class ProjectWork(msgspec.Struct, frozen=True):
    project: str | None
    sessions: list[Work]


class Standup(msgspec.Struct, frozen=True):
    since: datetime
    until: datetime
    """Exclusive."""
    projects: list[ProjectWork]
    """The one with the most prompts first."""


class _Count(NamedTuple):
    session: int
    tool: str
    project: str | None
    kind: str
    messages: int
    first_at: datetime
    last_at: datetime


class _Spent(NamedTuple):
    tool: str
    project: str | None
    model: str | None
    week: datetime
    input: int
    output: int
    cache_read: int
    cache_write: int


@use_case()
def read_stats(context: Context, project: str | None, *, everything: bool = False) -> Stats:
    with context.connection() as connection:
        return stats(connection, context.scope(connection, project, everything=everything))


@use_case()
def read_standup(
    context: Context, period: str, project: str | None, *, everything: bool = False
) -> Standup:
    span = read_period(period, datetime.now(UTC))
    with context.connection() as connection:
        return standup(connection, context.scope(connection, project, everything=everything), span)


def stats(connection: Connection, projects: Collection[str] | None) -> Stats:
    within = {"projects": None if projects is None else list(projects)}
    counts = [_Count(*row) for row in connection.execute(SQL["counts"], within, binary=True)]
    zone = {"offset": datetime.now().astimezone().utcoffset()}
    spent = [_Spent(*row) for row in connection.execute(SQL["tokens"], within | zone)]
    kinds: Counter[str] = Counter()
    for count in counts:
        kinds[count.kind] += count.messages
    return Stats(
        sessions=len({count.session for count in counts}),
        messages=kinds.total(),
        first_at=min((count.first_at for count in counts), default=None),
        last_at=max((count.last_at for count in counts), default=None),
        kinds=dict(sorted(kinds.items())),
        tools=_shares(counts, spent, lambda row: row.tool),
        projects=_shares(counts, spent, lambda row: row.project),
        notes=lookup.usage(connection, projects),
        distillation=figures(connection, projects),
        tokens=_total(spent),
        models=[
            ModelTokens(model, _total(row for row in spent if row.model == model))
            for model in sorted({row.model for row in spent}, key=lambda model: model or "")
        ],
        weeks=[
            WeekTokens(week.date(), _total(row for row in spent if row.week == week))
            for week in sorted({row.week for row in spent})
        ],
    )


def _total(rows: Iterable[_Spent]) -> Tokens:
    counts = [(row.input, row.output, row.cache_read, row.cache_write) for row in rows]
    return Tokens(*map(sum, zip(*counts, strict=True)))


def _shares(
    counts: list[_Count], spent: list[_Spent], name_of: Callable[[_Count | _Spent], str | None]
) -> list[Share]:
    groups = defaultdict(list)
    for count in counts:
        groups[name_of(count)].append(count)
    shares = [
        Share(
            name,
            sessions=len({count.session for count in group}),
            messages=sum(count.messages for count in group),
            prompts=sum(count.messages for count in group if count.kind == "prompt"),
            last_at=max(count.last_at for count in group),
            tokens=_total(row for row in spent if name_of(row) == name),
        )
        for name, group in groups.items()
    ]
    return sorted(shares, key=lambda share: (-share.messages, share.name or ""))


def read_period(text: str, now: datetime) -> Period:
    """`week` is today and the six days before it, so it is not empty on a Monday morning."""
    if text.strip().lower() == "week":
        return Period(parse_period("6 days ago", now).start, parse_period("today", now).end)
    return parse_period(text, now)


def standup(connection: Connection, projects: Collection[str] | None, period: Period) -> Standup:
    within = None if projects is None else list(projects)
    groups = defaultdict(list)
    for work in fetch(
        connection, Work, SQL["work"], projects=within, since=period.start, until=period.end
    ):
        groups[work.project].append(_shortened(work))
    busiest = sorted(groups.items(), key=lambda item: -sum(work.prompts for work in item[1]))
    return Standup(period.start, period.end, [ProjectWork(*item) for item in busiest])


def _shortened(work: Work) -> Work:
    inside = f"{work.folder}/" if work.folder else ""
    return msgspec.structs.replace(
        work,
        title=one_line(work.title, _TITLE_LIMIT),
        edited=list(dict.fromkeys(file.removeprefix(inside) for file in work.edited)),
        resumed_with=work.resumed_with and one_line(work.resumed_with, _TITLE_LIMIT),
        last_reply=work.last_reply and one_line(work.last_reply, _REPLY_LIMIT),
    )
