"""The hooks' part of `health`: do hooks fire, and does what they offer arrive?"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

import msgspec

from recalld.agents.hooks import wirings
from recalld.briefs import failures, offers
from recalld.briefs.calls import Outcome
from recalld.core.instance import Instance
from recalld.core.text import counted
from recalld.history import receipts
from recalld.history.receipts import SQL, AgentDeliveries, Deliveries
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger

_SESSIONS_WITHOUT = 2
"""So many sessions since the last hook mean that hooks have stopped."""


class Notice(msgspec.Struct, frozen=True):
    code: str
    message: str
    fix: str


class ToolRecall(Deliveries, frozen=True):
    calls: int = 0
    failures: dict[str, int] = msgspec.field(default_factory=dict)
    last_call: datetime | None = None


class RecallHealth(msgspec.Struct, frozen=True):
    injections: Deliveries
    tools: dict[str, ToolRecall]
    notices: list[Notice]


class _Calls(NamedTuple):
    tool: str
    outcome: str
    number: int
    last_at: datetime
    today: bool


def collect_failures(connection: Connection, instance: Instance) -> None:
    machine = instance.identity.machine
    failures.hand_over(instance, partial(offers.count_calls, connection, machine))


def recall_health(connection: Connection, machine: str) -> RecallHealth:
    receipts.settle(connection)
    tallies = receipts.totals(connection, machine)
    calls = [_Calls(*row) for row in connection.execute(SQL["calls"], {"machine": machine})]
    tools = {}
    for tool in sorted({*(t.tool for t in tallies), *(c.tool for c in calls)}):
        own = [row for row in calls if row.tool == tool]
        tools[tool] = ToolRecall(
            **_summed([tally for tally in tallies if tally.tool == tool]),
            calls=sum(row.number for row in own),
            failures={row.outcome: row.number for row in own if Outcome(row.outcome).failed},
            last_call=own[-1].last_at if own else None,
        )
    today = _lately(connection, machine)
    notices = [*_silence(connection, machine).values(), *_failing(calls), *_missing(today)]
    notices += _outdated(connection, machine)
    return RecallHealth(Deliveries(**_summed(tallies)), tools, notices)


def silent_tools(connection: Connection, machine: str) -> list[str]:
    """The agents whose sessions are captured while their hooks do not fire."""
    return list(_silence(connection, machine))


def _summed(tallies: Sequence[AgentDeliveries]) -> dict[str, int]:
    return {name: sum(getattr(t, name) for t in tallies) for name in Deliveries.__struct_fields__}


def _connected(connection: Connection, machine: str) -> dict[str, datetime]:
    report = DatabaseLedger(connection, machine).report()
    return report.connected if report else {}


def _lately(connection: Connection, machine: str) -> list[AgentDeliveries]:
    """Of the last 24 hours, or since the agent was connected if that is less."""
    yesterday, connected = datetime.now(UTC) - timedelta(days=1), _connected(connection, machine)
    starts = {tool: max(at, yesterday) for tool, at in connected.items()}
    return [
        tally
        for since in sorted({yesterday, *starts.values()})
        for tally in receipts.totals(connection, machine, since)
        if starts.get(tally.tool, yesterday) == since
    ]


def _silence(connection: Connection, machine: str) -> dict[str, Notice]:
    found = {}
    connected = msgspec.json.encode(_connected(connection, machine)).decode()
    scope = {"machine": machine, "tools": list(wirings()), "connected": connected}
    for tool, count, last_at in connection.execute(SQL["unhooked"], scope):
        if last_at is None or count >= _SESSIONS_WITHOUT:
            state = f"not fired since {last_at:%Y-%m-%d}" if last_at else "never fired"
            message = f"The hooks of {tool} have {state}, with {counted(count, 'session')} captured"
            message += f"; {why}" if (why := wirings()[tool].why_silent) else ""
            found[tool] = Notice("hooks_silent", message, f"recalld connect {tool}")
    return found


def _outdated(connection: Connection, machine: str) -> Iterator[Notice]:
    report = DatabaseLedger(connection, machine).report()
    for tool in report.outdated_hooks if report else ():
        message = f"{tool} lacks one of the hooks, such as that for a failed command"
        yield Notice("hooks_outdated", message, f"recalld connect {tool}")


def _failing(calls: Sequence[_Calls]) -> Iterator[Notice]:
    lately = [row for row in calls if row.today and Outcome(row.outcome).failed]
    for tool in dict.fromkeys(row.tool for row in lately):
        counts = ", ".join(f"{row.number:,} {row.outcome}" for row in lately if row.tool == tool)
        message = f"Hooks of {tool} failed in the last 24 hours; prompts went ahead without memory"
        yield Notice("hooks_failing", f"{message} (in all: {counts})", "recalld status")


def _missing(today: Sequence[AgentDeliveries]) -> Iterator[Notice]:
    for tally in today:
        if tally.missing:
            message = (
                f"{tally.missing:,} of {counted(tally.offered, 'injection')} offered to"
                f" {tally.tool} in 24 hours did not show up in its transcripts"
            )
            yield Notice("injections_missing", message, f"recalld connect {tally.tool}")
