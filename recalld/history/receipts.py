"""Receipts: whether each recorded injection was found in the captured transcript."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Literal
from uuid import UUID

import msgspec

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
    reasons: list[str] = []
    """Why each item was chosen. Older receipts have none."""
    voted_down: list[str] = []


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


def vote(connection: Connection, injection: str, item: str, *, down: bool) -> bool:
    """Cast a vote against an item, or take it back. Return whether that changed anything."""
    given = {"id": injection, "item": item, "down": down}
    return connection.execute(SQL["vote"], given).fetchone() is not None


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
    """The best state of the note's injections in a session. None if it was not offered there."""
    states = {
        injection.state
        for injection in of_session(connection, tool, session_id)
        if f"note:{note_id}" in injection.items and (before is None or injection.at < before)
    }
    return next((state for state in _BEST_FIRST if state in states), None)


def copies(connection: Connection, items: Collection[str]) -> list[UUID]:
    """The captured messages in which these items were injected, for `forget` to reach."""
    return [id for (id,) in connection.execute(SQL["copies"], {"items": list(items)})]
