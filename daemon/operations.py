"""What use cases ask of the daemon's layer. This module meets `service.context.Daemon`.

Most commands load it, so the reconciler and the backups are imported on first use.
"""

from typing import TYPE_CHECKING

from recalld.core.instance import Instance
from recalld.daemon.control import status
from recalld.daemon.hub.admission import admit, invite, revoke
from recalld.history.dead import DeadLetter, Replayed
from recalld.store.connection import Connection

if TYPE_CHECKING:
    from recalld.health.observations import Observations

__all__ = [
    "admit", "check", "invite", "manual_backups", "replace_backups", "replay", "revoke", "status",
]  # fmt: skip


def check(instance: Instance, *, deep: bool = False) -> "Observations":
    from recalld.daemon.reconcile import checks

    return checks.check(instance, deep=deep)


def replace_backups(instance: Instance, connection: Connection, *, always: bool) -> list[str]:
    from recalld.daemon.backup import backups

    return backups.replace_outdated(instance.current(), connection, always=always)


def manual_backups(instance: Instance, connection: Connection) -> list[str]:
    from recalld.daemon.backup import backups

    return [str(path) for path in backups.kept(instance, connection) if not backups.is_own(path)]


def replay(instance: Instance, connection: Connection, letters: list[DeadLetter]) -> Replayed:
    from recalld.daemon.reconcile.replay import replay

    return replay(instance.current(), connection, letters)
