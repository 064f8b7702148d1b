"""What went through the pipeline: over time, and from stored to delivered."""

from datetime import datetime, timedelta

import msgspec

from recalld.agents import gathered
from recalld.core.errors import RecalldError
from recalld.history import receipts
from recalld.search import index
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("flow")
_MOST_STEPS = 1000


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
