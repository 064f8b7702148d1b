"""How much history there is, and the tokens that it cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import NamedTuple

import msgspec

from recalld.agents.tags import INJECTION, TAG
from recalld.distil.status import Figures, figures
from recalld.notes import lookup
from recalld.notes.lookup import Usage
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("overview")
_BYTES_A_TOKEN = 4


class Tokens(msgspec.Struct, frozen=True):
    input: int = 0
    """Without the cached ones."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Injected(msgspec.Struct, frozen=True):
    """What recalld put in front of agents, as their transcripts hold it."""

    blocks: int = 0
    characters: int = 0
    tokens: int = 0
    """An estimate, at four bytes each. A block counts once, though later requests repeat it."""
    unmeasured: int = 0
    """Blocks that were handed to an agent and are in no transcript."""


class ModelTokens(msgspec.Struct, frozen=True):
    name: str | None
    tokens: Tokens


class WeekTokens(msgspec.Struct, frozen=True):
    week: date
    """Its Monday."""
    tokens: Tokens
    injected: Injected = Injected()


class Share(msgspec.Struct, frozen=True):
    """One agent's or one project's part of the history."""

    name: str | None
    sessions: int
    messages: int
    prompts: int
    last_at: datetime
    tokens: Tokens = Tokens()
    injected: Injected = Injected()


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
    injected: Injected = Injected()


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


class _Block(NamedTuple):
    tool: str
    project: str | None
    week: datetime
    text: str | None


@use_case()
def read_stats(context: Context, project: str | None, *, everything: bool = False) -> Stats:
    with context.connection() as connection:
        return stats(connection, context.scope(connection, project, everything=everything))


def stats(connection: Connection, projects: Collection[str] | None) -> Stats:
    within = {"projects": None if projects is None else list(projects)}
    counts = [_Count(*row) for row in connection.execute(SQL["counts"], within, binary=True)]
    zone = {"offset": datetime.now().astimezone().utcoffset()}
    spent = [_Spent(*row) for row in connection.execute(SQL["tokens"], within | zone)]
    blocks = _blocks(connection, within | zone)
    kinds: Counter[str] = Counter()
    for count in counts:
        kinds[count.kind] += count.messages
    return Stats(
        sessions=len({count.session for count in counts}),
        messages=kinds.total(),
        first_at=min((count.first_at for count in counts), default=None),
        last_at=max((count.last_at for count in counts), default=None),
        kinds=dict(sorted(kinds.items())),
        tools=_shares(counts, spent, blocks, lambda row: row.tool),
        projects=_shares(counts, spent, blocks, lambda row: row.project),
        notes=lookup.usage(connection, projects),
        distillation=figures(connection, projects),
        tokens=_total(spent),
        models=[
            ModelTokens(model, _total(row for row in spent if row.model == model))
            for model in sorted({row.model for row in spent}, key=lambda model: model or "")
        ],
        weeks=[
            WeekTokens(
                week.date(),
                _total(row for row in spent if row.week == week),
                _injected(row for row in blocks if row.week == week),
            )
            for week in sorted({row.week for row in spent} | {row.week for row in blocks})
        ],
        injected=_injected(blocks),
    )


def weekly_tokens(
    connection: Connection, projects: Collection[str], offset: timedelta
) -> dict[date, Tokens]:
    """By the week's Monday, in the time zone with this offset."""
    rows = connection.execute(SQL["tokens"], {"projects": list(projects), "offset": offset})
    weeks = defaultdict(list)
    for row in map(_Spent._make, rows):
        weeks[row.week.date()].append(row)
    return {week: _total(spent) for week, spent in weeks.items()}


def _blocks(connection: Connection, given: Mapping[str, object]) -> list[_Block]:
    """Each once, by its marker, however many messages or forks repeat it."""
    found: dict[str, _Block] = {}
    for tool, project, week, text in connection.execute(SQL["injected"], {**given, "tag": TAG}):
        for block in INJECTION.finditer(text):
            found.setdefault(block[1], _Block(tool, project, week, block[0]))
    for marker, tool, project, week in connection.execute(SQL["offered"], given):
        found.setdefault(marker, _Block(tool, project, week, None))
    return list(found.values())


def _injected(blocks: Iterable[_Block]) -> Injected:
    texts = [block.text for block in blocks]
    held = [text for text in texts if text]
    size = sum(len(text.encode()) for text in held)
    return Injected(len(held), sum(map(len, held)), size // _BYTES_A_TOKEN, len(texts) - len(held))


def _total(rows: Iterable[_Spent]) -> Tokens:
    counts = [(row.input, row.output, row.cache_read, row.cache_write) for row in rows]
    return Tokens(*map(sum, zip(*counts, strict=True)))


def _shares(
    counts: list[_Count],
    spent: list[_Spent],
    blocks: list[_Block],
    name_of: Callable[[_Count | _Spent | _Block], str | None],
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
            injected=_injected(row for row in blocks if name_of(row) == name),
        )
        for name, group in groups.items()
    ]
    return sorted(shares, key=lambda share: (-share.messages, share.name or ""))
