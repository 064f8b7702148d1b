"""Recording what a context was offered, so that it is not offered the same again."""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta

from recalld.agents.hooks import wirings
from recalld.briefs.calls import Brief, Call, Counts
from recalld.briefs.items import Item
from recalld.history.receipts import SQL
from recalld.store.connection import Connection

_QUOTATION = re.compile(r""" ['"].*""", re.DOTALL)
"""It ends a reason that names a trigger. A receipt outlasts `forget`, so it quotes nobody."""


def record(connection: Connection, machine: str, call: Call, brief: Brief) -> None:
    wiring = wirings().get(call.tool)
    fields = {
        "id": brief.marker,
        "at": call.at,
        "machine": machine,
        "moment": call.moment.value,
        "refused": brief.refused,
        "items": [item.key for item in brief.items],
        "reasons": [_QUOTATION.sub("", item.why) for item in brief.items],
        "watched": wiring is None or wiring.stores(call.moment),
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
    """The items that the call's context has not had, each once, but no history that was voted down.

    Votes on a note move it between tiers instead.
    """
    seen, new = in_context(connection, call, [item.key for item in items]), []
    if history := [item for item in items if item.type in ("session", "message")]:
        # An older receipt names a whole session, where today's names one of its episodes.
        names = {item.key: {item.key, f"{item.type}:{item.id}"} for item in history}
        wanted = {"items": list(set[str]().union(*names.values()))}
        down = {name for (name,) in connection.execute(SQL["voted_down"], wanted)}
        seen |= {key for key in names if names[key] & down}
    for item in items:
        if item.key not in seen:
            new.append(item)
            seen.add(item.key)
    return new


def offered_lately(connection: Connection, key: str, period: timedelta) -> bool:
    [(offered,)] = connection.execute(SQL["offered_lately"], {"item": key, "period": period})
    return bool(offered)
