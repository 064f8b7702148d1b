"""What use cases ask of the daemon's layer.

Most commands load this module, so the reconciler and the backups are imported on first use.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from recalld.core.instance import Instance
from recalld.daemon import control
from recalld.daemon.hub import admission

if TYPE_CHECKING:
    from datetime import datetime, timedelta

    from recalld.core.invites import Invite, Welcome
    from recalld.health.observations import Observations
    from recalld.history.dead import DeadLetter, Replayed
    from recalld.store.connection import Connection


class Operations:
    def check(self, instance: Instance, *, deep: bool = False) -> Observations:
        from recalld.daemon.reconcile import checks

        return checks.check(instance, deep=deep)

    def status(self, instance: Instance) -> object:
        return control.status(instance)

    def admit(self, instance: Instance, connection: Connection, secret: bytes) -> Welcome:
        return admission.admit(instance, connection, secret)

    def invite(
        self,
        instance: Instance,
        connection: Connection,
        name: str,
        lasts: timedelta,
        projects: set[str],
        tenant: str | None,
    ) -> tuple[Invite, datetime]:
        return admission.invite(instance, connection, name, lasts, projects, tenant)

    def revoke(self, instance: Instance, connection: Connection, name: str) -> None:
        admission.revoke(instance, connection, name)

    def replace_backups(
        self, instance: Instance, connection: Connection, *, always: bool
    ) -> list[str]:
        from recalld.daemon.backup import backups

        return backups.replace_outdated(instance.current(), connection, always=always)

    def manual_backups(self, instance: Instance, connection: Connection) -> list[str]:
        from recalld.daemon.backup import backups

        return [str(p) for p in backups.kept(instance, connection) if not backups.is_own(p)]

    def replay(
        self, instance: Instance, connection: Connection, letters: list[DeadLetter]
    ) -> Replayed:
        from recalld.daemon.reconcile.replay import replay

        return replay(instance.current(), connection, letters)
