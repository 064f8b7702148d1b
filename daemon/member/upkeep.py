"""The scheduled reconcile of a machine with no database, and notifying when it keeps failing.

The hub cannot know of that failure. It notifies of every other problem.
"""

import itertools
import time
from collections.abc import Callable

from recalld.core.errors import RecalldError, RevokedError, UnavailableError
from recalld.core.instance import Instance
from recalld.daemon.member import remote_checks
from recalld.daemon.monitoring import channels
from recalld.daemon.monitoring.concerns import Concern
from recalld.daemon.monitoring.notifier import Notifier

_COMMIT_SECONDS = 5
_THOROUGH_EVERY = 30
_PATIENCE_OFFLINE = 48
"""Times `after_seconds`: eight awake hours by default, as a laptop is often away from its hub."""


class MemberUpkeep:
    def __init__(self, instance: Instance, clock: Callable[[], float] = time.monotonic) -> None:
        self._notifier = Notifier(instance.folder("state") / "notifications.json", clock)
        self._instance, self._runs = instance, itertools.count()

    def run(self) -> None:
        instance, thorough = self._instance.current(), next(self._runs) % _THOROUGH_EVERY == 0
        try:
            with remote_checks.reconciled(instance, repair=True) as probe:
                remote_checks.send_commits(
                    instance, probe, thorough=thorough, seconds=_COMMIT_SECONDS
                )
            remote_checks.erase_from_old_database(instance)
        except (RecalldError, OSError) as error:
            self.reconciled(instance, error)
            raise
        self.reconciled(instance, None)

    def reconciled(self, instance: Instance, error: Exception | None) -> None:
        """`error` is what the latest reconcile failed with."""
        settings = instance.settings.notify
        after, code, fix = settings.after_seconds, "reconciler_failing", "recalld health"
        if isinstance(error, RevokedError):
            code, fix = "revoked", "recalld join INVITE"
        elif isinstance(error, UnavailableError):
            after, code = after * _PATIENCE_OFFLINE, "hub_away"
        found = [Concern(instance.identity.machine, code, str(error).rstrip("."), fix)]
        ways = channels.configured(settings, instance.environ)
        self._notifier.review(found if error else [], ways, after, complete=True)
