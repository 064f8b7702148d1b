"""The machines of a hub: their health, and retiring one."""

from collections.abc import Callable

import msgspec

from recalld.core.errors import NotFoundError, RecalldError
from recalld.health import fleet, machines
from recalld.service.context import Context
from recalld.service.use_case import use_case

Confirm = Callable[[int], None]
"""Is told how many records would be lost, and raises an error to call it off."""


class Retirement(msgspec.Struct, frozen=True):
    retired: str
    revoked: bool
    not_stored: int


@use_case(all_projects=True)
def check_fleet(context: Context) -> fleet.Fleet:
    """Each machine's last report against the database. The status is 200 even if `ok` is false."""
    with context.connection() as connection:
        return fleet.survey(connection, context.instance.identity.machine, context.instance)


@use_case(hub_only=True)
def retire_machine(context: Context, name: str, confirm: Confirm) -> Retirement:
    with context.connection() as connection:
        machines.find(connection, name)
        if name == context.machine:
            raise RecalldError(f"{name} is this hub itself, and cannot be retired.")
        known = fleet.survey(connection, context.machine).machines
        if owed := sum(m.records.missing + m.records.pending for m in known if m.name == name):
            confirm(owed)
        try:
            context.services.daemon.revoke(context.instance, connection, name)
            revoked = True
        except NotFoundError:  # It never joined, or its token was revoked before.
            revoked = False
        machines.retire(connection, name)
    return Retirement(name, revoked, owed)


@use_case(hub_only=True)
def discard_events(context: Context, name: str, confirm: Confirm) -> int:
    """Drop a machine's events from a newer version, and return how many they were."""
    with context.connection() as connection, connection.transaction():
        if count := machines.discard_waiting(connection, name):
            confirm(count)
        else:
            machines.find(connection, name)
    return count
