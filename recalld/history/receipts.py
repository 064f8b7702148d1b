"""Receipts: each injection is recorded, and then looked for in the captured transcript."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

import msgspec

from recalld.agents.hooks import wirings
from recalld.briefs.calls import Brief, Call, Counts
from recalld.briefs.items import Item
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("injections")

State = Literal["delivered", "unverifiable", "pending", "missing"]
_BEST_FIRST: tuple[State, ...] = ("delivered", "unverifiable", "pending", "missing")
_LATEST = 10


class Injection(msgspec.Struct, frozen=True):
    id: str
    at: datetime
    moment: str
    state: State
    tool: str
    machine: str
    session_id: str
    subagent: str | None
    refused: bool
    items: list[str]
    message_id: str | None
    """The captured message that holds it."""


class Deliveries(msgspec.Struct, frozen=True):
    """`offered` is the sum of the others."""

    offered: int = 0
    delivered: int = 0
    pending: int = 0
    missing: int = 0
    """The model has answered since, and the transcript does not have the marker."""
    unverifiable: int = 0


class AgentDeliveries(Deliveries, frozen=True, kw_only=True):
    machine: str
    tool: str


class Offers(Deliveries, frozen=True):
    latest: list[Injection] = []


def record(connection: Connection, machine: str, call: Call, brief: Brief) -> None:
    wiring = wirings().get(call.tool)
    fields = {
        "id": brief.marker,
        "at": call.at,
        "machine": machine,
        "moment": call.moment.value,
        "refused": brief.refused,
        "items": [key for item in brief.items for key in item.keys],
        "watched": wiring is None or wiring.stores_injections,
    }
    connection.execute(SQL["add"], call.context | fields)


def withdraw(connection: Connection, machine: str, marker: str) -> None:
    """The hook had given up, so its items may be offered again."""
    connection.execute(SQL["withdraw"], {"id": marker, "machine": machine})


def count_calls(connection: Connection, machine: str, counts: Counts) -> None:
    for tool, outcome, count in counts:
        fields = {"machine": machine, "tool": tool, "outcome": outcome.value, "count": count}
        connection.execute(SQL["count_calls"], fields)


def end_context(connection: Connection, call: Call) -> None:
    connection.execute(SQL["end_context"], call.context)


def in_context(connection: Connection, call: Call, keys: Collection[str]) -> set[str]:
    if not keys or call.session is None or call.fresh:
        return set()
    rows = connection.execute(SQL["in_context"], call.context | {"items": list(keys)})
    return {key for (key,) in rows}


def unseen(connection: Connection, call: Call, items: Sequence[Item]) -> list[Item]:
    """The items that the call's context has not had, each once."""
    seen, new = in_context(connection, call, [key for item in items for key in item.keys]), []
    for item in items:
        if seen.isdisjoint(item.keys):
            new.append(item)
            seen.update(item.keys)
    return new


def offered_lately(connection: Connection, key: str, period: timedelta) -> bool:
    [(offered,)] = connection.execute(SQL["offered_lately"], {"item": key, "period": period})
    return bool(offered)


def settle(connection: Connection) -> None:
    """Look for the markers that have not been found yet. It writes only if there is news."""
    connection.execute(SQL["settle"])
    connection.execute(SQL["give_up"])


def totals(
    connection: Connection, machine: str | None = None, since: datetime | None = None
) -> list[AgentDeliveries]:
    return fetch(connection, AgentDeliveries, SQL["totals"], machine=machine, since=since)


def of_session(connection: Connection, tool: str, session_id: str) -> list[Injection]:
    return fetch(connection, Injection, SQL["of_session"], tool=tool, session=session_id)


def of_note(connection: Connection, note_id: str) -> Offers:
    settle(connection)
    found = fetch(connection, Injection, SQL["of_items"], items=[f"note:{note_id}"])
    states = Counter(str(injection.state) for injection in found)
    return Offers(len(found), **states, latest=found[:_LATEST])


def state_of(
    connection: Connection,
    note_id: str,
    tool: str,
    session_id: str,
    before: datetime | None = None,
) -> State | None:
    """What became of the note in one session, at best. None if it was not offered there."""
    states = {
        injection.state
        for injection in of_session(connection, tool, session_id)
        if f"note:{note_id}" in injection.items and (before is None or injection.at < before)
    }
    return next((state for state in _BEST_FIRST if state in states), None)


def copies(connection: Connection, items: Collection[str]) -> list[UUID]:
    """The captured messages in which these items were injected, for `forget` to reach."""
    return [id for (id,) in connection.execute(SQL["copies"], {"items": list(items)})]
